//! A local file as a part of a message.

use std::{fs::File, io::Read, path::Path};

use anyhow::{Context, ensure};
use base64::{Engine, prelude::BASE64_STANDARD};
use postern_protocol::{Content, Part};

/// Far above what servers take in one request, and small enough to hold in memory.
const MAX_MEBIBYTES: u64 = 100;

/// Reads a file as a part, with its name and the media type that the name suggests.
pub fn part(path: &Path) -> anyhow::Result<Part> {
    let (limit, mut bytes) = (MAX_MEBIBYTES << 20, Vec::new());
    let read = File::open(path).and_then(|file| file.take(limit + 1).read_to_end(&mut bytes));
    let length = read.with_context(|| format!("cannot read {}", path.display()))?;
    ensure!(length as u64 <= limit, "{} is larger than {MAX_MEBIBYTES} MiB; send its URL instead", path.display());
    Ok(Part {
        filename: path.file_name().map(|name| name.to_string_lossy().into_owned()),
        media_type: Some(mime_guess::from_path(path).first_or_octet_stream().to_string()),
        ..Content::Bytes(BASE64_STANDARD.encode(bytes)).into()
    })
}
