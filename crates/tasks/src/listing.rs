//! A caller's own tasks, a page at a time.

use chrono::DateTime;
use postern_domain::{Caller, TargetId};
use postern_inbound::Permit;
use postern_protocol::{TaskPage, TaskQuery};
use postern_store::ledger::{ListPosition, Listing, WholeTask};

use crate::{Ledger, TaskError, error::check_id, progress::Progress};

impl Ledger {
    /// The tasks that the permit's caller sent to the permit's target, latest status first.
    pub async fn list(&self, permit: &Permit, query: &TaskQuery) -> Result<TaskPage, TaskError> {
        self.page(permit.caller(), vec![permit.target().id], query).await
    }

    /// The same across agents, for the grid door, which says of each agent whether the caller may still reach it.
    pub async fn list_across(
        &self,
        caller: &Caller,
        may_reach: impl Fn(TargetId) -> bool,
        query: &TaskQuery,
    ) -> Result<TaskPage, TaskError> {
        let mut targets = self.store().tenant(caller.tenant).targets_called_by(&caller.id()).await?;
        targets.retain(|target| may_reach(*target));
        self.page(caller, targets, query).await
    }

    async fn page(&self, caller: &Caller, targets: Vec<TargetId>, query: &TaskQuery) -> Result<TaskPage, TaskError> {
        check_id("contextId", query.context_id.as_deref().unwrap_or_default())?;
        let after = query.page_token.as_deref().filter(|token| !token.is_empty()).map(position).transpose()?;
        let listing = Listing {
            caller: caller.id(),
            targets,
            context_id: query.context_id.clone(),
            state: query.state,
            status_since: query.updated_since,
        };
        let store = self.store().tenant(caller.tenant);
        let mut rows = store.list_tasks(&listing, after, query.page_size as u32 + 1).await?;
        let has_more = rows.len() > query.page_size;
        rows.truncate(query.page_size);
        let next_page_token = match rows.last().filter(|_| has_more) {
            Some(WholeTask { row, .. }) => {
                Some(format!("{}_{}", Progress::read(row)?.status_at.timestamp_millis(), row.facts.id))
            }
            None => None,
        };

        let mut tasks = Vec::with_capacity(rows.len());
        for row in rows {
            let live = match self.load_row(row).await {
                // Its content has just expired.
                Err(TaskError::NotFound) => continue,
                loaded => loaded?,
            };
            tasks.push(live.read(|state| state.transcript.snapshot(query.history_length, query.include_artifacts)));
            // For the next list to show.
            if live.read(|state| state.progress.stale_at()).is_some_and(|stale_at| stale_at <= self.clock().now()) {
                tokio::spawn(async move { live.start_check().await });
            }
        }
        Ok(TaskPage {
            tasks,
            next_page_token,
            page_size: query.page_size,
            total_size: store.count_tasks(&listing).await?,
        })
    }
}

fn position(token: &str) -> Result<ListPosition, TaskError> {
    let parsed = token.split_once('_').and_then(|(time, id)| {
        Some(ListPosition { status_at: DateTime::from_timestamp_millis(time.parse().ok()?)?, id: id.parse().ok()? })
    });
    parsed.ok_or_else(|| TaskError::invalid("pageToken", "is not one that an earlier page gave"))
}
