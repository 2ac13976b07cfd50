//! Stored endpoints, and the cards found at them and behind `a2a` agents.

use std::sync::Arc;

use postern_domain::{
    Actor, AgentName, AllowEntry, Controls, Endpoint, EndpointId, EndpointName, Profile, Remote, Target, TenantId,
};
use postern_store::{Deleted, StoreError};
use uuid::Uuid;

use crate::{ChangeError, Directory, audit::AuditEvent, change::AuditedEdit};

/// The limit that [`Directory::put_endpoint`] applies.
#[deprecated(note = "use `postern_outbound::MAX_ENDPOINTS`")]
pub const MAX_ENDPOINTS: u64 = 50;

/// What can be changed about an endpoint.
#[derive(Clone, Debug)]
pub struct EndpointSpec {
    pub remote: Remote,
    /// The agents that may use it; `None` means all.
    pub agents: Option<Vec<AgentName>>,
    pub controls: Controls,
}

impl EndpointSpec {
    pub fn of(endpoint: &Endpoint) -> Self {
        let Endpoint { remote, agents, controls, .. } = endpoint.clone();
        Self { remote, agents, controls }
    }
}

impl Directory {
    pub async fn endpoint(&self, tenant: TenantId, name: &EndpointName) -> Result<Option<Arc<Endpoint>>, StoreError> {
        let load = |_| async { Ok(self.records(tenant).endpoint(name).await?.map(Arc::new)) };
        self.cached(&self.inner.caches.endpoints_by_name, tenant, name.clone(), load).await
    }

    pub async fn endpoint_by_id(&self, tenant: TenantId, id: EndpointId) -> Result<Option<Arc<Endpoint>>, StoreError> {
        let load = |_| async { Ok(self.records(tenant).endpoint_by_id(id).await?.map(Arc::new)) };
        self.cached(&self.inner.caches.endpoints_by_id, tenant, id, load).await
    }

    /// The tenant's endpoints, by name.
    pub async fn endpoints(&self, tenant: TenantId) -> Result<Arc<[Arc<Endpoint>]>, StoreError> {
        let load = |_| async { Ok(Some(self.records(tenant).endpoints().await?.into_iter().map(Arc::new).collect())) };
        Ok(self.cached(&self.inner.caches.endpoint_lists, tenant, (), load).await?.unwrap_or_default())
    }

    #[deprecated(note = "use `Outbound::register_endpoint`")]
    #[allow(deprecated, reason = "the two go together")]
    pub async fn put_endpoint<E: From<ChangeError>>(
        &self,
        tenant: TenantId,
        actor: &Actor,
        name: EndpointName,
        specify: impl FnOnce(Option<&Endpoint>) -> Result<EndpointSpec, E>,
    ) -> Result<Endpoint, E> {
        self.put_endpoint_within(MAX_ENDPOINTS, tenant, actor, name, specify).await
    }

    /// Replaces an endpoint, or creates it if the tenant has fewer than `limit`. `specify` sees it as it is inside the
    /// transaction, if it exists, and may refuse.
    pub async fn put_endpoint_within<E: From<ChangeError>>(
        &self,
        limit: u64,
        tenant: TenantId,
        actor: &Actor,
        name: EndpointName,
        specify: impl FnOnce(Option<&Endpoint>) -> Result<EndpointSpec, E>,
    ) -> Result<Endpoint, E> {
        let change = self.begin(tenant, actor).await?;
        let before = change.records().endpoint(&name).await.map_err(ChangeError::Store)?;
        let spec = specify(before.as_ref())?;
        change.require_features_of(&spec.remote)?;
        change.require_features_of(&spec.controls)?;
        change.require_checks_of(&spec.controls.rules).await?;
        let endpoint = match before {
            Some(before) => change.replace_endpoint(&before, spec).await?,
            None => change.add_endpoint(name, spec, limit).await?,
        };
        self.commit(change).await?;
        Ok(endpoint)
    }

    /// Deletes an endpoint. Its tasks are the ledger's to cancel.
    pub async fn delete_endpoint(&self, tenant: TenantId, actor: &Actor, id: EndpointId) -> Result<(), ChangeError> {
        let change = self.begin(tenant, actor).await?;
        let endpoint = change.endpoint_by_id(id).await?;
        change.edit.delete_endpoint(id).await?;
        change.edit.cancel_tasks_of(Deleted::Endpoint(id.into()), change.now).await?;
        change.audit(AuditEvent::Deleted(&endpoint)).await?;
        self.commit(change).await.map(drop)
    }

    /// Keeps a card that was found at `probed`, unless the target has been deleted or pointed elsewhere meanwhile.
    /// Nobody made this change, so it is not audited.
    pub async fn record_card(
        &self,
        tenant: TenantId,
        target: &Target,
        probed: &Remote,
        card: String,
        profile: Profile,
    ) -> Result<(), ChangeError> {
        if probed.card.as_ref() == Some(&card) {
            return Ok(());
        }
        let adopt = |remote: &mut Remote| {
            let is_news = (&remote.url, &remote.card_url) == (&probed.url, &probed.card_url)
                && remote.card.as_ref() != Some(&card);
            (remote.card, remote.profile) = (Some(card), Some(profile));
            is_news
        };

        let server = Actor::default();
        let change = self.begin(tenant, &server).await?;
        let adopted = match target.agent_id() {
            Some(id) => change.alter_agents_remote(id, adopt).await,
            None => change.alter_endpoints_remote(Uuid::from(target.id).into(), adopt).await,
        };
        match adopted {
            Ok(true) => self.commit(change).await.map(drop),
            Ok(false) | Err(ChangeError::NotFound(_)) => Ok(()),
            Err(error) => Err(error),
        }
    }
}

impl AuditedEdit<'_> {
    /// A list that loses its last agent stays a list, and so is open to none.
    pub async fn withdraw_from_endpoints(&self, agent: &AgentName) -> Result<(), ChangeError> {
        for endpoint in self.records().endpoints().await? {
            if let Some(agents) = endpoint.agents.as_ref().filter(|agents| agents.contains(agent)) {
                let agents = Some(agents.iter().filter(|kept| *kept != agent).cloned().collect());
                self.replace_endpoint(&endpoint, EndpointSpec { agents, ..EndpointSpec::of(&endpoint) }).await?;
            }
        }
        Ok(())
    }

    pub async fn withdraw_from_endpoints_rules(&self, entry: &AllowEntry) -> Result<(), ChangeError> {
        for endpoint in self.records().endpoints().await? {
            let mut spec = EndpointSpec::of(&endpoint);
            if spec.controls.rules.withdraw_exception(entry) {
                self.replace_endpoint(&endpoint, spec).await?;
            }
        }
        Ok(())
    }

    async fn endpoint_by_id(&self, id: EndpointId) -> Result<Endpoint, ChangeError> {
        self.records().endpoint_by_id(id).await?.ok_or(ChangeError::NotFound("endpoint"))
    }

    async fn add_endpoint(&self, name: EndpointName, spec: EndpointSpec, limit: u64) -> Result<Endpoint, ChangeError> {
        if self.records().count_endpoints().await? >= limit {
            return Err(ChangeError::EndpointLimit);
        }
        let EndpointSpec { remote, agents, controls } = spec;
        let endpoint = Endpoint {
            id: EndpointId::generate(),
            name,
            remote,
            agents,
            controls,
            created_at: self.now,
            updated_at: self.now,
        };
        self.edit.save_endpoint(&endpoint).await?;
        self.audit(AuditEvent::Created(&endpoint)).await?;
        Ok(endpoint)
    }

    async fn replace_endpoint(&self, before: &Endpoint, spec: EndpointSpec) -> Result<Endpoint, ChangeError> {
        let EndpointSpec { remote, agents, controls } = spec;
        let after = Endpoint { remote, agents, controls, updated_at: self.now, ..before.clone() };
        self.edit.save_endpoint(&after).await?;
        self.audit(AuditEvent::Updated { before, after: &after }).await?;
        Ok(after)
    }

    /// Saves the endpoint if `alter` says that it changed the remote, and returns what it said.
    async fn alter_endpoints_remote(
        &self,
        id: EndpointId,
        alter: impl FnOnce(&mut Remote) -> bool,
    ) -> Result<bool, ChangeError> {
        let mut endpoint = Endpoint { updated_at: self.now, ..self.endpoint_by_id(id).await? };
        let altered = alter(&mut endpoint.remote);
        if altered {
            self.edit.save_endpoint(&endpoint).await?;
        }
        Ok(altered)
    }
}
