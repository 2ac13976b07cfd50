//! What no request sets off: deadlines, the work of dead processes, and news from other replicas.

use std::{collections::HashMap, sync::atomic::Ordering, time::Duration};

use futures_util::{StreamExt, TryStreamExt, stream};
use postern_domain::ReplicaId;
use postern_store::{StoreError, ledger::TaskRef};

use crate::{Ledger, TaskError, live::Persistence, machine::Draft};

const DEADLINE_CHECK: Duration = Duration::from_millis(500);
const TAKEOVER_CHECK: Duration = Duration::from_secs(2);
const REPLICA_CHECK: Duration = Duration::from_millis(250);
const LEASE: Duration = Duration::from_secs(15);
const LEASE_RENEWAL: Duration = Duration::from_secs(5);
const DUE_PER_READ: u32 = 500;
/// Enough to fill grouped commits, without crowding out requests.
const AT_ONCE: usize = 32;

impl Ledger {
    pub(crate) async fn start_sweeping(&self) -> Result<(), StoreError> {
        if self.store().is_shared() {
            self.lease_for(LEASE).await?;
            self.repeat(LEASE_RENEWAL, async |ledger| Ok(ledger.lease_for(LEASE).await?));
            self.repeat(REPLICA_CHECK, async |ledger| ledger.follow_other_replicas().await);
        }
        self.repeat(DEADLINE_CHECK, async |ledger| ledger.expire_due().await);
        self.repeat(TAKEOVER_CHECK, async |ledger| ledger.take_over_orphans().await);
        Ok(())
    }

    /// Lets other replicas take this one's tasks at once.
    pub(crate) async fn end_lease(&self) {
        if self.store().is_shared()
            && let Err(error) = self.lease_for(Duration::ZERO).await
        {
            tracing::warn!(%error, "this replica's tasks will move when its lease runs out");
        }
    }

    fn repeat<F>(&self, pause: Duration, job: impl Fn(Self) -> F + Send + 'static)
    where
        F: Future<Output = Result<(), TaskError>> + Send,
    {
        let ledger = self.clone();
        tokio::spawn(self.0.stopped.clone().run_until_cancelled_owned(async move {
            loop {
                if let Err(TaskError::Store(error)) = job(ledger.clone()).await {
                    tracing::warn!(%error, "background work on tasks failed, and will be tried again");
                }
                tokio::time::sleep(pause).await;
            }
        }));
    }

    async fn lease_for(&self, duration: Duration) -> Result<(), StoreError> {
        let now = self.clock().now();
        self.store().lease_replica(self.0.replica, now, now + duration).await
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
        self.follow_other_replicas().await?;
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

    /// Shows this process's waiters what it did not store itself.
    async fn follow_other_replicas(&self) -> Result<(), TaskError> {
        for mailbox in self.store().mailboxes_with_mail(&self.0.bells.awaited()).await? {
            self.0.bells.ring(mailbox);
        }
        let live: HashMap<_, _> = self.all_live().into_iter().map(|live| (live.facts.id, live)).collect();
        let stored = self.store().revisions(&live.keys().copied().collect::<Vec<_>>()).await?;
        let behind = stored.into_iter().filter_map(|(id, revision)| {
            live.get(&id).filter(|live| live.read(|state| state.revision) < revision).cloned()
        });
        let behind: Vec<_> = behind.collect();
        stream::iter(behind).map(Ok).try_for_each_concurrent(AT_ONCE, |live| async move { live.refresh().await }).await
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
