//! One audited transaction on one tenant.

use std::sync::Arc;

use postern_domain::{Actor, Tenant, TenantId, Timestamp};
use postern_store::{
    StoreError,
    directory::{Edit, Records},
};

use crate::{ChangeError, Directory};

/// Nothing may use the directory's lookups while it holds one of these: they would not see its writes.
pub(crate) struct Change<'a> {
    pub edit: Edit,
    pub actor: &'a Actor,
    pub now: Timestamp,
}

impl Change<'_> {
    pub fn records(&self) -> Records<'_> {
        self.edit.records()
    }

    pub async fn tenant(&self) -> Result<Tenant, ChangeError> {
        self.records().tenant().await?.ok_or(ChangeError::NotFound("tenant"))
    }
}

impl Directory {
    /// The tenant need not exist yet.
    pub(crate) async fn begin<'a>(&self, tenant: TenantId, actor: &'a Actor) -> Result<Change<'a>, ChangeError> {
        let edit = self.inner.store.tenant(tenant).edit(self.master_key()).await?;
        Ok(Change { edit, actor, now: self.inner.clock.now() })
    }

    /// Makes the change hold on this replica before it returns. Gives the tenant, unless the change deleted it.
    pub(crate) async fn commit(&self, change: Change<'_>) -> Result<Option<Arc<Tenant>>, ChangeError> {
        let (directory, edit) = (self.clone(), change.edit);
        // In a task of its own: a caller who hangs up must not leave the commit made and the caches unaware of it.
        let committed = tokio::spawn(async move {
            let (register, id) = (&directory.inner.register, edit.tenant_id());
            let tenant = edit.commit().await?.map(Arc::new);
            match &tenant {
                Some(tenant) => register.update(tenant.clone()),
                None => register.remove(id),
            }
            directory.tell_replicas(id).await;
            Ok::<_, StoreError>(tenant)
        });
        Ok(committed.await.map_err(|_| StoreError::Closed)??)
    }
}
