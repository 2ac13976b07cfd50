//! One change of a plan, and making it.

use postern_directory::{AgentSpec, EndpointSpec, Standing, TenantSpec};
use postern_domain::{
    AgentId, AgentKind, AgentName, CheckName, CheckSpec, Email, EndpointName, Role, Settings, TenantName,
};

use crate::{Admin, Error, TenantAdmin};

pub(super) enum Step {
    CreateTenant(TenantSpec, Email),
    UpdateTenant(TenantSpec),
    DeleteTenant,
    Settings(Settings),
    CreateUser(Email, Standing),
    UpdateUser(Email, Standing),
    DeleteUser(Email),
    PutAgent { name: AgentName, stored: Option<AgentId>, kind: AgentKind, spec: Box<AgentSpec> },
    DeleteAgent(AgentName),
    PutEndpoint(EndpointName, Box<EndpointSpec>),
    DeleteEndpoint(EndpointName),
    PutCheck(CheckName, Box<CheckSpec>),
    DeleteCheck(CheckName),
}

impl Step {
    /// The kind of record, and its name within its tenant.
    pub fn subject(&self) -> (&'static str, Option<&str>) {
        match self {
            Self::CreateTenant(..) | Self::UpdateTenant(_) | Self::DeleteTenant => ("tenant", None),
            Self::Settings(_) => ("settings", None),
            Self::CreateUser(email, _) | Self::UpdateUser(email, _) | Self::DeleteUser(email) => {
                ("user", Some(email.as_str()))
            }
            Self::PutAgent { name, .. } | Self::DeleteAgent(name) => ("agent", Some(name.as_str())),
            Self::PutEndpoint(name, _) | Self::DeleteEndpoint(name) => ("endpoint", Some(name.as_str())),
            Self::PutCheck(name, _) | Self::DeleteCheck(name) => ("check", Some(name.as_str())),
        }
    }
}

impl Admin {
    /// Returns warnings about a remote.
    pub(super) async fn take_step(
        &self,
        admin: &TenantAdmin,
        tenant: &TenantName,
        step: Step,
    ) -> Result<Vec<String>, Error> {
        let (directory, actor) = (&self.directory, &admin.actor);
        // Entered anew for each step, since an earlier one may have changed the tenant's networks or switches.
        let enter = || self.enter_as_admin(admin, tenant);
        match step {
            Step::CreateTenant(spec, email) => {
                directory.create_tenant_without_token(&admin.as_operator()?.actor, tenant.clone(), spec, email).await?;
            }
            Step::UpdateTenant(wanted) => {
                directory.update_tenant(enter().await?.tenant.id, actor, |spec| *spec = wanted).await?;
            }
            Step::DeleteTenant => self.delete_tenant(&admin.as_operator()?, tenant).await?,
            Step::Settings(wanted) => {
                let tenant = enter().await?.tenant.id;
                directory.update_settings(tenant, actor, |settings| *settings = wanted).await?;
                self.ledger.follow_controls(tenant, None).await?;
            }
            Step::CreateUser(email, standing) => {
                directory.create_person(enter().await?.tenant.id, actor, email, standing).await?;
            }
            Step::UpdateUser(email, wanted) => {
                directory.update_person(enter().await?.tenant.id, actor, &email, |standing| *standing = wanted).await?;
            }
            Step::DeleteUser(email) => self.delete_user(&enter().await?, &email).await?,
            Step::PutAgent { name, stored, kind, spec } => {
                return self.store_agent(&enter().await?, name, stored, kind, *spec).await;
            }
            Step::DeleteAgent(name) => self.delete_agent(&*enter().await?, &name).await?,
            Step::PutEndpoint(name, spec) => return self.store_endpoint(&enter().await?, name, *spec).await,
            Step::DeleteEndpoint(name) => self.delete_endpoint(&enter().await?, &name).await?,
            Step::PutCheck(name, spec) => {
                _ = directory.put_check(enter().await?.tenant.id, actor, name, |_| *spec).await?
            }
            Step::DeleteCheck(name) => self.delete_check(&enter().await?, &name).await?,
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
        let endpoint = self.directory.put_endpoint(admin.tenant.id, &admin.actor, name, |_| wanted).await?;
        self.ledger.follow_controls(admin.tenant.id, Some(endpoint.id.into())).await?;
        Ok(self.registered(admin.tenant.id, endpoint.id.into(), Some(vetted)))
    }
}
