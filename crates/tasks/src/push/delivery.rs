//! Posting events to webhooks: at least once, in order for each, and each in a task of its own, so that a dead one
//! delays nobody else.

use std::{sync::Arc, time::Duration};

use dashmap::DashMap;
use http::{HeaderValue, header::CONTENT_TYPE};
use postern_domain::{CallerId, TenantId};
use postern_egress::Request;
use postern_inbound::{Door, Refusal};
use postern_protocol::{StreamEvent, Version};
use postern_store::{
    StoreError,
    ledger::{Cursor, Origin, TaskFacts, Webhook},
};
use rand::RngExt;
use tokio::sync::Semaphore;
use url::Url;

use super::{Destination, credential_headers};
use crate::{
    Ledger,
    event::{Entry, Event},
    transcript::Transcript,
};

const POST_TIMEOUT: Duration = Duration::from_secs(10);
/// Outlasts one post, and is renewed after each.
const LEASE: Duration = Duration::from_secs(15);
/// For retries that fall due, and for other replicas' events. This process's own wake the loop at once.
const POLL: Duration = Duration::from_secs(1);
const DUE_PER_READ: u32 = 256;
const ENTRIES_PER_READ: u32 = 64;
/// These bound the sockets that a caller's hanging webhooks can hold, at one origin and in all.
const POSTS_PER_ORIGIN: usize = 64;
const POSTS_PER_CALLER: usize = 512;
/// Some fifteen hours, at the pace of [`pause_after`].
const MAX_FAILURES: i64 = 48;

type Allowances = DashMap<(TenantId, CallerId, Option<url::Origin>), Arc<Semaphore>>;

pub(crate) async fn deliver(ledger: Ledger) {
    let allowances = Arc::new(Allowances::new());
    loop {
        match claim_due(&ledger, &allowances).await {
            Ok(DUE_PER_READ) => continue,
            Ok(_) => {}
            Err(error) => tracing::warn!(%error, "webhooks could not be read, and will be tried again"),
        }
        allowances.retain(|_, allowance| Arc::strong_count(allowance) > 1);
        _ = tokio::time::timeout(POLL, ledger.0.webhooks_due.notified()).await;
    }
}

/// Returns how many were due.
async fn claim_due(ledger: &Ledger, allowances: &Arc<Allowances>) -> Result<u32, StoreError> {
    let due = ledger.store().due_webhooks(ledger.clock().now(), DUE_PER_READ).await?;
    for webhook in &due {
        let Some(webhook) = ledger.store().claim_webhook(webhook, ledger.clock().now() + LEASE).await? else {
            continue;
        };
        let (ledger, allowances) = (ledger.clone(), allowances.clone());
        tokio::spawn(ledger.0.stopped.clone().run_until_cancelled_owned(async move {
            if let Err(error) = serve(&ledger, webhook, &allowances).await {
                tracing::warn!(%error, "a webhook will be tried again when its lease ends");
            }
            ledger.0.webhooks_due.notify_one();
        }));
    }
    Ok(due.len() as u32)
}

/// Posts what a claimed webhook has not had yet, until one post fails.
async fn serve(ledger: &Ledger, mut webhook: Webhook, allowances: &Allowances) -> Result<(), StoreError> {
    let store = ledger.store().tenant(webhook.task.tenant);
    let Some(task) = store.task(webhook.task.id).await?.map(|row| row.facts) else {
        return store.delete_webhook(webhook.task.id, &webhook.id).await;
    };
    let destination = ledger.unseal(&webhook)?;
    let take_slot = |origin, posts| {
        let allowance = allowances.entry((task.tenant, task.caller.clone(), origin));
        allowance.or_insert_with(|| Arc::new(Semaphore::new(posts))).clone().try_acquire_owned().ok()
    };
    let origin = Url::parse(&destination.config.url).ok().map(|url| url.origin());
    let Some(_slots) = take_slot(None, POSTS_PER_CALLER).zip(take_slot(origin, POSTS_PER_ORIGIN)) else {
        return store.save_webhook(&webhook, ledger.clock().now() + POLL).await.map(drop);
    };

    let (notifications, end) = undelivered(ledger, &task, &webhook, destination.version).await?;
    for (position, body) in notifications {
        if !may_be_told(ledger, &task).await? {
            break;
        }
        if let Err(cause) = post(ledger, task.tenant, &destination, body).await {
            webhook.failures += 1;
            tracing::info!(task = %task.id, failures = webhook.failures, %cause, "a webhook did not take a notification");
            if webhook.failures >= MAX_FAILURES {
                return store.delete_webhook(task.id, &webhook.id).await;
            }
            let pause = pause_after(webhook.failures, &mut rand::rng());
            return store.save_webhook(&webhook, ledger.clock().now() + pause).await.map(drop);
        }
        (webhook.next, webhook.failures) = (Cursor { event: position.event + 1, ..position }, 0);
        if !store.save_webhook(&webhook, ledger.clock().now() + LEASE).await? {
            return Ok(());
        }
    }
    webhook.next = end;
    store.save_webhook(&webhook, ledger.clock().now()).await.map(drop)
}

/// Some of the bodies that come next, each with its position, and the position after the last.
async fn undelivered(
    ledger: &Ledger,
    task: &TaskFacts,
    webhook: &Webhook,
    version: Version,
) -> Result<(Vec<(Cursor, Vec<u8>)>, Cursor), StoreError> {
    let store = ledger.store().tenant(task.tenant);
    let stored = store.entries(task.id, webhook.next.revision..=webhook.latest_revision, ENTRIES_PER_READ).await?;
    let end = Cursor { revision: stored.last().map_or(webhook.latest_revision, |last| last.revision) + 1, event: 0 };
    let mut notifications = Vec::new();
    // Nothing has happened since the webhook was added, which may have been just too late for the ending.
    if stored.is_empty() {
        let task = task_at(ledger, task, webhook.latest_revision).await?;
        if task.status.state.is_terminal() {
            let position = Cursor { revision: webhook.latest_revision, event: 0 };
            notifications.push((position, to_body(&version.spell(&StreamEvent::Task(task)))));
        }
    }
    for stored in &stored {
        let (revision, entry) = (stored.revision, Entry::read(stored)?);
        let has_status = entry.events.iter().any(|event| matches!(event, Event::Status { .. }));
        let bodies: Vec<_> = match version {
            Version::V1 if revision == 0 => vec![to_body(&StreamEvent::Task(task_at(ledger, task, 0).await?))],
            Version::V1 => entry.into_updates(task).map(|update| to_body(&update)).collect(),
            // 0.3 posts the whole task, which for every chunk would take quadratic time.
            Version::V03 if has_status => vec![to_body(&version.spell(&task_at(ledger, task, revision).await?))],
            Version::V03 => Vec::new(),
        };
        notifications.extend((0..).map(|event| Cursor { revision, event }).zip(bodies));
        if version == Version::V03 && has_status {
            notifications.retain(|(position, _)| *position >= webhook.next);
            return Ok((notifications, Cursor { revision: revision + 1, event: 0 }));
        }
    }
    notifications.retain(|(position, _)| *position >= webhook.next);
    Ok((notifications, end))
}

async fn task_at(ledger: &Ledger, task: &TaskFacts, revision: i64) -> Result<postern_protocol::Task, StoreError> {
    let mut transcript = Transcript::new(task);
    for stored in ledger.store().tenant(task.tenant).entries(task.id, 0..=revision, u32::MAX).await? {
        transcript.apply(Entry::read(&stored)?);
    }
    Ok(transcript.snapshot(None, true))
}

fn to_body(value: &impl serde::Serialize) -> Vec<u8> {
    serde_json::to_vec(value).expect("the model always serialises")
}

/// A caller who has lost access to the agent, or whose tenant has A2A off, is not told what happens meanwhile.
async fn may_be_told(ledger: &Ledger, task: &TaskFacts) -> Result<bool, StoreError> {
    let door = match task.origin {
        Origin::AgentDoor => Door::Agent,
        Origin::GridDoor | Origin::Mcp | Origin::Answer => Door::Grid,
        Origin::EndpointDoor => Door::Endpoint,
    };
    match ledger.0.services.gate.readmit(task.tenant, &task.caller, &task.target, door).await {
        Err(Refusal::Store(error)) => Err(error),
        admitted => Ok(admitted.is_ok()),
    }
}

async fn post(ledger: &Ledger, tenant: TenantId, destination: &Destination, body: Vec<u8>) -> Result<(), String> {
    let url = Url::parse(&destination.config.url).map_err(|error| error.to_string())?;
    let mut headers = credential_headers(&destination.config).map_err(|error| error.to_string())?;
    let media_type = if destination.version == Version::V1 { "application/a2a+json" } else { "application/json" };
    headers.insert(CONTENT_TYPE, HeaderValue::from_static(media_type));
    let request = Request { headers, timeout: POST_TIMEOUT, ..Request::post(url, body) };
    let response = ledger.0.services.egress.webhooks(tenant).send(request).await.map_err(|error| error.to_string())?;
    if response.status().is_success() { Ok(()) } else { Err(format!("it answered {}", response.status())) }
}

/// Seconds apart for the first minute and more, then doubling to an hour.
fn pause_after(failures: i64, rng: &mut impl RngExt) -> Duration {
    let seconds = match failures {
        ..=2 => 1 << (failures - 1).max(0),
        3..=22 => 4,
        _ => (4_u64 << (failures - 22).min(10)).min(3600),
    };
    let ceiling = Duration::from_secs(seconds);
    rng.random_range(ceiling * 3 / 4..=ceiling)
}

#[cfg(test)]
mod tests {
    use rand::{SeedableRng, rngs::StdRng};

    use super::{Duration, MAX_FAILURES, POLL, POST_TIMEOUT, pause_after};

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
