//! The generations and bindings of A2A that Postern speaks.

use std::collections::HashSet;

use http::{HeaderMap, HeaderName};
use serde::{Deserialize, Serialize};

pub const VERSION_HEADER: HeaderName = HeaderName::from_static("a2a-version");

/// A generation of A2A.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Version {
    #[serde(rename = "0.3")]
    V03,
    #[serde(rename = "1.0")]
    V1,
}

impl Version {
    pub const ALL: [Self; 2] = [Self::V1, Self::V03];

    /// The generation that serves a version number. 0.2 has the same JSON-RPC objects as 0.3.
    pub fn from_header(text: &str) -> Option<Self> {
        let mut numbers = text.trim().split('.');
        match (numbers.next(), numbers.next()) {
            (Some("1"), _) => Some(Self::V1),
            (Some("0"), Some("2" | "3")) => Some(Self::V03),
            _ => None,
        }
    }

    pub fn as_str(self) -> &'static str {
        self.pick("1.0", "0.3")
    }

    /// The header that lists the extensions asked for, or activated.
    pub fn extensions_header(self) -> HeaderName {
        HeaderName::from_static(self.pick("a2a-extensions", "x-a2a-extensions"))
    }

    pub(crate) fn pick<T>(self, v1: T, v03: T) -> T {
        match self {
            Self::V1 => v1,
            Self::V03 => v03,
        }
    }
}

/// The extensions that a request asks for, under either generation's header.
pub fn extensions_asked_for(headers: &HeaderMap) -> Vec<String> {
    let values = Version::ALL.into_iter().flat_map(|version| headers.get_all(version.extensions_header()));
    let uris = values.filter_map(|value| value.to_str().ok()).flat_map(|list| list.split(',')).map(str::trim);
    let mut seen = HashSet::new();
    uris.filter(|uri| !uri.is_empty() && seen.insert(*uri)).map(String::from).collect()
}

/// The form in which A2A travels over HTTP.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Binding {
    #[serde(rename = "JSONRPC")]
    JsonRpc,
    /// Served for 1.0 only. In 0.3 it is a third dialect, which Postern calls.
    #[serde(rename = "HTTP+JSON")]
    HttpJson,
}

impl Binding {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::JsonRpc => "JSONRPC",
            Self::HttpJson => "HTTP+JSON",
        }
    }
}
