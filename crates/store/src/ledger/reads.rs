//! Finding one tenant's tasks, each query along one index.

use std::ops::RangeInclusive;

use postern_domain::{CallerId, TargetId, TaskId};
use sea_orm::DatabaseConnection;
use uuid::Uuid;

use super::{
    EntryRow, RetryKeys, TaskRow,
    columns::SELECT_TASKS,
    rows::{id, uuid},
};
use crate::{StoreError, TenantStore, sql::Sql};

impl TenantStore {
    pub async fn task(&self, task: TaskId) -> Result<Option<TaskRow>, StoreError> {
        self.select_tasks().bind(" AND id = ", uuid(task)).first(TaskRow::read).await
    }

    /// Reads at most `limit` of a task's entries, oldest first. Revisions that added no event have none.
    pub async fn entries(
        &self,
        task: TaskId,
        revisions: RangeInclusive<i64>,
        limit: u32,
    ) -> Result<Vec<EntryRow>, StoreError> {
        Sql::new(self.reader(), "SELECT e.revision, e.body FROM task t JOIN task_entry e ON e.task_id = t.id")
            .bind(" WHERE t.id = ", uuid(task))
            .bind(" AND t.tenant_id = ", uuid(self.tenant))
            .bind(" AND e.revision >= ", *revisions.start())
            .bind(" AND e.revision <= ", *revisions.end())
            .bind(" ORDER BY e.revision LIMIT ", i64::from(limit))
            .all(|row| Ok(EntryRow { revision: row.try_get_by_index(0)?, body: row.try_get_by_index(1)? }))
            .await
    }

    pub async fn task_with_message_key(&self, key: Uuid) -> Result<Option<TaskRow>, StoreError> {
        self.select_tasks().bind(" AND message_key = ", key).first(TaskRow::read).await
    }

    pub async fn task_with_label_key(&self, key: Uuid) -> Result<Option<TaskRow>, StoreError> {
        self.select_tasks().bind(" AND label_key = ", key).first(TaskRow::read).await
    }

    /// Lets a new task take over those of `keys` that `task` holds.
    pub async fn release_keys(&self, task: TaskId, keys: RetryKeys) -> Result<(), StoreError> {
        Sql::new(&self.store.0.connections.writer, "UPDATE task")
            .bind(" SET message_key = nullif(message_key, ", keys.message)
            .bind("), label_key = nullif(label_key, ", keys.label)
            .bind(") WHERE id = ", uuid(task))
            .bind(" AND tenant_id = ", uuid(self.tenant))
            .execute()
            .await
            .map(drop)
    }

    /// A caller's newest tasks in one context, newest first.
    pub async fn context_tasks(
        &self,
        caller: &CallerId,
        context_id: &str,
        target: Option<TargetId>,
        before: Option<TaskId>,
        limit: u32,
    ) -> Result<Vec<TaskRow>, StoreError> {
        self.select_tasks()
            .bind(" AND origin <> 'answer' AND caller_id = ", caller.as_str())
            .bind(" AND context_id = ", context_id)
            .bind_some(" AND target_id = ", target.map(uuid))
            .bind_some(" AND id < ", before.map(uuid))
            .bind(" ORDER BY id DESC LIMIT ", i64::from(limit))
            .all(TaskRow::read)
            .await
    }

    /// The newest message that `caller` sent to `target` over MCP, in their main thread.
    pub async fn latest_in_thread(&self, caller: &CallerId, target: TargetId) -> Result<Option<TaskRow>, StoreError> {
        self.latest_in_side_thread(caller, target, "").await
    }

    /// The same for a side thread, whose contexts begin with `prefix`: 23 characters, of which the first two are `ff`.
    pub async fn latest_in_side_thread(
        &self,
        caller: &CallerId,
        target: TargetId,
        prefix: &str,
    ) -> Result<Option<TaskRow>, StoreError> {
        self.select_tasks()
            .bind(" AND origin = 'mcp' AND caller_id = ", caller.as_str())
            .bind(" AND target_id = ", uuid(target))
            .push(" AND CASE WHEN substr(context_id, 1, 2) = 'ff' THEN substr(context_id, 1, 23) ELSE '' END")
            .bind(" = ", prefix)
            .push(" ORDER BY id DESC")
            .first(TaskRow::read)
            .await
    }

    /// The tasks that are unread in a mailbox, oldest first.
    pub async fn unread(&self, mailbox: TargetId, limit: u32) -> Result<Vec<TaskId>, StoreError> {
        self.select("SELECT id FROM task WHERE ")
            .bind(" AND queued_at IS NOT NULL AND target_id = ", uuid(mailbox))
            .bind(" ORDER BY queued_at, id LIMIT ", i64::from(limit))
            .all(|row| id(row, "id"))
            .await
    }

    /// The newest tasks that have left a mailbox, newest first.
    pub async fn no_longer_unread(&self, mailbox: TargetId, limit: u32) -> Result<Vec<TaskId>, StoreError> {
        self.select("SELECT id FROM task WHERE ")
            // With a plain `=`, PostgreSQL may walk back along the primary key: for a quiet agent, all of it.
            .list(" AND queued_at IS NULL AND NOT content_expired AND target_id IN ", [uuid(mailbox); 2])
            .push(" AND NOT EXISTS (SELECT 1 FROM waiting_task WHERE task_id = task.id)")
            .bind(" ORDER BY target_id DESC, id DESC LIMIT ", i64::from(limit))
            .all(|row| id(row, "id"))
            .await
    }

    /// The open tasks that were sent to `party`, and by it.
    pub async fn open_tasks(&self, party: TargetId) -> Result<Vec<TaskId>, StoreError> {
        self.select("SELECT id FROM task WHERE ")
            .bind(" AND due_at IS NOT NULL AND (target_id = ", uuid(party))
            .bind(" OR origin <> 'answer' AND caller_id = ", party.to_string())
            .push(")")
            .all(|row| id(row, "id"))
            .await
    }

    /// The tasks at these agents and endpoints that have not ended, and do not wait for their first delivery.
    pub async fn begun_tasks(&self, targets: &[TargetId]) -> Result<Vec<TaskRow>, StoreError> {
        self.select_tasks()
            .list(" AND due_at >= 0 AND coalesce(target_id, target_id) IN ", targets.iter().copied().map(uuid))
            .push(" AND NOT (state = 'submitted' AND EXISTS (SELECT 1 FROM waiting_task WHERE task_id = task.id))")
            .all(TaskRow::read)
            .await
    }

    pub(super) fn select_tasks(&self) -> Sql<'_, DatabaseConnection> {
        self.select(&SELECT_TASKS)
    }

    /// Fences a query in to this tenant. Wrapping the column keeps the planner off the tenant's index, which for a
    /// server with one tenant is the whole table.
    pub(crate) fn select(&self, up_to_where: &'static str) -> Sql<'_, DatabaseConnection> {
        Sql::new(self.reader(), up_to_where).bind("coalesce(tenant_id, tenant_id) = ", uuid(self.tenant))
    }
}
