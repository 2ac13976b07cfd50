//! Checks. A rule names only a check that exists, and a check stays while a rule names it.

use std::sync::Arc;

use postern_domain::{Actor, Check, CheckId, CheckName, CheckSpec, Rules, TenantId};
use postern_store::{Feature, StoreError};

use crate::{ChangeError, Directory, audit::AuditEvent, change::AuditedEdit};

/// Per tenant.
pub const MAX_CHECKS: usize = 50;

impl Directory {
    /// The tenant's checks, by name.
    pub async fn checks(&self, tenant: TenantId) -> Result<Arc<[Check]>, StoreError> {
        let load = |_| async { Ok(Some(self.records(tenant).checks().await?.into())) };
        Ok(self.cached(&self.inner.caches.checks, tenant, (), load).await?.unwrap_or_default())
    }

    /// Creates or replaces one. `specify` sees it as it is inside the transaction, if it exists.
    pub async fn put_check(
        &self,
        tenant: TenantId,
        actor: &Actor,
        name: CheckName,
        specify: impl FnOnce(Option<&CheckSpec>) -> CheckSpec,
    ) -> Result<Check, ChangeError> {
        let change = self.begin(tenant, actor).await?;
        change.require(Feature::after_0_1_0("a check"))?;
        let checks = change.records().checks().await?;
        let before = checks.iter().find(|check| check.name == name);
        if before.is_none() && checks.len() >= MAX_CHECKS {
            return Err(ChangeError::invalid(format!("a tenant may have {MAX_CHECKS} checks; delete one first")));
        }
        let (id, created_at) = before.map_or((CheckId::generate(), change.now), |check| (check.id, check.created_at));
        let spec = specify(before.map(|check| &check.spec));
        let after = Check { id, name, spec, created_at, updated_at: change.now };
        change.edit.save_check(&after).await?;
        change
            .audit(before.map_or(AuditEvent::Created(&after), |before| AuditEvent::Updated { before, after: &after }))
            .await?;
        self.commit(change).await?;
        Ok(after)
    }

    pub async fn delete_check(&self, tenant: TenantId, actor: &Actor, name: &CheckName) -> Result<(), ChangeError> {
        let change = self.begin(tenant, actor).await?;
        let check = change.records().checks().await?.into_iter().find(|check| check.name == *name);
        let check = check.ok_or(ChangeError::NotFound("check"))?;
        if let Some(user) = change.user_of_check(name).await? {
            return Err(ChangeError::CheckInUse { check: check.name, user });
        }
        change.edit.delete_check(check.id).await?;
        change.audit(AuditEvent::Deleted(&check)).await?;
        self.commit(change).await.map(drop)
    }
}

impl AuditedEdit<'_> {
    pub async fn require_checks_of(&self, rules: &Rules) -> Result<(), ChangeError> {
        if rules.checks().next().is_none() {
            return Ok(());
        }
        let checks = self.records().checks().await?;
        let unknown = rules.checks().find(|name| !checks.iter().any(|check| check.name == **name));
        unknown.map_or(Ok(()), |name| Err(ChangeError::UnknownCheck(name.clone())))
    }

    /// Something whose rules name the check.
    async fn user_of_check(&self, name: &CheckName) -> Result<Option<String>, ChangeError> {
        let names_it = |rules: &Rules| rules.checks().any(|check| check == name);
        let (agents, endpoints) = (self.records().agents_changed_since(0).await?, self.records().endpoints().await?);
        let agent = agents.iter().find(|agent| names_it(&agent.controls.rules));
        let endpoint = endpoints.iter().find(|endpoint| names_it(&endpoint.controls.rules));
        let tenant = names_it(&self.tenant().await?.settings.rules).then(|| "the tenant's settings".into());
        Ok(tenant
            .or(agent.map(|agent| format!("@{}", agent.name)))
            .or(endpoint.map(|endpoint| format!("the endpoint {}", endpoint.name))))
    }
}
