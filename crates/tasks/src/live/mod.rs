//! A task that this process is running, watching or changing. There is at most one per task, for as long as someone
//! holds it, and it never shows anything that is not on disk.

mod commit;
mod load;
mod measure;

use std::{
    collections::VecDeque,
    sync::{
        Arc,
        atomic::{AtomicU32, AtomicUsize, Ordering},
    },
    time::Duration,
};

pub(crate) use commit::Persistence;
pub(crate) use load::require_unexpired;
use postern_store::{TenantStore, ledger::TaskFacts};
use tokio::sync::{Mutex, watch};

use crate::{Ledger, capacity::Footprint, event::Entry, progress::Progress, transcript::Transcript};

/// A subscriber that falls further behind than this reads from the database instead.
const RECENT_ENTRIES: usize = 32;
/// The revision of a task that is not stored yet, or not loaded yet.
pub(crate) const NO_REVISION: i64 = -1;

pub(crate) struct Live {
    pub facts: Arc<TaskFacts>,
    pub ledger: Ledger,
    state: watch::Sender<State>,
    /// Held across a commit or a read of the database, so that revisions are applied one at a time.
    turn: Mutex<()>,
    pub subscribers: AtomicUsize,
    /// The latest lease for which this process has started a runner.
    pub dispatched: AtomicU32,
}

pub(crate) struct State {
    pub revision: i64,
    pub progress: Progress,
    pub transcript: Transcript,
    footprint: Footprint,
    /// Every entry after the revision `recent_since`. Kept only while there are subscribers.
    recent: VecDeque<(i64, Entry)>,
    recent_since: i64,
}

impl Live {
    fn new(ledger: &Ledger, facts: TaskFacts) -> Self {
        let state = State {
            revision: NO_REVISION,
            progress: Progress::new(facts.created_at),
            transcript: Transcript::new(&facts),
            footprint: ledger.0.capacity.footprint(facts.tenant),
            recent: VecDeque::new(),
            recent_since: NO_REVISION,
        };
        Self {
            facts: Arc::new(facts),
            ledger: ledger.clone(),
            state: watch::Sender::new(state),
            turn: Mutex::new(()),
            subscribers: AtomicUsize::new(0),
            dispatched: AtomicU32::new(0),
        }
    }

    pub fn read<T>(&self, read: impl FnOnce(&State) -> T) -> T {
        read(&self.state.borrow())
    }

    pub async fn until(&self, condition: impl FnMut(&State) -> bool) {
        // Fails only without a sender, and `self` holds it.
        _ = self.state.subscribe().wait_for(condition).await;
    }

    /// Keeps the task in memory for a change that is likely to come, and would otherwise load all of it again.
    pub fn keep_until_changed(self: Arc<Self>, limit: Duration) {
        let (revision, stopped) = (self.read(|state| state.revision), self.ledger.0.stopped.clone());
        tokio::spawn(stopped.run_until_cancelled_owned(async move {
            _ = tokio::time::timeout(limit, self.until(|state| state.revision > revision)).await;
        }));
    }

    pub fn store(&self) -> TenantStore {
        self.ledger.store().tenant(self.facts.tenant)
    }

    /// Shows a revision that is on disk, with the entries that lead up to it and their stored sizes.
    fn advance(&self, revision: i64, progress: Progress, entries: impl IntoIterator<Item = (i64, usize, Entry)>) {
        self.state.send_modify(|state| {
            let capacity = if self.subscribers.load(Ordering::Relaxed) > 0 { RECENT_ENTRIES } else { 0 };
            for (revision, bytes, entry) in entries {
                state.footprint.bytes.add(bytes);
                state.apply(revision, entry, capacity);
            }
            (state.revision, state.progress) = (revision, progress);
        });
    }
}

impl State {
    /// The entries after `revision`, if all of them are still in memory.
    pub fn entries_after(&self, revision: i64) -> Option<Vec<Entry>> {
        let unseen = self.recent.iter().filter(|(number, _)| *number > revision);
        (revision >= self.recent_since).then(|| unseen.map(|(_, entry)| entry.clone()).collect())
    }

    /// Keeps up to `capacity` entries for subscribers.
    fn apply(&mut self, revision: i64, entry: Entry, capacity: usize) {
        if capacity == 0 {
            self.transcript.apply(entry);
            self.recent.clear();
            self.recent_since = revision;
            return;
        }
        if let Some((forgotten, _)) = (self.recent.len() == capacity).then(|| self.recent.pop_front()).flatten() {
            self.recent_since = forgotten;
        }
        self.recent.push_back((revision, self.transcript.apply_and_expand(entry)));
    }
}

impl Drop for Live {
    fn drop(&mut self) {
        self.ledger.0.live.remove_if(&self.facts.id, |_, registered| registered.strong_count() == 0);
    }
}
