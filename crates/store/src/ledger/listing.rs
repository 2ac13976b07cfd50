//! Pages of a caller's own tasks.

use postern_domain::{CallerId, TargetId, TaskId, Timestamp};
use postern_protocol::TaskState;
use sea_orm::DatabaseConnection;

use super::{
    WholeTask,
    rows::{id, uuid},
};
use crate::{StoreError, TenantStore, sql::Sql};

/// Spelled as in the index `task_by_caller`.
const LISTED_FOR: &str = " AND origin <> 'answer' AND NOT content_expired AND caller_id = ";

/// A caller's own tasks, latest status first.
#[derive(Clone, Debug)]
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
    pub async fn list_tasks(
        &self,
        listing: &Listing,
        after: Option<ListPosition>,
        limit: u32,
    ) -> Result<Vec<WholeTask>, StoreError> {
        let mut query = listing.narrow(self.select_whole_tasks());
        if let Some(after) = after {
            query = query.bind(" AND (status_at, id) < (", after.status_at.timestamp_millis());
            query = query.bind(", ", uuid(after.id)).push(")");
        }
        query.bind(" ORDER BY status_at DESC, id DESC LIMIT ", i64::from(limit)).all(WholeTask::read).await
    }

    pub async fn targets_called_by(&self, caller: &CallerId) -> Result<Vec<TargetId>, StoreError> {
        let query = self.select("SELECT DISTINCT target_id FROM task WHERE ").bind(LISTED_FOR, caller.as_str());
        query.all(|row| id(row, "target_id")).await
    }

    pub async fn count_tasks(&self, listing: &Listing) -> Result<u64, StoreError> {
        listing.narrow(self.select("SELECT count(*) FROM task WHERE ")).count().await
    }
}

impl Listing {
    fn narrow<'a>(&self, query: Sql<'a, DatabaseConnection>) -> Sql<'a, DatabaseConnection> {
        query
            .list(" AND target_id IN ", self.targets.iter().copied().map(uuid))
            .bind(LISTED_FOR, self.caller.as_str())
            .bind_some(" AND context_id = ", self.context_id.as_deref())
            .bind_some(" AND state = ", self.state.map(TaskState::as_str))
            .bind_some(" AND status_at >= ", self.status_since.map(|time| time.timestamp_millis()))
    }
}
