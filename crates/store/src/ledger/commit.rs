//! What the writer is given to store, and what it answers.

use std::sync::Arc;

use super::{IndexedProgress, LimitReached, Outline, RetryKeys, StageChange, TaskFacts};

/// One revision of one task, with everything that must be stored together with it.
#[derive(Clone, Debug)]
pub struct Commit {
    pub facts: Arc<TaskFacts>,
    /// Zero creates the task. Any other replaces the one before it, or fails as a conflict.
    pub revision: i64,
    pub standing: IndexedProgress,
    /// The row may keep the `standing` that it has, which spares its indexes a change.
    pub keeps_standing: bool,
    pub progress: String,
    pub entry: Option<Arc<str>>,
    /// Of that entry, if it is large.
    pub outline: Option<Box<Outline>>,
    /// Of a new task.
    pub keys: RetryKeys,
    /// Refuses a new task if its mailbox already has this many unread.
    pub mailbox_limit: Option<u64>,
    /// A second, new task that exists exactly if this revision does.
    pub answer: Option<Box<Commit>>,
    pub new_webhook: Option<NewWebhook>,
    /// The task's webhooks have this revision's entry to deliver.
    pub notifies: bool,
    /// Only for a task that falls under a limit or a rule.
    pub stage_change: Option<Box<StageChange>>,
    /// Present if this revision ends the task.
    pub usage: Option<TaskUsage>,
}

/// A webhook to store. Replaces the task's webhook of the same id. It gets the events of its own commit, and all later
/// ones. On a task that has ended it is due at once, though its commit has no events.
#[derive(Clone, Debug)]
pub struct NewWebhook {
    pub id: String,
    pub sealed_config: Vec<u8>,
}

/// What one task came to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct TaskUsage {
    pub working_ms: i64,
    pub bytes_in: i64,
    pub bytes_out: i64,
}

/// Whether a commit was stored, or why it was not.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CommitOutcome {
    Stored,
    /// Another revision came first, or another task holds one of the retry keys.
    Conflict,
    MailboxFull,
    /// The mailbox has room left only for other senders.
    MailboxShareUsed,
    OverLimit(LimitReached),
}
