//! One change of a plan, and making it.

use postern_directory::{AgentSpec, Departure, EndpointSpec, PersonTerms, Standing, TenantSpec};
use postern_domain::{
    AgentId, AgentKind, AgentName, CheckName, CheckSpec, Email, EndpointName, Groups, Role, Settings, TenantName,
};

use secrecy::SecretString;

use crate::{Admin, Error, TenantAdmin};

/// One change that applying a manifest makes.
pub(super) enum ApplyStep {
    CreateTenant(TenantSpec, Email),
    UpdateTenant(TenantSpec),
    DeleteTenant,
    Settings(Box<Settings>, Option<SecretString>),
    CreateUser(Email, Standing, Groups),
    UpdateUser(Email, Standing, Groups),
    DeleteUser(Email),
    PutAgent { name: AgentName, stored: Option<AgentId>, kind: AgentKind, spec: Box<AgentSpec> },
    DeleteAgent(AgentName),
    PutEndpoint(EndpointName, Box<EndpointSpec>),
    DeleteEndpoint(EndpointName),
    PutCheck(CheckName, Box<CheckSpec>),
    DeleteCheck(CheckName),
}

impl ApplyStep {
    /// The kind of record, and its name within its tenant.
    pub fn subject(&self) -> (&'static str, Option<&str>) {
        match self {
            Self::CreateTenant(..) | Self::UpdateTenant(_) | Self::DeleteTenant => ("tenant", None),
            Self::Settings(..) => ("settings", None),
            Self::CreateUser(email, ..) | Self::UpdateUser(email, ..) | Self::DeleteUser(email) => {
                ("user", Some(email.as_str()))
            }
            Self::PutAgent { name, .. } | Self::DeleteAgent(name) => ("agent", Some(name.as_str())),
            Self::PutEndpoint(name, _) | Self::DeleteEndpoint(name) => ("endpoint", Some(name.as_str())),
            Self::PutCheck(name, _) | Self::DeleteCheck(name) => ("check", Some(name.as_str())),
        }
    }
}

impl Admin {
    /// Returns warnings about a remote or a provider.
    pub(super) async fn take_step(
        &self,
        admin: &TenantAdmin,
        tenant: &TenantName,
        step: ApplyStep,
    ) -> Result<Vec<String>, Error> {
        let (directory, actor) = (&self.directory, &admin.actor);
        // Entered anew for each step, since an earlier one may have changed the tenant's networks or switches.
        let enter = || self.enter_as_admin(admin, tenant);
        match step {
            ApplyStep::CreateTenant(spec, email) => {
                directory.create_tenant_without_token(&admin.as_operator()?.actor, tenant.clone(), spec, email).await?;
            }
            ApplyStep::UpdateTenant(wanted) => {
                directory.update_tenant(enter().await?.tenant.id, actor, |spec| *spec = wanted).await?;
            }
            ApplyStep::DeleteTenant => self.delete_tenant(&admin.as_operator()?, tenant).await?,
            ApplyStep::Settings(wanted, secret) => {
                let (tenant, warnings) =
                    self.save_settings(&enter().await?, secret, |settings| *settings = *wanted).await?;
                self.ledger.follow_controls(tenant.id, None).await?;
                return Ok(warnings);
            }
            ApplyStep::CreateUser(email, standing, groups) => {
                directory.create_person_in(enter().await?.tenant.id, actor, email, standing, groups).await?;
            }
            ApplyStep::UpdateUser(email, wanted, groups) => {
                let admin = enter().await?;
                let revokes_agent_keys = wanted.disabled && !self.user(&admin, &email).await?.disabled;
                let departure = Departure { revokes_agent_keys, successor: None };
                let terms = PersonTerms { groups: Some(groups), unlinks: false, departure };
                directory
                    .update_person_on(admin.tenant.id, actor, &email, terms, |standing| *standing = wanted)
                    .await?;
            }
            ApplyStep::DeleteUser(email) => self.delete_user(&enter().await?, &email).await?,
            ApplyStep::PutAgent { name, stored, kind, spec } => {
                return self.store_agent(&enter().await?, name, stored, kind, *spec).await;
            }
            ApplyStep::DeleteAgent(name) => self.delete_agent(&*enter().await?, &name).await?,
            ApplyStep::PutEndpoint(name, spec) => return self.store_endpoint(&enter().await?, name, *spec).await,
            ApplyStep::DeleteEndpoint(name) => self.delete_endpoint(&enter().await?, &name).await?,
            ApplyStep::PutCheck(name, spec) => {
                _ = directory.put_check(enter().await?.tenant.id, actor, name, |_| *spec).await?
            }
            ApplyStep::DeleteCheck(name) => self.delete_check(&enter().await?, &name).await?,
        }
        Ok(Vec::new())
    }

    async fn store_agent(
        &self,
        admin: &TenantAdmin,
        name: AgentName,
        stored: Option<AgentId>,
        kind: AgentKind,
        mut wanted: AgentSpec,
    ) -> Result<Vec<String>, Error> {
        let (tenant, actor) = (admin.tenant.id, &admin.actor);
        let vetted = match wanted.remote {
            Some(remote) => Some(self.probe(&admin.tenant, remote).await?),
            None => None,
        };
        wanted.remote = vetted.as_ref().map(|vetted| vetted.replacing(None));
        let agent = match stored {
            Some(id) => {
                let replace = |spec: &mut AgentSpec| {
                    *spec = wanted;
                    Ok::<_, Error>(())
                };
                self.directory.update_agent(tenant, actor, id, replace).await?
            }
            None => self.directory.create_agent(tenant, actor, Role::Admin, name, kind, wanted).await?,
        };
        self.ledger.follow_controls(tenant, Some(agent.id.into())).await?;
        Ok(self.registered(tenant, agent.id.into(), vetted))
    }

    async fn store_endpoint(
        &self,
        admin: &TenantAdmin,
        name: EndpointName,
        EndpointSpec { remote, agents, controls }: EndpointSpec,
    ) -> Result<Vec<String>, Error> {
        let vetted = self.probe(&admin.tenant, remote).await?;
        let wanted = Ok::<_, Error>(EndpointSpec { remote: vetted.replacing(None), agents, controls });
        let endpoint = self.outbound.register_endpoint(admin.tenant.id, &admin.actor, name, |_| wanted).await?;
        self.ledger.follow_controls(admin.tenant.id, Some(endpoint.id.into())).await?;
        Ok(self.registered(admin.tenant.id, endpoint.id.into(), Some(vetted)))
    }
}
