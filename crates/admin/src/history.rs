//! The audit log, and recently refused calls.

use std::net::IpAddr;

use postern_domain::{AgentName, AuditEntry, AuditFilter, Email, KeyId, RefusalFilter, RefusedCall, Timestamp};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::{IntoParams, ToSchema};
use uuid::Uuid;

use crate::{Admin, Error, Member, Page, PageRequest};

#[derive(Debug, Default, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct AuditQuery {
    /// Only changes to this agent and its keys.
    #[param(value_type = Option<String>)]
    pub agent: Option<AgentName>,
    /// Only changes made by the person with this email address.
    #[param(value_type = Option<String>)]
    pub actor: Option<Email>,
    /// Such as `agent.update`.
    pub action: Option<String>,
    #[serde(default, deserialize_with = "crate::input::time")]
    #[param(value_type = Option<String>, format = DateTime)]
    pub since: Option<Timestamp>,
    #[serde(default, deserialize_with = "crate::input::time")]
    #[param(value_type = Option<String>, format = DateTime)]
    pub until: Option<Timestamp>,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct AuditView {
    pub id: Uuid,
    #[schema(value_type = String, format = DateTime)]
    pub time: Timestamp,
    /// Null when the server followed its own configuration.
    #[schema(value_type = Option<String>)]
    pub actor: Option<Email>,
    #[schema(value_type = Option<Uuid>)]
    pub key_id: Option<KeyId>,
    #[schema(value_type = Option<String>)]
    pub address: Option<IpAddr>,
    pub action: String,
    pub target: String,
    pub before: Option<Value>,
    pub after: Option<Value>,
}

#[derive(Debug, Default, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct RefusalQuery {
    /// Only calls to this agent or endpoint.
    #[param(value_type = Option<String>)]
    pub agent: Option<AgentName>,
    /// The `Request-Id` that the caller got.
    pub request_id: Option<Uuid>,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct RefusalView {
    #[schema(value_type = String, format = DateTime)]
    pub time: Timestamp,
    pub request_id: Uuid,
    /// Who the caller was, or claimed to be.
    pub identity: Option<String>,
    pub agent: Option<String>,
    /// Exact, unlike what the caller was told.
    pub cause: String,
}

impl Admin {
    pub async fn audit(
        &self,
        member: &Member,
        query: AuditQuery,
        page: &PageRequest,
    ) -> Result<Page<AuditView>, Error> {
        let cursor = page.cursor()?;
        let AuditQuery { agent, actor, action, since, until } = query;
        let filter = AuditFilter { agent, owner: member.confined_to(), actor, action, since, until };
        let entries = self.directory.audit(member.tenant.id, &filter, cursor.after, cursor.limit().into()).await?;
        Ok(cursor.page(entries, |entry| entry.id).map(AuditView::from))
    }

    pub async fn refusals(
        &self,
        member: &Member,
        query: RefusalQuery,
        page: &PageRequest,
    ) -> Result<Page<RefusalView>, Error> {
        // Refusals are kept by name, and the name may have been another agent's before.
        let visible_since = match &query.agent {
            _ if member.is_admin() => Timestamp::MIN_UTC,
            Some(agent) => self.managed_agent(member, agent).await?.created_at,
            None => return Err(Error::Forbidden("only an admin sees every refusal; name one of your agents")),
        };
        let cursor = page.cursor()?;
        let filter = RefusalFilter { request_id: query.request_id, agent: query.agent };
        let mut calls = self.directory.refusals(member.tenant.id, &filter, cursor.after, cursor.limit().into()).await?;
        calls.retain(|call| call.at >= visible_since);
        Ok(cursor.page(calls, |call| call.id).map(RefusalView::from))
    }
}

impl From<AuditEntry> for AuditView {
    fn from(AuditEntry { id, at, actor, action, target, before, after, .. }: AuditEntry) -> Self {
        Self {
            id,
            time: at,
            actor: actor.email,
            key_id: actor.key,
            address: actor.address,
            action,
            target,
            before,
            after,
        }
    }
}

impl From<RefusedCall> for RefusalView {
    fn from(RefusedCall { at, request_id, identity, agent, cause, .. }: RefusedCall) -> Self {
        Self { time: at, request_id, identity, agent, cause }
    }
}
