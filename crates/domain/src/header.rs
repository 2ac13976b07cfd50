//! The names of the headers that an admin may add to a remote's requests.

use std::{cmp::Ordering, fmt, str::FromStr, sync::Arc};

use http::HeaderName;
use serde::{Deserialize, Serialize};

use crate::InvalidValue;

const MAX_NAME_BYTES: usize = 256;

/// These frame or route a request, or say who is calling.
const RESERVED: [&str; 12] = [
    "accept",
    "accept-encoding",
    "connection",
    "expect",
    "host",
    "keep-alive",
    "proxy-authorization",
    "proxy-connection",
    "te",
    "trailer",
    "transfer-encoding",
    "upgrade",
];
const RESERVED_PREFIXES: [&str; 5] = ["a2a-", "content-", "postern-", "signature", "x-a2a-"];

/// Postern writes these itself, for a credential or a context's cookies.
const WRITTEN_BY_POSTERN: [&str; 7] =
    ["authorization", "cookie", "cookie2", "set-cookie", "x-amz-content-sha256", "x-amz-date", "x-amz-security-token"];

/// How the headers end in which clients, and the proxies in front of Postern, put a caller's credential.
const CREDENTIAL_ENDINGS: [&str; 12] = [
    "access-token",
    "accesstoken",
    "api-key",
    "apikey",
    "auth-token",
    "authorization",
    "dpop",
    "id-token",
    "jwt-assertion",
    "password",
    "secret",
    "subscription-key",
];

/// A header's name that means nothing to HTTP, A2A or Postern. It is shown as it was typed, and compared in lower case.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct CustomHeader {
    name: HeaderName,
    spelling: Arc<str>,
}

impl CustomHeader {
    pub fn name(&self) -> &HeaderName {
        &self.name
    }

    pub fn as_str(&self) -> &str {
        &self.spelling
    }

    /// Whether a caller would put a credential in a header of this name.
    pub fn names_a_credential(&self) -> bool {
        let name = hyphenated(&self.name);
        CREDENTIAL_ENDINGS.iter().any(|ending| name.ends_with(ending))
    }
}

/// Whether the header belongs to HTTP, A2A or Postern, so that not even a credential may be sent in it.
pub fn is_reserved_header(name: &HeaderName) -> bool {
    let name = hyphenated(name);
    RESERVED.contains(&name.as_str()) || RESERVED_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
}

/// CGI and WSGI servers take `_` for `-`.
fn hyphenated(name: &HeaderName) -> String {
    name.as_str().replace('_', "-")
}

impl FromStr for CustomHeader {
    type Err = InvalidValue;

    fn from_str(text: &str) -> Result<Self, InvalidValue> {
        let text = text.trim();
        let Some(name) = HeaderName::from_str(text).ok().filter(|_| text.len() <= MAX_NAME_BYTES) else {
            // What follows a colon may be a secret.
            let typed = text.split_inclusive([':', '=']).next().unwrap_or_default().escape_debug().to_string();
            return Err(InvalidValue(format!("`{typed:.80}` is not a header's name, such as X-Plan")));
        };
        if is_reserved_header(&name) || WRITTEN_BY_POSTERN.contains(&hyphenated(&name).as_str()) {
            return Err(InvalidValue(format!("{text} belongs to HTTP, A2A or Postern itself; choose another header")));
        }
        Ok(Self { name, spelling: text.into() })
    }
}

impl TryFrom<String> for CustomHeader {
    type Error = InvalidValue;

    fn try_from(text: String) -> Result<Self, InvalidValue> {
        text.parse()
    }
}

impl From<CustomHeader> for String {
    fn from(header: CustomHeader) -> Self {
        header.as_str().into()
    }
}

impl fmt::Display for CustomHeader {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.spelling)
    }
}

impl PartialEq for CustomHeader {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl Eq for CustomHeader {}

impl PartialOrd for CustomHeader {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for CustomHeader {
    fn cmp(&self, other: &Self) -> Ordering {
        self.name.as_str().cmp(other.name.as_str())
    }
}
