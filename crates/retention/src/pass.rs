//! One pass over everything that can expire.

use std::time::Duration;

use postern_domain::{Clock, TaskId, TenantId, Timestamp};
use postern_store::{Store, StoreError};
use tokio::time::{Instant, sleep};

use crate::{Retention, policy::Periods};

/// With nothing due, a pass is a few reads of one batch each.
const BETWEEN_PASSES: Duration = Duration::from_secs(300);

/// How long an OAuth client that registered itself is kept without a grant, and an end user without a task.
const UNUSED_CALLER_LIFE: Duration = Duration::from_secs(30 * 24 * 3600);

impl Retention {
    /// Makes a pass now, and again every few minutes. Never returns.
    pub async fn enforce(self, store: Store, clock: Clock) {
        loop {
            let mut pass = Pass { store: &store, rested_at: Instant::now() };
            if let Err(error) = pass.run(self.0, clock.now()).await {
                tracing::warn!(%error, "expired data could not be deleted, and will be tried again");
            }
            sleep(BETWEEN_PASSES).await;
        }
    }
}

/// One round of deleting what has expired.
struct Pass<'a> {
    store: &'a Store,
    rested_at: Instant,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Expiring {
    Content,
    Tasks,
    TasksOf(TenantId),
}

impl Pass<'_> {
    async fn run(&mut self, periods: Periods, now: Timestamp) -> Result<(), StoreError> {
        let (mut contents, mut tasks) = (0, 0);
        for tenant in self.store.tenants_deleted_since(0).await? {
            while self.store.delete_tallies_of(tenant).await? | self.store.delete_usage_of(tenant).await? {
                self.rest().await;
            }
            tasks += self.expire(Expiring::TasksOf(tenant), now).await?;
        }
        if let Some(cutoff) = periods.content_days.cutoff(now) {
            contents += self.expire(Expiring::Content, cutoff).await?;
        }
        if let Some(cutoff) = periods.task_days.cutoff(now) {
            tasks += self.expire(Expiring::Tasks, cutoff).await?;
        }
        if let Some(cutoff) = periods.audit_days.cutoff(now) {
            while self.store.expire_audit_entries(cutoff).await? | self.store.expire_refusals(cutoff).await? {
                self.rest().await;
            }
        }
        while self.store.expire_grants(now).await? | self.store.expire_unused_callers(now - UNUSED_CALLER_LIFE).await? {
            self.rest().await;
        }
        while self.store.expire_workloads(now).await? {
            self.rest().await;
        }
        if contents + tasks > 0 {
            tracing::info!(contents, tasks, "deleted what had expired");
        }
        Ok(())
    }

    /// Walks from the oldest task to the first that began after `cutoff`. Returns how many had finished by then.
    async fn expire(&mut self, what: Expiring, cutoff: Timestamp) -> Result<usize, StoreError> {
        let (mut after, mut expired) = (None, 0);
        loop {
            let batch = match what {
                Expiring::Content => self.store.oldest_tasks_with_content(after).await?,
                Expiring::Tasks => self.store.oldest_tasks(after).await?,
                Expiring::TasksOf(tenant) => self.store.oldest_tasks_of(tenant, after).await?,
            };
            let due: Vec<_> = batch.iter().filter(|task| task.finished_before(cutoff)).map(|task| task.id).collect();
            if !due.is_empty() {
                self.delete(what, &due).await?;
                expired += due.len();
            }
            match batch.last() {
                Some(last) if last.began_before(cutoff) => after = Some(last.id),
                _ => return Ok(expired),
            }
        }
    }

    async fn delete(&mut self, what: Expiring, tasks: &[TaskId]) -> Result<(), StoreError> {
        while self.store.expire_content(tasks).await? {
            self.rest().await;
        }
        if what != Expiring::Content {
            self.store.delete_tasks(tasks).await?;
            self.rest().await;
        }
        Ok(())
    }

    /// For as long as it has worked, so that requests have the database at least half of the time.
    async fn rest(&mut self) {
        sleep(self.rested_at.elapsed()).await;
        self.rested_at = Instant::now();
    }
}
