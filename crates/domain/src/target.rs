//! What a task is addressed to: one of the tenant's agents, or an outbound endpoint.

use std::{fmt, str::FromStr, sync::Arc};

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::{AgentId, EndpointId, ids::id};

id!(
    /// An agent's id or an endpoint's.
    TargetId
);

/// What a task is addressed to: an agent or an endpoint.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Target {
    pub id: TargetId,
    /// As it was when the task began.
    pub name: Arc<str>,
    pub kind: TargetKind,
}

/// The kind of a target, which picks its runner.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum TargetKind {
    Echo,
    /// An `mcp` agent.
    Mailbox,
    /// An `a2a` agent.
    Remote,
    Endpoint,
}

impl From<AgentId> for TargetId {
    fn from(agent: AgentId) -> Self {
        Self(agent.into())
    }
}

impl From<EndpointId> for TargetId {
    fn from(endpoint: EndpointId) -> Self {
        Self(endpoint.into())
    }
}

impl Target {
    /// The agent's id, or `None` for an endpoint.
    pub fn agent_id(&self) -> Option<AgentId> {
        (self.kind != TargetKind::Endpoint).then(|| self.id.0.into())
    }

    /// The endpoint's id, or `None` for an agent.
    pub fn endpoint_id(&self) -> Option<EndpointId> {
        (self.kind == TargetKind::Endpoint).then(|| self.id.0.into())
    }
}
