//! Reading a task together with its entries. A statement costs far more than the rows that it returns, so a small
//! task, as most are, takes only one.

use std::sync::LazyLock;

use sea_orm::{DatabaseConnection, QueryResult};

use super::{EntryRow, TaskRow, columns};
use crate::{StoreError, TenantStore, sql::Sql};

/// The record separator, which JSON cannot hold unescaped.
const SEPARATOR: char = '\x1e';

/// A task's entries come with its row if they are no larger together.
pub const INLINE_BYTES: usize = 65536;

/// The limit on size keeps a page of tasks small, however large each is, and that on revisions keeps the sum quick.
pub(super) static SELECT: LazyLock<String> = LazyLock::new(|| {
    format!(
        "SELECT {}, CASE WHEN revision > 1024 THEN NULL \
        WHEN (SELECT sum(octet_length(e.body)) FROM task_entry e WHERE e.task_id = task.id) <= {INLINE_BYTES} \
        THEN (SELECT string_agg(e.revision || ' ' || e.body, '{SEPARATOR}') FROM task_entry e WHERE e.task_id = task.id) \
        END AS entries FROM task WHERE ",
        columns::task_row()
    )
});

/// A task's row, read together with its entries.
#[derive(Clone, Debug)]
pub struct WholeTask {
    pub row: TaskRow,
    /// All of them, oldest first, unless they are large enough to be read on their own.
    pub entries: Option<Vec<EntryRow>>,
}

impl TenantStore {
    pub(super) fn select_whole_tasks(&self) -> Sql<'_, DatabaseConnection> {
        self.select(&SELECT)
    }
}

impl WholeTask {
    pub(super) fn read(row: &QueryResult) -> Result<Self, StoreError> {
        let entries = row.try_get_by::<Option<String>, _>("entries")?;
        Ok(Self { row: TaskRow::read(row)?, entries: entries.as_deref().map(split).transpose()? })
    }
}

impl From<TaskRow> for WholeTask {
    fn from(row: TaskRow) -> Self {
        Self { row, entries: None }
    }
}

fn split(joined: &str) -> Result<Vec<EntryRow>, StoreError> {
    let read = |record: &str| {
        let (revision, body) = record.split_once(' ')?;
        Some(EntryRow { revision: revision.parse().ok()?, body: body.into() })
    };
    let entries: Option<Vec<_>> = joined.split(SEPARATOR).map(read).collect();
    let mut entries = entries.ok_or_else(|| StoreError::corrupt("an entry has no revision"))?;
    entries.sort_by_key(|entry| entry.revision);
    Ok(entries)
}
