//! One call of a tool: who makes it, and how long it may wait.

use std::{ops::Deref, time::Duration};

use axum::http::HeaderMap;
use postern_domain::{AgentName, Principal};
use postern_inbound::{Authenticated, Permit, Refusal};
use schemars::JsonSchema;
use serde::Deserialize;
use tokio_util::sync::CancellationToken;

use crate::{error::ToolError, services::McpServices};

/// Who has a use for a tool.
#[derive(Clone, Copy)]
pub(crate) enum Audience {
    Everyone,
    Agents,
    /// Agents and their owners, while outbound calls are on.
    EndpointCallers,
}

/// One call of a tool: who makes it, and the services that it may use.
pub(crate) struct ToolCall<'a> {
    services: &'a McpServices,
    pub who: &'a Authenticated,
    pub headers: &'a HeaderMap,
    abandoned: &'a CancellationToken,
}

impl<'a> ToolCall<'a> {
    pub fn new(
        services: &'a McpServices,
        who: &'a Authenticated,
        headers: &'a HeaderMap,
        abandoned: &'a CancellationToken,
    ) -> Self {
        Self { services, who, headers, abandoned }
    }

    /// Decides what `tools/list` shows. The tools themselves refuse the others, and say why.
    pub async fn belongs_to(&self, audience: Audience) -> Result<bool, ToolError> {
        Ok(match audience {
            Audience::Everyone => true,
            Audience::Agents => self.who.holds_agent_key(),
            Audience::EndpointCallers => {
                self.modules.outbound(self.who.tenant()).is_ok() && !self.own_agents().await?.is_empty()
            }
        })
    }

    /// The agents that the caller may act as.
    pub async fn own_agents(&self) -> Result<Vec<AgentName>, ToolError> {
        Ok(match &self.who.caller().principal {
            Principal::Agent { name, .. } => vec![name.clone()],
            Principal::Person { email, .. } => {
                let agents = self.directory.agents(self.who.tenant().id).await?;
                agents.iter().filter(|agent| agent.owner == *email).map(|agent| agent.name.clone()).collect()
            }
            Principal::Signed(_) | Principal::EndUser(_) => Vec::new(),
        })
    }

    /// Awaits `wait`, unless the client leaves or its key is revoked first.
    pub async fn while_authenticated<T>(&self, wait: impl Future<Output = T>) -> Result<T, ToolError> {
        self.unless_abandoned(self.gate.while_authenticated(self.who, wait)).await
    }

    /// Awaits `wait`, unless the client leaves or loses `permit` first.
    pub async fn while_permitted<T>(&self, permit: &Permit, wait: impl Future<Output = T>) -> Result<T, ToolError> {
        self.unless_abandoned(self.gate.while_permitted(permit, wait)).await
    }

    async fn unless_abandoned<T>(&self, wait: impl Future<Output = Result<T, Refusal>>) -> Result<T, ToolError> {
        // In this order, so that a mailbox gives nothing to a reader who has left.
        tokio::select! {
            biased;
            () = self.abandoned.cancelled() => Err(ToolError::new("wait_canceled", "a client canceled this wait; nothing was lost")),
            outcome = wait => Ok(outcome?),
        }
    }
}

impl Deref for ToolCall<'_> {
    type Target = McpServices;

    fn deref(&self) -> &McpServices {
        self.services
    }
}

#[derive(Clone, Copy, Default, Deserialize, JsonSchema)]
#[serde(try_from = "f64")]
pub(crate) struct Wait(pub Duration);

impl Wait {
    /// MCP clients commonly give up on a call after a minute.
    const LONGEST: Duration = Duration::from_secs(50);

    pub fn up_to(duration: Duration) -> Self {
        Self(duration.min(Self::LONGEST))
    }
}

impl TryFrom<f64> for Wait {
    type Error = &'static str;

    fn try_from(seconds: f64) -> Result<Self, Self::Error> {
        let capped = seconds.min(Self::LONGEST.as_secs_f64());
        Duration::try_from_secs_f64(capped).map(Self).map_err(|_| "must be 0 or more")
    }
}
