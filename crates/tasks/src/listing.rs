//! A caller's own tasks, a page at a time.

use std::{collections::HashMap, time::Duration};

use chrono::DateTime;
use parking_lot::Mutex;
use postern_budget::{Claimant, Limiter, Overloaded};
use postern_domain::{Caller, TargetId, TenantId, Timestamp};
use postern_inbound::Permit;
use postern_protocol::{Measured, Task, TaskPage, TaskQuery};
use postern_store::ledger::{INLINE_BYTES, ListPosition, Listing, WholeTask};
use tokio::time::timeout;

use crate::{
    Ledger, TaskError,
    capacity::{LoadPurpose, READ_PATIENCE},
    error::check_id,
    progress::Progress,
    transcript::Needs,
};

/// A page ends before the task that would make it larger. Its first task may be of any size.
const PAGE_BYTES: usize = 16 * 1024 * 1024;
const LISTS_OF_A_CALLER: usize = 4;

/// A count of so many finished tasks is remembered for so long, in which only retention can change it.
const WORTH_REMEMBERING: u64 = 1000;
const REMEMBERED_FOR: Duration = Duration::from_secs(60);
const REMEMBERED_COUNTS: usize = 1000;
/// A task that ended longer ago has been stored, by whichever replica.
const COMMIT_TIME: Duration = Duration::from_secs(5);

/// What the making of lists has in common.
pub(crate) struct Lists {
    under_way: Limiter<Claimant>,
    /// How many of a listing's tasks had ended by a time.
    ended: Mutex<HashMap<(TenantId, Listing), (Timestamp, u64)>>,
}

impl Default for Lists {
    fn default() -> Self {
        Self { under_way: Limiter::new(LISTS_OF_A_CALLER), ended: Mutex::default() }
    }
}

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
        let reader = Claimant::from(caller);
        let turn = timeout(READ_PATIENCE, self.0.lists.under_way.enter(reader.clone())).await;
        let _turn = turn.map_err(|_| Overloaded::readers(&reader))?;
        let _for_rows = self.0.capacity.claim(LoadPurpose::Read(&reader), query.page_size * INLINE_BYTES / 2).await?;

        let rows = self.store().tenant(caller.tenant).list_tasks(&listing, after, query.page_size as u32 + 1).await?;
        let total_size = match after {
            None if rows.len() <= query.page_size => rows.len() as u64,
            _ => self.count(caller.tenant, listing).await?,
        };
        let (tasks, next_page_token) = self.fill_page(rows, query, &reader).await?;
        Ok(TaskPage { tasks, next_page_token, page_size: query.page_size, total_size })
    }

    /// Returns the tasks that fit, and the token of the next page if there is more.
    async fn fill_page(
        &self,
        rows: Vec<WholeTask>,
        query: &TaskQuery,
        reader: &Claimant,
    ) -> Result<(Vec<Task>, Option<String>), TaskError> {
        let needs = Needs { history_length: query.history_length, artifacts: query.include_artifacts };
        let (mut tasks, mut claims, mut room, mut last_token) = (Vec::new(), Vec::new(), PAGE_BYTES, None);
        for (index, row) in rows.into_iter().enumerate() {
            if index == query.page_size {
                return Ok((tasks, last_token));
            }
            let token = format!("{}_{}", Progress::read(&row.row)?.status_at.timestamp_millis(), row.row.facts.id);
            let purpose =
                if tasks.is_empty() { LoadPurpose::Read(reader) } else { LoadPurpose::Addition(reader, room) };
            let shown = async {
                let live = self.load_row(row).await?;
                let task = live.with_content(needs, purpose, |task| task.transcript.snapshot(needs)).await?;
                // For the next list to show.
                if live.read(|state| state.progress.stale_at()).is_some_and(|stale_at| stale_at <= self.clock().now()) {
                    tokio::spawn(async move { live.start_check().await });
                }
                Ok(task)
            };
            match shown.await {
                Ok(task) => {
                    room = room.saturating_sub(task.size().in_memory());
                    tasks.push(task.value);
                    claims.push(task.claim);
                }
                // Its content has just expired.
                Err(TaskError::NotFound) => {}
                Err(TaskError::Overloaded(_)) if !tasks.is_empty() => return Ok((tasks, last_token)),
                Err(error) => return Err(error),
            }
            last_token = Some(token);
        }
        Ok((tasks, None))
    }

    /// Counts again only the tasks that are open or have ended lately, if the others are many.
    async fn count(&self, tenant: TenantId, listing: Listing) -> Result<u64, TaskError> {
        let (store, now, key) = (self.store().tenant(tenant), self.clock().now(), (tenant, listing));
        let is_fresh = |(time, _): &(Timestamp, u64)| now < *time + REMEMBERED_FOR;
        let remembered = self.0.lists.ended.lock().get(&key).copied().filter(is_fresh);
        let (time, ended) = match remembered {
            Some(remembered) => remembered,
            None => (now - COMMIT_TIME, store.count_tasks_ended_by(&key.1, now - COMMIT_TIME).await?),
        };
        let rest = store.count_tasks_open_at(&key.1, time).await?;
        if remembered.is_none() && ended >= WORTH_REMEMBERING {
            let mut counts = self.0.lists.ended.lock();
            counts.retain(|_, count| is_fresh(count));
            if counts.len() < REMEMBERED_COUNTS {
                counts.insert(key, (time, ended));
            }
        }
        Ok(ended + rest)
    }
}

fn position(token: &str) -> Result<ListPosition, TaskError> {
    let parsed = token.split_once('_').and_then(|(time, id)| {
        Some(ListPosition { status_at: DateTime::from_timestamp_millis(time.parse().ok()?)?, id: id.parse().ok()? })
    });
    parsed.ok_or_else(|| TaskError::invalid("pageToken", "is not one that an earlier page gave"))
}
