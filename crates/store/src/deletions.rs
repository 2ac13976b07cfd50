//! Deletions whose tasks are still to be canceled. The directory writes one in the transaction that deletes, and the
//! ledger works it off, so no crash can part the two.

use postern_domain::{TargetId, TaskId, TenantId, Timestamp};
use sea_orm::{ConnectionTrait, QueryResult};
use uuid::Uuid;

use crate::{Store, StoreError, TenantStore, sql::Sql};

const SELECT: &str = "SELECT id, tenant_id, kind, deleted_at FROM deletion";

/// What has been deleted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Deleted {
    Agent(TargetId),
    Endpoint(TargetId),
    Tenant,
}

/// A deletion whose tasks are still to be canceled.
#[derive(Clone, Copy, Debug)]
pub struct Deletion {
    pub tenant: TenantId,
    pub deleted: Deleted,
    pub at: Timestamp,
}

impl Deletion {
    pub(crate) async fn insert(&self, transaction: &impl ConnectionTrait) -> Result<(), StoreError> {
        let ((id, kind), at) = (self.key(), self.at.timestamp_millis());
        Sql::new(transaction, "INSERT INTO deletion (id, tenant_id, kind, deleted_at, due_at) VALUES")
            .rows([[id.into(), Uuid::from(self.tenant).into(), kind.into(), at.into(), at.into()]])
            .execute()
            .await
            .map(drop)
    }

    fn key(&self) -> (Uuid, &'static str) {
        match self.deleted {
            Deleted::Agent(id) => (id.into(), "agent"),
            Deleted::Endpoint(id) => (id.into(), "endpoint"),
            Deleted::Tenant => (self.tenant.into(), "tenant"),
        }
    }

    fn read(row: &QueryResult) -> Result<Self, StoreError> {
        let id = row.try_get_by::<Uuid, _>("id")?.into();
        let deleted = match row.try_get_by::<String, _>("kind")?.as_str() {
            "agent" => Deleted::Agent(id),
            "endpoint" => Deleted::Endpoint(id),
            "tenant" => Deleted::Tenant,
            other => return Err(StoreError::corrupt(format!("a deletion of the kind {other}"))),
        };
        let at = Timestamp::from_timestamp_millis(row.try_get_by("deleted_at")?);
        let at = at.ok_or_else(|| StoreError::corrupt("a deletion's time"))?;
        Ok(Self { tenant: row.try_get_by::<Uuid, _>("tenant_id")?.into(), deleted, at })
    }
}

impl Store {
    /// Across tenants, longest overdue first.
    pub async fn due_deletions(&self, now: Timestamp, limit: u32) -> Result<Vec<Deletion>, StoreError> {
        Sql::new(self.reader(), SELECT)
            .bind(" WHERE due_at <= ", now.timestamp_millis())
            .bind(" ORDER BY due_at LIMIT ", i64::from(limit))
            .all(Deletion::read)
            .await
    }

    /// Says when the deletion is next due, or that it is finished.
    pub async fn postpone_deletion(&self, deletion: &Deletion, until: Option<Timestamp>) -> Result<(), StoreError> {
        let writer = &self.0.connections.writer;
        let change = match until {
            Some(until) => Sql::new(writer, "UPDATE deletion").bind(" SET due_at = ", until.timestamp_millis()),
            None => Sql::new(writer, "DELETE FROM deletion"),
        };
        change.bind(" WHERE id = ", deletion.key().0).execute().await.map(drop)
    }
}

impl TenantStore {
    /// The tenant's own deletion and those of `parties`, as far as they are unfinished.
    pub async fn deletions_of(&self, parties: &[TargetId]) -> Result<Vec<Deletion>, StoreError> {
        let tenant = Uuid::from(self.tenant);
        let ids = parties.iter().copied().map(Uuid::from).chain([tenant]);
        Sql::new(self.reader(), SELECT)
            .bind(" WHERE tenant_id = ", tenant)
            .list(" AND id IN ", ids)
            .all(Deletion::read)
            .await
    }

    pub async fn all_open_tasks(&self) -> Result<Vec<TaskId>, StoreError> {
        let open = self.select("SELECT id FROM task WHERE ").push(" AND due_at IS NOT NULL");
        open.all(|row| Ok(row.try_get_by::<Uuid, _>("id")?.into())).await
    }
}
