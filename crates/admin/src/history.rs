//! The audit log, and recently refused calls.

use std::net::IpAddr;

use postern_domain::{
    AgentName, AllowEntry, AuditEntry, AuditFilter, Email, EndUser, EndUserName, KeyId, Principal, RefusalFilter,
    RefusedCall, TenantId, Timestamp,
};
use postern_inbound::{HOST_ON_NO_ALLOW_LIST, NOT_ON_ALLOW_LIST};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::{IntoParams, ToSchema};
use uuid::Uuid;

use crate::{Admin, Error, Member, Page, PageRequest, input::search_text};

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
    /// Such as `agent.update`, or its start; or any part that has no dot, such as `delete`.
    pub action: Option<String>,
    /// Part of the name, email address or id of what was changed, or of a key's holder or label.
    pub target: Option<String>,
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
    /// Part of the caller's identity.
    pub caller: Option<String>,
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
    /// The agent's allow-list stood in the way, and still lacks `identity`.
    pub needs_allow_entry: bool,
}

impl Admin {
    pub async fn audit(
        &self,
        member: &Member,
        query: AuditQuery,
        page: &PageRequest,
    ) -> Result<Page<AuditView>, Error> {
        let cursor = page.cursor()?;
        let AuditQuery { agent, actor, action, target, since, until } = query;
        let (action, target) = (search_text(action).map(|action| action.replace(' ', ".")), search_text(target));
        let filter = AuditFilter { agent, owner: member.confined_to(), actor, action, target, since, until };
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
        let filter =
            RefusalFilter { request_id: query.request_id, agent: query.agent, caller: search_text(query.caller) };
        let mut calls = self.directory.refusals(member.tenant.id, &filter, cursor.after, cursor.limit().into()).await?;
        calls.retain(|call| call.at >= visible_since);
        let mut page = cursor.page(calls, |call| call.id).map(RefusalView::from);
        for refusal in &mut page.items {
            refusal.needs_allow_entry = self.needs_allow_entry(member, refusal).await?;
        }
        Ok(page)
    }

    async fn latest_end_user(&self, tenant: TenantId, name: EndUserName) -> Result<Principal, Error> {
        let latest = self.directory.end_users_named(tenant, &name).await?.into_iter().next();
        Ok(Principal::EndUser(latest.unwrap_or_else(|| EndUser::first_named(name))))
    }

    async fn needs_allow_entry(&self, member: &Member, refusal: &RefusalView) -> Result<bool, Error> {
        let tenant = member.tenant.id;
        let entry = refusal.identity.as_ref().and_then(|identity| identity.parse().ok());
        let Some((entry, name)) = entry.zip(refusal.agent.as_ref().and_then(|name| name.parse().ok())) else {
            return Ok(false);
        };
        let caller = match entry {
            // A signature from a host that no list names is refused before any list is looked at.
            AllowEntry::Identity(identity) if refusal.cause.contains(HOST_ON_NO_ALLOW_LIST) => {
                Some(Principal::Signed(identity))
            }
            _ if refusal.cause != NOT_ON_ALLOW_LIST => None,
            AllowEntry::Identity(identity) => Some(Principal::Signed(identity)),
            AllowEntry::Agent(name) => self.directory.agent(tenant, &name).await?.map(|agent| agent.principal()),
            AllowEntry::Email(email) => match self.directory.person(tenant, &email).await? {
                Some(person) => Some(person.principal()),
                None => Some(self.latest_end_user(tenant, EndUserName::Person(email)).await?),
            },
            AllowEntry::Application(name) => Some(self.latest_end_user(tenant, EndUserName::Application(name)).await?),
            _ => None,
        };
        let agent = self.directory.agent(tenant, &name).await?;
        Ok(agent.zip(caller).is_some_and(|(agent, caller)| !agent.allow_list.admits(&caller)))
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
        Self { time: at, request_id, identity, agent, cause, needs_allow_entry: false }
    }
}
