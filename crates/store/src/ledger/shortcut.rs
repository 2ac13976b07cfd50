//! A usual group's commit on SQLite, as one statement.
//!
//! Each statement is a round trip to the connection's thread, and a transaction takes five. A temporary view whose
//! triggers do the work takes one. It is all or nothing: after any conflict, `batch` sorts out who won.

use sea_orm::{DatabaseConnection, DbErr, RuntimeErr, Value};

use super::{Commit, batch};
use crate::{StoreError, sql::Sql};

/// Run on each writing connection. It is no part of the stored schema.
pub(crate) const SET_UP: &str = "
    CREATE TEMP VIEW task_change AS SELECT id, revision, state, status_at, due_at, holder, queued_at, progress,
        tenant_id, caller_id, caller_name, target_id, target_name, target_kind, context_id, origin, in_reply_to,
        created_at, message_key, label_key, NULL AS entry, NULL AS working_ms, NULL AS bytes_in, NULL AS bytes_out
        FROM task;

    CREATE TEMP TRIGGER create_task INSTEAD OF INSERT ON task_change WHEN new.revision = 0 BEGIN
        INSERT INTO task (id, revision, state, status_at, due_at, holder, queued_at, progress, tenant_id, caller_id,
            caller_name, target_id, target_name, target_kind, context_id, origin, in_reply_to, created_at,
            message_key, label_key)
        VALUES (new.id, 0, new.state, new.status_at, new.due_at, new.holder, new.queued_at, new.progress,
            new.tenant_id, new.caller_id, new.caller_name, new.target_id, new.target_name, new.target_kind,
            new.context_id, new.origin, new.in_reply_to, new.created_at, new.message_key, new.label_key);
        INSERT INTO task_entry (task_id, revision, body) VALUES (new.id, 0, new.entry);
    END;

    CREATE TEMP TRIGGER revise_task INSTEAD OF INSERT ON task_change WHEN new.revision > 0 BEGIN
        UPDATE task SET revision = new.revision, state = new.state, status_at = new.status_at, due_at = new.due_at,
            holder = new.holder, queued_at = new.queued_at, progress = new.progress
        WHERE id = new.id AND revision + 1 = new.revision;
        SELECT RAISE(ABORT, 'another revision came first') WHERE changes() = 0;
        INSERT INTO task_entry (task_id, revision, body) VALUES (new.id, new.revision, new.entry);
        INSERT INTO usage (tenant_id, day, target_id, caller_name, writer, target_name, target_kind, tasks, completed,
            failed, working_ms, bytes_in, bytes_out)
        SELECT tenant_id, created_at / 86400000, target_id, caller_name, zeroblob(16), target_name, target_kind, 1,
            state = 'completed', state IN ('failed', 'rejected'), new.working_ms, new.bytes_in, new.bytes_out
        FROM task WHERE new.working_ms IS NOT NULL AND id = new.id
        ON CONFLICT DO UPDATE SET tasks = tasks + 1, completed = completed + excluded.completed,
            failed = failed + excluded.failed, working_ms = working_ms + excluded.working_ms,
            bytes_in = bytes_in + excluded.bytes_in, bytes_out = bytes_out + excluded.bytes_out;
    END;";

const SQLITE_CONSTRAINT: u32 = 19;

/// Whether the commit touches nothing but its task's row, one entry and, for a task that was stored before, its usage.
pub(super) fn fits(commit: &Commit) -> bool {
    let Commit { entry, mailbox_limit, answer, new_webhook, notifies, stage_change, usage, revision, .. } = commit;
    entry.is_some()
        && commit.outline.is_none()
        && stage_change.is_none()
        && (usage.is_none() || *revision > 0)
        && mailbox_limit.is_none()
        && answer.is_none()
        && new_webhook.is_none()
        && !notifies
}

/// False if a conflict has left all of it unstored.
pub(super) async fn store(writer: &DatabaseConnection, commits: &[Commit]) -> Result<bool, StoreError> {
    let row = |commit: &Commit| {
        let fixed = if commit.revision == 0 { batch::fixed(commit) } else { [const { Value::Int(None) }; _] };
        let usage = commit.usage.map_or([None; 3], |used| [used.working_ms, used.bytes_in, used.bytes_out].map(Some));
        batch::revised(commit)
            .into_iter()
            .chain(fixed)
            .chain([commit.entry.as_deref().into()])
            .chain(usage.map(Value::from))
    };
    match Sql::new(writer, "INSERT INTO task_change VALUES").rows(commits.iter().map(row)).execute().await {
        Err(StoreError::Database(error)) if is_conflict(&error) => Ok(false),
        outcome => outcome.map(|_| true),
    }
}

fn is_conflict(error: &DbErr) -> bool {
    let DbErr::Exec(RuntimeErr::SqlxError(error)) = error else { return false };
    let extended_code = error.as_database_error().and_then(|error| error.code()?.parse::<u32>().ok());
    extended_code.is_some_and(|code| code & 0xff == SQLITE_CONSTRAINT)
}
