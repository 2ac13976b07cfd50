//! Agent cards: any generation's is read, and one card that suits both is written.

mod read;
mod write;

use std::time::Duration;

use serde::Serialize;

use crate::{Binding, Metadata, Version};
pub use write::{CardSignature, signing_payload_as_served};

/// Declares that a repeated `messageId` joins its first task, so that a send which may have arrived can be repeated.
pub const DEDUP_EXTENSION: &str = "urn:postern:dedup:1";
const DEDUP_WINDOW: &str = "window_seconds";

/// An agent's card, of either generation. Serialises as the 1.0 card, less its security schemes.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct AgentCard {
    pub name: String,
    pub description: String,
    pub version: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub provider: Option<Provider>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub icon_url: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub documentation_url: Option<String>,
    /// Best first.
    #[serde(rename = "supportedInterfaces")]
    pub interfaces: Vec<Interface>,
    pub capabilities: Capabilities,
    pub default_input_modes: Vec<String>,
    pub default_output_modes: Vec<String>,
    pub skills: Vec<Skill>,
    /// Written among the security schemes, and never read.
    #[serde(skip)]
    pub oauth: Option<OAuthServer>,
    /// Written after the other interfaces, and never read: Postern serves gRPC, and does not call it.
    #[serde(skip)]
    pub grpc: Option<GrpcInterface>,
}

/// Where an agent is served over gRPC.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GrpcInterface {
    /// `host:port`, without scheme or path.
    pub address: String,
    /// What clients copy into each request.
    pub tenant: String,
}

/// Where a caller gets an access token.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct OAuthServer {
    pub authorization_url: String,
    pub token_url: String,
    pub metadata_url: String,
    pub scope: String,
}

/// The organisation behind an agent.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Provider {
    pub organization: String,
    pub url: String,
}

/// A URL at which an agent is served, with its binding and version.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Interface {
    /// As the card has it, which may be no valid URL.
    pub url: String,
    #[serde(rename = "protocolBinding")]
    pub binding: Binding,
    /// `None` if the card does not say.
    #[serde(rename = "protocolVersion", skip_serializing_if = "Option::is_none")]
    pub version: Option<Version>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tenant: Option<String>,
}

/// The optional parts of A2A that an agent supports.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Capabilities {
    pub streaming: bool,
    pub push_notifications: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub extensions: Vec<Extension>,
}

/// An extension that a card declares.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Extension {
    pub uri: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub description: String,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub required: bool,
    #[serde(skip_serializing_if = "Metadata::is_empty")]
    pub params: Metadata,
}

/// A skill that a card lists.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Skill {
    pub id: String,
    pub name: String,
    pub description: String,
    pub tags: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub examples: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub input_modes: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub output_modes: Vec<String>,
}

impl Extension {
    pub fn dedup(window: Duration) -> Self {
        Self {
            uri: DEDUP_EXTENSION.into(),
            description: "A send that repeats an earlier one's messageId and content joins the earlier task.".into(),
            required: false,
            params: [(DEDUP_WINDOW.into(), serde_json::Value::from(window.as_secs()).into())].into(),
        }
    }
}

impl AgentCard {
    /// How long the agent promises to recognise a repeated send.
    pub fn dedup_window(&self) -> Option<Duration> {
        let extension = self.capabilities.extensions.iter().find(|extension| extension.uri == DEDUP_EXTENSION)?;
        // A card that has passed through protobuf says `3600.0`.
        Duration::try_from_secs_f64(extension.params.get(DEDUP_WINDOW)?.as_str().parse().ok()?).ok()
    }
}
