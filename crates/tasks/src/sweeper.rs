//! What no request sets off: deadlines, and the work of dead processes.

use std::time::Duration;

use futures_util::{StreamExt, stream};
use postern_store::ledger::TaskRef;

use crate::{Ledger, TaskError, live::Persistence, machine::Draft};

const DEADLINE_CHECK: Duration = Duration::from_millis(500);
const TAKEOVER_CHECK: Duration = Duration::from_secs(2);
/// Keeps a database that is down from filling the log.
const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(1);
const DUE_PER_READ: u32 = 500;
/// Enough to fill grouped commits, without crowding out requests.
const AT_ONCE: usize = 32;

impl Ledger {
    pub(crate) fn start_sweeping(&self) {
        self.repeat(DEADLINE_CHECK, async |ledger| ledger.expire_due().await);
        self.repeat(TAKEOVER_CHECK, async |ledger| ledger.take_over_orphans().await);
        if self.store().is_shared() {
            self.repeat(TAKEOVER_CHECK, async |ledger| ledger.run_lost_commits().await);
        }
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
            self.change_each(due, |draft| draft.expire()).await?;
            if is_last {
                return Ok(());
            }
        }
    }

    /// On SQLite no other process can be alive, so this finds all that the last one held.
    async fn take_over_orphans(&self) -> Result<(), TaskError> {
        self.leases_can_be_trusted().await;
        if self.0.draining.is_cancelled() {
            return Ok(());
        }
        let orphans = self.store().orphans(self.0.replica, self.clock().now()).await?;
        if !orphans.is_empty() {
            tracing::info!(tasks = orphans.len(), "taking over the tasks of a server that has stopped");
        }
        let take_over = |(task, dead)| {
            self.change_one(task, move |draft| {
                if draft.progress().holder == Some(dead) {
                    draft.take_over();
                }
            })
        };
        for_each(orphans, take_over).await
    }

    /// A commit whose answer was lost may be stored, even much later, and give this process a task that it never ran.
    async fn run_lost_commits(&self) -> Result<(), TaskError> {
        let run = |task: TaskRef| async move {
            match self.registered(task.id) {
                Some(live) => live.dispatch(),
                None => self.load(task).await?.dispatch(),
            }
            Ok(())
        };
        for_each(self.store().tasks_held_by(self.0.replica).await?, run).await
    }

    pub(crate) async fn change_each(
        &self,
        tasks: Vec<TaskRef>,
        change: impl Fn(&mut Draft) + Copy + Send + Sync + 'static,
    ) -> Result<(), TaskError> {
        for_each(tasks, |task| self.change_one(task, change)).await
    }

    async fn change_one(&self, task: TaskRef, change: impl Fn(&mut Draft) + Send + 'static) -> Result<(), TaskError> {
        let live = self.load(task).await?;
        let changed = live.change(Persistence::Once, move |draft| {
            change(draft);
            Ok(())
        });
        changed.await
    }
}

/// Several at a time. One that fails does not keep the others waiting.
pub(crate) async fn for_each<T, F>(items: Vec<T>, work: impl FnMut(T) -> F) -> Result<(), TaskError>
where
    F: Future<Output = Result<(), TaskError>>,
{
    let outcomes: Vec<_> = stream::iter(items).map(work).buffer_unordered(AT_ONCE).collect().await;
    outcomes.into_iter().collect()
}
