//! Reading a task's entries when they may be large: first their sizes, so that memory can be claimed, and then no more
//! of them than is needed.

use std::ops::RangeInclusive;

use sea_orm::DatabaseConnection;
use uuid::Uuid;

use super::{EntryRow, INLINE_BYTES, TaskFacts, rows::uuid};
use crate::{StoreError, TenantStore, sql::Sql};

const READ_BYTES: &str = "CAST(coalesce(octet_length(o.body), octet_length(e.body)) AS bigint)";

/// The large kinds of content that an entry can do without.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Omissions {
    pub history: bool,
    pub artifacts: bool,
}

/// An entry without its large content, which is read in its place by whoever does not need that.
#[derive(Clone, Debug)]
pub struct Outline {
    pub omits: Omissions,
    pub body: String,
}

/// The size of one entry, or of several.
#[derive(Clone, Copy, Debug)]
pub struct EntrySize {
    /// Of the first.
    pub revision: i64,
    pub count: usize,
    pub stored_bytes: usize,
    /// With outlines in place of the entries that have a fitting one.
    pub read_bytes: usize,
}

/// Some of one task's entries.
#[derive(Clone, Debug)]
pub struct EntryRange<'a> {
    pub task: &'a TaskFacts,
    pub revisions: RangeInclusive<i64>,
    pub may_omit: Omissions,
}

impl TenantStore {
    /// The size of all the entries together, if there are any.
    pub async fn size_of_entries(&self, range: &EntryRange<'_>) -> Result<Option<EntrySize>, StoreError> {
        let _reader = self.reader_for(&range.task.caller).await;
        let select = Sql::new(self.reader(), "SELECT coalesce(min(e.revision), 0), count(*), ")
            .push("CAST(coalesce(sum(octet_length(e.body)), 0) AS bigint), CAST(coalesce(sum(")
            .push(READ_BYTES)
            .push("), 0) AS bigint)");
        Ok(self.in_range(select, range).first(EntrySize::read).await?.filter(|size| size.count > 0))
    }

    /// The size of each of the first `limit` entries.
    pub async fn entry_sizes(&self, range: &EntryRange<'_>, limit: u32) -> Result<Vec<EntrySize>, StoreError> {
        let _reader = self.reader_for(&range.task.caller).await;
        let select = "SELECT e.revision, CAST(1 AS bigint), CAST(octet_length(e.body) AS bigint), ";
        let query = self.in_range(Sql::new(self.reader(), select).push(READ_BYTES), range);
        query.bind(" ORDER BY e.revision LIMIT ", i64::from(limit)).all(EntrySize::read).await
    }

    /// Reads the entries in `range`, oldest first.
    pub async fn entries_in(&self, range: &EntryRange<'_>) -> Result<Vec<EntryRow>, StoreError> {
        let _reader = self.reader_for(&range.task.caller).await;
        self.in_range(Sql::new(self.reader(), "SELECT e.revision, coalesce(o.body, e.body)"), range)
            .push(" ORDER BY e.revision")
            .all(|row| Ok(EntryRow { revision: row.try_get_by_index(0)?, body: row.try_get_by_index(1)? }))
            .await
    }

    /// The outlines of a task's last entries, newest first, up to the first that is large even so.
    pub async fn last_entries(&self, task: &TaskFacts, limit: u32) -> Result<Vec<EntryRow>, StoreError> {
        let may_omit = Omissions { history: true, artifacts: true };
        let select = Sql::new(self.reader(), "SELECT e.revision, CASE WHEN ").push(READ_BYTES);
        let select = select.bind(" <= ", INLINE_BYTES as i64).push(" THEN coalesce(o.body, e.body) END");
        let entries = self
            .in_range(select, &EntryRange { task, revisions: 0..=i64::MAX, may_omit })
            .bind(" ORDER BY e.revision DESC LIMIT ", i64::from(limit))
            .all(|row| Ok(row.try_get_many_by_index::<(i64, Option<String>)>()?))
            .await?;
        Ok(entries.into_iter().map_while(|(revision, body)| Some(EntryRow { revision, body: body? })).collect())
    }

    /// The size of all the tenant's entries. It reads every task's sizes, a batch at a time.
    pub async fn stored_bytes(&self) -> Result<u64, StoreError> {
        const TASKS_PER_READ: i64 = 1000;
        let (tenant, mut after, mut total) = (uuid(self.tenant), Uuid::nil(), 0);
        loop {
            let _reader = self.reader_for_tenant().await;
            let sizes =
                Sql::new(self.reader(), "SELECT id, (SELECT CAST(coalesce(sum(octet_length(body)), 0) AS bigint)")
                    .bind(" FROM task_entry WHERE task_id = task.id) FROM task WHERE (tenant_id, id) > (", tenant)
                    .bind(", ", after)
                    .bind(") AND tenant_id <= ", tenant)
                    .bind(" ORDER BY tenant_id, id LIMIT ", TASKS_PER_READ)
                    .all(|row| Ok(row.try_get_many_by_index::<(Uuid, i64)>()?))
                    .await?;
            let Some((last, _)) = sizes.last() else { return Ok(total) };
            after = *last;
            total += sizes.iter().map(|(_, bytes)| bytes.unsigned_abs()).sum::<u64>();
        }
    }

    fn in_range<'a>(&self, select: Sql<'a, DatabaseConnection>, range: &EntryRange) -> Sql<'a, DatabaseConnection> {
        assert_eq!(range.task.tenant, self.tenant, "a task is read through its own tenant");
        select
            .push(" FROM task_entry e LEFT JOIN task_outline o ON o.task_id = e.task_id AND o.revision = e.revision")
            .push(if range.may_omit.history { "" } else { " AND NOT o.omits_history" })
            .push(if range.may_omit.artifacts { "" } else { " AND NOT o.omits_artifacts" })
            .bind(" WHERE e.task_id = ", uuid(range.task.id))
            .bind(" AND e.revision >= ", *range.revisions.start())
            .bind(" AND e.revision <= ", *range.revisions.end())
    }
}

impl EntrySize {
    fn read(row: &sea_orm::QueryResult) -> Result<Self, StoreError> {
        let (revision, count, stored, read) = row.try_get_many_by_index::<(i64, i64, i64, i64)>()?;
        Ok(Self { revision, count: count as usize, stored_bytes: stored as usize, read_bytes: read as usize })
    }
}
