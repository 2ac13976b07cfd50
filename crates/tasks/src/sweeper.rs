//! What no request sets off: deadlines, deletions, and the work of dead processes.

use std::{error::Error, panic::AssertUnwindSafe, time::Duration};

use futures_util::{FutureExt, StreamExt, stream};
use postern_store::{StoreError, ledger::TaskRef};
use rand::seq::SliceRandom;

use crate::{Ledger, TaskError, deletions::DELETION_CHECK, live::Persistence, machine::Draft};

const DEADLINE_CHECK: Duration = Duration::from_millis(500);
const TAKEOVER_CHECK: Duration = Duration::from_secs(2);
/// Keeps a database that is down from filling the log.
const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(1);
const DUE_PER_READ: u32 = 500;
const ORPHANS_PER_READ: usize = 500;
/// Enough to fill grouped commits, without crowding out requests.
const AT_ONCE: usize = 32;

impl Ledger {
    pub(crate) fn start_sweeping(&self) {
        self.repeat("enforcing deadlines", DEADLINE_CHECK, async |ledger| ledger.expire_due().await);
        self.repeat("finishing deletions", DELETION_CHECK, async |ledger| ledger.sweep_due_deletions().await);
        self.repeat("taking over tasks", TAKEOVER_CHECK, async |ledger| ledger.take_over_orphans().await);
        if self.store().is_shared() {
            self.repeat("running lost commits", TAKEOVER_CHECK, async |ledger| ledger.run_lost_commits().await);
        }
    }

    /// Runs a background loop until the ledger stops. If it dies sooner, the server stops.
    pub(crate) fn supervise(&self, name: &'static str, work: impl Future<Output = ()> + Send + 'static) {
        self.store().supervisor().spawn_until(name, &self.0.stopped, work);
    }

    /// Runs `job` again and again, as a supervised loop.
    pub(crate) fn repeat<F>(&self, name: &'static str, pause: Duration, job: impl Fn(Self) -> F + Send + 'static)
    where
        F: Future<Output = Result<(), TaskError>> + Send,
    {
        let ledger = self.clone();
        self.supervise(name, async move {
            loop {
                if let Err(error) = job(ledger.clone()).await {
                    let cause = error.source().unwrap_or(&error).to_string();
                    tracing::warn!(error = cause, "{name} failed, and will be tried again");
                    tokio::time::sleep(PAUSE_AFTER_FAILURE).await;
                }
                tokio::time::sleep(pause).await;
            }
        });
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

    /// On SQLite no other process can be alive, so this finds all that the last one held. It may fill `active_tasks` to
    /// the brim, which new messages never do, so those cannot keep it waiting. The rest is left to other replicas, or
    /// until there is room.
    async fn take_over_orphans(&self) -> Result<(), TaskError> {
        loop {
            self.leases_can_be_trusted().await;
            let room = self.0.config.active_tasks.saturating_sub(self.0.live.len()).min(ORPHANS_PER_READ);
            if self.0.draining.is_cancelled() || room == 0 {
                return Ok(());
            }
            let mut orphans = self.store().some_orphans(self.0.replica, self.clock().now(), room as u32).await?;
            let found = orphans.len();
            if found > 0 {
                tracing::info!(tasks = found, "taking over the tasks of a server that has stopped");
            }
            // Other replicas read the same ones, and in another order they share them instead of racing for each.
            orphans.shuffle(&mut rand::rng());
            let take_over = |(task, dead)| {
                self.change_one(task, move |draft| {
                    if draft.progress().holder == Some(dead) {
                        draft.take_over();
                    }
                })
            };
            for_each(orphans, take_over).await?;
            if found < ORPHANS_PER_READ {
                return Ok(());
            }
        }
    }

    /// A commit whose answer was lost may be stored, even much later, and give this process a task that it never ran.
    /// So may another replica, whose word of that was lost.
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

/// Works on several tasks at a time. One that fails does not keep the others waiting. Nor does one that panics end its
/// loop: it would be there again after a restart, and so keep every tenant's server down.
pub(crate) async fn for_each<T, F>(items: Vec<T>, mut work: impl FnMut(T) -> F) -> Result<(), TaskError>
where
    F: Future<Output = Result<(), TaskError>>,
{
    let attempts = stream::iter(items).map(|item| AssertUnwindSafe(work(item)).catch_unwind());
    let outcomes: Vec<_> = attempts.buffer_unordered(AT_ONCE).collect().await;
    outcomes.into_iter().try_for_each(|outcome| match outcome {
        // Deleted since it was listed.
        Ok(Err(TaskError::NotFound)) => Ok(()),
        Ok(outcome) => outcome,
        Err(_logged_by_the_panic_hook) => Err(StoreError::corrupt("a task made its change panic").into()),
    })
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering};

    use super::for_each;

    #[tokio::test]
    async fn a_task_that_panics_is_an_error_and_the_others_are_still_done() {
        let done = &AtomicUsize::new(0);
        let outcome = for_each((0..100).collect(), |number: u32| async move {
            assert_ne!(number, 3);
            done.fetch_add(1, Ordering::Relaxed);
            Ok(())
        });
        assert!(outcome.await.is_err());
        assert_eq!(done.load(Ordering::Relaxed), 99);
    }
}
