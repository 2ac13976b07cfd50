//! The directory's tables. [`Records`] reads one tenant's, [`Edit`] changes them in a transaction, and
//! `across_tenants` holds the few queries that no tenant scopes.

mod across_tenants;
mod activity;
mod agents;
mod audit;
mod checks;
mod columns;
mod end_users;
mod endpoints;
mod entities;
mod grants;
mod keys;
mod oauth_clients;
mod oauth_tokens;
mod people;
mod provider_sessions;
mod remotes;
mod sign_ins;
mod tenants;

use std::{sync::Arc, time::Duration};

use postern_domain::{MasterKey, Revision, Tenant, TenantId, Timestamp};
use sea_orm::{
    ActiveModelTrait, ColumnTrait, ConnectionTrait, DatabaseExecutor, DatabaseTransaction, DeleteMany, EntityTrait,
    IntoActiveModel, Iterable, ModelTrait, PrimaryKeyToColumn, QueryFilter, Select,
    sea_query::{Expr, ExprTrait, OnConflict},
};
use tokio::{sync::OwnedMutexGuard, time::timeout};
use uuid::Uuid;

use self::entities::{Scoped, installation, tenant};
pub use self::{
    across_tenants::Installation,
    activity::Activity,
    agents::Mention,
    grants::GrantFilter,
    oauth_tokens::{StoredToken, TokenKind},
    provider_sessions::ProviderSession,
    sign_ins::{Enrolment, SignIn},
};
use crate::{
    Compatibility, Deleted, Deletion, Store, StoreError, TenantStore, connection::ConnectionPools, postgres::in_time,
};

/// Enough for a script's burst of changes on a busy machine.
const TURN_TIMEOUT: Duration = Duration::from_secs(30);

/// One tenant's records, as committed or as an [`Edit`] sees them.
pub struct Records<'a> {
    database: DatabaseExecutor<'a>,
    tenant: TenantId,
    master_key: &'a MasterKey,
}

/// A transaction on one tenant. Edits take turns, across replicas too, so what an edit has read stays true until it
/// ends. Dropping it undoes it.
pub struct Edit {
    transaction: DatabaseTransaction,
    tenant: TenantId,
    master_key: MasterKey,
    revision: Revision,
    compatibility: Compatibility,
    connections: Arc<ConnectionPools>,
    _turn: OwnedMutexGuard<()>,
}

impl Store {
    pub fn records<'a>(&'a self, tenant: TenantId, master_key: &'a MasterKey) -> Records<'a> {
        Records { database: self.reader().into(), tenant, master_key }
    }
}

impl TenantStore {
    pub async fn edit(&self, master_key: &MasterKey) -> Result<Edit, StoreError> {
        Edit::begin(&self.store, self.tenant, master_key).await
    }
}

impl Records<'_> {
    fn find<E: Scoped>(&self) -> Select<E> {
        E::find().filter(E::TENANT.eq(Uuid::from(self.tenant)))
    }
}

impl Edit {
    async fn begin(store: &Store, tenant: TenantId, master_key: &MasterKey) -> Result<Self, StoreError> {
        let turn = timeout(TURN_TIMEOUT, store.0.edits.clone().lock_owned()).await.map_err(|_| StoreError::Silent)?;
        let transaction = store.begin().await?;
        let raised = installation::Entity::update_many()
            .col_expr(installation::Column::Revision, Expr::col(installation::Column::Revision).add(1))
            .exec_with_returning(&transaction);
        let revision = across_tenants::installation_row(in_time(&transaction, raised).await?)?.revision;
        let (master_key, connections) = (master_key.clone(), store.0.connections.clone());
        let compatibility = store.compatibility();
        Ok(Self { transaction, tenant, master_key, revision, compatibility, connections, _turn: turn })
    }

    pub fn tenant_id(&self) -> TenantId {
        self.tenant
    }

    pub fn revision(&self) -> Revision {
        self.revision
    }

    pub fn compatibility(&self) -> Compatibility {
        self.compatibility
    }

    pub fn records(&self) -> Records<'_> {
        Records { database: (&self.transaction).into(), tenant: self.tenant, master_key: &self.master_key }
    }

    /// Returns the tenant at its new revision, unless this edit deleted it.
    pub async fn commit(self) -> Result<Option<Tenant>, StoreError> {
        let stamp = tenant::Entity::update_many()
            .col_expr(tenant::Column::Revision, self.revision.into())
            .filter(tenant::Column::Id.eq(Uuid::from(self.tenant)))
            .exec_with_returning(&self.transaction);
        let tenant = in_time(&self.transaction, stamp).await?.pop().map(tenants::read).transpose()?;
        in_time(&self.connections.writer, self.transaction.commit()).await?;
        Ok(tenant)
    }

    /// Has the ledger cancel the open tasks of something that this edit deletes.
    pub async fn cancel_tasks_of(&self, deleted: Deleted, now: Timestamp) -> Result<(), StoreError> {
        Deletion { tenant: self.tenant, deleted, at: now }.insert(&self.transaction).await
    }

    fn delete<E: Scoped>(&self) -> DeleteMany<E> {
        E::delete_many().filter(E::TENANT.eq(Uuid::from(self.tenant)))
    }
}

/// Inserts `row`, or replaces the one with its primary key.
async fn save<M, A>(database: &impl ConnectionTrait, row: M) -> Result<(), StoreError>
where
    M: ModelTrait + IntoActiveModel<A>,
    M::Entity: EntityTrait<Model = M, ActiveModel = A>,
    A: ActiveModelTrait<Entity = M::Entity>,
{
    let key = <M::Entity as EntityTrait>::PrimaryKey::iter().map(PrimaryKeyToColumn::into_column);
    let replace = OnConflict::columns(key).update_columns(<M::Entity as EntityTrait>::Column::iter()).to_owned();
    M::Entity::insert(row.into_active_model()).on_conflict(replace).exec_without_returning(database).await?;
    Ok(())
}
