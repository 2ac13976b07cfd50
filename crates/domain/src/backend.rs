//! Backends: several servers behind one remote, which share all its fields but the URL.

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use url::Url;

/// One of several servers that share a remote's work.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Backend {
    pub url: Url,
    /// Its share of new contexts. With 0 it keeps those that it has, and gets no other.
    pub weight: u32,
}

/// Stands for a remote's or a backend's URL in a task, which should not hold one: a URL may have a key in its query.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct BackendId(u32);

impl BackendId {
    pub fn of(url: &Url) -> Self {
        let digest = Sha256::digest(url.as_str());
        Self(u32::from_be_bytes(*digest.first_chunk().expect("SHA-256 has 32 bytes")))
    }
}

impl From<BackendId> for u32 {
    fn from(id: BackendId) -> Self {
        id.0
    }
}

impl From<u32> for BackendId {
    fn from(stored: u32) -> Self {
        Self(stored)
    }
}
