//! Finding what waits. Taking the next task costs the same however long its queue is.

use std::collections::HashMap;

use postern_domain::{CallerId, TargetId, TaskId, TenantId, Timestamp};
use sea_orm::QueryResult;

use super::AtWork;
use crate::{
    Store, StoreError, TenantStore,
    ledger::{
        TaskRow,
        rows::{id, uuid},
    },
    sql::Sql,
};

const IDLE_ROWS_PER_BATCH: i64 = 200;

/// The queue of one agent or endpoint.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct QueueRef {
    pub tenant: TenantId,
    pub target: TargetId,
}

/// One caller's first task in a queue.
#[derive(Clone, Debug)]
pub struct NextInQueue {
    pub task: TaskId,
    pub caller: CallerId,
    pub is_answer: bool,
    pub at_work: AtWork,
}

/// How many of a queue's tasks are at work, queued or unapproved. Counts only the tasks that fall under a limit or a
/// rule.
#[derive(Clone, Copy, Debug, Default)]
pub struct QueueLength {
    pub at_work: u64,
    pub queued: u64,
    pub unapproved: u64,
}

/// A filter on waiting tasks. Every field that is set narrows the result.
#[derive(Clone, Debug, Default)]
pub struct WaitingFilter {
    pub targets: Option<Vec<TargetId>>,
    pub caller_name: Option<String>,
}

impl Store {
    /// The queues that are not empty: one tenant's, or those of all.
    pub async fn busy_queues(&self, tenant: Option<TenantId>) -> Result<Vec<QueueRef>, StoreError> {
        Sql::new(
            self.reader(),
            "SELECT DISTINCT tenant_id, scope_id FROM workload WHERE queued > 0 AND caller_id <> ''",
        )
        .bind_some(" AND tenant_id = ", tenant.map(uuid))
        .all(|row| Ok(QueueRef { tenant: id(row, "tenant_id")?, target: id(row, "scope_id")? }))
        .await
    }

    /// Deletes one batch of the rows that count nothing any more. False if there was none left.
    pub async fn expire_workloads(&self, now: Timestamp) -> Result<bool, StoreError> {
        let delete = Sql::new(
            &self.0.connections.writer,
            "DELETE FROM workload WHERE (scope_id, caller_id) IN (SELECT scope_id, caller_id FROM workload \
             WHERE at_work = 0 AND queued = 0 AND unapproved = 0",
        )
        .bind(" AND (month_ends_at <= ", now.timestamp_millis())
        .push(" OR tenant_id NOT IN (SELECT id FROM tenant))")
        .bind(" LIMIT ", IDLE_ROWS_PER_BATCH)
        .push(if self.is_shared() { " FOR UPDATE SKIP LOCKED)" } else { ")" });
        Ok(delete.execute().await? > 0)
    }
}

impl TenantStore {
    /// The first task of each caller who waits, in the order in which the callers are to be served.
    pub async fn next_in_queue(&self, target: TargetId, skip: u32, limit: u32) -> Result<Vec<NextInQueue>, StoreError> {
        Sql::new(
            self.reader(),
            "SELECT w.caller_id, w.queued_answers, w.at_work, \
             (SELECT o.at_work FROM workload o WHERE o.scope_id = w.scope_id AND o.caller_id = '') AS of_all_callers, \
             (SELECT o.at_work FROM workload o WHERE o.scope_id = w.tenant_id AND o.caller_id = w.caller_id) AS in_tenant, \
             (SELECT t.task_id FROM waiting_task t WHERE t.target_id = w.scope_id AND t.caller_id = w.caller_id \
                 AND t.waiting_for = 'queue' ORDER BY t.position LIMIT 1) AS task_id \
             FROM workload w WHERE w.queued > 0 AND w.caller_id <> ''",
        )
        .bind(" AND w.scope_id = ", uuid(target))
        .bind(" AND w.tenant_id = ", uuid(self.tenant))
        .bind(" ORDER BY w.queued_answers = 0, w.position LIMIT ", i64::from(limit))
        .bind(" OFFSET ", i64::from(skip))
        .all(NextInQueue::read)
        .await
    }

    pub async fn queue_lengths(&self, targets: &[TargetId]) -> Result<HashMap<TargetId, QueueLength>, StoreError> {
        let read = |row: &QueryResult| {
            let count = |column| row.try_get_by::<i64, _>(column).map(i64::unsigned_abs);
            let length =
                QueueLength { at_work: count("at_work")?, queued: count("queued")?, unapproved: count("unapproved")? };
            Ok((id(row, "scope_id")?, length))
        };
        let query = self.select("SELECT scope_id, at_work, queued, unapproved FROM workload WHERE ");
        let query = query.list(" AND caller_id = '' AND scope_id IN ", targets.iter().copied().map(uuid));
        Ok(query.all(read).await?.into_iter().collect())
    }

    /// The tasks that wait, for whatever reason, newest first.
    pub async fn waiting_tasks(&self, filter: &WaitingFilter) -> Result<Vec<TaskId>, StoreError> {
        let mut query = Sql::new(self.reader(), "SELECT w.task_id FROM waiting_task w JOIN task t ON t.id = w.task_id")
            .bind(" WHERE w.tenant_id = ", uuid(self.tenant))
            .bind_some(" AND t.caller_name = ", filter.caller_name.as_deref());
        if let Some(targets) = &filter.targets {
            query = query.list(" AND w.target_id IN ", targets.iter().copied().map(uuid));
        }
        query.push(" ORDER BY w.task_id DESC").all(|row| id(row, "task_id")).await
    }

    /// The tasks that an agent or endpoint has been given and has not answered: one target's, or those of all.
    pub async fn tasks_at_work(&self, target: Option<TargetId>) -> Result<Vec<TaskRow>, StoreError> {
        self.select_tasks()
            .push(" AND due_at >= 0 AND origin <> 'answer' AND coalesce(state, state) IN ('submitted', 'working')")
            .bind_some(" AND coalesce(target_id, target_id) = ", target.map(uuid))
            .push(" AND NOT EXISTS (SELECT 1 FROM waiting_task WHERE task_id = task.id)")
            .all(TaskRow::read)
            .await
    }
}

impl NextInQueue {
    fn read(row: &QueryResult) -> Result<Self, StoreError> {
        // Retention deletes a row that counts nothing.
        let count = |column| row.try_get_by::<Option<i64>, _>(column).map(Option::unwrap_or_default);
        Ok(Self {
            task: id(row, "task_id")?,
            caller: row.try_get_by::<String, _>("caller_id")?.into(),
            is_answer: count("queued_answers")? > 0,
            at_work: AtWork {
                of_all_callers: count("of_all_callers")?,
                at_target: count("at_work")?,
                in_tenant: count("in_tenant")?,
            },
        })
    }
}
