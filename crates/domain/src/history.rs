//! What admins can look back on: who changed what, and which calls were refused.

use std::net::IpAddr;

use serde_json::Value;
use uuid::Uuid;

use crate::{AgentId, AgentName, Email, KeyId, Timestamp};

/// Who makes a change. The default is the server itself, following its configuration.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Actor {
    pub email: Option<Email>,
    pub key: Option<KeyId>,
    pub address: Option<IpAddr>,
}

/// One change in the audit log. Never holds secrets or messages.
#[derive(Clone, Debug, PartialEq)]
pub struct AuditEntry {
    /// Ordered by time.
    pub id: Uuid,
    pub at: Timestamp,
    pub actor: Actor,
    /// Such as `agent.update`.
    pub action: String,
    /// The name, email address or id of what was changed.
    pub target: String,
    /// The agent that the change concerns, whose owner may read the entry.
    pub agent: Option<(AgentId, AgentName)>,
    pub before: Option<Value>,
    pub after: Option<Value>,
}

/// A filter on the audit log. Every condition that is given must hold.
#[derive(Clone, Debug, Default)]
pub struct AuditFilter {
    /// By name, so that a deleted agent's entries can be found.
    pub agent: Option<AgentName>,
    /// Only entries about the agents that this person owns now.
    pub owner: Option<Email>,
    pub actor: Option<Email>,
    /// In lower case. With a dot it is how the action starts, and without one any part of it.
    pub action: Option<String>,
    /// In lower case: part of the target, or of what the entry says about a key.
    pub target: Option<String>,
    pub since: Option<Timestamp>,
    pub until: Option<Timestamp>,
}

/// The record of a call that was refused.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RefusedCall {
    /// Ordered by time.
    pub id: Uuid,
    pub at: Timestamp,
    pub request_id: Uuid,
    /// Who the caller was, or claimed to be.
    pub identity: Option<String>,
    /// The caller showed a credential of `identity`, though perhaps one that has ended.
    pub is_known: bool,
    /// The agent or endpoint that was called.
    pub agent: Option<String>,
    /// Exact, unlike what the caller was told.
    pub cause: String,
}

/// A filter on refused calls. Every condition that is given must hold.
#[derive(Clone, Debug, Default)]
pub struct RefusalFilter {
    pub request_id: Option<Uuid>,
    pub agent: Option<AgentName>,
    /// Part of the identity, in lower case.
    pub caller: Option<String>,
}
