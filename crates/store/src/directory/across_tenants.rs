//! The directory's only queries that no tenant scopes.

use postern_domain::{KeyId, MasterKey, Revision, Tenant, TenantId, TenantName, Timestamp};
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QueryOrder};

use super::{
    Edit,
    entities::{api_key, deleted_tenant, installation, replay_id, retired_host, tenant},
    tenants,
};
use crate::{Store, StoreError, postgres::in_time};

/// What a start leaves for the next one to compare. Empty before the first.
pub struct Installation {
    /// Of every key that may have sealed something, end to end. There are two during a rotation.
    pub master_key_ids: Option<Vec<u8>>,
    pub admin_token_digest: Option<Vec<u8>>,
}

impl Store {
    /// Whether a server has ever started on this database.
    pub async fn is_set_up(&self) -> Result<bool, StoreError> {
        Ok(self.installation().await?.master_key_ids.is_some())
    }

    /// The default tenant, and what the last start left. Unlike an edit, this writes nothing.
    pub async fn last_start(&self) -> Result<Option<(Tenant, Installation)>, StoreError> {
        let default = tenant::Entity::find().filter(tenant::Column::Name.eq(Tenant::DEFAULT_NAME)).one(self.reader());
        let Some(default) = in_time(self.reader(), default).await? else { return Ok(None) };
        let installation::Model { master_key_ids, admin_token_digest, .. } = self.installation().await?;
        Ok(Some((tenants::read(default)?, Installation { master_key_ids, admin_token_digest })))
    }

    /// The directory's latest revision. Every edit up to this one has been committed.
    pub async fn directory_revision(&self) -> Result<Revision, StoreError> {
        Ok(self.installation().await?.revision)
    }

    async fn installation(&self) -> Result<installation::Model, StoreError> {
        installation_row(in_time(self.reader(), installation::Entity::find().all(self.reader())).await?)
    }

    /// The tenants that have changed since `revision`, in the order of their last changes.
    pub async fn tenants_changed_since(&self, revision: Revision) -> Result<Vec<Tenant>, StoreError> {
        let changed = tenant::Entity::find().filter(tenant::Column::Revision.gt(revision));
        let changed = changed.order_by_asc(tenant::Column::Revision).all(self.reader());
        in_time(self.reader(), changed).await?.into_iter().map(tenants::read).collect()
    }

    pub async fn tenants_deleted_since(&self, revision: Revision) -> Result<Vec<TenantId>, StoreError> {
        let deleted = deleted_tenant::Entity::find().filter(deleted_tenant::Column::Revision.gt(revision));
        let deleted = in_time(self.reader(), deleted.all(self.reader())).await?;
        Ok(deleted.into_iter().map(|row| row.tenant_id.into()).collect())
    }

    pub async fn hosts_retired_since(&self, revision: Revision) -> Result<Vec<String>, StoreError> {
        let retired = retired_host::Entity::find().filter(retired_host::Column::Revision.gt(revision));
        Ok(in_time(self.reader(), retired.all(self.reader())).await?.into_iter().map(|row| row.host).collect())
    }

    pub async fn find_key(&self, digest: &[u8]) -> Result<Option<(TenantId, KeyId)>, StoreError> {
        let key = api_key::Entity::find().filter(api_key::Column::Digest.eq(digest)).one(self.reader()).await?;
        Ok(key.map(|row| (row.tenant_id.into(), row.id.into())))
    }

    pub async fn delete_replay_ids(&self, expired_before: Timestamp) -> Result<(), StoreError> {
        let expired = replay_id::Column::ExpiresAt.lt(expired_before.timestamp_millis());
        let transaction = self.begin().await?;
        replay_id::Entity::delete_many().filter(expired).exec(&transaction).await?;
        Ok(transaction.commit().await?)
    }

    /// Begins an edit of the default tenant. On the first start the tenant does not exist yet, and the edit holds a new
    /// id for it.
    pub async fn edit_default_tenant(&self, master_key: &MasterKey) -> Result<Edit, StoreError> {
        let edit = Edit::begin(self, TenantId::generate(), master_key).await?;
        let found = edit.tenant_with(tenant::Column::Name, Tenant::DEFAULT_NAME).await?;
        Ok(Edit { tenant: found.unwrap_or(edit.tenant), ..edit })
    }
}

impl Edit {
    pub async fn installation(&self) -> Result<Installation, StoreError> {
        let row = installation_row(installation::Entity::find().all(&self.transaction).await?)?;
        Ok(Installation { master_key_ids: row.master_key_ids, admin_token_digest: row.admin_token_digest })
    }

    pub async fn save_installation(&self, installation: Installation) -> Result<(), StoreError> {
        installation::Entity::update_many()
            .col_expr(installation::Column::MasterKeyIds, installation.master_key_ids.into())
            .col_expr(installation::Column::AdminTokenDigest, installation.admin_token_digest.into())
            .exec(&self.transaction)
            .await?;
        Ok(())
    }

    pub async fn tenant_named(&self, name: &TenantName) -> Result<Option<TenantId>, StoreError> {
        self.tenant_with(tenant::Column::Name, name.as_str()).await
    }

    pub async fn tenant_at(&self, host: &str) -> Result<Option<TenantId>, StoreError> {
        self.tenant_with(tenant::Column::Host, host).await
    }

    async fn tenant_with(&self, column: tenant::Column, value: &str) -> Result<Option<TenantId>, StoreError> {
        Ok(tenant::Entity::find().filter(column.eq(value)).one(&self.transaction).await?.map(|row| row.id.into()))
    }
}

pub(super) fn installation_row(mut rows: Vec<installation::Model>) -> Result<installation::Model, StoreError> {
    rows.pop().ok_or_else(|| StoreError::corrupt("the installation's row is missing"))
}
