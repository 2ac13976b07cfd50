//! The models that Postern can run. Their files are pinned, because stored vectors and the floor on similarity hold for
//! these only.

use std::{
    fs,
    path::{Path, PathBuf},
};

use sha2::{Digest, Sha256};

use super::{MAX_TOKENS, ModelError};

/// The best first, which is the default.
pub const KNOWN_MODELS: [&KnownModel; 2] = [&MPNET, &MINILM];

pub(crate) const MPNET: KnownModel = KnownModel {
    name: "all-mpnet-base-v2",
    repository: "sentence-transformers/all-mpnet-base-v2",
    revision: "e8c3b32edf5434bc2275fc9bab85f82640a19130",
    files: [
        ModelFile {
            name: "config.json",
            bytes: 571,
            sha256: "d46a3e04ded82bba22528424480697d394eeda6a27484e08c5bb2bdf5906cfa0",
        },
        ModelFile {
            name: "tokenizer.json",
            bytes: 466_021,
            sha256: "b8be2c30ba5dd723a6d5ee26d013da103d5408d92ddcb23747622f9e48f1d842",
        },
        ModelFile {
            name: "model.safetensors",
            bytes: 437_971_872,
            sha256: "78c0197b6159d92658e319bc1d72e4c73a9a03dd03815e70e555c5ef05615658",
        },
    ],
    query_tokens: 32,
    digest_suffix: b"all-mpnet-base-v2",
};

pub(crate) const MINILM: KnownModel = KnownModel {
    name: "all-MiniLM-L6-v2",
    repository: "sentence-transformers/all-MiniLM-L6-v2",
    revision: "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    files: [
        ModelFile {
            name: "config.json",
            bytes: 612,
            sha256: "953f9c0d463486b10a6871cc2fd59f223b2c70184f49815e7efbcab5d8908b41",
        },
        ModelFile {
            name: "tokenizer.json",
            bytes: 466_247,
            sha256: "be50c3628f2bf5bb5e3a7f17b1f74611b2561a3a27eeab05e5aa30f411572037",
        },
        ModelFile {
            name: "model.safetensors",
            bytes: 90_868_376,
            sha256: "53aa51172d142c89d9012cce15ae4d6cc0ca6895895114379cacb4fab128d9db",
        },
    ],
    query_tokens: MAX_TOKENS,
    // None, as 0.1.0 stored its vectors.
    digest_suffix: b"",
};

/// A model that Postern can run, with its pinned files.
pub struct KnownModel {
    pub name: &'static str,
    /// At Hugging Face.
    pub repository: &'static str,
    pub revision: &'static str,
    pub files: [ModelFile; 3],
    /// How much of a query it reads, which bounds the time of a search.
    pub(super) query_tokens: usize,
    /// Follows the summary's digest beside a stored vector, so that no model takes another's vector for its own.
    pub(crate) digest_suffix: &'static [u8],
}

/// One of a model's files, with its size and its digest.
pub struct ModelFile {
    pub name: &'static str,
    pub bytes: u64,
    sha256: &'static str,
}

impl KnownModel {
    /// The model that `folder` has a file of, going by sizes; or else the default.
    pub fn of_folder(folder: &Path) -> &'static Self {
        let is_there = |file: &ModelFile| fs::metadata(folder.join(file.name)).is_ok_and(|it| it.len() == file.bytes);
        KNOWN_MODELS.into_iter().find(|model| model.files.iter().any(is_there)).unwrap_or(KNOWN_MODELS[0])
    }

    /// Where it is kept, unless the configuration names a folder.
    pub fn folder_in(&self, data_dir: &Path) -> PathBuf {
        data_dir.join("models").join(self.name)
    }

    pub(super) fn is_fetched(&self, data_dir: &Path) -> bool {
        self.files.iter().all(|file| self.folder_in(data_dir).join(file.name).exists())
    }
}

impl ModelFile {
    pub fn matches(&self, content: &[u8]) -> bool {
        Sha256::digest(content).iter().map(|byte| format!("{byte:02x}")).collect::<String>() == self.sha256
    }

    pub fn read(&self, folder: &Path) -> Result<Vec<u8>, ModelError> {
        let path = folder.join(self.name);
        match fs::read(&path) {
            Ok(content) if self.matches(&content) => Ok(content),
            Ok(_) => Err(ModelError::WrongFile(path)),
            Err(error) => Err(ModelError::Unreadable(path, error)),
        }
    }
}
