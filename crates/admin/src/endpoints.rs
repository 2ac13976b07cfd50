//! Managing outbound endpoints, which only admins see.

use std::sync::Arc;

use postern_directory::EndpointSpec;
use postern_domain::{AgentName, Contact, Controls, Endpoint, EndpointName, TargetId, Timestamp};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    Admin, AuthInput, ContactView, ControlsView, Error, Page, PageRequest, RemoteInput, RemoteView, SkillView,
    TenantAdmin,
    controls::{QueueLengths, with_controls},
    input::given,
    remote::{CheckedRemote, OpenTasks, with_options_of},
};

/// Every call walks the list.
const MAX_AGENTS: usize = 1_000;

with_controls! {
    remote
    #[derive(Debug, Deserialize, ToSchema)]
    #[serde(deny_unknown_fields)]
    pub struct NewEndpoint {
        /// The remote agent's address, its origin or its card. Not needed with `backends`.
        #[serde(default)]
        pub url: String,
        /// Where its card is, if that is not a usual place.
        pub card_url: Option<String>,
        /// If absent, a stored credential stays for as long as `url` keeps its origin.
        pub auth: Option<AuthInput>,
        /// The agents that may use it; if absent, all.
        #[schema(value_type = Option<Vec<String>>)]
        pub agents: Option<Vec<AgentName>>,
    }
}

with_controls! {
    remote
    #[derive(Debug, Default, Deserialize, ToSchema)]
    #[serde(deny_unknown_fields)]
    pub struct EndpointChanges {
        /// Another URL forgets `card_url`, and another origin the credential and `headers`, unless those are given too.
        #[serde(default, deserialize_with = "given")]
        #[schema(value_type = String)]
        pub url: Option<String>,
        #[serde(default, deserialize_with = "given")]
        pub card_url: Option<Option<String>>,
        #[serde(default, deserialize_with = "given")]
        #[schema(value_type = AuthInput)]
        pub auth: Option<AuthInput>,
        /// Null lets every agent use it.
        #[serde(default, deserialize_with = "given")]
        #[schema(value_type = Option<Vec<String>>)]
        pub agents: Option<Option<Vec<AgentName>>>,
    }
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct EndpointView {
    #[schema(value_type = String)]
    pub name: EndpointName,
    #[serde(flatten)]
    pub remote: RemoteView,
    /// The agents that may use it; null means all.
    #[schema(value_type = Option<Vec<String>>)]
    pub agents: Option<Vec<AgentName>>,
    /// This and `skills` come from the remote's card.
    pub description: String,
    pub skills: Vec<SkillView>,
    #[serde(flatten)]
    pub controls: ControlsView,
    #[serde(flatten)]
    pub contact: ContactView,
    /// What was saved, but may not work as meant.
    pub warnings: Vec<String>,
    #[schema(value_type = String, format = DateTime)]
    pub created_at: Timestamp,
    #[schema(value_type = String, format = DateTime)]
    pub updated_at: Timestamp,
}

impl NewEndpoint {
    pub fn of(remote: RemoteInput, agents: Option<Vec<AgentName>>) -> Self {
        let (url, card_url, auth) = (remote.url.unwrap_or_default(), remote.card_url.flatten(), remote.auth);
        let (max_concurrent, max_queued, queue_seconds, paused, rules) = Default::default();
        with_options_of!(
            remote,
            Self { url, card_url, auth, agents, max_concurrent, max_queued, queue_seconds, paused, rules }
        )
    }
}

impl EndpointChanges {
    pub fn of(remote: RemoteInput, agents: Option<Option<Vec<AgentName>>>) -> Self {
        let RemoteInput { url, card_url, auth, .. } = remote;
        with_options_of!(remote, Self { url, card_url, auth, agents, ..Self::default() })
    }
}

impl Admin {
    pub async fn endpoints(&self, admin: &TenantAdmin, page: &PageRequest) -> Result<Page<EndpointView>, Error> {
        let mut endpoints = self.directory.endpoints(admin.tenant.id).await?.to_vec();
        endpoints.sort_by(|one, other| one.name.cmp(&other.name));
        let page = page.cursor()?.cut(endpoints, |endpoint| endpoint.name.clone());
        let targets: Vec<TargetId> = page.items.iter().map(|endpoint| endpoint.id.into()).collect();
        let mut contacts = self.directory.contacts(admin.tenant.id, &targets).await?;
        let queues = self.queue_lengths(admin.tenant.id, &targets).await?;
        let remotes = Vec::from_iter(page.items.iter().map(|endpoint| (endpoint.id.into(), &endpoint.remote)));
        let open = self.open_tasks(admin.tenant.id, &remotes).await?;
        Ok(page.map(|endpoint| view(&endpoint, contacts.remove(&endpoint.id.into()), &queues, &open)))
    }

    pub async fn endpoint(&self, admin: &TenantAdmin, name: &EndpointName) -> Result<EndpointView, Error> {
        let endpoint = self.find_endpoint(admin, name).await?;
        self.endpoint_view(admin, &endpoint).await
    }

    pub async fn put_endpoint(
        &self,
        admin: &TenantAdmin,
        name: &EndpointName,
        new: NewEndpoint,
    ) -> Result<EndpointView, Error> {
        check_agents(new.agents.as_ref())?;
        let controls = new.controls().over(Controls::default());
        let stored = self.directory.endpoint(admin.tenant.id, name).await?;
        let input =
            with_options_of!(new, RemoteInput { url: Some(new.url), card_url: Some(new.card_url), auth: new.auth });
        let vetted =
            self.vet(&admin.tenant, input.with_defaults(), stored.as_ref().map(|stored| &stored.remote)).await?;

        let specify = |current: Option<&Endpoint>| {
            let remote = vetted.replacing(current.map(|current| &current.remote));
            Ok::<_, Error>(EndpointSpec { remote, agents: new.agents, controls })
        };
        let endpoint = self.outbound.register_endpoint(admin.tenant.id, &admin.actor, name.clone(), specify).await?;
        self.saved_endpoint(admin, stored.as_deref(), &endpoint, Some(vetted)).await
    }

    pub async fn update_endpoint(
        &self,
        admin: &TenantAdmin,
        name: &EndpointName,
        changes: EndpointChanges,
    ) -> Result<EndpointView, Error> {
        let stored = self.find_endpoint(admin, name).await?;
        let controls = changes.controls();
        let EndpointChanges { url, card_url, auth, agents, .. } = changes;
        check_agents(agents.as_ref().and_then(Option::as_ref))?;
        let input = with_options_of!(changes, RemoteInput { url, card_url, auth });
        let vetted =
            if input.is_empty() { None } else { Some(self.vet(&admin.tenant, input, Some(&stored.remote)).await?) };

        let specify = |current: Option<&Endpoint>| {
            let current = current.ok_or(Error::NotFound("endpoint"))?;
            let remote =
                vetted.as_ref().map_or_else(|| current.remote.clone(), |new| new.replacing(Some(&current.remote)));
            let agents = agents.unwrap_or_else(|| current.agents.clone());
            Ok::<_, Error>(EndpointSpec { remote, agents, controls: controls.over(current.controls.clone()) })
        };
        let endpoint = self.outbound.register_endpoint(admin.tenant.id, &admin.actor, name.clone(), specify).await?;
        self.saved_endpoint(admin, Some(&stored), &endpoint, vetted).await
    }

    pub async fn delete_endpoint(&self, admin: &TenantAdmin, name: &EndpointName) -> Result<(), Error> {
        let endpoint = self.find_endpoint(admin, name).await?;
        self.directory.delete_endpoint(admin.tenant.id, &admin.actor, endpoint.id).await?;
        self.ledger.finish_deletion(admin.tenant.id, Some(endpoint.id.into())).await;
        Ok(())
    }

    pub(crate) async fn find_endpoint(&self, admin: &TenantAdmin, name: &EndpointName) -> Result<Arc<Endpoint>, Error> {
        self.directory.endpoint(admin.tenant.id, name).await?.ok_or(Error::NotFound("endpoint"))
    }

    async fn saved_endpoint(
        &self,
        admin: &TenantAdmin,
        before: Option<&Endpoint>,
        endpoint: &Endpoint,
        vetted: Option<CheckedRemote>,
    ) -> Result<EndpointView, Error> {
        self.ledger.follow_controls(admin.tenant.id, Some(endpoint.id.into())).await?;
        let mut warnings = self.registered(admin.tenant.id, endpoint.id.into(), vetted);
        let (before, after) = (before.map(|before| &before.remote), Some(&endpoint.remote));
        warnings.extend(self.abandoned_backends(admin.tenant.id, endpoint.id.into(), before, after).await?);
        warnings.extend(self.vacant_names(admin.tenant.id, endpoint.agents.as_deref().unwrap_or_default()).await?);
        Ok(EndpointView { warnings, ..self.endpoint_view(admin, endpoint).await? })
    }

    async fn endpoint_view(&self, admin: &TenantAdmin, endpoint: &Endpoint) -> Result<EndpointView, Error> {
        let target = endpoint.id.into();
        let queues = self.queue_lengths(admin.tenant.id, &[target]).await?;
        let open = self.open_tasks(admin.tenant.id, &[(target, &endpoint.remote)]).await?;
        Ok(view(endpoint, self.directory.contacts(admin.tenant.id, &[target]).await?.remove(&target), &queues, &open))
    }
}

pub(crate) fn check_agents(agents: Option<&Vec<AgentName>>) -> Result<(), Error> {
    if agents.is_some_and(|agents| agents.len() > MAX_AGENTS) {
        return Err(Error::invalid("agents", format!("name at most {MAX_AGENTS}, or leave it out to allow all")));
    }
    Ok(())
}

fn view(endpoint: &Endpoint, contact: Option<Contact>, queues: &QueueLengths, open: &OpenTasks) -> EndpointView {
    let profile = endpoint.remote.profile.clone().unwrap_or_default();
    EndpointView {
        name: endpoint.name.clone(),
        remote: open.view(endpoint.id, &endpoint.remote),
        agents: endpoint.agents.clone(),
        description: profile.description,
        skills: profile.skills.into_iter().map(SkillView::from).collect(),
        controls: queues.view(endpoint.id, &endpoint.controls),
        contact: contact.into(),
        warnings: Vec::new(),
        created_at: endpoint.created_at,
        updated_at: endpoint.updated_at,
    }
}
