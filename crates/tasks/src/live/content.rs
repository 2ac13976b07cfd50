//! The way to a task's content: claim memory for it, then take it from the cache or from the database.

use std::ops::RangeInclusive;

use postern_budget::{Claim, Held, without_stalling};
use postern_protocol::{Size, Task};
use postern_store::ledger::{EntryRange, Omissions};

use super::{Live, stored::StoredEntries};
use crate::{
    TaskError,
    capacity::LoadPurpose,
    event::Entry,
    progress::Progress,
    transcript::{Needs, Transcript},
};

/// How much a task may grow between the claim for a copy of it and the copying.
const GROWTH_BYTES: usize = 64 * 1024;

/// One revision of a task, with at least the content that was asked for.
pub(crate) struct LoadedTask<'a> {
    pub revision: i64,
    pub progress: &'a Progress,
    pub transcript: &'a Transcript,
}

impl Live {
    /// Gives `copy` the latest revision. What that returns must be no larger than what `needs` asks for.
    pub async fn with_content<T>(
        &self,
        needs: Needs,
        purpose: LoadPurpose<'_>,
        copy: impl FnOnce(LoadedTask) -> T,
    ) -> Result<Held<T>, TaskError> {
        if let Some((bytes, claim)) = self.claim_cached(needs, purpose).await? {
            let state = self.state.borrow();
            if state.transcript.size_of(needs).is_some_and(|size| size.in_memory() <= bytes + GROWTH_BYTES) {
                let loaded =
                    LoadedTask { revision: state.revision, progress: &state.progress, transcript: &state.transcript };
                return Ok(claim.holding(without_stalling(bytes, || copy(loaded))));
            }
        }
        let from_database = async {
            let (revision, progress) = self.read(|state| (state.revision, state.progress.clone()));
            let transcript = self.replay(revision, needs, purpose).await?;
            let bytes = transcript.claim.amount();
            let copy = |transcript| copy(LoadedTask { revision, progress: &progress, transcript: &transcript });
            Ok(without_stalling(bytes, || transcript.map(copy)))
        };
        Box::pin(from_database).await
    }

    /// The task as it was at `revision`.
    pub async fn snapshot_at(
        &self,
        revision: i64,
        needs: Needs,
        purpose: LoadPurpose<'_>,
    ) -> Result<Held<Task>, TaskError> {
        let copy = |transcript: &Transcript| transcript.snapshot(needs);
        if self.read(|state| state.revision == revision)
            && let Some((bytes, claim)) = self.claim_cached(needs, purpose).await?
        {
            let state = self.state.borrow();
            if state.revision == revision && state.transcript.size_of(needs).is_some() {
                return Ok(claim.holding(without_stalling(bytes, || copy(&state.transcript))));
            }
        }
        let transcript = Box::pin(self.replay(revision, needs, purpose)).await?;
        Ok(without_stalling(transcript.claim.amount(), || transcript.map(|transcript| copy(&transcript))))
    }

    /// The first of the stored entries in `revisions` that make a page, and the revision up to which that goes.
    pub async fn page_of_entries(
        &self,
        revisions: RangeInclusive<i64>,
        purpose: LoadPurpose<'_>,
    ) -> Result<(Held<Vec<Entry>>, i64), TaskError> {
        let range = EntryRange { task: &self.facts, revisions, may_omit: Omissions::default() };
        let (page, last) = StoredEntries::first_page(self.store(), range).await?;
        let claim = self.claim(purpose, page.read_bytes()).await?;
        let mut entries = Vec::new();
        page.read(|_, entry| entries.push(entry)).await?;
        Ok((claim.holding(entries), last))
    }

    /// Folds the stored entries up to `revision`, and keeps no more than `needs`.
    pub async fn replay(
        &self,
        revision: i64,
        needs: Needs,
        purpose: LoadPurpose<'_>,
    ) -> Result<Held<Transcript>, TaskError> {
        let entries = self.stored_entries(0..=revision, needs.may_omit()).await?;
        let claim = self.claim(purpose, entries.read_bytes()).await?;
        let mut transcript = Transcript::keeping(&self.facts, needs);
        entries.read(|_, entry| transcript.apply(entry)).await?;
        Ok(claim.holding(transcript))
    }

    pub async fn stored_entries(
        &self,
        revisions: RangeInclusive<i64>,
        may_omit: Omissions,
    ) -> Result<StoredEntries<'_>, TaskError> {
        StoredEntries::all(self.store(), EntryRange { task: &self.facts, revisions, may_omit }).await
    }

    /// Claims memory for entries of `stored_bytes`, which may hold any of the task's items.
    pub async fn claim(&self, purpose: LoadPurpose<'_>, stored_bytes: usize) -> Result<Claim, TaskError> {
        const SMALLEST_ITEM: usize = r#""","#.len();
        let items = self.read(|state| state.stored.items).min(stored_bytes / SMALLEST_ITEM);
        Ok(self.ledger.0.capacity.claim(purpose, Size { bytes: stored_bytes, items }.in_memory()).await?)
    }

    /// Nothing if the cache lacks some of what is needed.
    async fn claim_cached(&self, needs: Needs, purpose: LoadPurpose<'_>) -> Result<Option<(usize, Claim)>, TaskError> {
        let Some(size) = self.read(|state| state.transcript.size_of(needs)) else { return Ok(None) };
        Ok(Some((size.in_memory(), self.ledger.0.capacity.claim(purpose, size.in_memory()).await?)))
    }
}
