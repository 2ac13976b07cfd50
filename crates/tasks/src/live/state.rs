//! What a process remembers of a task, and the count of the memory that this takes.
//!
//! Content is only a cache. It is dropped when its caller's share is short, and read again by whoever needs it, so
//! that open tasks do not hold the memory that others are waiting for.

use std::collections::VecDeque;

use postern_budget::SMALL_BYTES;
use postern_protocol::{Measured, Metadata, Task, TaskStatus};
use postern_store::ledger::TaskFacts;

use crate::{
    FollowUpRefusal,
    capacity::Footprint,
    event::{Entry, Event, SendDetails},
    progress::Progress,
    transcript::{Needs, Transcript},
};

/// A subscriber that falls further behind than either of these reads from the database instead.
const RECENT_ENTRIES: usize = 32;
const RECENT_BYTES: usize = 1024 * 1024;
/// The revision of a task that is not stored yet, or not loaded yet.
pub(crate) const NO_REVISION: i64 = -1;

/// A task's latest stored revision, with whatever of its content is cached.
pub(crate) struct LiveState {
    pub revision: i64,
    pub progress: Progress,
    /// That of the caller's latest message.
    pub message_revision: i64,
    pub stored: StoredSize,
    /// May lack its content, for which there is [`Live::with_content`](super::Live::with_content).
    pub(super) transcript: Transcript,
    /// What that takes, at most.
    transcript_bytes: usize,
    footprint: Footprint,
    recent: Recent,
}

/// How much all of a task's entries hold.
#[derive(Clone, Copy, Default)]
pub(crate) struct StoredSize {
    pub bytes: usize,
    pub items: usize,
}

/// Every entry after the revision `since`, with its revision and its size. Kept only while there are subscribers.
struct Recent {
    entries: VecDeque<(i64, usize, Entry)>,
    since: i64,
}

impl LiveState {
    pub(super) fn new(facts: &TaskFacts, footprint: Footprint) -> Self {
        Self {
            revision: NO_REVISION,
            progress: Progress::new(facts.created_at),
            message_revision: NO_REVISION,
            stored: StoredSize::default(),
            transcript: Transcript::new(facts),
            transcript_bytes: 0,
            footprint,
            recent: Recent { entries: VecDeque::new(), since: NO_REVISION },
        }
    }

    /// How many messages the caller has sent.
    pub fn turns(&self) -> usize {
        self.transcript.turns()
    }

    /// What came with the caller's latest message, perhaps without its metadata.
    pub fn latest_request(&self) -> &SendDetails {
        self.transcript.latest_request()
    }

    pub fn question(&self) -> Option<&TaskStatus> {
        self.transcript.question()
    }

    pub fn refusal(&self) -> Option<&FollowUpRefusal> {
        self.transcript.refusal()
    }

    pub fn has_artifacts(&self) -> bool {
        self.transcript.artifact_ids().next().is_some()
    }

    pub fn cancel_metadata(&self) -> &Metadata {
        &self.transcript.cancel_metadata
    }

    /// Copies what `needs` asks for from the cache, or nothing if the cache lacks some of it.
    pub fn cached_snapshot(&self, needs: Needs) -> Option<Task> {
        self.transcript.size_of(needs).map(|_| self.transcript.snapshot(needs))
    }

    /// The entries after `revision`, each with its revision and its size, if all of them are still in memory.
    pub fn entries_after(&self, revision: i64) -> Option<impl Iterator<Item = &(i64, usize, Entry)>> {
        let unseen = self.recent.entries.iter().filter(move |(number, ..)| *number > revision);
        (revision >= self.recent.since).then_some(unseen)
    }

    /// Applies a stored revision. Call [`Self::fit_in_share`] afterwards.
    pub(super) fn apply(&mut self, revision: i64, entry: Entry, has_subscribers: bool) {
        let size = entry.size();
        self.stored.items += size.items;
        self.transcript_bytes += size.in_memory();
        if entry.events.iter().any(|event| matches!(event, Event::Received { .. })) {
            self.message_revision = revision;
        }
        if has_subscribers {
            self.recent.push(revision, self.transcript.apply_and_expand(entry));
        } else {
            self.transcript.apply(entry);
            self.recent.entries.clear();
            self.recent.since = revision;
        }
    }

    /// Takes the whole transcript of the present revision. Call [`Self::fit_in_share`] once it has been used.
    pub(super) fn restore(&mut self, transcript: Transcript) {
        self.transcript_bytes = transcript.size().in_memory();
        self.transcript = transcript;
    }

    /// Claims what is in memory, or else drops the content.
    pub(super) fn fit_in_share(&mut self) {
        let has_grown = self.transcript_bytes > self.footprint.bytes.amount() + SMALL_BYTES;
        if !self.transcript.is_whole() && has_grown {
            self.drop_content();
        }
        if !self.footprint.bytes.try_keep(self.transcript_bytes + self.recent.bytes()) {
            self.drop_content();
            self.recent.shrink_to(SMALL_BYTES, 0);
            self.footprint.bytes.resize(self.transcript_bytes + self.recent.bytes());
        }
    }

    pub(super) fn drop_content(&mut self) {
        self.transcript.drop_content();
        self.transcript_bytes = self.transcript.size().in_memory();
    }
}

impl Recent {
    fn push(&mut self, revision: i64, entry: Entry) {
        self.entries.push_back((revision, entry.size().in_memory(), entry));
        self.shrink_to(RECENT_BYTES, 1);
    }

    /// Forgets the oldest entries, but keeps `at_least` whatever their size.
    fn shrink_to(&mut self, bytes: usize, at_least: usize) {
        while self.entries.len() > at_least
            && (self.entries.len() > RECENT_ENTRIES || self.bytes() > bytes)
            && let Some((forgotten, ..)) = self.entries.pop_front()
        {
            self.since = forgotten;
        }
    }

    fn bytes(&self) -> usize {
        self.entries.iter().map(|(_, bytes, _)| bytes).sum()
    }
}
