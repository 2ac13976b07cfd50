//! Usage: what tasks came to, by day, caller and target. It is written in the commit that ends a task, and outlasts it.

use std::collections::BTreeMap;

use postern_domain::{TargetId, TargetKind, TenantId};
use postern_protocol::TaskState;
use sea_orm::QueryResult;
use uuid::Uuid;

use super::{
    Commit, TaskUsage,
    columns::{ColumnValue, Insert},
    rows::{kind_name, uuid},
};
use crate::{Store, StoreError, TenantStore, sql::Sql};

pub const DAY_MS: i64 = 86_400_000;

/// What to sum, and what to keep apart. Days are counted from 1970.
#[derive(Clone, Debug, Default)]
pub struct UsageFilter {
    pub targets: Option<Vec<TargetId>>,
    pub from_day: Option<i64>,
    pub before_day: Option<i64>,
    pub by_day: bool,
    pub by_caller: bool,
    pub by_target: bool,
}

/// One sum. What was not kept apart is zero or empty.
#[derive(Clone, Debug)]
pub struct UsageRow {
    pub day: i64,
    pub caller_name: String,
    pub target_name: String,
    pub is_endpoint: bool,
    /// Open ones too.
    pub tasks: i64,
    pub completed: i64,
    /// Or rejected.
    pub failed: i64,
    pub used: TaskUsage,
}

pub(super) const COLUMNS: usize = 13;

pub(super) const ADD_USAGE: Insert = Insert {
    head: "INSERT INTO usage (tenant_id, day, target_id, caller_name, writer, target_name, target_kind, tasks, \
           completed, failed, working_ms, bytes_in, bytes_out) VALUES",
    tail: " ON CONFLICT (tenant_id, day, target_id, caller_name, writer) DO UPDATE SET \
           tasks = usage.tasks + excluded.tasks, completed = usage.completed + excluded.completed, \
           failed = usage.failed + excluded.failed, working_ms = usage.working_ms + excluded.working_ms, \
           bytes_in = usage.bytes_in + excluded.bytes_in, bytes_out = usage.bytes_out + excluded.bytes_out",
};

/// The rows for [`ADD_USAGE`] of the tasks that these commits end. `writer` names the rows that this process adds to.
pub(super) fn rows<'a>(writer: Uuid, stored: &[&'a Commit]) -> Vec<[ColumnValue<'a>; COLUMNS]> {
    let mut sums = BTreeMap::new();
    for (commit, used) in stored.iter().filter_map(|&commit| Some((commit, commit.usage?))) {
        let (task, state) = (&*commit.facts, commit.standing.state);
        let key = (task.tenant, task.created_at.timestamp_millis() / DAY_MS, task.target.id, task.caller_name.as_str());
        let (completed, failed) =
            (state == TaskState::Completed, matches!(state, TaskState::Failed | TaskState::Rejected));
        let counts = [1, completed.into(), failed.into(), used.working_ms, used.bytes_in, used.bytes_out];
        let (_, sum) = sums.entry(key).or_insert((&task.target, [0_i64; 6]));
        sum.iter_mut().zip(counts).for_each(|(sum, count)| *sum += count);
    }
    let rows = sums.into_iter().map(|((tenant, day, _, caller), (target, counts))| {
        let [tenant, target_id, writer] = [uuid(tenant), uuid(target.id), writer].map(ColumnValue::from);
        let [caller, name, kind] = [caller, &target.name, kind_name(target.kind)].map(ColumnValue::Text);
        let [tasks, completed, failed, working_ms, bytes_in, bytes_out] = counts.map(ColumnValue::from);
        let day = day.into();
        [tenant, day, target_id, caller, writer, name, kind, tasks, completed, failed, working_ms, bytes_in, bytes_out]
    });
    rows.collect()
}

impl TenantStore {
    /// Reads at most `limit` sums of usage. One statement, so that a task that ends meanwhile is counted once.
    pub async fn usage(&self, filter: &UsageFilter, limit: u32) -> Result<Vec<UsageRow>, StoreError> {
        let mut query = Sql::new(self.reader(), "SELECT ")
            .push(if filter.by_day { "day" } else { "CAST(0 AS bigint)" })
            .push(if filter.by_caller { ", caller_name" } else { ", ''" })
            .push(if filter.by_target { ", target_name, target_kind" } else { ", '', ''" })
            .push(
                ", CAST(sum(tasks) AS bigint), CAST(sum(completed) AS bigint), CAST(sum(failed) AS bigint), \
                 CAST(sum(working_ms) AS bigint), CAST(sum(bytes_in) AS bigint), CAST(sum(bytes_out) AS bigint) FROM (\
                 SELECT day, target_id, caller_name, target_name, target_kind, tasks, completed, failed, working_ms, \
                 bytes_in, bytes_out FROM usage",
            )
            .bind(" WHERE tenant_id = ", uuid(self.tenant))
            .push(
                " UNION ALL SELECT created_at / 86400000, target_id, caller_name, target_name, target_kind, 1, 0, 0, 0, 0, 0 \
                 FROM task WHERE due_at >= 0 AND origin <> 'answer' \
                 AND coalesce(state, state) NOT IN ('completed', 'failed', 'canceled', 'rejected')",
            )
            .bind(" AND coalesce(tenant_id, tenant_id) = ", uuid(self.tenant))
            .bind(") counted WHERE day >= ", filter.from_day.unwrap_or(i64::MIN))
            .bind_some(" AND day < ", filter.before_day);
        if let Some(targets) = &filter.targets {
            query = query.list(" AND target_id IN ", targets.iter().copied().map(uuid));
        }
        query.bind(" GROUP BY 1, 2, 3, 4 LIMIT ", i64::from(limit)).all(UsageRow::read).await
    }
}

impl Store {
    /// Deletes one day of a deleted tenant's usage. False if there was none left.
    pub async fn delete_usage_of(&self, tenant: TenantId) -> Result<bool, StoreError> {
        let delete = Sql::new(&self.0.connections.writer, "DELETE FROM usage WHERE (tenant_id, day)")
            .bind(" = (SELECT tenant_id, day FROM usage WHERE tenant_id = ", uuid(tenant))
            .push(" ORDER BY day LIMIT 1)");
        Ok(delete.execute().await? > 0)
    }
}

impl UsageRow {
    fn read(row: &QueryResult) -> Result<Self, StoreError> {
        let (number, text) =
            (|index| row.try_get_by_index::<i64>(index), |index| row.try_get_by_index::<String>(index));
        Ok(Self {
            day: number(0)?,
            caller_name: text(1)?,
            target_name: text(2)?,
            is_endpoint: text(3)? == kind_name(TargetKind::Endpoint),
            tasks: number(4)?,
            completed: number(5)?,
            failed: number(6)?,
            used: TaskUsage { working_ms: number(7)?, bytes_in: number(8)?, bytes_out: number(9)? },
        })
    }
}
