//! The generations and bindings of A2A that Postern speaks.

use http::HeaderName;
use serde::{Deserialize, Serialize};

pub const VERSION_HEADER: HeaderName = HeaderName::from_static("a2a-version");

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
