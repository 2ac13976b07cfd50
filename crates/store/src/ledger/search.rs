//! A tenant's tasks, filtered, at a cost that does not grow with the ledger.
//!
//! An index for every filter would slow every send. So a search follows the best index there is, reads a bounded
//! number of rows along it, and says where it stopped.

use std::cmp::Reverse;

use postern_domain::{CallerId, TargetId, TaskId, Timestamp, WaitingFor};
use postern_protocol::TaskState;
use sea_orm::{DatabaseConnection, DbBackend};

use super::{
    Ending, TaskRow,
    columns::SELECT_TASKS,
    rows::{id, uuid},
};
use crate::{StoreError, TenantStore, sql::Sql};

const ROWS_PER_SCAN: i64 = 10_000;

const FAILED: IndexScan<'_> = IndexScan::BadEnd(" AND state = 'failed'");
const REJECTED: IndexScan<'_> = IndexScan::BadEnd(" AND state = 'rejected'");
const CANCELED: IndexScan<'_> = IndexScan::BadEnd(" AND state = 'canceled'");

type SearchQuery<'a> = Sql<'a, DatabaseConnection>;

/// A filter on a tenant's tasks. Every field that is set narrows the result.
#[derive(Clone, Debug, Default)]
pub struct TaskFilter {
    pub id: Option<TaskId>,
    /// Part of the task's id or of its context's, in lower case. No index helps.
    pub id_part: Option<String>,
    /// Tasks sent to one of these agents or endpoints.
    pub targets: Option<Vec<TargetId>>,
    /// Tasks sent to, or by, one of these agents.
    pub agents: Option<Vec<TargetId>>,
    pub endpoint: Option<TargetId>,
    /// Finds the tasks of an agent or endpoint that has been deleted. No index helps.
    pub target_name: Option<String>,
    pub callers: Option<Vec<CallerId>>,
    /// The same for a caller.
    pub caller_name: Option<String>,
    /// Part of the caller's name, in lower case.
    pub caller_part: Option<String>,
    pub direction: Option<Direction>,
    pub state: Option<TaskState>,
    pub ending: Option<Ending>,
    pub waiting: Option<WaitingFor>,
    /// The tasks that the tallies from this time on have counted: those that ended since, other than posted answers.
    pub ended_since: Option<Timestamp>,
    pub since: Option<Timestamp>,
    pub until: Option<Timestamp>,
    /// Where the page before ended.
    pub before: Option<TaskId>,
}

/// Whether a task went to one of the tenant's agents, or out to an endpoint.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// To one of the tenant's agents.
    Inbound,
    /// To an endpoint.
    Outbound,
}

/// The tasks that a search found, and where it stopped.
#[derive(Clone, Debug)]
pub struct Found<T> {
    /// Newest first.
    pub tasks: Vec<T>,
    /// The oldest task looked at, if the search stopped before the oldest there is.
    pub stopped_at: Option<TaskId>,
}

/// A choice of index for a search, and the rows to read from it.
#[derive(Clone, Copy)]
enum IndexScan<'a> {
    Tenant,
    Target(TargetId),
    /// Holds the condition, spelled as in `task_by_bad_end`.
    BadEnd(&'static str),
    // The rest come in no useful order, so they are read whole, and only while they are short.
    Task(TaskId),
    Targets(&'a [TargetId]),
    Callers(&'a [CallerId]),
    Open,
}

impl TenantStore {
    pub async fn search_tasks(&self, filter: &TaskFilter, limit: u32) -> Result<Found<TaskRow>, StoreError> {
        let _reader = self.reader_for_tenant().await;
        let senders: Vec<CallerId> = filter.agents.iter().flatten().map(|agent| agent.to_string().into()).collect();
        if let Some(reason) = filter.waiting {
            return self.search_waiting(filter, reason, &senders, limit).await;
        }
        let (mut tasks, mut stopped_at) = (Vec::new(), None);
        for scan in self.best_scans(filter, &senders).await? {
            let end = self.end_of(scan, filter.before).await?;
            let query = scan.narrow(self, &SELECT_TASKS);
            let query = if scan.is_ordered() {
                query
                    .bind_some(" AND id < ", filter.before.map(uuid))
                    .bind_some(" AND id >= ", end.map(|end| uuid(end.0)))
            } else {
                query.bind_some(" AND coalesce(id, id) < ", filter.before.map(uuid))
            };
            let order = if scan.is_ordered() { " ORDER BY id DESC" } else { " ORDER BY coalesce(id, id) DESC" };
            let query = filter.narrow(self, query, &senders).push(order).bind(" LIMIT ", i64::from(limit));
            tasks.extend(query.all(TaskRow::read).await?);

            let may_hide_more = |created_at| filter.since.is_none_or(|since| since.timestamp_millis() <= created_at);
            stopped_at = stopped_at.max(end.filter(|end| may_hide_more(end.1)).map(|end| end.0));
        }
        // What one scan found beyond the end of another belongs on the next page.
        tasks.retain(|task| stopped_at.is_none_or(|end| task.facts.id >= end));
        tasks.sort_by_key(|task| Reverse(task.facts.id));
        tasks.dedup_by_key(|task| task.facts.id);
        tasks.truncate(limit as usize);
        Ok(Found { tasks, stopped_at })
    }

    /// Reads at most the tenant's waiting tasks, which its queues' limits bound.
    async fn search_waiting(
        &self,
        filter: &TaskFilter,
        reason: WaitingFor,
        senders: &[CallerId],
        limit: u32,
    ) -> Result<Found<TaskRow>, StoreError> {
        let query = Sql::new(self.reader(), &SELECT_TASKS)
            .bind("id IN (SELECT task_id FROM waiting_task WHERE tenant_id = ", uuid(self.tenant))
            .bind(" AND waiting_for = ", reason.as_str())
            .bind_some(" AND task_id = ", filter.id.map(uuid))
            .bind_some(" AND task_id < ", filter.before.map(uuid))
            .push(")");
        let query = filter.narrow(self, query, senders).bind(" ORDER BY id DESC LIMIT ", i64::from(limit));
        Ok(Found { tasks: query.all(TaskRow::read).await?, stopped_at: None })
    }

    /// Chooses scans that together find every task that matches. `senders` are the filter's agents, as callers.
    async fn best_scans<'a>(
        &self,
        filter: &'a TaskFilter,
        senders: &'a [CallerId],
    ) -> Result<Vec<IndexScan<'a>>, StoreError> {
        let by_state = filter.state.and_then(|state| match state {
            TaskState::Completed => None,
            TaskState::Failed => Some(FAILED),
            TaskState::Canceled => Some(CANCELED),
            TaskState::Rejected => Some(REJECTED),
            _ => Some(IndexScan::Open),
        });
        let by_ending = filter.ending.and_then(|ending| match ending {
            Ending::Completed => None,
            Ending::Failed => Some(vec![FAILED, REJECTED]),
            Ending::Canceled => Some(vec![CANCELED]),
        });
        let by_agents = filter.agents.as_deref().map(|agents| vec![IndexScan::to(agents), IndexScan::Callers(senders)]);
        let choices = [
            filter.id.map(|id| vec![IndexScan::Task(id)]),
            filter.callers.as_deref().map(|callers| vec![IndexScan::Callers(callers)]),
            by_state.map(|scan| vec![scan]),
            by_ending,
            filter.targets.as_deref().map(|targets| vec![IndexScan::to(targets)]),
            filter.endpoint.map(|endpoint| vec![IndexScan::Target(endpoint)]),
            by_agents,
        ];
        'choices: for scans in choices.into_iter().flatten() {
            for scan in scans.iter().filter(|scan| !scan.is_ordered()) {
                let rows = scan.narrow(self, "SELECT count(*) FROM (SELECT 1 FROM task WHERE ");
                if rows.bind(" LIMIT ", ROWS_PER_SCAN).push(") trail").count().await? >= ROWS_PER_SCAN as u64 {
                    continue 'choices;
                }
            }
            return Ok(scans);
        }
        Ok(vec![IndexScan::Tenant])
    }

    /// The last task that one search may read in `scan`, and when it began. `None` if the scan ends sooner.
    async fn end_of(&self, scan: IndexScan<'_>, before: Option<TaskId>) -> Result<Option<(TaskId, i64)>, StoreError> {
        if !scan.is_ordered() {
            return Ok(None);
        }
        let last = scan
            .narrow(self, "SELECT id, created_at FROM task WHERE ")
            .bind_some(" AND id < ", before.map(uuid))
            .bind(" ORDER BY id DESC LIMIT 1 OFFSET ", ROWS_PER_SCAN - 1)
            .all(|row| Ok((id(row, "id")?, row.try_get_by("created_at")?)));
        Ok(last.await?.pop())
    }
}

impl<'t> IndexScan<'t> {
    fn to(targets: &'t [TargetId]) -> Self {
        match targets {
            [target] => Self::Target(*target),
            _ => Self::Targets(targets),
        }
    }

    fn is_ordered(self) -> bool {
        matches!(self, Self::Tenant | Self::Target(_) | Self::BadEnd(_))
    }

    fn narrow<'a>(self, store: &'a TenantStore, up_to_where: &'static str) -> SearchQuery<'a> {
        let along_tenant = || Sql::new(store.reader(), up_to_where).bind("tenant_id = ", uuid(store.tenant));
        // Other tenants' rows are on these trails too, and count towards their length. `TaskFilter` leaves them out.
        let anywhere = || Sql::new(store.reader(), up_to_where);
        match self {
            Self::Tenant => along_tenant(),
            Self::BadEnd(condition) => along_tenant().push(condition),
            Self::Task(task) => anywhere().bind("id = ", uuid(task)),
            Self::Target(target) => anywhere().bind("target_id = ", uuid(target)),
            Self::Targets(targets) => anywhere().list("target_id IN ", targets.iter().copied().map(uuid)),
            Self::Callers(callers) => anywhere().list("caller_id IN ", callers.iter().map(CallerId::as_str)),
            Self::Open => anywhere().push("due_at >= 0"),
        }
    }
}

impl TaskFilter {
    /// Wrapping the indexed columns keeps the planner on the scan's index.
    fn narrow<'a>(&self, store: &TenantStore, query: SearchQuery<'a>, senders: &[CallerId]) -> SearchQuery<'a> {
        let milliseconds = |time: Option<Timestamp>| time.map(|time| time.timestamp_millis());
        let mut query = query.bind(" AND coalesce(tenant_id, tenant_id) = ", uuid(store.tenant));
        if let Some(agents) = &self.agents {
            query = query
                .list(" AND (coalesce(target_id, target_id) IN ", agents.iter().copied().map(uuid))
                .list(" OR coalesce(caller_id, caller_id) IN ", senders.iter().map(CallerId::as_str))
                .push(")");
        }
        if let Some(callers) = &self.callers {
            query = query.list(" AND coalesce(caller_id, caller_id) IN ", callers.iter().map(CallerId::as_str));
        }
        if let Some(targets) = &self.targets {
            query = query.list(" AND coalesce(target_id, target_id) IN ", targets.iter().copied().map(uuid));
        }
        if let Some(part) = &self.id_part {
            let hexadecimal_id = match store.reader().get_database_backend() {
                DbBackend::Postgres => " AND (replace(CAST(id AS text), '-', '')",
                _ => " AND (lower(hex(id))",
            };
            query = query
                .containing(hexadecimal_id, Some(&part.replace('-', "")))
                .containing(" OR lower(context_id)", Some(part))
                .push(")");
        }
        if let Some(ending) = self.ending {
            query = query.list(" AND coalesce(state, state) IN ", ending.states().iter().map(|state| state.as_str()));
        }
        if let Some(since) = milliseconds(self.ended_since) {
            let ends = TaskState::ALL.into_iter().filter(|state| state.is_terminal()).map(TaskState::as_str);
            query = query
                .list(" AND coalesce(state, state) IN ", ends)
                .bind(" AND coalesce(origin, origin) <> 'answer' AND status_at >= ", since);
        }
        query = match self.direction {
            Some(Direction::Inbound) => query.push(" AND target_kind <> 'endpoint'"),
            Some(Direction::Outbound) => query.push(" AND target_kind = 'endpoint'"),
            None => query,
        };
        query
            .bind_some(" AND coalesce(target_id, target_id) = ", self.endpoint.map(uuid))
            .bind_some(" AND target_name = ", self.target_name.as_deref())
            .bind_some(" AND caller_name = ", self.caller_name.as_deref())
            .containing(" AND lower(caller_name)", self.caller_part.as_deref())
            .bind_some(" AND coalesce(state, state) = ", self.state.map(TaskState::as_str))
            .bind_some(" AND created_at >= ", milliseconds(self.since))
            .bind_some(" AND created_at < ", milliseconds(self.until))
    }
}
