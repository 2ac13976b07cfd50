//! Agents: looking them up, and changing them so that no name ever passes on a grant.

use std::{collections::BTreeMap, sync::Arc};

use postern_domain::{
    Actor, Agent, AgentId, AgentKind, AgentName, AllowEntry, AllowList, Answers, Controls, Email, Embedding, Holder,
    Profile, Remote, Role, Rules, Tenant, TenantId, Timestamp,
};
use postern_store::{
    Deleted, StoreError,
    directory::{GrantFilter, Mention},
};

use crate::{
    ChangeError, Directory, audit::AuditEvent, cache::Loaded, change::AuditedEdit, error::check_text, profile,
};

const MAX_DESCRIPTION_CHARACTERS: usize = 10_000;

/// What can be changed about an agent. [`Agent`] says what the fields mean.
#[derive(Clone, Debug)]
pub struct AgentSpec {
    pub owner: Email,
    pub exposed: bool,
    pub public_card: bool,
    pub listed: bool,
    pub allow_list: AllowList,
    pub deduplicate: bool,
    /// An `mcp` agent without it gets the default.
    pub answers: Option<Answers>,
    pub description: Option<String>,
    pub template: Option<Profile>,
    pub remote: Option<Remote>,
    pub controls: Controls,
}

impl AgentSpec {
    /// The defaults for a new agent: not exposed, open to the tenant, and deduplicating.
    pub fn owned_by(owner: Email) -> Self {
        let allow_list = AllowList::default();
        Self {
            owner,
            exposed: false,
            public_card: true,
            listed: false,
            allow_list,
            deduplicate: true,
            answers: None,
            description: None,
            template: None,
            remote: None,
            controls: Controls::default(),
        }
    }

    pub fn of(agent: &Agent) -> Self {
        let Agent {
            owner,
            exposed,
            public_card,
            listed,
            allow_list,
            deduplicate,
            answers,
            description,
            template,
            remote,
            controls,
            ..
        } = agent.clone();
        Self {
            owner,
            exposed,
            public_card,
            listed,
            allow_list,
            deduplicate,
            answers,
            description,
            template,
            remote,
            controls,
        }
    }

    pub fn check_description(&self) -> Result<(), ChangeError> {
        check_text("description", self.description.as_deref(), MAX_DESCRIPTION_CHARACTERS)
    }

    pub fn check_kind(&self, kind: AgentKind) -> Result<(), ChangeError> {
        match (kind, &self.remote) {
            (AgentKind::A2a, None) => Err(ChangeError::invalid("an `a2a` agent needs a `remote`")),
            (AgentKind::Mcp | AgentKind::Echo, Some(_)) => {
                Err(ChangeError::invalid("only an agent of `type` `a2a` has a `remote`"))
            }
            (AgentKind::Connected, Some(remote)) if !remote.is_behind_connectors() => {
                Err(ChangeError::invalid("a `connected` agent has no URL"))
            }
            _ => Ok(()),
        }
    }
}

impl Directory {
    pub async fn agent(&self, tenant: TenantId, name: &AgentName) -> Result<Option<Arc<Agent>>, StoreError> {
        let load = |_| async { Ok(self.records(tenant).agent(name).await?.map(Arc::new)) };
        self.cached(&self.inner.caches.agents_by_name, tenant, name.clone(), load).await
    }

    pub async fn agent_by_id(&self, tenant: TenantId, id: AgentId) -> Result<Option<Arc<Agent>>, StoreError> {
        let load = |_| async { Ok(self.records(tenant).agent_by_id(id).await?.map(Arc::new)) };
        self.cached(&self.inner.caches.agents_by_id, tenant, id, load).await
    }

    /// The tenant's agents, by name. The list, and each agent in it, stays the same `Arc` until it changes.
    pub async fn agents(&self, tenant: TenantId) -> Result<Arc<[Arc<Agent>]>, StoreError> {
        let load =
            |outdated: Option<_>| async { self.update_list(tenant, outdated.unwrap_or_default()).await.map(Some) };
        Ok(self.cached(&self.inner.caches.agent_lists, tenant, (), load).await?.unwrap_or_default())
    }

    /// Reads only what has changed.
    async fn update_list(
        &self,
        tenant: TenantId,
        old: Loaded<Arc<[Arc<Agent>]>>,
    ) -> Result<Arc<[Arc<Agent>]>, StoreError> {
        let records = self.records(tenant);
        let retired = records.names_retired_since(old.revision).await?;
        let changed = records.agents_changed_since(old.revision).await?;
        if retired.is_empty() && changed.is_empty() {
            return Ok(old.value);
        }
        let mut by_name: BTreeMap<_, _> = old.value.iter().map(|agent| (agent.name.clone(), agent.clone())).collect();
        for name in &retired {
            by_name.remove(name);
        }
        by_name.extend(changed.into_iter().map(|agent| (agent.name.clone(), Arc::new(agent))));
        Ok(by_name.into_values().collect())
    }

    /// Whether one of the tenant's allow-lists names a signed identity at `host`, which is in lower case.
    pub async fn names_host(&self, tenant: TenantId, host: &str) -> Result<bool, StoreError> {
        let issuer = Mention::issuer(host);
        let load = |_| async { Ok(self.records(tenant).is_mentioned(&issuer).await?.then_some(())) };
        Ok(self.cached(&self.inner.caches.mentions, tenant, issuer.clone(), load).await?.is_some())
    }

    /// Whether one of the tenant's allow-lists or rules names a group.
    pub async fn names_groups(&self, tenant: &Tenant) -> Result<bool, StoreError> {
        let has_one = |list: &AllowList| list.entries().iter().any(|entry| matches!(entry, AllowEntry::Group(_)));
        let in_rules =
            |rules: &Rules| rules.iter().flat_map(|rule| rule.callers.iter().chain([&rule.except])).any(has_one);
        let agents = self.agents(tenant.id).await?;
        Ok(in_rules(&tenant.settings.rules)
            || agents.iter().any(|agent| has_one(&agent.allow_list) || in_rules(&agent.controls.rules)))
    }

    pub async fn embeddings(&self, tenant: TenantId) -> Result<Vec<Embedding>, StoreError> {
        self.records(tenant).embeddings().await
    }

    /// Stores an agent's embedding. This is no change: it is not audited, and nobody is told.
    pub async fn save_embedding(&self, tenant: TenantId, embedding: Embedding) -> Result<(), StoreError> {
        self.inner.store.tenant(tenant).save_embedding(embedding).await
    }

    /// Creates an agent. `role` is the actor's: only an admin may use a deleted agent's name.
    pub async fn create_agent(
        &self,
        tenant: TenantId,
        actor: &Actor,
        role: Role,
        name: AgentName,
        kind: AgentKind,
        spec: AgentSpec,
    ) -> Result<Agent, ChangeError> {
        let change = self.begin(tenant, actor).await?;
        if change.records().agent(&name).await?.is_some() {
            return Err(ChangeError::NameTaken(name.to_string()));
        }
        if role != Role::Admin && change.records().is_retired(&name).await? {
            return Err(ChangeError::NameRetired(name));
        }
        let agent =
            change.save_agent(AgentFacts { id: AgentId::generate(), name, kind, created_at: change.now }, spec).await?;
        change.audit(AuditEvent::Created(&agent)).await?;
        self.commit(change).await?;
        Ok(agent)
    }

    /// Changes an agent. `alter` sees the agent as it is inside the transaction, and may refuse.
    pub async fn update_agent<E: From<ChangeError>>(
        &self,
        tenant: TenantId,
        actor: &Actor,
        id: AgentId,
        alter: impl FnOnce(&mut AgentSpec) -> Result<(), E>,
    ) -> Result<Agent, E> {
        self.update_agent_and_keys(tenant, actor, id, false, alter).await
    }

    /// The same, and if it `revokes_keys` also ends all that calls as the agent.
    pub async fn update_agent_and_keys<E: From<ChangeError>>(
        &self,
        tenant: TenantId,
        actor: &Actor,
        id: AgentId,
        revokes_keys: bool,
        alter: impl FnOnce(&mut AgentSpec) -> Result<(), E>,
    ) -> Result<Agent, E> {
        let change = self.begin(tenant, actor).await?;
        let before = change.agent_by_id(id).await?;
        let mut spec = AgentSpec::of(&before);
        alter(&mut spec)?;

        let after = change.respecify_agent(&before, spec, revokes_keys).await?;
        self.commit(change).await?;
        Ok(after)
    }

    /// Revokes its keys and takes it off every allow-list and endpoint. Its tasks are the ledger's to cancel.
    pub async fn delete_agent(&self, tenant: TenantId, actor: &Actor, id: AgentId) -> Result<(), ChangeError> {
        let change = self.begin(tenant, actor).await?;
        let agent = change.agent_by_id(id).await?;
        for key in change.keys_of(Holder::Agent(agent.name.clone())).await? {
            change.edit.revoke_key(&key, change.now).await?;
        }
        change.edit.delete_agent(&agent).await?;
        change.edit.cancel_tasks_of(Deleted::Agent(id.into()), change.now).await?;
        change.audit(AuditEvent::Deleted(&agent)).await?;
        change.withdraw_from_allow_lists(&AllowEntry::Agent(agent.name.clone())).await?;
        change.withdraw_from_endpoints(&agent.name).await?;
        self.commit(change).await.map(drop)
    }
}

/// What never changes about an agent.
struct AgentFacts {
    id: AgentId,
    name: AgentName,
    kind: AgentKind,
    created_at: Timestamp,
}

impl AgentFacts {
    fn of(agent: &Agent) -> Self {
        Self { id: agent.id, name: agent.name.clone(), kind: agent.kind, created_at: agent.created_at }
    }
}

impl AuditedEdit<'_> {
    pub async fn agent(&self, name: &AgentName) -> Result<Agent, ChangeError> {
        self.records().agent(name).await?.ok_or(ChangeError::NotFound("agent"))
    }

    async fn agent_by_id(&self, id: AgentId) -> Result<Agent, ChangeError> {
        self.records().agent_by_id(id).await?.ok_or(ChangeError::NotFound("agent"))
    }

    pub async fn respecify_agent(
        &self,
        before: &Agent,
        mut spec: AgentSpec,
        revokes_keys: bool,
    ) -> Result<Agent, ChangeError> {
        // Only its connectors can bring a `connected` agent's card.
        if let (AgentKind::Connected, Some(old), Some(new)) = (before.kind, &before.remote, &mut spec.remote) {
            (new.card, new.profile) = (old.card.clone(), old.profile.clone());
        }
        // Only its owner can have granted a client to act as it.
        if revokes_keys || spec.owner != before.owner {
            self.end_grants(GrantFilter { agent: Some(before.id), ..GrantFilter::default() }).await?;
        }
        if revokes_keys {
            self.revoke_credentials_of(Holder::Agent(before.name.clone())).await?;
        }
        let after = self.save_agent(AgentFacts::of(before), spec).await?;
        self.audit(AuditEvent::Updated { before, after: &after }).await?;
        Ok(after)
    }

    /// Saves the agent if `alter` says that it changed the remote, and returns what it said.
    pub async fn alter_agents_remote(
        &self,
        id: AgentId,
        alter: impl FnOnce(&mut Remote) -> bool,
    ) -> Result<bool, ChangeError> {
        let agent = self.agent_by_id(id).await?;
        let mut spec = AgentSpec::of(&agent);
        let altered = spec.remote.as_mut().is_some_and(alter);
        if altered {
            self.save_agent(AgentFacts::of(&agent), spec).await?;
        }
        Ok(altered)
    }

    /// Takes `entry` out of all allow-lists, and out of the exceptions of all rules.
    pub async fn withdraw_from_allow_lists(&self, entry: &AllowEntry) -> Result<(), ChangeError> {
        for before in self.records().agents_mentioning(&Mention::of(entry)).await? {
            let mut after = Agent { updated_at: self.now, ..before.clone() };
            after.allow_list.withdraw(entry);
            after.controls.rules.withdraw_exception(entry);
            self.edit.save_agent(&after).await?;
            self.audit(AuditEvent::Updated { before: &before, after: &after }).await?;
        }
        self.withdraw_from_endpoints_rules(entry).await?;
        self.withdraw_from_tenants_rules(entry).await
    }

    async fn save_agent(
        &self,
        AgentFacts { id, name, kind, created_at }: AgentFacts,
        mut spec: AgentSpec,
    ) -> Result<Agent, ChangeError> {
        if kind == AgentKind::Connected {
            spec.remote.get_or_insert_with(|| Remote::behind_connectors(Default::default()));
        }
        spec.check_description()?;
        spec.check_kind(kind)?;
        self.require_checks_of(&spec.controls.rules).await?;
        if self.records().person(&spec.owner).await?.is_none() {
            return Err(ChangeError::invalid(format!(
                "`owner` must be a user of this tenant, and {} is not",
                spec.owner
            )));
        }

        let profile = profile::compose(&name, &spec);
        let AgentSpec {
            owner,
            exposed,
            public_card,
            listed,
            allow_list,
            deduplicate,
            answers,
            description,
            template,
            remote,
            controls,
        } = spec;
        let agent = Agent {
            id,
            name,
            kind,
            owner,
            exposed,
            public_card,
            listed,
            allow_list,
            deduplicate,
            answers: (kind == AgentKind::Mcp).then(|| answers.unwrap_or_else(|| self.default_answers())),
            description,
            template,
            profile,
            remote,
            controls,
            created_at,
            updated_at: self.now,
        };
        self.require_features_of(&agent)?;
        self.edit.save_agent(&agent).await?;
        Ok(agent)
    }
}
