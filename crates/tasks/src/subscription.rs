//! A task's events as a stream. A subscriber is only a position in the task's entries, so a slow one holds up nobody
//! and needs no buffer.

use std::{
    collections::VecDeque,
    sync::{Arc, atomic::Ordering},
    time::Duration,
};

use postern_domain::Timestamp;
use postern_protocol::{StreamEvent, TaskState};

use crate::{
    TaskError,
    event::{Entry, Event},
    live::{Live, NO_REVISION},
    transcript::Transcript,
};

/// What a subscriber that has fallen behind reads from the database at a time.
const ENTRIES_PER_READ: u32 = 64;
/// How often the remote of a task that waits for input is asked about it, while someone subscribes.
const CHECK_PAUSE: Duration = Duration::from_secs(5);

/// While one exists, its task keeps recent entries in memory.
pub(crate) struct Listener {
    live: Arc<Live>,
    /// The revision up to which everything has been taken.
    seen: i64,
    /// The task at that revision, until it has been used to open a stream.
    transcript: Option<Box<Transcript>>,
    /// As it was when the listening began.
    hung_up_at: Option<Timestamp>,
}

pub struct Subscription {
    listener: Listener,
    unsent: VecDeque<StreamEvent>,
    /// Nothing follows what is in `unsent`.
    is_complete: bool,
}

impl Listener {
    pub fn new(live: Arc<Live>) -> Self {
        live.subscribers.fetch_add(1, Ordering::Relaxed);
        let (seen, transcript, hung_up_at) =
            live.read(|state| (state.revision, Box::new(state.transcript.clone()), state.progress.remote.hung_up_at));
        Self { live, seen, transcript: Some(transcript), hung_up_at }
    }

    /// For a listener made before its caller's message was stored: opens with the task as that message left it.
    pub async fn since_message(mut self, history_length: Option<usize>) -> Result<Subscription, TaskError> {
        let mut transcript = self.transcript.take().expect("a listener opens one stream");
        let mut later = VecDeque::new();
        loop {
            match later.pop_front() {
                None => later.extend(self.take_entries().await?),
                Some(entry) => {
                    let is_message = entry.events.iter().any(|event| matches!(event, Event::Received { .. }));
                    transcript.apply(entry);
                    if is_message {
                        break;
                    }
                }
            }
        }
        let mut subscription = Subscription::opening_with(self, &transcript, history_length);
        subscription.queue(later);
        Ok(subscription)
    }

    /// For a retry: if the agent's turn is over, the task alone says it all.
    pub fn rest_of_turn(self, history_length: Option<usize>) -> Subscription {
        let (mut subscription, state) = self.opened(history_length);
        subscription.is_complete = state.is_settled();
        subscription
    }

    pub fn next_turn(self) -> Result<Subscription, TaskError> {
        match self.opened(None) {
            (_, state) if state.is_terminal() => Err(TaskError::Ended(state)),
            (subscription, _) => Ok(subscription),
        }
    }

    fn opened(mut self, history_length: Option<usize>) -> (Subscription, TaskState) {
        let transcript = self.transcript.take().expect("a listener opens one stream");
        (Subscription::opening_with(self, &transcript, history_length), transcript.task().status.state)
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
                    Box::pin(self.live.start_check()).await;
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
    async fn take_entries(&mut self) -> Result<Vec<Entry>, TaskError> {
        let (latest, recent) = self.live.read(|state| (state.revision, state.entries_after(self.seen)));
        debug_assert_ne!(latest, NO_REVISION);
        if let Some(entries) = recent {
            self.seen = latest;
            return Ok(entries);
        }
        let store = self.live.store();
        let stored = Box::pin(store.entries(self.live.facts.id, self.seen + 1..=latest, ENTRIES_PER_READ)).await?;
        let entries = stored.iter().map(Entry::read).collect::<Result<_, _>>()?;
        self.seen = stored.last().map_or(latest, |last| last.revision);
        Ok(entries)
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        self.live.subscribers.fetch_sub(1, Ordering::Relaxed);
    }
}

impl Subscription {
    fn opening_with(listener: Listener, transcript: &Transcript, history_length: Option<usize>) -> Self {
        let task = StreamEvent::Task(transcript.snapshot(history_length, true));
        Self { listener, unsent: VecDeque::from([task]), is_complete: false }
    }

    /// The next event; none once the task has ended or asked for input. Safe to cancel.
    pub async fn next(&mut self) -> Result<Option<StreamEvent>, TaskError> {
        while self.unsent.is_empty() && !self.is_complete {
            self.listener.changed().await?;
            let entries = self.listener.take_entries().await?;
            self.queue(entries);
            self.is_complete |= self.listener.has_remote_hung_up();
        }
        Ok(self.unsent.pop_front())
    }

    fn queue(&mut self, entries: impl IntoIterator<Item = Entry>) {
        let facts = &self.listener.live.facts;
        for event in entries.into_iter().flat_map(|entry| entry.into_updates(facts)) {
            self.is_complete = matches!(&event, StreamEvent::Status(update) if update.status.state.ends_stream());
            self.unsent.push_back(event);
            if self.is_complete {
                return;
            }
        }
    }
}
