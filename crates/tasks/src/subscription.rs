//! A task's events as a stream. A subscriber is only a position in the task's entries, so a slow one holds up nobody
//! and needs no buffer.

use std::{
    collections::VecDeque,
    sync::{Arc, atomic::Ordering},
    time::Duration,
};

use postern_budget::{Claim, Held, without_stalling};
use postern_domain::Timestamp;
use postern_protocol::{StreamEvent, TaskState};

use crate::{
    TaskError,
    capacity::LoadPurpose,
    event::Entry,
    live::{Live, LiveState},
    transcript::Needs,
};

/// How often the remote of a task that waits for input is asked about it, while someone subscribes.
const CHECK_PAUSE: Duration = Duration::from_secs(5);

/// A registration for a task's events. While one exists, its task keeps recent entries in memory.
pub(crate) struct Listener {
    live: Arc<Live>,
    /// The revision up to which everything has been taken.
    seen: i64,
    /// These two are as they were when the listening began.
    state: TaskState,
    hung_up_at: Option<Timestamp>,
}

/// A task's events, as a stream.
pub struct Subscription {
    listener: Listener,
    /// What the task that opens the stream is to hold, until it has been loaded.
    opening: Option<Needs>,
    unsent: VecDeque<StreamEvent>,
    /// For those events. It lasts until more are asked for, which is when the reader has taken the last.
    claim: Option<Claim>,
    /// Nothing follows the opening, and what is in `unsent`.
    is_complete: bool,
}

impl Listener {
    pub fn new(live: Arc<Live>) -> Self {
        live.subscribers.fetch_add(1, Ordering::Relaxed);
        let (seen, state, hung_up_at) =
            live.read(|state| (state.revision, state.progress.state, state.progress.remote.hung_up_at));
        Self { live, seen, state, hung_up_at }
    }

    /// Opens a subscription with the task as its caller's message left it, for a listener made before that was stored.
    pub fn since_message(mut self, history_length: Option<usize>) -> Subscription {
        self.seen = self.live.read(|state| state.message_revision);
        self.opened(history_length)
    }

    /// Opens a subscription for a retry: if the agent's turn is over, the task alone says it all.
    pub fn rest_of_turn(self, history_length: Option<usize>) -> Subscription {
        Subscription { is_complete: self.state.is_settled(), ..self.opened(history_length) }
    }

    pub fn next_turn(self) -> Result<Subscription, TaskError> {
        if self.state.is_terminal() { Err(TaskError::Ended(self.state)) } else { Ok(self.opened(None)) }
    }

    fn opened(self, history_length: Option<usize>) -> Subscription {
        let opening = Some(Needs { history_length, artifacts: true });
        Subscription { listener: self, opening, unsent: VecDeque::new(), claim: None, is_complete: false }
    }

    /// Waits for a revision that has not been taken.
    async fn changed(&self) -> Result<(), TaskError> {
        loop {
            let is_unfollowed = self.live.read(|state| state.progress.waits_unfollowed());
            tokio::select! {
                biased;
                () = self.live.until(|state| state.revision > self.seen) => return Ok(()),
                () = self.live.ledger.0.stopped.cancelled() => return Err(TaskError::ShuttingDown),
                () = tokio::time::sleep(CHECK_PAUSE), if is_unfollowed => {
                    // Apart from this stream, which is not polled while its client does not read.
                    let live = self.live.clone();
                    _ = tokio::spawn(async move { live.start_check().await }).await;
                }
            }
        }
    }

    /// The remote has closed its own stream while this one was open, and all that it said has been taken.
    fn has_remote_hung_up(&self) -> bool {
        self.live.read(|state| {
            (state.revision, state.progress.state) == (self.seen, TaskState::AuthRequired)
                && state.progress.remote.hung_up_at != self.hung_up_at
        })
    }

    /// The entries stored since the last call, or as many as one read gives.
    async fn take_entries(&mut self) -> Result<Held<Vec<Entry>>, TaskError> {
        let (live, purpose) = (&self.live, LoadPurpose::Outcome(&self.live.claimant));
        let (latest, bytes) = live.read(|state| {
            (state.revision, state.entries_after(self.seen).map(|recent| recent.map(|(_, bytes, _)| bytes).sum()))
        });
        if let Some(bytes) = bytes {
            let claim = live.ledger.0.capacity.claim(purpose, bytes).await?;
            let copy = |state: &LiveState| {
                let claimed = state.entries_after(self.seen)?.take_while(|(revision, ..)| *revision <= latest);
                Some(claimed.map(|(.., entry)| entry.clone()).collect())
            };
            if let Some(entries) = without_stalling(bytes, || live.read(copy)) {
                self.seen = latest;
                return Ok(claim.holding(entries));
            }
        }
        let (entries, last) = Box::pin(live.page_of_entries(self.seen + 1..=latest, purpose)).await?;
        self.seen = last;
        Ok(entries)
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        self.live.subscribers.fetch_sub(1, Ordering::Relaxed);
    }
}

impl Subscription {
    /// The next event; none once the task has ended or asked for input. Safe to cancel.
    pub async fn next(&mut self) -> Result<Option<StreamEvent>, TaskError> {
        if let Some(needs) = self.opening {
            let Listener { live, seen, .. } = &self.listener;
            let task = Box::pin(live.snapshot_at(*seen, needs, LoadPurpose::Outcome(&live.claimant))).await?;
            (self.opening, self.claim) = (None, Some(task.claim));
            return Ok(Some(StreamEvent::Task(task.value)));
        }
        while self.unsent.is_empty() && !self.is_complete {
            self.claim = None;
            self.listener.changed().await?;
            let entries = self.listener.take_entries().await?;
            self.claim = Some(entries.claim);
            self.queue(entries.value);
            self.is_complete |= self.listener.has_remote_hung_up();
        }
        Ok(self.unsent.pop_front())
    }

    fn queue(&mut self, entries: impl IntoIterator<Item = Entry>) {
        let facts = &self.listener.live.facts;
        let answers_only = self.listener.live.read(|state| state.progress.answers_only);
        for event in entries.into_iter().flat_map(|entry| entry.into_updates(facts, answers_only)) {
            self.is_complete = matches!(&event, StreamEvent::Status(update) if update.status.state.ends_stream());
            self.unsent.push_back(event);
            if self.is_complete {
                return;
            }
        }
    }
}
