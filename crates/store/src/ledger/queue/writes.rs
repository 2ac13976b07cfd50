//! The queues' part of a grouped commit: lock the counts, judge the commits by them, and record those that were stored.

use std::collections::{BTreeMap, HashMap};

use postern_domain::{TargetKind, TaskId, TenantId, Timestamp};
use sea_orm::{DatabaseTransaction, QueryResult, Value};
use uuid::Uuid;

use super::{
    LimitReached, Stage, StageChange,
    workload::{QuotaUse, Workload, Workloads},
};
use crate::{
    Alert, AlertEvent, StoreError, alerts,
    ledger::{Commit, TaskFacts, rows::uuid},
    sql::Sql,
};

/// A row's scope and caller.
type WorkloadKey = (Uuid, String);

/// The rows of `workload` that a group of commits touches, locked until its transaction ends.
#[derive(Clone, Default)]
pub struct LockedWorkloads(BTreeMap<WorkloadKey, (TenantId, Workload)>);

impl LockedWorkloads {
    /// Locks the rows that `commits` touch. Costs nothing if no commit changes a stage. Replicas lock in the order of
    /// the keys, and so do not deadlock.
    pub async fn lock(transaction: &DatabaseTransaction, commits: &[Commit]) -> Result<Self, StoreError> {
        let rows = counted(commits).flat_map(|(commit, _)| keys(&commit.facts).map(|key| (key, commit.facts.tenant)));
        let rows: BTreeMap<_, _> = rows.collect();
        if rows.is_empty() {
            return Ok(Self::default());
        }
        let locked = Sql::new(transaction, "INSERT INTO workload (scope_id, caller_id, tenant_id) VALUES")
            .rows(rows.iter().map(|(key, tenant)| identity(key, *tenant)))
            .push(
                " ON CONFLICT (scope_id, caller_id) DO UPDATE SET at_work = workload.at_work \
                 RETURNING scope_id, caller_id, tenant_id, at_work, queued, queued_answers, unapproved, position, \
                 day_ends_at, day_tasks, month_ends_at, month_tasks",
            )
            .all(read);
        Ok(Self(locked.await?.into_iter().collect()))
    }

    /// The commits that pass a limit, if all those before them that do not are stored. Any of those may yet lose a
    /// race, so the room that they free is not given away.
    pub fn judge<'a>(&self, commits: impl IntoIterator<Item = &'a Commit>) -> HashMap<TaskId, LimitReached> {
        let (mut trial, mut refused) = (self.clone(), HashMap::new());
        for (commit, change) in counted(commits) {
            trial.with_workloads(&commit.facts, |workloads| match workloads.judge(change, created_at(commit)) {
                Ok(()) => _ = workloads.apply(&StageChange { from: None, ..*change }, created_at(commit)),
                Err(limit) => _ = refused.insert(commit.facts.id, limit),
            });
        }
        refused
    }

    pub async fn record(mut self, transaction: &DatabaseTransaction, stored: &[&Commit]) -> Result<(), StoreError> {
        let (mut left, mut joined, mut alerts) = (Vec::new(), Vec::new(), Vec::new());
        for (commit, change) in counted(stored.iter().copied()) {
            let task = &commit.facts;
            let position = self.with_workloads(task, |workloads| workloads.apply(change, created_at(commit)));
            let raised = self.with_workloads(task, |workloads| workloads.alerts(change, created_at(commit)));
            alerts.extend(raised.into_iter().flatten().map(|event| alert_about(task, event)));
            if let Some(Stage::Waiting { .. }) = change.from {
                left.push(uuid(task.id));
            }
            if let Some(Stage::Waiting { reason, .. }) = change.to {
                joined.push([
                    Value::from(uuid(task.id)),
                    uuid(task.tenant).into(),
                    uuid(task.target.id).into(),
                    task.caller.as_str().into(),
                    reason.as_str().into(),
                    position.into(),
                ]);
            }
        }
        if !left.is_empty() {
            Sql::new(transaction, "DELETE FROM waiting_task").list(" WHERE task_id IN ", left).execute().await?;
        }
        if !joined.is_empty() {
            let insert =
                "INSERT INTO waiting_task (task_id, tenant_id, target_id, caller_id, waiting_for, position) VALUES";
            Sql::new(transaction, insert).rows(joined).execute().await?;
        }
        if counted(stored.iter().copied()).next().is_some() {
            self.save(transaction).await?;
        }
        alerts::raise(transaction, alerts).await
    }

    async fn save(&self, transaction: &DatabaseTransaction) -> Result<(), StoreError> {
        let row = |(key, (tenant, workload)): (&WorkloadKey, &(TenantId, Workload))| {
            let Workload { at_work, queued, queued_answers, unapproved, position, day, month } = *workload;
            let counts = [at_work, queued, queued_answers, unapproved, position];
            let quotas = [day.ends_at, day.tasks, month.ends_at, month.tasks];
            identity(key, *tenant).into_iter().chain(counts.into_iter().chain(quotas).map(Value::from))
        };
        Sql::new(
            transaction,
            "INSERT INTO workload (scope_id, caller_id, tenant_id, at_work, queued, queued_answers, unapproved, \
             position, day_ends_at, day_tasks, month_ends_at, month_tasks) VALUES",
        )
        .rows(self.0.iter().map(row))
        .push(
            " ON CONFLICT (scope_id, caller_id) DO UPDATE SET at_work = excluded.at_work, queued = excluded.queued, \
             queued_answers = excluded.queued_answers, unapproved = excluded.unapproved, position = excluded.position, \
             day_ends_at = excluded.day_ends_at, day_tasks = excluded.day_tasks, \
             month_ends_at = excluded.month_ends_at, month_tasks = excluded.month_tasks",
        )
        .execute()
        .await
        .map(drop)
    }

    fn with_workloads<T>(&mut self, task: &TaskFacts, change: impl FnOnce(&mut Workloads) -> T) -> T {
        let keys = keys(task);
        let [of_all_callers, at_target, in_tenant] = keys.each_ref().map(|key| self.0[key].1);
        let mut workloads = Workloads { of_all_callers, at_target, in_tenant };
        let result = change(&mut workloads);
        let changed = [workloads.of_all_callers, workloads.at_target, workloads.in_tenant];
        self.0.extend(keys.into_iter().zip(changed.map(|workload| (task.tenant, workload))));
        result
    }
}

fn counted<'a>(commits: impl IntoIterator<Item = &'a Commit>) -> impl Iterator<Item = (&'a Commit, &'a StageChange)> {
    commits.into_iter().filter_map(|commit| Some((commit, commit.stage_change.as_deref()?)))
}

fn created_at(commit: &Commit) -> Option<Timestamp> {
    (commit.revision == 0).then_some(commit.facts.created_at)
}

/// In the order of the fields of [`Workloads`].
fn keys(task: &TaskFacts) -> [WorkloadKey; 3] {
    let (target, caller) = (uuid(task.target.id), task.caller.as_str());
    [(target, String::new()), (target, caller.into()), (uuid(task.tenant), caller.into())]
}

fn identity((scope, caller): &WorkloadKey, tenant: TenantId) -> [Value; 3] {
    [(*scope).into(), caller.as_str().into(), uuid(tenant).into()]
}

fn read(row: &QueryResult) -> Result<(WorkloadKey, (TenantId, Workload)), StoreError> {
    let number = |column| row.try_get_by::<i64, _>(column);
    let workload = Workload {
        at_work: number("at_work")?,
        queued: number("queued")?,
        queued_answers: number("queued_answers")?,
        unapproved: number("unapproved")?,
        position: number("position")?,
        day: QuotaUse { ends_at: number("day_ends_at")?, tasks: number("day_tasks")? },
        month: QuotaUse { ends_at: number("month_ends_at")?, tasks: number("month_tasks")? },
    };
    let key = (row.try_get_by("scope_id")?, row.try_get_by("caller_id")?);
    Ok((key, (row.try_get_by::<Uuid, _>("tenant_id")?.into(), workload)))
}

/// A new alert about `task`, which names its target and its caller.
fn alert_about(task: &TaskFacts, event: AlertEvent) -> Alert {
    Alert {
        id: Uuid::now_v7(),
        tenant: task.tenant,
        event,
        target_name: task.target.name.to_string(),
        is_endpoint: task.target.kind == TargetKind::Endpoint,
        detail: task.caller_name.clone(),
        task: Some(task.id),
        attempts: 0,
    }
}
