//! Finding and deleting old rows, a small batch at a time.
//!
//! No index serves this, so a send pays nothing for it. Ids are ordered by time and deleted rows are gone, so what is
//! due always lies at the start of a primary key.

use postern_domain::{TaskId, TenantId, Timestamp};
use sea_orm::{DatabaseConnection, DatabaseTransaction, QueryResult};
use uuid::Uuid;

use crate::{Store, StoreError, sql::Sql};

/// A batch holds SQLite's only writer, so it must be no more than a few grouped commits' worth.
const BATCH_ROWS: i64 = 200;
const BATCH_BYTES: i64 = 4 << 20;
/// Any number, as long as every replica uses the same one.
const EXPIRY_LOCK: i64 = 0x6578_7069_7279;

/// A task that waits for nothing more has no `due_at`.
const SELECT_AGED: &str = "SELECT id, created_at, CASE WHEN due_at IS NULL \
    AND state IN ('completed', 'failed', 'canceled', 'rejected') THEN status_at END AS finished_at FROM task";

/// A task, as far as its age goes.
#[derive(Clone, Copy, Debug)]
pub struct Aged {
    pub id: TaskId,
    created_at: i64,
    finished_at: Option<i64>,
}

impl Aged {
    pub fn began_before(&self, time: Timestamp) -> bool {
        self.created_at < time.timestamp_millis()
    }

    pub fn finished_before(&self, time: Timestamp) -> bool {
        self.finished_at.is_some_and(|finished| finished < time.timestamp_millis())
    }

    fn read(row: &QueryResult) -> Result<Self, StoreError> {
        let (created_at, finished_at) = (row.try_get_by("created_at")?, row.try_get_by("finished_at")?);
        Ok(Self { id: row.try_get_by::<Uuid, _>("id")?.into(), created_at, finished_at })
    }
}

impl Store {
    /// Reads one batch of tasks, oldest first.
    pub async fn oldest_tasks(&self, after: Option<TaskId>) -> Result<Vec<Aged>, StoreError> {
        self.aged(" WHERE id > ", after).bind(" ORDER BY id LIMIT ", BATCH_ROWS).all(Aged::read).await
    }

    /// The same, of the tasks that still have content.
    pub async fn oldest_tasks_with_content(&self, after: Option<TaskId>) -> Result<Vec<Aged>, StoreError> {
        self.aged(" WHERE id IN (SELECT task_id FROM task_entry WHERE task_id > ", after)
            .bind(" ORDER BY task_id LIMIT ", BATCH_ROWS)
            .push(") ORDER BY id")
            .all(Aged::read)
            .await
    }

    /// The same, of one tenant's. As a range, the tenant keeps the planner on its index even when it is rare.
    pub async fn oldest_tasks_of(&self, tenant: TenantId, after: Option<TaskId>) -> Result<Vec<Aged>, StoreError> {
        self.aged(" WHERE (tenant_id, id) > (", Some(tenant))
            .bind(", ", after.map_or(Uuid::nil(), Uuid::from))
            .bind(") AND tenant_id <= ", Uuid::from(tenant))
            .bind(" ORDER BY tenant_id, id LIMIT ", BATCH_ROWS)
            .all(Aged::read)
            .await
    }

    /// Deletes one batch of the content of `tasks`, first entries first. False if there was none left.
    pub async fn expire_content(&self, tasks: &[TaskId]) -> Result<bool, StoreError> {
        let entries = Sql::new(self.reader(), "SELECT task_id, revision, CAST(octet_length(body) AS bigint)")
            .list(" FROM task_entry WHERE task_id IN ", uuids(tasks))
            .bind(" ORDER BY task_id, revision LIMIT ", BATCH_ROWS)
            .all(|row| Ok(row.try_get_many_by_index::<(Uuid, i64, i64)>()?))
            .await?;
        let mut room = BATCH_BYTES;
        let batch = entries.into_iter().take_while(|(.., bytes)| {
            room -= bytes;
            room + bytes > 0
        });
        let Some((last_task, last_revision, _)) = batch.last() else { return Ok(false) };
        let reached = || uuids(tasks).filter(move |task| *task <= last_task);

        let transaction = self.begin_expiry().await?;
        // The keys are digests of content.
        Sql::new(&transaction, "UPDATE task SET content_expired = true, message_key = NULL, label_key = NULL")
            .list(" WHERE NOT content_expired AND id IN ", reached())
            .execute()
            .await?;
        Sql::new(&transaction, "DELETE FROM webhook").list(" WHERE task_id IN ", reached()).execute().await?;
        let whole = reached().filter(|task| *task != last_task);
        Sql::new(&transaction, "DELETE FROM task_entry").list(" WHERE task_id IN ", whole).execute().await?;
        let part = Sql::new(&transaction, "DELETE FROM task_entry").bind(" WHERE task_id = ", last_task);
        part.bind(" AND revision <= ", last_revision).execute().await?;
        transaction.commit().await?;
        Ok(true)
    }

    /// Deletes one batch of tasks whose content has expired.
    pub async fn delete_tasks(&self, tasks: &[TaskId]) -> Result<(), StoreError> {
        let transaction = self.begin_expiry().await?;
        Sql::new(&transaction, "DELETE FROM task").list(" WHERE id IN ", uuids(tasks)).execute().await?;
        // Its caller may have added one at the last moment.
        Sql::new(&transaction, "DELETE FROM webhook").list(" WHERE task_id IN ", uuids(tasks)).execute().await?;
        Ok(transaction.commit().await?)
    }

    /// Deletes one batch. False if there was none left.
    pub async fn expire_audit_entries(&self, before: Timestamp) -> Result<bool, StoreError> {
        self.expire_oldest("audit_entry", before).await
    }

    /// Deletes one batch, and one of the revoked keys that refusals are told by. False if there was none left.
    pub async fn expire_refusals(&self, before: Timestamp) -> Result<bool, StoreError> {
        Ok(self.expire_oldest("refusal", before).await? | self.expire_oldest("revoked_key", before).await?)
    }

    /// Deletes one batch each of the OAuth tokens and grants that have expired. False if there were none left.
    pub async fn expire_grants(&self, now: Timestamp) -> Result<bool, StoreError> {
        Ok(self.expire_batch("oauth_grant", "id", "expires_at < ", now).await?
            | self.expire_batch("oauth_token", "digest", "expires_at < ", now).await?)
    }

    /// Deletes one batch each of the dynamic clients that registered before `before` and hold no grant, and of the end
    /// users who have not called since then and have no task. False if there were none left.
    pub async fn expire_unused_callers(&self, before: Timestamp) -> Result<bool, StoreError> {
        let client = "is_dynamic AND NOT EXISTS (SELECT 1 FROM oauth_grant WHERE registration = oauth_client.id) \
            AND created_at < ";
        let end_user = "NOT EXISTS (SELECT 1 FROM task WHERE task.caller_id = end_user.caller_id \
            AND task.tenant_id = end_user.tenant_id) AND seen_at < ";
        Ok(self.expire_batch("oauth_client", "id", client, before).await?
            | self.expire_batch("end_user", "tenant_id, caller_id", end_user, before).await?)
    }

    /// `condition` ends where `time` belongs.
    async fn expire_batch(
        &self,
        table: &'static str,
        key: &'static str,
        condition: &'static str,
        time: Timestamp,
    ) -> Result<bool, StoreError> {
        let time = time.timestamp_millis();
        let due = Sql::new(self.reader(), "SELECT 1 FROM ").push(table).push(" WHERE ").bind(condition, time);
        if due.first(|_| Ok(())).await?.is_none() {
            return Ok(false);
        }
        let transaction = self.begin_expiry().await?;
        let delete = Sql::new(&transaction, "DELETE FROM ").push(table).push(" WHERE (").push(key);
        let batch = delete.push(") IN (SELECT ").push(key).push(" FROM ").push(table).push(" WHERE ");
        batch.bind(condition, time).bind(" LIMIT ", BATCH_ROWS).push(")").execute().await?;
        transaction.commit().await?;
        Ok(true)
    }

    /// Deletes one batch of a deleted tenant's statistics. False if there was none left.
    pub async fn delete_tallies_of(&self, tenant: TenantId) -> Result<bool, StoreError> {
        let delete =
            Sql::new(&self.0.connections.writer, "DELETE FROM tally WHERE (tenant_id, span, ending, target_id)")
                .bind(" = (SELECT tenant_id, span, ending, target_id FROM tally WHERE tenant_id = ", Uuid::from(tenant))
                .push(" ORDER BY span, ending, target_id LIMIT 1)");
        Ok(delete.execute().await? > 0)
    }

    async fn expire_oldest(&self, table: &'static str, before: Timestamp) -> Result<bool, StoreError> {
        let expired = Sql::new(self.reader(), "SELECT id FROM (SELECT id, at FROM ")
            .push(table)
            .bind(" ORDER BY id LIMIT ", BATCH_ROWS)
            .bind(") oldest WHERE at < ", before.timestamp_millis())
            .all(|row| Ok(row.try_get_by::<Uuid, _>("id")?))
            .await?;
        if expired.is_empty() {
            return Ok(false);
        }
        let transaction = self.begin_expiry().await?;
        Sql::new(&transaction, "DELETE FROM ").push(table).list(" WHERE id IN ", expired).execute().await?;
        transaction.commit().await?;
        Ok(true)
    }

    fn aged(&self, condition: &'static str, id: Option<impl Into<Uuid>>) -> Sql<'_, DatabaseConnection> {
        Sql::new(self.reader(), SELECT_AGED).bind(condition, id.map_or(Uuid::nil(), Into::into))
    }

    /// Deleting twice does no harm, but replicas that did it at once could deadlock.
    async fn begin_expiry(&self) -> Result<DatabaseTransaction, StoreError> {
        let transaction = self.begin().await?;
        if self.is_shared() {
            Sql::new(&transaction, "SELECT pg_advisory_xact_lock").list("", [EXPIRY_LOCK]).execute().await?;
        }
        Ok(transaction)
    }
}

fn uuids(tasks: &[TaskId]) -> impl Iterator<Item = Uuid> {
    tasks.iter().copied().map(Uuid::from)
}
