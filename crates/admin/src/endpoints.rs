//! The registry of outbound endpoints, which only admins see.

use std::sync::Arc;

use postern_directory::EndpointSpec;
use postern_domain::{AgentName, Contact, Endpoint, EndpointName, TargetId, Timestamp};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    Admin, AuthInput, ContactView, Error, Page, PageRequest, RemoteInput, RemoteView, SkillView, TenantAdmin,
    input::given,
    remote::{Vetted, with_options_of, with_remote_options},
};

/// Every call walks the list.
const MAX_AGENTS: usize = 1_000;

with_remote_options! {
    #[derive(Debug, Deserialize, ToSchema)]
    #[serde(deny_unknown_fields)]
    pub struct NewEndpoint {
        /// The remote agent's address, its origin or its card.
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

with_remote_options! {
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
        with_options_of!(remote, Self { url, card_url, auth, agents })
    }
}

impl EndpointChanges {
    pub fn of(remote: RemoteInput, agents: Option<Option<Vec<AgentName>>>) -> Self {
        let RemoteInput { url, card_url, auth, .. } = remote;
        with_options_of!(remote, Self { url, card_url, auth, agents })
    }
}

impl Admin {
    pub async fn endpoints(&self, admin: &TenantAdmin, page: &PageRequest) -> Result<Page<EndpointView>, Error> {
        let mut endpoints = self.directory.endpoints(admin.tenant.id).await?.to_vec();
        endpoints.sort_by(|one, other| one.name.cmp(&other.name));
        let page = page.cursor()?.cut(endpoints, |endpoint| endpoint.name.clone());
        let targets: Vec<TargetId> = page.items.iter().map(|endpoint| endpoint.id.into()).collect();
        let mut contacts = self.directory.contacts(admin.tenant.id, &targets).await?;
        Ok(page.map(|endpoint| view(&endpoint, contacts.remove(&endpoint.id.into()))))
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
        let stored = self.directory.endpoint(admin.tenant.id, name).await?;
        let input =
            with_options_of!(new, RemoteInput { url: Some(new.url), card_url: Some(new.card_url), auth: new.auth });
        let vetted =
            self.vet(&admin.tenant, input.with_defaults(), stored.as_ref().map(|stored| &stored.remote)).await?;

        let specify = |current: Option<&Endpoint>| {
            let remote = vetted.replacing(current.map(|current| &current.remote));
            Ok::<_, Error>(EndpointSpec { remote, agents: new.agents })
        };
        let endpoint = self.directory.put_endpoint(admin.tenant.id, &admin.actor, name.clone(), specify).await?;
        self.saved_endpoint(admin, &endpoint, Some(vetted)).await
    }

    pub async fn update_endpoint(
        &self,
        admin: &TenantAdmin,
        name: &EndpointName,
        changes: EndpointChanges,
    ) -> Result<EndpointView, Error> {
        let stored = self.find_endpoint(admin, name).await?;
        let EndpointChanges { url, card_url, auth, agents, .. } = changes;
        check_agents(agents.as_ref().and_then(Option::as_ref))?;
        let input = with_options_of!(changes, RemoteInput { url, card_url, auth });
        let vetted =
            if input.is_empty() { None } else { Some(self.vet(&admin.tenant, input, Some(&stored.remote)).await?) };

        let specify = |current: Option<&Endpoint>| {
            let current = current.ok_or(Error::NotFound("endpoint"))?;
            let remote =
                vetted.as_ref().map_or_else(|| current.remote.clone(), |new| new.replacing(Some(&current.remote)));
            Ok::<_, Error>(EndpointSpec { remote, agents: agents.unwrap_or_else(|| current.agents.clone()) })
        };
        let endpoint = self.directory.put_endpoint(admin.tenant.id, &admin.actor, name.clone(), specify).await?;
        self.saved_endpoint(admin, &endpoint, vetted).await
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
        endpoint: &Endpoint,
        vetted: Option<Vetted>,
    ) -> Result<EndpointView, Error> {
        let mut warnings = self.registered(admin.tenant.id, endpoint.id.into(), vetted);
        warnings.extend(self.vacant_names(admin.tenant.id, endpoint.agents.as_deref().unwrap_or_default()).await?);
        Ok(EndpointView { warnings, ..self.endpoint_view(admin, endpoint).await? })
    }

    async fn endpoint_view(&self, admin: &TenantAdmin, endpoint: &Endpoint) -> Result<EndpointView, Error> {
        let target = endpoint.id.into();
        Ok(view(endpoint, self.directory.contacts(admin.tenant.id, &[target]).await?.remove(&target)))
    }
}

pub(crate) fn check_agents(agents: Option<&Vec<AgentName>>) -> Result<(), Error> {
    if agents.is_some_and(|agents| agents.len() > MAX_AGENTS) {
        return Err(Error::invalid("agents", format!("name at most {MAX_AGENTS}, or leave it out to allow all")));
    }
    Ok(())
}

fn view(endpoint: &Endpoint, contact: Option<Contact>) -> EndpointView {
    let profile = endpoint.remote.profile.clone().unwrap_or_default();
    EndpointView {
        name: endpoint.name.clone(),
        remote: (&endpoint.remote).into(),
        agents: endpoint.agents.clone(),
        description: profile.description,
        skills: profile.skills.into_iter().map(SkillView::from).collect(),
        contact: contact.into(),
        warnings: Vec::new(),
        created_at: endpoint.created_at,
        updated_at: endpoint.updated_at,
    }
}
