//! What a connector and the server tell each other, beside the agent's requests and replies.

use axum::http::{HeaderMap, HeaderName, HeaderValue};
use postern_domain::BackendId;
use serde::{Deserialize, Serialize};
use url::Url;

pub const PATH: &str = "/a2a/v1/connect";
/// The WebSocket's subprotocol.
pub const PROTOCOL: &str = "postern-connector.1";

const HELLO: HeaderName = HeaderName::from_static("postern-connector");
const MAX_NAME_CHARACTERS: usize = 100;
const MAX_URL_BYTES: usize = 2048;

/// How a connector introduces itself, as JSON in a header of its request.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Hello {
    pub name: String,
    /// Tells two machines of one name apart.
    #[serde(default)]
    pub machine: u32,
    /// Where it reaches the agent. The server reads the agent's card and redirects by it, and never dials it.
    pub url: Url,
}

/// What the server tells a connector.
#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "notice", rename_all = "snake_case")]
pub enum Notice {
    /// Its agent has been found, and tasks will come.
    Welcome { agent: String, card_url: String, warnings: Vec<String> },
    /// Nothing at its URL speaks A2A. The connection ends.
    NoAgent { reason: String },
    /// The server is stopping. It should connect again, and keep this connection for the calls under way.
    Leaving,
}

impl Hello {
    pub fn check(&self) -> Result<(), String> {
        let Self { name, url, .. } = self;
        if !(1..=MAX_NAME_CHARACTERS).contains(&name.chars().count()) || name.contains(char::is_control) {
            return Err(format!("a connector's name is 1 to {MAX_NAME_CHARACTERS} characters on one line"));
        }
        if !matches!(url.scheme(), "http" | "https") || url.as_str().len() > MAX_URL_BYTES {
            return Err(format!("the agent's URL must be an http or https URL of at most {MAX_URL_BYTES} bytes"));
        }
        if !url.username().is_empty() || url.password().is_some() || url.fragment().is_some() {
            return Err("the agent's URL may hold no user name, password or #fragment".into());
        }
        Ok(())
    }

    pub fn to_header(&self) -> Result<(HeaderName, HeaderValue), String> {
        self.check()?;
        let json = serde_json::to_vec(self).map_err(|error| error.to_string())?;
        Ok((HELLO, json.try_into().map_err(|_| "a connector's name must fit in a header")?))
    }

    pub(crate) fn from_headers(headers: &HeaderMap) -> Result<Self, String> {
        let json = headers.get(HELLO).map(HeaderValue::as_bytes).unwrap_or_default();
        let hello: Self = serde_json::from_slice(json).map_err(|error| format!("the header {HELLO}: {error}"))?;
        hello.check().map(|()| hello)
    }

    /// Connectors that say the same reach the same server, and so may take up each other's tasks.
    pub(crate) fn backend(&self) -> BackendId {
        let mut place = self.url.clone();
        place.set_fragment(Some(&format!("{} {}", self.machine, self.name)));
        BackendId::of(&place)
    }
}
