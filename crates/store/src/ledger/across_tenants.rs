//! The ledger's only queries across tenants: those by which a process finds work that no request brought it.

use postern_domain::{ReplicaId, TargetId, TaskId, Timestamp};

use super::{
    TaskRef, Webhook,
    rows::{id, uuid},
};
use crate::{Store, StoreError, schema, sql::Sql};

/// Keeps a list of ids within either database's limit on parameters.
const IDS_PER_QUERY: usize = 1000;

impl Store {
    /// The tasks that are due, longest overdue first.
    pub async fn due_tasks(&self, now: Timestamp, limit: u32) -> Result<Vec<TaskRef>, StoreError> {
        Sql::new(self.reader(), "SELECT tenant_id, id FROM task")
            .bind(" WHERE due_at <= ", now.timestamp_millis())
            .bind(" ORDER BY due_at LIMIT ", i64::from(limit))
            .all(TaskRef::read)
            .await
    }

    #[deprecated(note = "use `some_orphans`")]
    pub async fn orphans(&self, asker: ReplicaId, now: Timestamp) -> Result<Vec<(TaskRef, ReplicaId)>, StoreError> {
        self.some_orphans(asker, now, u32::MAX).await
    }

    /// Tasks whose holder's lease has ended, each with that holder. `asker`'s own are left out.
    pub async fn some_orphans(
        &self,
        asker: ReplicaId,
        now: Timestamp,
        limit: u32,
    ) -> Result<Vec<(TaskRef, ReplicaId)>, StoreError> {
        Sql::new(self.reader(), "SELECT tenant_id, id, holder FROM task WHERE holder IS NOT NULL")
            .bind(" AND holder <> ", uuid(asker))
            .bind(" AND holder NOT IN (SELECT id FROM replica WHERE alive_until > ", now.timestamp_millis())
            .bind(") LIMIT ", i64::from(limit))
            .all(|row| Ok((TaskRef::read(row)?, id(row, "holder")?)))
            .await
    }

    pub async fn tasks_held_by(&self, holder: ReplicaId) -> Result<Vec<TaskRef>, StoreError> {
        let query = Sql::new(self.reader(), "SELECT tenant_id, id FROM task").bind(" WHERE holder = ", uuid(holder));
        query.all(TaskRef::read).await
    }

    /// Takes or renews a replica's lease. One statement, so that a process that is paused here holds no lock.
    pub async fn lease_replica(&self, replica: ReplicaId, until: Timestamp) -> Result<(), StoreError> {
        Sql::new(&self.0.connections.writer, "INSERT INTO replica (id, alive_until, format) VALUES")
            .rows([[uuid(replica).into(), until.timestamp_millis().into(), (schema::latest_format() as i64).into()]])
            .push(" ON CONFLICT (id) DO UPDATE SET alive_until = excluded.alive_until")
            .execute()
            .await
            .map(drop)
    }

    /// A process without a lease counts as dead, so this changes nothing but the table's size.
    pub async fn forget_dead_replicas(&self, now: Timestamp) -> Result<(), StoreError> {
        let forget = Sql::new(&self.0.connections.writer, "DELETE FROM replica");
        forget.bind(" WHERE alive_until <= ", now.timestamp_millis()).execute().await.map(drop)
    }

    pub async fn revisions(&self, tasks: &[TaskId]) -> Result<Vec<(TaskId, i64)>, StoreError> {
        let mut revisions = Vec::with_capacity(tasks.len());
        for some in tasks.chunks(IDS_PER_QUERY) {
            let query = Sql::new(self.reader(), "SELECT id, revision FROM task");
            let query = query.list(" WHERE id IN ", some.iter().copied().map(uuid));
            revisions.extend(query.all(|row| Ok((id(row, "id")?, row.try_get_by("revision")?))).await?);
        }
        Ok(revisions)
    }

    /// Which of `mailboxes` have something unread.
    pub async fn mailboxes_with_mail(&self, mailboxes: &[TargetId]) -> Result<Vec<TargetId>, StoreError> {
        let mut found = Vec::new();
        for some in mailboxes.chunks(IDS_PER_QUERY) {
            let query = Sql::new(self.reader(), "SELECT DISTINCT target_id FROM task WHERE queued_at IS NOT NULL");
            let query = query.list(" AND target_id IN ", some.iter().copied().map(uuid));
            found.extend(query.all(|row| id::<TargetId>(row, "target_id")).await?);
        }
        Ok(found)
    }

    /// Webhooks with something to deliver, longest overdue first.
    pub async fn due_webhooks(&self, now: Timestamp, limit: u32) -> Result<Vec<Webhook>, StoreError> {
        Sql::new(self.reader(), Webhook::SELECT)
            .push("next_revision <= latest_revision")
            .bind(" AND due_at <= ", now.timestamp_millis())
            .bind(" ORDER BY due_at LIMIT ", i64::from(limit))
            .all(Webhook::read)
            .await
    }

    /// Takes a due webhook until `until`, unless someone else was faster.
    pub async fn claim_webhook(&self, due: &Webhook, until: Timestamp) -> Result<Option<Webhook>, StoreError> {
        let mut claimed = Sql::new(&self.0.connections.writer, "UPDATE webhook SET lease = lease + 1")
            .bind(", due_at = ", until.timestamp_millis())
            .bind(" WHERE task_id = ", uuid(due.task.id))
            .bind(" AND id = ", due.id.as_str())
            .bind(" AND lease = ", due.lease)
            .push(Webhook::RETURNING)
            .all(Webhook::read)
            .await?;
        Ok(claimed.pop())
    }
}
