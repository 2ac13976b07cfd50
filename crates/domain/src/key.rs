//! What is known about a call key or manage token. Its secret is never kept.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{AgentName, Email, KeyId, Timestamp};

/// A call key or a manage token, without its secret.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Key {
    pub id: KeyId,
    pub holder: Holder,
    pub scope: Scope,
    pub label: Option<String>,
    /// `None` if the server made it, or nothing says any more who did.
    pub created_by: Option<Email>,
    pub created_at: Timestamp,
    pub expires_at: Option<Timestamp>,
    /// To the minute.
    pub last_used_at: Option<Timestamp>,
}

/// The person or agent that a key belongs to. A key is deleted with its holder, so the name never comes to mean someone
/// else.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Holder {
    Person(Email),
    Agent(AgentName),
}

/// As a caller is spelled: an email address, or `@alias`.
impl fmt::Display for Holder {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Person(email) => email.fmt(formatter),
            Self::Agent(name) => write!(formatter, "@{name}"),
        }
    }
}

/// What a key may do: call, or manage.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Scope {
    /// A2A and MCP.
    #[default]
    Call,
    /// The management API. Only people hold these.
    Manage,
}

/// A filter on keys. Every condition that is given must hold.
#[derive(Clone, Debug, Default)]
pub struct KeyFilter {
    pub holder: Option<Holder>,
    /// Only this person's own keys, and those of the agents they own.
    pub owner: Option<Email>,
    /// Part of the holder's name or of the label, in lower case.
    pub text: Option<String>,
    pub created_by: Option<Email>,
}
