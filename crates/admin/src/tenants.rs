//! Tenants, which only the operator sees.

use std::sync::Arc;

use ipnet::IpNet;
use postern_directory::TenantSpec;
use postern_domain::{Email, PublicUrl, Tenant, TenantName, Timestamp};
use secrecy::SecretString;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    Admin, Error, Operator, Page, PageRequest,
    input::{given, set, unchanged},
    keys::reveal,
};

#[derive(Debug, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewTenant {
    #[schema(value_type = String)]
    pub name: TenantName,
    /// Its host name picks the tenant, so no two may share one.
    #[schema(value_type = String)]
    pub public_url: PublicUrl,
    #[schema(value_type = String)]
    pub admin_email: Email,
    /// Private networks, in CIDR notation, that the tenant's remotes may use.
    #[schema(value_type = Option<Vec<String>>)]
    pub allow_networks: Option<Vec<IpNet>>,
}

#[derive(Debug, Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct TenantChanges {
    /// Cannot be changed.
    #[schema(value_type = Option<String>)]
    pub name: Option<TenantName>,
    #[serde(default, deserialize_with = "given")]
    #[schema(value_type = String)]
    pub public_url: Option<PublicUrl>,
    #[serde(default, deserialize_with = "given")]
    #[schema(value_type = Vec<String>)]
    pub allow_networks: Option<Vec<IpNet>>,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct TenantView {
    #[schema(value_type = String)]
    pub name: TenantName,
    #[schema(value_type = String)]
    pub public_url: PublicUrl,
    #[schema(value_type = Vec<String>)]
    pub allow_networks: Vec<IpNet>,
    #[schema(value_type = String, format = DateTime)]
    pub created_at: Timestamp,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct CreatedTenant {
    #[serde(flatten)]
    pub tenant: TenantView,
    /// The first admin's manage token.
    #[serde(serialize_with = "reveal")]
    #[schema(value_type = String)]
    pub admin_token: SecretString,
}

impl Admin {
    pub fn tenants(&self, _: &Operator, page: &PageRequest) -> Result<Page<TenantView>, Error> {
        Ok(page.cursor()?.cut(self.directory.tenants(), |tenant| tenant.name.clone()).map(view))
    }

    pub async fn tenant(&self, _: &Operator, name: &TenantName) -> Result<TenantView, Error> {
        self.find_tenant(name).await.map(view)
    }

    pub async fn create_tenant(&self, operator: &Operator, new: NewTenant) -> Result<CreatedTenant, Error> {
        let spec = TenantSpec { public_url: new.public_url, allow_networks: new.allow_networks.unwrap_or_default() };
        let (tenant, admin_token) =
            self.directory.create_tenant(&operator.actor, new.name, spec, new.admin_email).await?;
        Ok(CreatedTenant { tenant: view(tenant), admin_token })
    }

    pub async fn update_tenant(
        &self,
        operator: &Operator,
        name: &TenantName,
        changes: TenantChanges,
    ) -> Result<TenantView, Error> {
        let tenant = self.find_tenant(name).await?;
        unchanged("name", changes.name.as_ref(), name)?;
        let alter = |spec: &mut TenantSpec| {
            set(&mut spec.public_url, changes.public_url);
            set(&mut spec.allow_networks, changes.allow_networks);
        };
        Ok(view(self.directory.update_tenant(tenant.id, &operator.actor, alter).await?))
    }

    pub async fn delete_tenant(&self, operator: &Operator, name: &TenantName) -> Result<(), Error> {
        let tenant = self.find_tenant(name).await?.id;
        self.directory.delete_tenant(tenant, &operator.actor).await?;
        self.ledger.finish_deletion(tenant, None).await;
        Ok(())
    }

    pub(crate) async fn find_tenant(&self, name: &TenantName) -> Result<Arc<Tenant>, Error> {
        self.directory.tenant_by_name(name).await?.ok_or(Error::NotFound("tenant"))
    }
}

fn view(tenant: Arc<Tenant>) -> TenantView {
    let Tenant { name, public_url, allow_networks, created_at, .. } = Arc::unwrap_or_clone(tenant);
    TenantView { name, public_url, allow_networks, created_at }
}
