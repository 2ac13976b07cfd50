//! What calls leave behind: refusals, contact with remotes, and the use of keys. It is noted in memory and written in
//! batches, so no request waits for it, and a crash loses the last second of it.

use std::{collections::HashMap, mem, time::Duration};

use chrono::TimeDelta;
use parking_lot::Mutex;
use postern_domain::{Contact, KeyId, RefusalFilter, RefusedCall, TargetId, TenantId, Timestamp};
use postern_store::{StoreError, directory::Activity};
use tokio::sync::Notify;
use uuid::Uuid;

use crate::Directory;

const PAUSE_BETWEEN_WRITES: Duration = Duration::from_millis(500);
/// For each tenant, so that a flood at one hides nothing at another. The rest of a flood is dropped.
const REFUSALS_PER_WRITE: usize = 1_000;
/// Of those, from one known caller, or from all strangers together.
const REFUSALS_PER_CALLER: usize = 250;
/// Strangers choose some of this text.
const MAX_TEXT_CHARACTERS: usize = 500;
/// A remote's outcome is noted when it differs from the last one, and otherwise this often.
const CONTACT_INTERVAL: TimeDelta = TimeDelta::minutes(1);
const REMEMBERED_CONTACTS: usize = 100_000;
/// Covers a replica whose clock is behind ours, and which would still accept the signature.
const REPLAY_ID_MARGIN: TimeDelta = TimeDelta::minutes(1);

/// Gathers refusals and other activity in memory, to be stored together.
pub(crate) struct Journal {
    pending: Mutex<UnflushedActivity>,
    noted: Notify,
    /// Held while a batch is written, so that a reader who flushes first sees all of it.
    writing: tokio::sync::Mutex<()>,
    last_outcomes: quick_cache::sync::Cache<TargetId, (Timestamp, Result<(), String>)>,
}

#[derive(Default)]
struct UnflushedActivity {
    activity: HashMap<TenantId, Activity>,
    /// New replay ids pay for sweeping out the old, so an idle server never does it.
    sweep_replay_ids: bool,
}

impl Journal {
    pub fn new() -> Self {
        Self {
            pending: Mutex::default(),
            noted: Notify::new(),
            writing: tokio::sync::Mutex::default(),
            last_outcomes: quick_cache::sync::Cache::new(REMEMBERED_CONTACTS),
        }
    }

    pub fn note_key_use(&self, tenant: TenantId, key: KeyId, now: Timestamp) {
        self.note(tenant, |activity| _ = activity.key_uses.insert(key, now));
    }

    pub fn note_replay_id(&self) {
        self.pending.lock().sweep_replay_ids = true;
        self.noted.notify_one();
    }

    fn note_refusal(&self, tenant: TenantId, call: RefusedCall) {
        let is_alike = |other: &&RefusedCall| {
            other.is_known == call.is_known && (!call.is_known || other.identity == call.identity)
        };
        let mut pending = self.pending.lock();
        let refusals = &mut pending.activity.entry(tenant).or_default().refusals;
        if refusals.len() < REFUSALS_PER_WRITE && refusals.iter().filter(is_alike).count() < REFUSALS_PER_CALLER {
            refusals.push(call);
            self.noted.notify_one();
        }
    }

    fn note(&self, tenant: TenantId, write: impl FnOnce(&mut Activity)) {
        write(self.pending.lock().activity.entry(tenant).or_default());
        self.noted.notify_one();
    }
}

impl Directory {
    /// Records a refused call. `identity` is whose credential the caller showed, and `agent` what they called.
    pub fn record_refusal(
        &self,
        tenant: TenantId,
        request_id: Uuid,
        identity: Option<&str>,
        agent: Option<&str>,
        cause: &str,
    ) {
        let call = self.refused_call(request_id, identity, agent, cause);
        self.inner.journal.note_refusal(tenant, call);
    }

    /// The same for a caller who only `claimed` to be someone.
    pub fn record_strangers_refusal(
        &self,
        tenant: TenantId,
        request_id: Uuid,
        claimed: Option<&str>,
        agent: Option<&str>,
        cause: &str,
    ) {
        let call = RefusedCall { is_known: false, ..self.refused_call(request_id, claimed, agent, cause) };
        self.inner.journal.note_refusal(tenant, call);
    }

    fn refused_call(&self, request_id: Uuid, identity: Option<&str>, agent: Option<&str>, cause: &str) -> RefusedCall {
        RefusedCall {
            id: Uuid::now_v7(),
            at: self.inner.clock.now(),
            request_id,
            identity: identity.map(storable),
            is_known: identity.is_some(),
            agent: agent.map(storable),
            cause: storable(cause),
        }
    }

    /// Records an attempt to read a remote's card. A card is often public, so reading it shows that the remote is up,
    /// and never that calls have stopped failing.
    pub fn record_card_reading(&self, tenant: TenantId, target: TargetId, outcome: Result<(), String>) {
        let (journal, now) = (&self.inner.journal, self.inner.clock.now());
        journal.note(tenant, |activity| add_outcome(activity.card_readings.entry(target).or_default(), &outcome, now));
        journal.last_outcomes.remove(&target);
    }

    /// Records how an exchange with a remote went. Cheap enough to call after every exchange with a remote.
    pub fn record_contact(&self, tenant: TenantId, target: TargetId, outcome: Result<(), String>) {
        let (journal, now) = (&self.inner.journal, self.inner.clock.now());
        if journal.last_outcomes.get(&target).is_some_and(|(at, last)| last == outcome && now - at < CONTACT_INTERVAL) {
            return;
        }
        journal.note(tenant, |activity| add_outcome(activity.contacts.entry(target).or_default(), &outcome, now));
        journal.last_outcomes.insert(target, (now, outcome));
    }

    /// Lists refused calls, newest first, from just after the refusal `before`.
    pub async fn refusals(
        &self,
        tenant: TenantId,
        filter: &RefusalFilter,
        before: Option<Uuid>,
        limit: u64,
    ) -> Result<Vec<RefusedCall>, StoreError> {
        self.flush().await;
        self.records(tenant).refusals(filter, before, limit).await
    }

    /// Leaves out targets that have never been called.
    pub async fn contacts(
        &self,
        tenant: TenantId,
        targets: &[TargetId],
    ) -> Result<HashMap<TargetId, Contact>, StoreError> {
        self.flush().await;
        self.records(tenant).contacts(targets).await
    }

    /// Writes what has been noted so far.
    pub async fn flush(&self) {
        // In a task of its own, so that a reader who hangs up loses nobody's notes.
        let directory = self.clone();
        _ = tokio::spawn(async move { directory.write_pending().await }).await;
    }

    async fn write_pending(&self) {
        let _writing = self.inner.journal.writing.lock().await;
        let UnflushedActivity { activity, sweep_replay_ids } = mem::take(&mut *self.inner.journal.pending.lock());
        for (tenant, activity) in activity {
            if let Err(error) = self.inner.store.tenant(tenant).save_activity(activity).await {
                tracing::warn!(%error, %tenant, "cannot record recent refusals, contacts and uses of keys");
            }
        }
        if sweep_replay_ids
            && let Err(error) = self.inner.store.delete_replay_ids(self.inner.clock.now() - REPLAY_ID_MARGIN).await
        {
            tracing::warn!(%error, "cannot delete expired replay ids");
        }
    }

    pub(crate) async fn write_journal(&self) {
        loop {
            self.inner.journal.noted.notified().await;
            tokio::time::sleep(PAUSE_BETWEEN_WRITES).await;
            self.write_pending().await;
        }
    }
}

fn add_outcome(contact: &mut Contact, outcome: &Result<(), String>, now: Timestamp) {
    match outcome {
        Ok(()) => contact.last_contact_at = Some(now),
        Err(error) => (contact.last_error, contact.last_error_at) = (Some(storable(error)), Some(now)),
    }
}

/// Bounded, and without the NUL that PostgreSQL refuses or anything that a terminal would obey.
fn storable(text: &str) -> String {
    text.chars()
        .take(MAX_TEXT_CHARACTERS)
        .map(|character| if character.is_control() { ' ' } else { character })
        .collect()
}
