//! Finding a task's one [`Live`], and bringing it up to what is stored.

use std::sync::Arc;

use postern_budget::{MemoryStage, without_stalling};
use postern_domain::TaskId;
use postern_store::{
    StoreError,
    ledger::{Omissions, TaskFacts, TaskRef, WholeTask},
};

use super::{Live, LiveState, NO_REVISION};
use crate::{Ledger, TaskError, capacity::LoadPurpose, event::Entry, progress::Progress};

impl Ledger {
    /// The task as it is stored now.
    pub(crate) async fn load(&self, task: TaskRef) -> Result<Arc<Live>, TaskError> {
        match self.registered(task.id) {
            Some(live) if live.facts.tenant != task.tenant => Err(TaskError::NotFound),
            Some(live) => live.current().await,
            None => {
                let stored = self.store().tenant(task.tenant).whole_task(task.id).await?;
                self.load_row(stored.ok_or(TaskError::NotFound)?).await
            }
        }
    }

    pub(crate) async fn load_row(&self, stored: impl Into<WholeTask>) -> Result<Arc<Live>, TaskError> {
        let stored = stored.into();
        let live = self.register(stored.row.facts.clone());
        let guard = live.revision_lock.lock().await;
        live.catch_up_to(stored).await?;
        // An open task may have moved on between the reading of its row and its registration here.
        if !live.read(|state| state.progress.state.is_terminal()) {
            live.catch_up().await?;
        }
        drop(guard);
        Ok(live)
    }

    pub(crate) fn register(&self, facts: TaskFacts) -> Arc<Live> {
        let mut slot = self.0.live.entry(facts.id).or_default();
        slot.upgrade().unwrap_or_else(|| {
            let live = Arc::new(Live::new(self, facts));
            *slot = Arc::downgrade(&live);
            live
        })
    }

    pub(crate) fn registered(&self, id: TaskId) -> Option<Arc<Live>> {
        self.0.live.get(&id)?.upgrade()
    }
}

impl Live {
    /// Only another replica can change a loaded task behind this process's back.
    async fn current(self: Arc<Self>) -> Result<Arc<Self>, TaskError> {
        if self.ledger.store().is_shared() || self.read(|state| state.revision == NO_REVISION) {
            self.refresh().await?;
        }
        Ok(self)
    }

    pub async fn refresh(&self) -> Result<(), TaskError> {
        let _guard = self.revision_lock.lock().await;
        self.catch_up().await
    }

    /// Applies the stored revisions that this process has not seen. The caller holds `revision_lock`.
    pub(super) async fn catch_up(&self) -> Result<(), TaskError> {
        let row = self.store().task(self.facts.id).await?.ok_or(TaskError::NotFound)?;
        self.catch_up_to(row.into()).await
    }

    async fn catch_up_to(&self, WholeTask { row, entries }: WholeTask) -> Result<(), TaskError> {
        let known = self.read(|state| state.revision);
        if row.revision <= known {
            return Ok(());
        }
        let progress = Progress::read(&row)?;
        let Some(stored) = entries else { return Box::pin(self.read_up_to(row.revision, progress)).await };
        // Retention deletes the first one first.
        if known == NO_REVISION && stored.first().is_none_or(|first| first.revision > 0) {
            return Err(TaskError::NotFound);
        }
        let unseen = || stored.iter().filter(|entry| entry.revision > known);
        let entries = unseen().map(|entry| Ok((entry.revision, Entry::read(entry)?)));
        let bytes = unseen().map(|entry| entry.body.len()).sum();
        self.advance(row.revision, progress, entries.collect::<Result<Vec<_>, StoreError>>()?, bytes);
        Ok(())
    }

    /// A task that is loaded for the first time comes without its large content, which few who load it need.
    async fn read_up_to(&self, revision: i64, progress: Progress) -> Result<(), TaskError> {
        let known = self.read(|state| state.revision);
        let may_omit = Omissions { history: known == NO_REVISION, artifacts: known == NO_REVISION };
        let stored = self.stored_entries(known + 1..=revision, may_omit).await?;
        let (stored_bytes, read_bytes) = (stored.stored_bytes(), stored.read_bytes());
        let _claim = self.claim(LoadPurpose::Work(&self.allowance(MemoryStage::Load)), read_bytes).await?;
        let mut entries = Vec::new();
        stored.read(|revision, entry| entries.push((revision, entry))).await?;
        if read_bytes != stored_bytes {
            self.change_cache(LiveState::drop_content);
        }
        without_stalling(read_bytes, || self.advance(revision, progress, entries, stored_bytes));
        Ok(())
    }
}
