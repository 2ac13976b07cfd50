//! Counts of ended tasks, so that statistics cost the same however many tasks there are.

use postern_domain::{TargetId, TenantId};
use postern_protocol::TaskState;
use sea_orm::{DatabaseConnection, Value};
use uuid::Uuid;

use super::rows::{id, uuid};
use crate::{Store, StoreError, TenantStore, sql::Sql};

/// Keeps a statement within either database's limit on parameters.
const ROWS_PER_STATEMENT: usize = 1_000;

/// How a task ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Ending {
    Completed,
    /// Or rejected.
    Failed,
    Canceled,
}

/// What a count is a count of. Times are in milliseconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TallyKey {
    pub tenant: TenantId,
    pub span: i64,
    pub ending: Ending,
    /// `None` counts the whole tenant.
    pub target: Option<TargetId>,
    pub start_at: i64,
    pub speed: u8,
}

/// The tallies of one span, from one time on.
#[derive(Clone, Copy, Debug)]
pub struct TallyRange<'a> {
    pub span: i64,
    pub since: i64,
    /// `None` for the whole tenant.
    pub targets: Option<&'a [TargetId]>,
}

/// A count of the tasks that ended alike in one stretch of time.
#[derive(Clone, Copy, Debug)]
pub struct Tally {
    pub start_at: i64,
    pub ending: Ending,
    pub speed: u8,
    pub tasks: u64,
}

impl Store {
    /// Adds `counts` to the stored tallies. Also forgets, for each `(span, time)` in `expired`, that span's tallies
    /// from before that time. Replicas that give `counts` in the same order cannot deadlock.
    pub async fn add_tallies(&self, counts: &[(TallyKey, i64)], expired: &[(i64, i64)]) -> Result<(), StoreError> {
        let row = |(key, tasks): &(TallyKey, i64)| -> [Value; 7] {
            [
                uuid(key.tenant).into(),
                key.span.into(),
                key.ending.name().into(),
                key.target.map_or(Uuid::nil(), uuid).into(),
                key.start_at.into(),
                i64::from(key.speed).into(),
                (*tasks).into(),
            ]
        };
        let transaction = self.begin().await?;
        for some in counts.chunks(ROWS_PER_STATEMENT) {
            Sql::new(
                &transaction,
                "INSERT INTO tally (tenant_id, span, ending, target_id, start_at, speed, tasks) VALUES",
            )
            .rows(some.iter().map(row))
            .push(" ON CONFLICT (tenant_id, span, ending, target_id, start_at, speed)")
            .push(" DO UPDATE SET tasks = tally.tasks + excluded.tasks")
            .execute()
            .await?;
        }
        for &(span, before) in expired {
            let forget = Sql::new(&transaction, "DELETE FROM tally").bind(" WHERE span = ", span);
            forget.bind(" AND start_at < ", before).execute().await?;
        }
        Ok(transaction.commit().await?)
    }
}

impl TenantStore {
    /// Reads tallies, summed over the range's targets.
    pub async fn tallies(&self, range: TallyRange<'_>) -> Result<Vec<Tally>, StoreError> {
        let targets = range.targets.map_or(vec![Uuid::nil()], |targets| targets.iter().copied().map(uuid).collect());
        self.select_tallies("SELECT start_at, ending, speed, CAST(sum(tasks) AS bigint) AS total", range)
            .list(" AND ending IN ", Ending::ALL.map(Ending::name))
            .list(" AND target_id IN ", targets)
            .push(" GROUP BY start_at, ending, speed")
            .all(|row| {
                let name: String = row.try_get_by("ending")?;
                let ending = Ending::ALL.into_iter().find(|ending| ending.name() == name);
                Ok(Tally {
                    start_at: row.try_get_by("start_at")?,
                    ending: ending.ok_or_else(|| StoreError::corrupt(name))?,
                    speed: row.try_get_by::<i64, _>("speed")?.try_into().map_err(StoreError::corrupt)?,
                    tasks: row.try_get_by::<i64, _>("total")?.unsigned_abs(),
                })
            })
            .await
    }

    /// The targets whose tasks have failed, most failures first.
    pub async fn failing_targets(&self, range: TallyRange<'_>, limit: u32) -> Result<Vec<TargetId>, StoreError> {
        let failures = self.select_tallies("SELECT target_id", range).bind(" AND ending = ", Ending::Failed.name());
        let failures = match range.targets {
            Some(targets) => failures.list(" AND target_id IN ", targets.iter().copied().map(uuid)),
            None => failures.bind(" AND target_id <> ", Uuid::nil()),
        };
        failures
            .bind(" GROUP BY target_id ORDER BY sum(tasks) DESC, target_id LIMIT ", i64::from(limit))
            .all(|row| id(row, "target_id"))
            .await
    }

    fn select_tallies(&self, select: &'static str, range: TallyRange<'_>) -> Sql<'_, DatabaseConnection> {
        // The sum keeps the planner off `tally_by_age`, which spans all tenants and targets.
        Sql::new(self.reader(), select)
            .bind(" FROM tally WHERE tenant_id = ", uuid(self.tenant))
            .bind(" AND span = ", range.span)
            .bind(" AND start_at + 0 >= ", range.since)
    }
}

impl Ending {
    const ALL: [Self; 3] = [Self::Completed, Self::Failed, Self::Canceled];

    pub(super) fn states(self) -> &'static [TaskState] {
        match self {
            Self::Completed => &[TaskState::Completed],
            Self::Failed => &[TaskState::Failed, TaskState::Rejected],
            Self::Canceled => &[TaskState::Canceled],
        }
    }

    fn name(self) -> &'static str {
        match self {
            Self::Completed => "completed",
            Self::Failed => "failed",
            Self::Canceled => "canceled",
        }
    }
}
