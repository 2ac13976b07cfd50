//! Pages of a caller's own tasks.

use postern_domain::{CallerId, TargetId, TaskId, Timestamp};
use postern_protocol::TaskState;
use sea_orm::DatabaseConnection;
use uuid::Uuid;

use super::{
    WholeTask,
    rows::{id, uuid},
};
use crate::{StoreError, TenantStore, sql::Sql};

/// Spelled as in the index `task_by_caller`.
const LISTED_FOR: &str = " AND origin <> 'answer' AND NOT content_expired AND caller_id = ";
const FENCE: &str = " AND coalesce(tenant_id, tenant_id) = ";
const LATEST_FIRST: &str = " ORDER BY status_at DESC, id DESC";

type ListingQuery<'a> = Sql<'a, DatabaseConnection>;

/// A caller's own tasks, latest status first.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Listing {
    pub caller: CallerId,
    pub targets: Vec<TargetId>,
    pub context_id: Option<String>,
    pub state: Option<TaskState>,
    pub status_since: Option<Timestamp>,
}

/// The last task of the page before.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ListPosition {
    pub status_at: Timestamp,
    pub id: TaskId,
}

impl TenantStore {
    pub async fn list_tasks<'a>(
        &'a self,
        listing: &Listing,
        after: Option<ListPosition>,
        limit: u32,
    ) -> Result<Vec<WholeTask>, StoreError> {
        if listing.targets.is_empty() {
            return Ok(Vec::new());
        }
        let _reader = self.reader_for(&listing.caller).await;
        let latest = |query: ListingQuery<'a>| {
            let query = match after {
                Some(ListPosition { status_at, id }) => {
                    query.bind(" AND (status_at, id) < (", status_at.timestamp_millis()).bind(", ", uuid(id)).push(")")
                }
                None => query,
            };
            query.push(LATEST_FIRST).bind(" LIMIT ", i64::from(limit))
        };
        // The index holds each target's tasks of each state in order, so a page is a merge of the ends of those runs.
        // SQLite sees that for itself.
        let (query, states) = (self.select_whole_tasks().push(" AND id IN (SELECT id FROM "), listing.states(|_| true));
        let query = if self.store.is_shared() && listing.context_id.is_none() {
            let runs = query
                .push("(VALUES")
                .rows(listing.targets.iter().map(|target| [uuid(*target).into()]))
                .push(") targets (target) CROSS JOIN (VALUES")
                .rows(states.into_iter().map(|state| [state.into()]))
                .push(") states (name) CROSS JOIN LATERAL (SELECT id, status_at FROM task")
                .push(" WHERE target_id = target AND state = name");
            latest(self.narrow(runs, listing)).push(") ends").push(LATEST_FIRST).bind(" LIMIT ", i64::from(limit))
        } else {
            latest(self.matching(query.push("task"), listing, states))
        };
        query.push(")").push(LATEST_FIRST).all(WholeTask::read).await
    }

    /// Steps through the index from one target to the next.
    pub async fn targets_called_by(&self, caller: &CallerId) -> Result<Vec<TargetId>, StoreError> {
        let _reader = self.reader_for(caller).await;
        Sql::new(self.reader(), "WITH RECURSIVE called (target) AS (SELECT ")
            .bind("", Uuid::nil())
            .push(" UNION ALL SELECT (SELECT target_id FROM task WHERE target_id > called.target")
            .bind(FENCE, uuid(self.tenant))
            .bind(LISTED_FOR, caller.as_str())
            .push(" ORDER BY caller_id, target_id LIMIT 1) FROM called WHERE target IS NOT NULL)")
            .bind(" SELECT target FROM called WHERE target > ", Uuid::nil())
            .all(|row| id(row, "target"))
            .await
    }

    pub async fn count_tasks(&self, listing: &Listing) -> Result<u64, StoreError> {
        self.count(listing, |_| true, None).await
    }

    /// Counts the listing's tasks that had ended by `time`. Only retention changes that number.
    pub async fn count_tasks_ended_by(&self, listing: &Listing, time: Timestamp) -> Result<u64, StoreError> {
        self.count(listing, TaskState::is_terminal, Some(time)).await
    }

    /// All the others.
    pub async fn count_tasks_open_at(&self, listing: &Listing, time: Timestamp) -> Result<u64, StoreError> {
        let since = Listing { status_since: listing.status_since.max(Some(time)), ..listing.clone() };
        let ended_since = self.count(&since, TaskState::is_terminal, None).await?;
        Ok(ended_since + self.count(listing, |state| !state.is_terminal(), None).await?)
    }

    async fn count(
        &self,
        listing: &Listing,
        is_counted: fn(TaskState) -> bool,
        before: Option<Timestamp>,
    ) -> Result<u64, StoreError> {
        let _reader = self.reader_for(&listing.caller).await;
        let query =
            self.matching(Sql::new(self.reader(), "SELECT count(*) FROM task"), listing, listing.states(is_counted));
        query.bind_some(" AND status_at < ", before.map(|time| time.timestamp_millis())).count().await
    }

    /// Adds the whole `WHERE` clause.
    fn matching<'a>(&self, query: ListingQuery<'a>, listing: &Listing, states: Vec<&str>) -> ListingQuery<'a> {
        // Wrapped, the target keeps the planner on the index of the context.
        let by_target = match listing.context_id {
            Some(_) => " WHERE coalesce(target_id, target_id) IN ",
            None => " WHERE target_id IN ",
        };
        let query = query.list(by_target, listing.targets.iter().copied().map(uuid)).list(" AND state IN ", states);
        self.narrow(query, listing)
    }

    /// Adds every condition but those on the target and the state.
    fn narrow<'a>(&self, query: ListingQuery<'a>, listing: &Listing) -> ListingQuery<'a> {
        query
            .bind(FENCE, uuid(self.tenant))
            .bind(LISTED_FOR, listing.caller.as_str())
            .bind_some(" AND context_id = ", listing.context_id.as_deref())
            .bind_some(" AND status_at >= ", listing.status_since.map(|time| time.timestamp_millis()))
    }
}

impl Listing {
    fn states(&self, is_wanted: fn(TaskState) -> bool) -> Vec<&'static str> {
        let listed = TaskState::ALL.into_iter().filter(|state| self.state.is_none_or(|only| only == *state));
        listed.filter(|state| is_wanted(*state)).map(TaskState::as_str).collect()
    }
}
