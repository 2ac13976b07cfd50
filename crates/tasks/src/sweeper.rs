//! What no request sets off: deadlines, and the work of dead processes.

use std::{sync::atomic::Ordering, time::Duration};

use futures_util::{StreamExt, stream};
use postern_domain::ReplicaId;
use postern_store::ledger::TaskRef;

use crate::{Ledger, TaskError, live::Persistence, machine::Draft};

const DEADLINE_CHECK: Duration = Duration::from_millis(500);
const TAKEOVER_CHECK: Duration = Duration::from_secs(2);
/// Keeps a database that is down from filling the log.
const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(1);
const DUE_PER_READ: u32 = 500;
/// Enough to fill grouped commits, without crowding out requests.
pub(crate) const AT_ONCE: usize = 32;

impl Ledger {
    pub(crate) fn start_sweeping(&self) {
        self.repeat(DEADLINE_CHECK, async |ledger| ledger.expire_due().await);
        self.repeat(TAKEOVER_CHECK, async |ledger| ledger.take_over_orphans().await);
    }

    /// Runs `job` again and again until the ledger stops.
    pub(crate) fn repeat<F>(&self, pause: Duration, job: impl Fn(Self) -> F + Send + 'static)
    where
        F: Future<Output = Result<(), TaskError>> + Send,
    {
        let ledger = self.clone();
        tokio::spawn(self.0.stopped.clone().run_until_cancelled_owned(async move {
            loop {
                if let Err(TaskError::Store(error)) = job(ledger.clone()).await {
                    tracing::warn!(%error, "background work on tasks failed, and will be tried again");
                    tokio::time::sleep(PAUSE_AFTER_FAILURE).await;
                }
                tokio::time::sleep(pause).await;
            }
        }));
    }

    async fn expire_due(&self) -> Result<(), TaskError> {
        loop {
            let due = self.store().due_tasks(self.clock().now(), DUE_PER_READ).await?;
            let is_last = due.len() < DUE_PER_READ as usize;
            self.change_each(due, |draft, _| draft.expire()).await?;
            if is_last {
                return Ok(());
            }
        }
    }

    /// On SQLite no other process can be alive, so this finds all that the last one held.
    async fn take_over_orphans(&self) -> Result<(), TaskError> {
        if self.0.draining.is_cancelled() {
            return Ok(());
        }
        for dead in self.store().dead_holders(self.0.replica, self.clock().now()).await? {
            self.take_over_from(dead).await?;
        }
        if self.0.commit_in_doubt.swap(false, Ordering::Relaxed) {
            self.find_lost_commits().await.inspect_err(|_| self.suspect_lost_commit())?;
        }
        Ok(())
    }

    /// A commit that was stored although it reported an error has been neither shown nor run.
    async fn find_lost_commits(&self) -> Result<(), TaskError> {
        self.catch_up().await?;
        self.take_over_from(self.0.replica).await
    }

    async fn take_over_from(&self, holder: ReplicaId) -> Result<(), TaskError> {
        let (held, is_own) = (self.store().tasks_held_by(holder).await?, holder == self.0.replica);
        self.change_each(held, move |draft, is_running| {
            if draft.progress().holder == Some(holder) && !(is_own && is_running) {
                draft.take_over();
            }
        })
        .await
    }

    /// `change` is also told whether this process is running the task.
    pub(crate) async fn change_each(
        &self,
        tasks: Vec<TaskRef>,
        change: impl Fn(&mut Draft, bool) + Clone + Send + Sync + 'static,
    ) -> Result<(), TaskError> {
        let change_one = |task| {
            let change = change.clone();
            async move {
                let live = self.load(task).await?;
                let observed = live.clone();
                let changed = live.change(Persistence::Once, move |draft| {
                    change(draft, observed.runs.load(Ordering::Relaxed) > 0);
                    Ok(())
                });
                changed.await
            }
        };
        // One task that cannot be changed must not keep the others waiting.
        let outcomes: Vec<_> = stream::iter(tasks).map(change_one).buffer_unordered(AT_ONCE).collect().await;
        outcomes.into_iter().collect()
    }
}
