//! Finding a task's one [`Live`], and bringing it up to what is stored.

use std::sync::Arc;

use postern_domain::TaskId;
use postern_store::{
    StoreError,
    ledger::{TaskFacts, TaskRef, TaskRow},
};

use super::{Live, NO_REVISION};
use crate::{Ledger, TaskError, event::Entry, progress::Progress};

impl Ledger {
    /// The task as it is stored now.
    pub(crate) async fn load(&self, task: TaskRef) -> Result<Arc<Live>, TaskError> {
        match self.registered(task.id) {
            Some(live) if live.facts.tenant != task.tenant => Err(TaskError::NotFound),
            Some(live) => live.current().await,
            None => {
                let row = self.store().tenant(task.tenant).task(task.id).await?;
                self.load_row(row.ok_or(TaskError::NotFound)?).await
            }
        }
    }

    pub(crate) async fn load_row(&self, row: TaskRow) -> Result<Arc<Live>, TaskError> {
        let live = self.register(row.facts.clone());
        // An open task may have moved on between the reading of its row and its registration here.
        if !Progress::read(&row)?.state.is_terminal() {
            return live.current().await;
        }
        let turn = live.turn.lock().await;
        live.catch_up_to(&row).await?;
        drop(turn);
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
        let _turn = self.turn.lock().await;
        self.catch_up().await
    }

    /// Needs the turn.
    pub(super) async fn catch_up(&self) -> Result<(), TaskError> {
        let row = self.store().task(self.facts.id).await?.ok_or(TaskError::NotFound)?;
        self.catch_up_to(&row).await
    }

    async fn catch_up_to(&self, row: &TaskRow) -> Result<(), TaskError> {
        let known = self.read(|state| state.revision);
        if row.revision > known {
            let stored = self.store().entries(self.facts.id, known + 1..=row.revision, u32::MAX).await?;
            // Retention deletes the first entry first, and may have done so since the row was read.
            if known == NO_REVISION && stored.first().is_none_or(|first| first.revision != 0) {
                return Err(TaskError::NotFound);
            }
            let entries = stored.into_iter().map(|entry| Ok((entry.revision, entry.body.len(), Entry::read(&entry)?)));
            self.advance(row.revision, Progress::read(row)?, entries.collect::<Result<Vec<_>, StoreError>>()?);
        }
        Ok(())
    }
}
