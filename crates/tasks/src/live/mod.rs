//! A task that this process is running, watching or changing. There is at most one per task, for as long as someone
//! holds it, and it never shows anything that is not on disk.

mod commit;
mod content;
mod load;
mod measure;
mod state;
mod stored;
mod uncancellable;

use std::{
    sync::{
        Arc,
        atomic::{AtomicU32, AtomicUsize, Ordering},
    },
    time::Duration,
};

pub(crate) use commit::{Committed, Persistence};
pub(crate) use content::LoadedTask;
use postern_budget::{Allowance, Claimant, MemoryStage};
use postern_store::{TenantStore, ledger::TaskFacts};
pub(crate) use state::{LiveState, NO_REVISION};
pub(crate) use stored::StoredEntries;
use tokio::sync::{Mutex, watch};

use crate::{Ledger, capacity::claimant_of, event::Entry, progress::Progress};

/// A task that is in this process's memory.
pub(crate) struct Live {
    pub facts: Arc<TaskFacts>,
    pub ledger: Ledger,
    /// Its caller.
    pub claimant: Claimant,
    state: watch::Sender<LiveState>,
    /// Held across a commit or a read of the database, so that revisions are applied one at a time.
    revision_lock: Mutex<()>,
    pub subscribers: AtomicUsize,
    /// The latest lease for which this process has started a runner.
    pub dispatched: AtomicU32,
}

impl Live {
    fn new(ledger: &Ledger, facts: TaskFacts) -> Self {
        let claimant = claimant_of(&facts);
        let state = LiveState::new(&facts, ledger.0.capacity.footprint(&claimant));
        Self {
            facts: Arc::new(facts),
            ledger: ledger.clone(),
            claimant,
            state: watch::Sender::new(state),
            revision_lock: Mutex::new(()),
            subscribers: AtomicUsize::new(0),
            dispatched: AtomicU32::new(0),
        }
    }

    pub fn read<T>(&self, read: impl FnOnce(&LiveState) -> T) -> T {
        read(&self.state.borrow())
    }

    pub async fn until(&self, condition: impl FnMut(&LiveState) -> bool) {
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

    /// Makes the allowance for one job of this task's.
    pub fn allowance(&self, stage: MemoryStage) -> Allowance {
        self.ledger.0.capacity.allowance(&self.claimant, stage)
    }

    /// Shows a revision that is on disk, with the entries that lead up to it and their stored size.
    fn advance(
        &self,
        revision: i64,
        progress: Progress,
        entries: impl IntoIterator<Item = (i64, Entry)>,
        bytes: usize,
    ) {
        self.state.send_modify(|state| {
            let has_subscribers = self.subscribers.load(Ordering::Relaxed) > 0;
            entries.into_iter().for_each(|(revision, entry)| state.apply(revision, entry, has_subscribers));
            state.stored.bytes += bytes;
            state.stored.items = state.stored.items.max(progress.items);
            (state.revision, state.progress) = (revision, progress);
            state.fit_in_share();
        });
    }

    /// Changes only what is cached, which nobody waits for.
    fn change_cache(&self, change: impl FnOnce(&mut LiveState)) {
        self.state.send_if_modified(|state| {
            change(state);
            false
        });
    }
}

impl Drop for Live {
    fn drop(&mut self) {
        self.ledger.0.live.remove_if(&self.facts.id, |_, registered| registered.strong_count() == 0);
    }
}
