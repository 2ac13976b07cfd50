//! The sentence model: which files it is, where they are kept, and the threads that run it.

#[cfg_attr(not(feature = "semantic"), path = "absent.rs")]
mod bert;

use std::{
    error::Error,
    fs, io,
    path::{Path, PathBuf},
    sync::Arc,
};

use moka::sync::Cache;
use rayon::{ThreadPool, ThreadPoolBuilder};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use tokio::sync::oneshot;

use crate::{Summary, Vector};
use bert::Bert;

pub const REPOSITORY: &str = "sentence-transformers/all-MiniLM-L6-v2";
pub const REVISION: &str = "1110a243fdf4706b3f48f1d95db1a4f5529b4d41";

/// Pinned, because stored vectors and the floor on similarity hold for this model only.
pub const FILES: [ModelFile; 3] = [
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
];

const REMEMBERED_QUERIES: u64 = 1_000;

type Failure = Box<dyn Error + Send + Sync>;

/// The `[search]` table.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// A folder that holds the model's files, in place of the one in the data directory.
    pub model_dir: Option<PathBuf>,
}

pub struct ModelFile {
    pub name: &'static str,
    pub bytes: u64,
    sha256: &'static str,
}

#[derive(Debug, thiserror::Error)]
pub enum ModelError {
    #[error("cannot read the search model's file {0}; `postern model fetch` downloads it")]
    Unreadable(PathBuf, #[source] io::Error),
    #[error("{0} is damaged or from another model; `postern model fetch` replaces it")]
    WrongFile(PathBuf),
    #[error("cannot run the search model")]
    Failed(#[from] Failure),
}

/// Queries have one thread and agents' cards another, so that the model leaves cores for other requests and no search
/// waits for a backlog of cards.
pub struct Model {
    bert: Arc<Bert>,
    queries: ThreadPool,
    cards: ThreadPool,
    /// Later pages ask the same again.
    recent_queries: Cache<String, Vector>,
}

impl Config {
    pub fn folder(&self, data_dir: &Path) -> PathBuf {
        self.model_dir.clone().unwrap_or_else(|| data_dir.join("models/all-MiniLM-L6-v2"))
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

impl Model {
    /// `None` if the model was neither fetched nor named. Blocks for about half a second.
    pub fn open(config: &Config, data_dir: &Path) -> Result<Option<Self>, ModelError> {
        let folder = config.folder(data_dir);
        let fetched = cfg!(feature = "semantic") && FILES.iter().all(|file| folder.join(file.name).exists());
        (fetched || config.model_dir.is_some()).then(|| Self::load(&folder)).transpose()
    }

    pub fn load(folder: &Path) -> Result<Self, ModelError> {
        let [config, tokenizer, weights] = FILES.map(|file| file.read(folder));
        let bert = Arc::new(Bert::new(&config?, &tokenizer?, weights?)?);
        Ok(Self { bert, queries: one_thread()?, cards: one_thread()?, recent_queries: Cache::new(REMEMBERED_QUERIES) })
    }

    pub async fn embed_query(&self, text: &str) -> Result<Vector, ModelError> {
        if let Some(vector) = self.recent_queries.get(text) {
            return Ok(vector);
        }
        let vector = self.embed(&self.queries, text.into()).await?;
        self.recent_queries.insert(text.into(), vector.clone());
        Ok(vector)
    }

    pub(crate) async fn embed_card(&self, summary: Summary) -> Result<Vector, ModelError> {
        let mut vectors = Vec::new();
        for passage in summary.0 {
            vectors.push(self.embed(&self.cards, passage).await?);
        }
        direction(Vector::mean(&vectors))
    }

    async fn embed(&self, thread: &ThreadPool, text: String) -> Result<Vector, ModelError> {
        let (bert, (sender, receiver)) = (self.bert.clone(), oneshot::channel());
        thread.spawn(move || {
            // The caller may have left while this waited its turn.
            if !sender.is_closed() {
                sender.send(bert.embed(&text)).ok();
            }
        });
        let values = receiver.await.map_err(Failure::from)??;
        direction(Vector::new(&values))
    }
}

fn direction(vector: Option<Vector>) -> Result<Vector, ModelError> {
    vector.ok_or_else(|| ModelError::Failed("its output is not a direction".into()))
}

/// A rayon pool, because candle's matrix products stay within the pool that calls them, and would otherwise take every core.
fn one_thread() -> Result<ThreadPool, Failure> {
    let builder = ThreadPoolBuilder::new().num_threads(1).thread_name(|_| "search-model".into());
    Ok(builder.panic_handler(|_| tracing::error!("the search model panicked")).build()?)
}
