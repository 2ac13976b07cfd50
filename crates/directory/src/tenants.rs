//! Making, changing and deleting tenants, and their settings.

use std::sync::Arc;

use ipnet::IpNet;
use postern_domain::{Actor, AllowEntry, Email, Holder, PublicUrl, Scope, Settings, Tenant, TenantId, TenantName};
use postern_store::Deleted;
use secrecy::SecretString;

use crate::{
    ChangeError, Directory, KeyTerms, Standing,
    audit::{AuditEvent, SignInSecret},
    change::AuditedEdit,
};

/// What the operator decides about a tenant.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TenantSpec {
    pub public_url: PublicUrl,
    pub allow_networks: Vec<IpNet>,
}

impl TenantSpec {
    pub fn of(tenant: &Tenant) -> Self {
        Self { public_url: tenant.public_url.clone(), allow_networks: tenant.allow_networks.clone() }
    }
}

impl Directory {
    /// Creates a tenant with its first admin, whose manage token is returned.
    pub async fn create_tenant(
        &self,
        actor: &Actor,
        name: TenantName,
        spec: TenantSpec,
        admin_email: Email,
    ) -> Result<(Arc<Tenant>, SecretString), ChangeError> {
        let change = self.begin_tenant(actor, name, spec, admin_email.clone()).await?;
        let token = change.issue_admin_token(admin_email, None).await?;
        Ok((self.commit_tenant(change).await?, token))
    }

    /// Creates a tenant when nobody is there to be shown a token.
    pub async fn create_tenant_without_token(
        &self,
        actor: &Actor,
        name: TenantName,
        spec: TenantSpec,
        admin_email: Email,
    ) -> Result<Arc<Tenant>, ChangeError> {
        self.commit_tenant(self.begin_tenant(actor, name, spec, admin_email).await?).await
    }

    pub async fn update_tenant(
        &self,
        tenant: TenantId,
        actor: &Actor,
        alter: impl FnOnce(&mut TenantSpec),
    ) -> Result<Arc<Tenant>, ChangeError> {
        let change = self.begin(tenant, actor).await?;
        let before = change.tenant_other_than_default().await?;
        let mut spec = TenantSpec::of(&before);
        alter(&mut spec);

        let after = change.respecify_tenant(&before, spec).await?;
        if after.public_url.host() != before.public_url.host() {
            self.retire_host(&change, &before.public_url).await?;
        }
        change.audit_in(self.default_tenant().id, AuditEvent::Updated { before: &before, after: &after }).await?;
        self.commit_tenant(change).await
    }

    /// Deletes a tenant with its people, keys, agents, endpoints and audit log. Its tasks are the ledger's to end.
    pub async fn delete_tenant(&self, tenant: TenantId, actor: &Actor) -> Result<(), ChangeError> {
        let change = self.begin(tenant, actor).await?;
        let tenant = change.tenant_other_than_default().await?;
        change.edit.delete_tenant().await?;
        self.retire_host(&change, &tenant.public_url).await?;
        change.edit.cancel_tasks_of(Deleted::Tenant, change.now).await?;
        change.audit_in(self.default_tenant().id, AuditEvent::Deleted(&tenant)).await?;
        self.commit(change).await.map(drop)
    }

    pub async fn update_settings(
        &self,
        tenant: TenantId,
        actor: &Actor,
        alter: impl FnOnce(&mut Settings),
    ) -> Result<Arc<Tenant>, ChangeError> {
        self.update_settings_and_secret(tenant, actor, None, alter).await
    }

    /// The same, with a new secret for the client in `sign_in`.
    pub async fn update_settings_and_secret(
        &self,
        tenant: TenantId,
        actor: &Actor,
        client_secret: Option<SecretString>,
        alter: impl FnOnce(&mut Settings),
    ) -> Result<Arc<Tenant>, ChangeError> {
        let change = self.begin(tenant, actor).await?;
        let before = change.tenant().await?;
        let mut after = Tenant { updated_at: change.now, ..before.clone() };
        alter(&mut after.settings);
        change.require_features_of(&after.settings)?;
        change.require_checks_of(&after.settings.rules).await?;

        let (old, new) = (before.settings.sign_in.as_ref(), after.settings.sign_in.as_ref());
        change.follow_sign_in_settings(old, new, client_secret.as_ref()).await?;
        change.edit.save_tenant(&after).await?;
        change.audit(AuditEvent::Updated { before: &before.settings, after: &after.settings }).await?;
        if client_secret.is_some() {
            change.audit(AuditEvent::Created(&SignInSecret)).await?;
        }
        self.commit_tenant(change).await
    }

    /// Keeps the default tenant from answering at a host that another has left. An address or `localhost` names the
    /// server itself, where the operator's commands must go on reaching the default tenant.
    async fn retire_host(&self, change: &AuditedEdit<'_>, left: &PublicUrl) -> Result<(), ChangeError> {
        if left.as_url().domain().is_some() && left.host() != "localhost" {
            change.edit.retire_host(left.host()).await?;
            // This has no effect until the commit takes the tenant away.
            self.inner.registry.retire_hosts([left.host().into()]);
        }
        Ok(())
    }

    async fn begin_tenant<'a>(
        &self,
        actor: &'a Actor,
        name: TenantName,
        spec: TenantSpec,
        admin_email: Email,
    ) -> Result<AuditedEdit<'a>, ChangeError> {
        let change = self.begin(TenantId::generate(), actor).await?;
        let tenant = change.add_tenant(name, spec, admin_email).await?;
        change.audit_in(self.default_tenant().id, AuditEvent::Created(&tenant)).await?;
        Ok(change)
    }

    async fn commit_tenant(&self, change: AuditedEdit<'_>) -> Result<Arc<Tenant>, ChangeError> {
        self.commit(change).await?.ok_or(ChangeError::NotFound("tenant"))
    }
}

impl AuditedEdit<'_> {
    /// Adds a tenant with its signing key and its first admin.
    pub async fn add_tenant(&self, name: TenantName, spec: TenantSpec, admin: Email) -> Result<Tenant, ChangeError> {
        if self.edit.tenant_named(&name).await?.is_some() {
            return Err(ChangeError::NameTaken(name.to_string()));
        }
        self.require_free_host(&spec.public_url).await?;
        let tenant = Tenant {
            id: self.edit.tenant_id(),
            name,
            public_url: spec.public_url,
            allow_networks: spec.allow_networks,
            settings: Settings::default(),
            revision: self.edit.revision(),
            created_at: self.now,
            updated_at: self.now,
        };
        self.edit.save_tenant(&tenant).await?;
        self.audit(AuditEvent::Created(&tenant)).await?;
        self.add_signing_key().await?;
        self.add_person(admin, Standing::ADMIN).await?;
        Ok(tenant)
    }

    pub async fn respecify_tenant(&self, before: &Tenant, spec: TenantSpec) -> Result<Tenant, ChangeError> {
        let TenantSpec { public_url, allow_networks } = spec;
        self.require_free_host(&public_url).await?;
        let after = Tenant { public_url, allow_networks, updated_at: self.now, ..before.clone() };
        self.edit.save_tenant(&after).await?;
        self.audit(AuditEvent::Updated { before, after: &after }).await?;
        Ok(after)
    }

    pub async fn withdraw_from_tenants_rules(&self, entry: &AllowEntry) -> Result<(), ChangeError> {
        let before = self.tenant().await?;
        let mut after = Tenant { updated_at: self.now, ..before.clone() };
        if after.settings.rules.withdraw_exception(entry) {
            self.edit.save_tenant(&after).await?;
            self.audit(AuditEvent::Updated { before: &before.settings, after: &after.settings }).await?;
        }
        Ok(())
    }

    pub async fn issue_admin_token(
        &self,
        admin: Email,
        secret: Option<SecretString>,
    ) -> Result<SecretString, ChangeError> {
        let terms = KeyTerms { label: Some("admin token".into()), expires_at: None };
        Ok(self.issue_key(Holder::Person(admin), Scope::Manage, terms, secret).await?.1)
    }

    async fn tenant_other_than_default(&self) -> Result<Tenant, ChangeError> {
        Some(self.tenant().await?).filter(|tenant| !tenant.is_default()).ok_or(ChangeError::DefaultTenant)
    }

    async fn require_free_host(&self, url: &PublicUrl) -> Result<(), ChangeError> {
        match self.edit.tenant_at(url.host()).await? {
            Some(holder) if holder != self.edit.tenant_id() => Err(ChangeError::HostTaken(url.host().into())),
            _ => Ok(()),
        }
    }
}
