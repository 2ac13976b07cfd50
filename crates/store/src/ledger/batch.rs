//! The statements of one grouped commit: in the common case one each for new tasks, changed tasks and entries.

use std::collections::HashSet;

use postern_domain::{TaskId, Timestamp};
use sea_orm::{DatabaseTransaction, Value};
use uuid::Uuid;

use super::{
    Commit, Outcome, Outline,
    queue::Queues,
    rows::{id, kind_name, origin_name, uuid},
    unread, usage, webhooks,
};
use crate::{StoreError, sql::Sql};

/// `writer` names the rows of `usage` that this process adds to.
pub(super) async fn apply(
    transaction: &DatabaseTransaction,
    writer: Uuid,
    commits: &[Commit],
) -> Result<Vec<Outcome>, StoreError> {
    let overflowing = unread::overflowing(transaction, commits).await?;
    let admitted = commits.iter().filter(|commit| !overflowing.contains_key(&commit.facts.id));
    let queues = Queues::lock(transaction, commits).await?;
    let mut over_limit = queues.judge(admitted.clone());
    let admitted = admitted.filter(|commit| !over_limit.contains_key(&commit.facts.id));
    let (mut new, mut changed): (Vec<_>, Vec<_>) = admitted.partition(|commit| commit.revision == 0);
    // Replicas that want the same keys or rows take them in the same order, and so do not deadlock.
    new.sort_by_key(|commit| (commit.keys.label, commit.keys.message));
    changed.sort_by_key(|commit| commit.facts.id);

    let mut won: HashSet<TaskId> = insert(transaction, &new).await?.into_iter().collect();
    won.extend(update(transaction, &changed).await?);
    let mut stored: Vec<_> = commits.iter().filter(|commit| won.contains(&commit.facts.id)).collect();
    queues.record(transaction, &stored).await?;
    usage::record(transaction, writer, &stored).await?;
    // A commit that was counted and then lost may have taken the room that another was refused. That one tries again.
    let is_lost = |id| !won.contains(id) && !over_limit.contains_key(id) && !overflowing.contains_key(id);
    if commits.iter().any(|commit| commit.stage_change.is_some() && is_lost(&commit.facts.id)) {
        over_limit.clear();
    }

    let answers: Vec<_> = stored.iter().filter_map(|commit| commit.answer.as_deref()).collect();
    insert(transaction, &answers).await?;
    stored.extend(answers);
    append_entries(transaction, &stored).await?;
    append_outlines(transaction, &stored).await?;
    for commit in stored {
        webhooks::follow(transaction, commit).await?;
    }

    let outcome = |commit: &Commit| match commit.facts.id {
        id if won.contains(&id) => Outcome::Stored,
        id if overflowing.contains_key(&id) => overflowing[&id],
        id => over_limit.get(&id).map_or(Outcome::Conflict, |limit| Outcome::OverLimit(*limit)),
    };
    Ok(commits.iter().map(outcome).collect())
}

async fn insert(transaction: &DatabaseTransaction, commits: &[&Commit]) -> Result<Vec<TaskId>, StoreError> {
    if commits.is_empty() {
        return Ok(Vec::new());
    }
    Sql::new(
        transaction,
        "INSERT INTO task (id, revision, state, status_at, due_at, holder, queued_at, progress, tenant_id, caller_id, \
         caller_name, target_id, target_name, target_kind, context_id, origin, in_reply_to, created_at, message_key, \
         label_key) VALUES",
    )
    .rows(commits.iter().map(|commit| revised(commit).into_iter().chain(fixed(commit))))
    .push(" ON CONFLICT DO NOTHING RETURNING id")
    .all(|row| id(row, "id"))
    .await
}

async fn update(transaction: &DatabaseTransaction, commits: &[&Commit]) -> Result<Vec<TaskId>, StoreError> {
    if commits.is_empty() {
        return Ok(Vec::new());
    }
    Sql::new(
        transaction,
        "WITH new (task_id, revision, state, status_at, due_at, holder, queued_at, progress) AS (VALUES",
    )
    .rows(commits.iter().map(|commit| revised(commit)))
    .push(
        ") UPDATE task SET revision = new.revision, state = new.state, status_at = new.status_at, \
             due_at = new.due_at, holder = new.holder, queued_at = new.queued_at, progress = new.progress \
             FROM new WHERE task.id = new.task_id AND task.revision + 1 = new.revision RETURNING id",
    )
    .all(|row| id(row, "id"))
    .await
}

/// The columns that only the first revision writes.
pub(super) fn fixed(commit: &Commit) -> [Value; 12] {
    let facts = &commit.facts;
    [
        uuid(facts.tenant).into(),
        facts.caller.as_str().into(),
        facts.caller_name.as_str().into(),
        uuid(facts.target.id).into(),
        (&*facts.target.name).into(),
        kind_name(facts.target.kind).into(),
        facts.context_id.as_str().into(),
        origin_name(facts.origin).into(),
        facts.in_reply_to.map(uuid).into(),
        facts.created_at.timestamp_millis().into(),
        commit.keys.message.into(),
        commit.keys.label.into(),
    ]
}

/// The id, and the columns that every revision writes.
pub(super) fn revised(commit: &Commit) -> [Value; 8] {
    let milliseconds = |time: Option<Timestamp>| time.map(|time| time.timestamp_millis());
    let standing = &commit.standing;
    [
        uuid(commit.facts.id).into(),
        commit.revision.into(),
        standing.state.as_str().into(),
        standing.status_at.timestamp_millis().into(),
        milliseconds(standing.due_at).into(),
        standing.holder.map(uuid).into(),
        milliseconds(standing.queued_at).into(),
        commit.progress.as_str().into(),
    ]
}

async fn append_entries(transaction: &DatabaseTransaction, commits: &[&Commit]) -> Result<(), StoreError> {
    let row = |commit: &&Commit| -> Option<[Value; 3]> {
        Some([uuid(commit.facts.id).into(), commit.revision.into(), commit.entry.as_deref()?.into()])
    };
    let rows: Vec<_> = commits.iter().filter_map(row).collect();
    if !rows.is_empty() {
        Sql::new(transaction, "INSERT INTO task_entry (task_id, revision, body) VALUES").rows(rows).execute().await?;
    }
    Ok(())
}

async fn append_outlines(transaction: &DatabaseTransaction, commits: &[&Commit]) -> Result<(), StoreError> {
    let row = |commit: &&Commit| -> Option<[Value; 5]> {
        let Outline { omits, body } = commit.outline.as_deref()?;
        let (task, revision) = (uuid(commit.facts.id), commit.revision);
        Some([task.into(), revision.into(), omits.history.into(), omits.artifacts.into(), body.into()])
    };
    let rows: Vec<_> = commits.iter().filter_map(row).collect();
    if !rows.is_empty() {
        let insert = "INSERT INTO task_outline (task_id, revision, omits_history, omits_artifacts, body) VALUES";
        Sql::new(transaction, insert).rows(rows).execute().await?;
    }
    Ok(())
}
