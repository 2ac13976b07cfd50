//! The statements of one grouped commit: in the common case one each for new tasks, changed tasks and entries.

use std::{collections::HashSet, sync::LazyLock};

use postern_domain::TaskId;
use sea_orm::{DatabaseTransaction, Value};
use uuid::Uuid;

use super::{
    Commit, CommitOutcome,
    columns::{self, Column, ColumnValue, INSERT_ENTRY, INSERT_OUTLINE, Insert, REVISED, UNINDEXED},
    queue::LockedWorkloads,
    rows::id,
    unread,
    usage::{self, ADD_USAGE},
    webhooks,
};
use crate::{StoreError, sql::Sql};

static INSERT_TASKS: LazyLock<String> = LazyLock::new(columns::insert_task);
static UPDATE_STANDING: LazyLock<Update> = LazyLock::new(|| Update::of(REVISED));
static UPDATE_PROGRESS: LazyLock<Update> = LazyLock::new(|| Update::of(UNINDEXED));

/// An `UPDATE` of tasks without its rows, which go between the two.
struct Update {
    head: String,
    tail: String,
}

impl Update {
    fn of(changed: &[Column<Commit>]) -> Self {
        let assignments = columns::each(changed, |name| format!("{name} = new.{name}"));
        let is_next_revision = "task.id = new.task_id AND task.revision + 1 = new.revision";
        Self {
            head: format!("WITH new ({}, task_id) AS (VALUES", columns::each(changed, str::to_owned)),
            tail: format!(") UPDATE task SET {assignments} FROM new WHERE {is_next_revision} RETURNING id"),
        }
    }
}

/// Writes a group of commits in `transaction`. `writer` names the rows of `usage` that this process adds to.
pub(super) async fn apply(
    transaction: &DatabaseTransaction,
    writer: Uuid,
    commits: &[Commit],
) -> Result<Vec<CommitOutcome>, StoreError> {
    let overflowing = unread::overflowing(transaction, commits).await?;
    let admitted = commits.iter().filter(|commit| !overflowing.contains_key(&commit.facts.id));
    let queues = LockedWorkloads::lock(transaction, commits).await?;
    let mut over_limit = queues.judge(admitted.clone());
    let admitted = admitted.filter(|commit| !over_limit.contains_key(&commit.facts.id));
    let (mut new, mut changed): (Vec<_>, Vec<_>) = admitted.partition(|commit| commit.revision == 0);
    // Replicas that want the same keys or rows take them in the same order, and so do not deadlock.
    new.sort_by_key(|commit| (commit.keys.label, commit.keys.message));
    changed.sort_by_key(|commit| commit.facts.id);

    let mut won: HashSet<TaskId> = insert_tasks(transaction, &new).await?.into_iter().collect();
    won.extend(update_tasks(transaction, &changed).await?);
    let mut stored: Vec<_> = commits.iter().filter(|commit| won.contains(&commit.facts.id)).collect();
    queues.record(transaction, &stored).await?;
    insert_rows(transaction, ADD_USAGE, usage::rows(writer, &stored)).await?;
    // A commit that was counted and then lost may have taken the room that another was refused. That one tries again.
    let is_lost = |id| !won.contains(id) && !over_limit.contains_key(id) && !overflowing.contains_key(id);
    if commits.iter().any(|commit| commit.stage_change.is_some() && is_lost(&commit.facts.id)) {
        over_limit.clear();
    }

    let answers: Vec<_> = stored.iter().filter_map(|commit| commit.answer.as_deref()).collect();
    insert_tasks(transaction, &answers).await?;
    stored.extend(answers);
    insert_rows(transaction, INSERT_ENTRY, stored.iter().copied().filter_map(columns::entry).collect()).await?;
    insert_rows(transaction, INSERT_OUTLINE, stored.iter().copied().filter_map(columns::outline).collect()).await?;
    for commit in stored {
        webhooks::follow(transaction, commit).await?;
    }

    let outcome = |commit: &Commit| match commit.facts.id {
        id if won.contains(&id) => CommitOutcome::Stored,
        id if overflowing.contains_key(&id) => overflowing[&id],
        id => over_limit.get(&id).map_or(CommitOutcome::Conflict, |limit| CommitOutcome::OverLimit(*limit)),
    };
    Ok(commits.iter().map(outcome).collect())
}

/// Returns those whose retry keys were free.
async fn insert_tasks(transaction: &DatabaseTransaction, commits: &[&Commit]) -> Result<Vec<TaskId>, StoreError> {
    if commits.is_empty() {
        return Ok(Vec::new());
    }
    let insert = Sql::new(transaction, &INSERT_TASKS).rows(commits.iter().copied().map(columns::new_task).map(values));
    insert.push(" ON CONFLICT DO NOTHING RETURNING id").all(|row| id(row, "id")).await
}

/// Returns those that no other revision has overtaken.
async fn update_tasks(transaction: &DatabaseTransaction, commits: &[&Commit]) -> Result<Vec<TaskId>, StoreError> {
    if commits.is_empty() {
        return Ok(Vec::new());
    }
    // One statement for all, since it takes their rows in one order.
    let keep_standing = commits.iter().all(|commit| commit.keeps_standing);
    let (Update { head, tail }, changed) =
        if keep_standing { (&*UPDATE_PROGRESS, UNINDEXED) } else { (&*UPDATE_STANDING, REVISED) };
    let update = Sql::new(transaction, head)
        .rows(commits.iter().map(|commit| values(columns::revised_task(changed, commit))))
        .push(tail);
    update.all(|row| id(row, "id")).await
}

async fn insert_rows<const COLUMNS: usize>(
    transaction: &DatabaseTransaction,
    Insert { head, tail }: Insert,
    rows: Vec<[ColumnValue<'_>; COLUMNS]>,
) -> Result<(), StoreError> {
    if !rows.is_empty() {
        Sql::new(transaction, head).rows(rows.into_iter().map(values)).push(tail).execute().await?;
    }
    Ok(())
}

fn values<'a>(row: impl IntoIterator<Item = ColumnValue<'a>>) -> impl Iterator<Item = Value> {
    row.into_iter().map(Value::from)
}
