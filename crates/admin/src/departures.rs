//! People who leave: what would end with them, handing their agents over, and deleting their accounts.

use postern_directory::Departure;
use postern_domain::{AgentName, Email, Holder, KeyFilter, Scope};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::{Admin, Error, KeyView, OAuthClientView, TenantAdmin};

/// What an admin should see before a person is disabled or deleted, or steps down.
#[derive(Debug)]
pub struct DepartureView {
    /// This and the next are those that they made for agents, which may be running on them.
    pub agent_keys: Vec<KeyView>,
    pub agent_clients: Vec<OAuthClientView>,
    /// Of other credentials that they made, which go on working.
    pub warnings: Vec<String>,
    /// Who could take over, if they are the operator.
    pub successors: Vec<Email>,
}

#[derive(Debug, Default, Deserialize, IntoParams)]
#[serde(default, deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct UserRemoval {
    /// Leaves the keys and OAuth clients that they made for agents.
    pub keep_agent_keys: bool,
    /// For the operator: the admin who takes over. By default, the longest-serving who has joined.
    #[param(value_type = Option<String>)]
    pub successor: Option<Email>,
}

#[derive(Debug, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct HandOver {
    /// The new owner.
    #[schema(value_type = String)]
    pub to: Email,
    /// Also revokes every key and OAuth client of those agents.
    #[serde(default)]
    pub revoke_keys: bool,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct HandedOver {
    #[schema(value_type = Vec<String>)]
    pub agents: Vec<AgentName>,
}

impl Admin {
    pub async fn departure(&self, admin: &TenantAdmin, email: &Email) -> Result<DepartureView, Error> {
        let (tenant, person) = (admin.tenant.id, self.user(admin, email).await?);
        let (keys, clients) = self.directory.agent_credentials_made_by(tenant, email).await?;
        let successors = if person.operator { self.directory.successors(tenant, email).await? } else { Vec::new() };
        Ok(DepartureView {
            agent_keys: keys.into_iter().map(|key| self.key_view(key)).collect(),
            agent_clients: clients.into_iter().map(Into::into).collect(),
            warnings: self.credentials_left_by(admin, email).await?,
            successors: successors.into_iter().map(|admin| admin.email).collect(),
        })
    }

    /// An admin has seen the secrets that they made for other people, and an operator those in other tenants. Ending
    /// these would lock their holders out, so they are only pointed out.
    async fn credentials_left_by(&self, admin: &TenantAdmin, maker: &Email) -> Result<Vec<String>, Error> {
        let theirs = KeyFilter { created_by: Some(maker.clone()), ..KeyFilter::default() };
        let tenants = if admin.person.operator && admin.tenant.is_default() {
            self.directory.tenants()
        } else {
            vec![admin.tenant.clone()]
        };
        let mut warnings = Vec::new();
        for tenant in tenants {
            let stays = |holder: &Holder| {
                tenant.id != admin.tenant.id || matches!(holder, Holder::Person(email) if email != maker)
            };
            let mut keys = self.directory.keys(tenant.id, &theirs, None, u32::MAX.into()).await?;
            keys.retain(|key| stays(&key.holder));
            let mut clients = self.directory.registered_oauth_clients(tenant.id).await?;
            clients.retain(|client| {
                client.created_by.as_ref() == Some(maker) && client.holder.as_ref().is_some_and(stays)
            });
            let (all, managing) =
                (keys.len() + clients.len(), keys.iter().filter(|key| key.scope == Scope::Manage).count());
            if all > 0 {
                warnings.push(format!(
                    "in {}, keys and OAuth clients that {maker} made for others go on working: {all}, of which {managing} \
                     can manage; find them with `postern key list --created-by {maker}`, and replace them", tenant.name));
            }
        }
        Ok(warnings)
    }

    /// The names of `owner`'s agents, in order.
    pub async fn agents_owned_by(&self, admin: &TenantAdmin, owner: &Email) -> Result<Vec<AgentName>, Error> {
        let agents = self.directory.agents(admin.tenant.id).await?;
        Ok(agents.iter().filter(|agent| agent.owner == *owner).map(|agent| agent.name.clone()).collect())
    }

    /// Gives all of a person's agents to someone else, in one change.
    pub async fn hand_over(&self, admin: &TenantAdmin, from: &Email, wanted: HandOver) -> Result<HandedOver, Error> {
        self.user(admin, from).await?;
        if wanted.to == *from {
            return Err(Error::invalid("to", "name someone else"));
        }
        self.require_fit_owner(admin, &wanted.to).await.map_err(|error| match error {
            Error::Invalid { reason, .. } => Error::invalid("to", reason),
            other => other,
        })?;
        let handed =
            self.directory.hand_over(admin.tenant.id, &admin.actor, from, &wanted.to, wanted.revoke_keys).await?;
        let mut agents = Vec::from_iter(handed.into_iter().map(|agent| agent.name));
        agents.sort();
        Ok(HandedOver { agents })
    }

    pub async fn remove_user(&self, admin: &TenantAdmin, email: &Email, removal: UserRemoval) -> Result<(), Error> {
        self.require_say_over(admin, email).await?;
        let departure = Departure { revokes_agent_keys: !removal.keep_agent_keys, successor: removal.successor };
        Ok(self.directory.delete_person_on(admin.tenant.id, &admin.actor, email, &departure).await?)
    }
}
