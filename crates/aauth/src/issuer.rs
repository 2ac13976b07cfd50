//! Server identifiers, and the documents that a server publishes about itself.

use std::{fmt, str::FromStr};

use postern_domain::{AgentIdentity, AgentName, PublicUrl};
use serde_json::{Value, json};
use url::Url;

use crate::{
    jose::ALGORITHMS,
    signature::{BODY_COMPONENTS, WINDOW},
};

pub const AGENT_METADATA_PATH: &str = "/.well-known/aauth-agent.json";
pub const RESOURCE_METADATA_PATH: &str = "/.well-known/aauth-resource.json";
pub const JWKS_PATH: &str = "/.well-known/jwks.json";

/// A server identifier: `https://<host>` and nothing else.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Issuer {
    host: String,
}

/// The error for text that is not a server identifier.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("signing needs a public URL of the form https://host, with a host name and no port or path, but it is {0}")]
pub struct NotAnIssuer(String);

impl Issuer {
    /// The issuer that a tenant at this address is.
    pub fn at(public_url: &PublicUrl) -> Result<Self, NotAnIssuer> {
        public_url.as_str().parse()
    }

    pub fn host(&self) -> &str {
        &self.host
    }

    pub fn identity(&self, agent: &AgentName) -> AgentIdentity {
        format!("aauth:{agent}@{}", self.host).parse().expect("an agent's name and an issuer's host are both valid")
    }

    pub fn agent_metadata(&self) -> Value {
        json!({"issuer": self.to_string(), "jwks_uri": format!("{self}{JWKS_PATH}")})
    }

    pub fn resource_metadata(&self) -> Value {
        json!({
            "issuer": self.to_string(),
            "access_mode": "agent-token",
            "signature_window": WINDOW.num_seconds(),
            "additional_signature_components": BODY_COMPONENTS,
            "accept_signature_algs": ALGORITHMS,
        })
    }
}

/// Accepts the one canonical spelling, since identifiers are compared byte for byte.
impl FromStr for Issuer {
    type Err = NotAnIssuer;

    fn from_str(text: &str) -> Result<Self, NotAnIssuer> {
        let is_name = |host: &&str| Url::parse(text).is_ok_and(|url| url.domain() == Some(host));
        let can_name_agents = |host: &&str| format!("aauth:a@{host}").parse::<AgentIdentity>().is_ok();
        match text.strip_prefix("https://").filter(is_name).filter(can_name_agents) {
            Some(host) => Ok(Self { host: host.into() }),
            None => Err(NotAnIssuer(text.into())),
        }
    }
}

impl fmt::Display for Issuer {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "https://{}", self.host)
    }
}
