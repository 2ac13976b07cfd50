//! Posting notifications: at least once, in order for each webhook, and each webhook in a task of its own, so that a
//! dead one delays nobody else.

use std::{sync::Arc, time::Duration};

use dashmap::DashMap;
use postern_domain::{Backoff, CallerId, Clock, MasterKey, TenantId};
use postern_egress::Egress;
use postern_inbound::{Door, Gate, Refusal};
use postern_store::{
    Store, StoreError,
    ledger::{Origin, TaskFacts, Webhook},
};
use rand::RngExt;
use tokio::{
    sync::{OwnedSemaphorePermit, Semaphore},
    time::timeout,
};

use super::{
    destination::WebhookDestination,
    notifications::{WebhookBacklog, WorkingTask},
};
use crate::{Ledger, LedgerServices, TaskError};

/// Outlasts one post or one pause, and is renewed after each post.
const LEASE: Duration = Duration::from_secs(15);
/// For retries that fall due, and for other replicas' events. This process's own wake the loop at once.
const POLL: Duration = Duration::from_secs(1);
const DUE_PER_READ: u32 = 256;
/// These bound the sockets that a caller's hanging webhooks can hold, at one origin and in all.
const POSTS_PER_ORIGIN: usize = 64;
const POSTS_PER_CALLER: usize = 512;
/// Some fifteen hours, at the pace of [`pause_after`].
const MAX_FAILURES: i64 = 48;
/// A whole task is posted again in the same state only after a second for each of these, within [`REPOST_SECONDS`].
const REPOST_BYTES_PER_SECOND: usize = 1024 * 1024;
const REPOST_SECONDS: (usize, usize) = (1, 10);
/// A task that was posted whole stays in memory for so long, so that its next post need not load it again.
const NEXT_POST_WAIT: Duration = Duration::from_secs(20);

/// Delivers the push notifications of all tasks. Replicas share the work by leasing one webhook at a time.
pub(crate) struct WebhookSender {
    /// Has the tasks, and says when a webhook falls due.
    ledger: Ledger,
    store: Store,
    clock: Clock,
    master_key: MasterKey,
    gate: Gate,
    egress: Egress,
    /// The posts that a caller may have in flight: to one origin, or with none, in all.
    slots: DashMap<(TenantId, CallerId, Option<url::Origin>), Arc<Semaphore>>,
}

impl WebhookSender {
    pub fn new(ledger: &Ledger) -> Arc<Self> {
        let LedgerServices { store, clock, directory, gate, egress, .. } = &ledger.0.services;
        Arc::new(Self {
            ledger: ledger.clone(),
            store: store.clone(),
            clock: clock.clone(),
            master_key: directory.master_key().clone(),
            gate: gate.clone(),
            egress: egress.clone(),
            slots: DashMap::new(),
        })
    }

    /// Posts notifications as they fall due. Never returns.
    pub async fn run(self: Arc<Self>) {
        loop {
            match self.claim_due().await {
                Ok(DUE_PER_READ) => continue,
                Ok(_) => {}
                Err(error) => tracing::warn!(%error, "webhooks could not be read, and will be tried again"),
            }
            self.slots.retain(|_, slots| Arc::strong_count(slots) > 1);
            _ = timeout(POLL, self.ledger.0.webhooks_due.notified()).await;
        }
    }

    /// Returns how many were due.
    async fn claim_due(self: &Arc<Self>) -> Result<u32, StoreError> {
        let due = self.store.due_webhooks(self.clock.now(), DUE_PER_READ).await?;
        for webhook in &due {
            let Some(webhook) = self.store.claim_webhook(webhook, self.clock.now() + LEASE).await? else { continue };
            let sender = self.clone();
            self.spawn(async move {
                if let Err(error) = sender.serve(webhook).await {
                    tracing::warn!(?error, "a webhook will be tried again when its lease ends");
                }
                sender.ledger.0.webhooks_due.notify_one();
            });
        }
        Ok(due.len() as u32)
    }

    /// Posts some of what a claimed webhook has not had yet, until one post fails.
    async fn serve(&self, mut webhook: Webhook) -> Result<(), TaskError> {
        let Some(row) = self.store.tenant(webhook.task.tenant).task(webhook.task.id).await? else {
            return self.delete(&webhook).await;
        };
        let (task, destination) = (&row.facts, WebhookDestination::of(&webhook, &self.master_key)?);
        let Some(slots) = self.take_slots(task, &destination) else {
            return self.save(&webhook, POLL).await.map(drop);
        };
        let backlog = match WebhookBacklog::read(&self.ledger, &row, &webhook, destination.version).await {
            Err(TaskError::NotFound) => return self.delete(&webhook).await,
            Err(TaskError::Overloaded(_)) => return self.save(&webhook, POLL).await.map(drop),
            backlog => backlog?,
        };
        for notification in backlog.notifications {
            if !self.may_be_told(task).await? {
                break;
            }
            if let Err(cause) = self.post(task.tenant, &destination, notification.body).await {
                return self.count_failure(webhook, &cause).await;
            }
            (webhook.next, webhook.failures) = (notification.next, 0);
            if !self.save(&webhook, LEASE).await? {
                return Ok(());
            }
        }
        drop((slots, backlog.claim));
        if let Some(working) = backlog.working {
            self.pause_before_reposting(working).await;
        }
        webhook.next = backlog.end;
        self.save(&webhook, Duration::ZERO).await.map(drop)
    }

    fn take_slots(&self, task: &TaskFacts, destination: &WebhookDestination) -> Option<[OwnedSemaphorePermit; 2]> {
        let take = |origin, posts| {
            let slots = self.slots.entry((task.tenant, task.caller.clone(), origin));
            slots.or_insert_with(|| Arc::new(Semaphore::new(posts))).clone().try_acquire_owned().ok()
        };
        Some([take(None, POSTS_PER_CALLER)?, take(destination.origin(), POSTS_PER_ORIGIN)?])
    }

    /// A caller who has lost access to the agent, or whose tenant has A2A off, is not told what happens meanwhile.
    async fn may_be_told(&self, task: &TaskFacts) -> Result<bool, StoreError> {
        let door = match task.origin {
            Origin::AgentDoor => Door::Agent,
            Origin::GridDoor | Origin::Mcp | Origin::Answer => Door::Grid,
            Origin::EndpointDoor => Door::Endpoint,
        };
        match self.gate.readmit(task.tenant, &task.caller, &task.target, door).await {
            Err(Refusal::Store(error)) => Err(error),
            admitted => Ok(admitted.is_ok()),
        }
    }

    async fn post(&self, tenant: TenantId, destination: &WebhookDestination, body: Vec<u8>) -> Result<(), String> {
        let request = destination.request(body).map_err(|error| error.to_string())?;
        let response = self.egress.webhooks(tenant).send(request).await.map_err(|error| error.to_string())?;
        if response.status().is_success() { Ok(()) } else { Err(format!("it answered {}", response.status())) }
    }

    /// Lets progress messages gather into one post. A change of state ends the pause.
    async fn pause_before_reposting(&self, WorkingTask { live, state: posted, body_bytes }: WorkingTask) {
        let seconds = (body_bytes / REPOST_BYTES_PER_SECOND).clamp(REPOST_SECONDS.0, REPOST_SECONDS.1);
        _ = timeout(Duration::from_secs(seconds as u64), live.until(|state| state.progress.state != posted)).await;
        self.spawn(async move {
            _ = timeout(NEXT_POST_WAIT, live.until(|state| state.progress.state.is_settled())).await;
        });
    }

    async fn count_failure(&self, mut webhook: Webhook, cause: &str) -> Result<(), TaskError> {
        webhook.failures += 1;
        tracing::info!(task = %webhook.task.id, failures = webhook.failures, %cause, "a webhook did not take a notification");
        if webhook.failures >= MAX_FAILURES {
            return self.delete(&webhook).await;
        }
        let pause = pause_after(webhook.failures, &mut rand::rng());
        self.save(&webhook, pause).await.map(drop)
    }

    /// False if the webhook is no longer this sender's.
    async fn save(&self, webhook: &Webhook, due_in: Duration) -> Result<bool, TaskError> {
        Ok(self.store.tenant(webhook.task.tenant).save_webhook(webhook, self.clock.now() + due_in).await?)
    }

    async fn delete(&self, webhook: &Webhook) -> Result<(), TaskError> {
        Ok(self.store.tenant(webhook.task.tenant).delete_webhook(webhook.task.id, &webhook.id).await?)
    }

    /// Runs `work` until it is done or the ledger stops.
    fn spawn(&self, work: impl Future<Output = ()> + Send + 'static) {
        tokio::spawn(self.ledger.0.stopped.clone().run_until_cancelled_owned(work));
    }
}

/// Seconds apart for the first minute and more, then doubling to an hour.
fn pause_after(failures: i64, rng: &mut impl RngExt) -> Duration {
    const QUICK: Backoff = Backoff { first: Duration::from_secs(1), longest: Duration::from_secs(4) };
    const SLOW: Backoff = Backoff { first: Duration::from_secs(8), longest: Duration::from_secs(3600) };
    const QUICK_PAUSES: u32 = 22;
    match u32::try_from(failures - 1).unwrap_or_default() {
        earlier @ ..QUICK_PAUSES => QUICK.spread_pause(earlier, rng),
        earlier => SLOW.spread_pause(earlier - QUICK_PAUSES, rng),
    }
}

#[cfg(test)]
mod tests {
    use rand::{SeedableRng, rngs::StdRng};

    use super::{super::destination::POST_TIMEOUT, Duration, MAX_FAILURES, POLL, pause_after};

    #[test]
    fn attempts_are_at_most_15_seconds_apart_in_the_first_minute_and_go_on_for_hours() {
        let (mut rng, mut elapsed) = (StdRng::seed_from_u64(1), Duration::ZERO);
        for failures in 1..MAX_FAILURES {
            let pause = pause_after(failures, &mut rng);
            if elapsed < Duration::from_secs(60) {
                assert!(POST_TIMEOUT + pause + POLL <= Duration::from_secs(15));
            }
            elapsed += pause;
        }
        assert!(elapsed > Duration::from_secs(12 * 3600));
    }
}
