//! Reading a file that a person wrote.

use std::{
    fmt::Display,
    fs::File,
    io::{self, Read},
    path::Path,
};

use anyhow::{Context, anyhow, ensure};
use encoding_rs_io::DecodeReaderBytesBuilder;
use postern_directory::tidy_pasted;

/// As much as the management API takes, and far above any configuration.
const MAX_BYTES: usize = postern_admin::MAX_BODY_BYTES;

/// A YAML or TOML file. The path `-` is standard input.
pub fn read(path: &Path) -> anyhow::Result<String> {
    let text = if path.as_os_str() == "-" {
        decode(io::stdin(), "standard input")?
    } else {
        decode(File::open(path).with_context(|| format!("cannot read {}", path.display()))?, path.display())?
    };
    Ok(tidy_pasted(&text))
}

/// An empty file is what a failed export leaves, and taking it would wipe an agent's skills.
pub fn template(path: &Path) -> anyhow::Result<String> {
    let text = read(path)?;
    ensure!(!text.trim().is_empty(), "the template {} is empty", path.display());
    Ok(text)
}

/// Reads text in UTF-8, or in the UTF-16 that Windows tools write. A byte-order mark is dropped.
pub fn decode(source: impl Read, name: impl Display) -> anyhow::Result<String> {
    let decoded = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(source);
    let mut bytes = Vec::new();
    decoded.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes).with_context(|| format!("cannot read {name}"))?;
    ensure!(bytes.len() <= MAX_BYTES, "{name} is larger than {} MiB", MAX_BYTES >> 20);
    String::from_utf8(bytes).map_err(|error| {
        let line = line_at(error.as_bytes(), error.utf8_error().valid_up_to());
        anyhow!("{name}, line {line}: this is not UTF-8; save the file in that encoding")
    })
}

/// The number of the line that holds `offset`, counted from 1.
pub(crate) fn line_at(text: &[u8], offset: usize) -> usize {
    1 + text.iter().take(offset).filter(|&&byte| byte == b'\n').count()
}
