//! One audited transaction on one tenant.

use std::sync::Arc;

use postern_domain::{Actor, Tenant, TenantId, Timestamp};
use postern_store::{
    StoreError,
    directory::{Edit, Records},
};

use crate::{ChangeError, Directory};

/// A transaction on one tenant, which commits with its audit rows. Nothing may use the directory's lookups while it
/// holds one of these: they would not see its writes.
pub(crate) struct AuditedEdit<'a> {
    pub edit: Edit,
    pub actor: &'a Actor,
    pub now: Timestamp,
}

impl AuditedEdit<'_> {
    pub fn records(&self) -> Records<'_> {
        self.edit.records()
    }

    pub async fn tenant(&self) -> Result<Tenant, ChangeError> {
        self.records().tenant().await?.ok_or(ChangeError::NotFound("tenant"))
    }
}

impl Directory {
    /// The tenant need not exist yet.
    pub(crate) async fn begin<'a>(&self, tenant: TenantId, actor: &'a Actor) -> Result<AuditedEdit<'a>, ChangeError> {
        let edit = self.inner.store.tenant(tenant).edit(self.master_key()).await?;
        Ok(AuditedEdit { edit, actor, now: self.inner.clock.now() })
    }

    /// Makes the change hold on this replica before it returns. Gives the tenant, unless the change deleted it.
    pub(crate) async fn commit(&self, change: AuditedEdit<'_>) -> Result<Option<Arc<Tenant>>, ChangeError> {
        let (directory, edit) = (self.clone(), change.edit);
        // In a task of its own: a caller who hangs up must not leave the commit made and the caches unaware of it.
        let committed = tokio::spawn(async move {
            let (registry, id) = (&directory.inner.registry, edit.tenant_id());
            let tenant = edit.commit().await?.map(Arc::new);
            match &tenant {
                Some(tenant) => registry.update(tenant.clone()),
                None => registry.remove(id),
            }
            directory.tell_replicas(id).await;
            Ok::<_, StoreError>(tenant)
        });
        Ok(committed.await.map_err(|_| StoreError::Closed)??)
    }
}
