//! Reading a task's entries from the database, a page at a time, once their size is known.

use postern_budget::without_stalling;
use postern_store::{
    TenantStore,
    ledger::{EntryRange, EntrySize},
};

use crate::{TaskError, event::Entry};

/// One statement reads no more than these, unless a single entry is larger.
const PAGE_BYTES: usize = 512 * 1024;
const PAGE_ENTRIES: u32 = 1024;

/// Entries that have been measured, and not read yet.
pub(crate) struct StoredEntries<'a> {
    store: TenantStore,
    range: EntryRange<'a>,
    sizes: Vec<EntrySize>,
}

impl<'a> StoredEntries<'a> {
    pub async fn all(store: TenantStore, range: EntryRange<'a>) -> Result<Self, TaskError> {
        let size = store.size_of_entries(&range).await?;
        // Retention deletes the first one first, and may have since the task's row was read.
        if *range.revisions.start() == 0 && size.is_none_or(|size| size.revision > 0) {
            return Err(TaskError::NotFound);
        }
        Ok(Self { store, range, sizes: Vec::from_iter(size) })
    }

    /// The start of `range`, and the revision up to which that goes.
    pub async fn first_page(store: TenantStore, mut range: EntryRange<'a>) -> Result<(Self, i64), TaskError> {
        let mut sizes = store.entry_sizes(&range, PAGE_ENTRIES).await?;
        let mut bytes = 0;
        let fitting = sizes.iter().take_while(|size| {
            bytes += size.read_bytes;
            bytes <= PAGE_BYTES
        });
        sizes.truncate(fitting.count().max(1));
        let last = sizes.last().map_or(*range.revisions.end(), |size| size.revision);
        range.revisions = *range.revisions.start()..=last;
        Ok((Self { store, range, sizes }, last))
    }

    pub fn stored_bytes(&self) -> usize {
        self.sizes.iter().map(|size| size.stored_bytes).sum()
    }

    /// Less than `stored_bytes` if outlines stand in for some.
    pub fn read_bytes(&self) -> usize {
        self.sizes.iter().map(|size| size.read_bytes).sum()
    }

    /// Gives `each` every entry with its revision, oldest first.
    pub async fn read(self, mut each: impl FnMut(i64, Entry)) -> Result<(), TaskError> {
        if self.read_bytes() <= PAGE_BYTES || self.count() == 1 {
            return self.read_at_once(&mut each).await;
        }
        let (mut rest, mut unread) = (self.range.clone(), self.count());
        while unread > 0 {
            let (page, last) = Self::first_page(self.store.clone(), rest.clone()).await?;
            unread = unread.checked_sub(page.count()).filter(|_| page.count() > 0).ok_or(TaskError::NotFound)?;
            page.read_at_once(&mut each).await?;
            rest.revisions = last + 1..=*rest.revisions.end();
        }
        Ok(())
    }

    async fn read_at_once(&self, each: &mut impl FnMut(i64, Entry)) -> Result<(), TaskError> {
        let stored = if self.count() == 0 { Vec::new() } else { self.store.entries_in(&self.range).await? };
        // Retention has deleted some since they were measured.
        if stored.len() != self.count() {
            return Err(TaskError::NotFound);
        }
        let read = |stored| Entry::read(&stored).map(|entry| each(stored.revision, entry));
        Ok(without_stalling(self.read_bytes(), || stored.into_iter().try_for_each(read))?)
    }

    fn count(&self) -> usize {
        self.sizes.iter().map(|size| size.count).sum()
    }
}
