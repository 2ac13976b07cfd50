//! Planning tenants: the one that the admin acts in, and those that the operator lists.

use std::collections::HashMap;

use postern_directory::{ChangeError, TenantSpec};
use postern_domain::{Tenant, TenantId};

use super::{
    ApplyError,
    contents::{Planner, StoredContents},
    manifest::{Contents, ListedTenant, ManifestPath},
    plan::Plan,
    step::ApplyStep,
};
use crate::{Admin, Error, TenantAdmin};

impl Admin {
    pub(super) async fn plan_own_tenant(
        &self,
        plan: &mut Plan,
        admin: &TenantAdmin,
        contents: Contents,
        prune: bool,
    ) -> Result<(), ApplyError> {
        let tenant = &admin.tenant;
        let planner = Planner {
            plan,
            service: self,
            admin,
            tenant: tenant.name.clone(),
            place: ManifestPath::default(),
            guard: self.egress.registered(tenant.id, &tenant.allow_networks),
            keeper: self.account_of(admin).await?,
            stored: &self.stored(tenant).await?,
        };
        planner.run(contents, prune).await
    }

    pub(super) async fn plan_tenants(
        &self,
        plan: &mut Plan,
        admin: &TenantAdmin,
        listed: Vec<ListedTenant>,
        prune: bool,
    ) -> Result<(), ApplyError> {
        let place = ManifestPath::default().field("tenants");
        admin.as_operator().map_err(|cause| place.refuse(cause))?;
        if !admin.tenant.is_default() {
            return Err(place.refuse(Error::Forbidden("list tenants only while acting in the default one")));
        }
        let names = place.distinct(&listed, "name", |tenant| &tenant.name)?;

        // Deletions come first, so that their hosts are free.
        let mut hosts = HashMap::new();
        for tenant in self.directory.tenants() {
            if prune && !tenant.is_default() && !names.contains(&tenant.name) {
                plan.delete(&tenant.name, ApplyStep::DeleteTenant);
            } else {
                hosts.insert(tenant.public_url.host().to_owned(), tenant.name.clone());
            }
        }
        for (index, tenant) in listed.into_iter().enumerate() {
            let (place, host) = (place.item(index), tenant.public_url.host());
            if tenant.name == admin.tenant.name {
                return Err(place.refuse(Error::invalid("name", "the default tenant's sections go at the top level")));
            }
            // A tenant that moves leaves its host to those listed after it.
            hosts.retain(|_, holder| *holder != tenant.name);
            if hosts.insert(host.to_owned(), tenant.name.clone()).is_some() {
                return Err(place.field("public_url").refuse(ChangeError::HostTaken(host.into())));
            }
            self.plan_tenant(plan, admin, place, tenant, prune).await?;
        }
        Ok(())
    }

    async fn plan_tenant(
        &self,
        plan: &mut Plan,
        admin: &TenantAdmin,
        place: ManifestPath,
        listed: ListedTenant,
        prune: bool,
    ) -> Result<(), ApplyError> {
        let (tenant, keeper) = (listed.name.clone(), listed.admin_email.clone());
        let wanted =
            TenantSpec { public_url: listed.public_url.clone(), allow_networks: listed.allow_networks.clone() };
        let (id, stored) = match self.directory.tenant_by_name(&tenant).await.map_err(Error::from)? {
            Some(found) => {
                plan.put(&tenant, Some(&TenantSpec::of(&found)), wanted, ApplyStep::UpdateTenant);
                (found.id, self.stored(&found).await?)
            }
            None => {
                plan.put(&tenant, None, wanted, |spec| ApplyStep::CreateTenant(spec, keeper.clone()));
                (TenantId::generate(), StoredContents::of_new_tenant(keeper.clone()))
            }
        };
        let guard = self.egress.registered(id, &listed.allow_networks);
        let planner = Planner { plan, service: self, admin, tenant, place, guard, keeper, stored: &stored };
        planner.run(listed.into_contents(), prune).await
    }

    async fn stored(&self, tenant: &Tenant) -> Result<StoredContents, Error> {
        let people = self.directory.people(tenant.id, None, u32::MAX.into()).await?;
        let (agents, endpoints) = (self.directory.agents(tenant.id).await?, self.directory.endpoints(tenant.id).await?);
        let checks = self.directory.checks(tenant.id).await?;
        let client_secret = self.directory.sign_in_secret(tenant.id).await?;
        Ok(StoredContents::new(tenant, client_secret, people, &agents, &endpoints, &checks))
    }
}
