//! Why the ledger refused. Every message but the store's is fit for the caller.

use std::time::Duration;

use postern_budget::Overloaded;
use postern_domain::{CheckName, Limit, TaskId};
use postern_inbound::Refusal;
use postern_protocol::{Size, TaskState};
use postern_store::{StoreError, ledger::SpentQuota};

use crate::FollowUpRefusal;

/// Why the ledger refused or failed.
#[derive(Debug, thiserror::Error)]
pub enum TaskError {
    /// Also for a task that is someone else's.
    #[error("there is no such task")]
    NotFound,
    #[error("the task is already {}; to go on, send a new message in the same context", .0.as_str())]
    Ended(TaskState),
    #[error("the task takes no message just now; wait until it asks, or send a new message without a task id")]
    Busy,
    #[error(transparent)]
    Refused(FollowUpRefusal),
    #[error("the task is already {} and cannot be canceled", .0.as_str())]
    NotCancelable(TaskState),
    #[error("the agent did not agree to cancel the task")]
    CancelRefused,
    #[error("{field}: {problem}")]
    Invalid { field: &'static str, problem: String },
    /// By the gate.
    #[error(transparent)]
    Denied(#[from] Refusal),
    #[error("this agent requires the extension {0}; list it in A2A-Extensions (0.3: X-A2A-Extensions)")]
    ExtensionRequired(String),
    /// The guard's own words would name the address.
    #[error("this endpoint's address is no longer allowed; ask an admin to change it")]
    AddressForbidden,
    #[error("{0}")]
    CannotSign(String),
    #[error("the task would grow past its limit of {0} bytes (limits.task_bytes)")]
    TooLarge(usize),
    #[error("the agent's mailbox is full, with {0} unread messages; try again once it has read some")]
    MailboxFull(u64),
    #[error("this caller, {0}, has filled its share of the agent's mailbox; try again once the agent has read some")]
    MailboxShareUsed(String),
    #[error("the agent's queue is full, with {0} waiting tasks (max_queued); try again later")]
    QueueFull(Limit),
    #[error("you have used your quota of {} a {}; it renews at {}", counted(quota.tasks), quota.period, quota.renews_at)]
    QuotaSpent { quota: SpentQuota, retry_after: Duration },
    #[error("the check `{check}` gave no decision ({cause}), so nothing was let through")]
    Unchecked { check: CheckName, cause: String },
    #[error("no such message waits for approval: it has been decided, has expired, or never needed any")]
    NotAwaitingApproval,
    #[error("this label belongs to task {0}, which has another message and may still run; check that task first")]
    LabelInUse(TaskId),
    #[error("this message is no longer yours to answer: it was offered again, or the caller has sent more")]
    LeaseLost,
    #[error("the pieces of this answer were sealed with a former master key; the message will be offered again")]
    PiecesUnreadable,
    #[error("a piece of this answer arrived while this reply was being checked; send the reply again")]
    PiecesChanged,
    #[error("this message was answered with a question; wait for the caller's next message")]
    AwaitingCaller,
    #[error("the task has no such push notification config")]
    WebhookNotFound,
    #[error("the server is shutting down; try again")]
    ShuttingDown,
    #[error(transparent)]
    Overloaded(#[from] Overloaded),
    #[error("this tenant has stored all of the {0} bytes that its operator allows; room returns as old tasks expire")]
    StorageFull(u64),
    /// Nothing was tried.
    #[error("storage is unavailable, and nothing was stored; try again")]
    Unavailable,
    /// A write may have been stored all the same.
    #[error("storage is unavailable; try again")]
    Store(#[from] StoreError),
}

impl TaskError {
    pub(crate) fn invalid(field: &'static str, problem: impl ToString) -> Self {
        Self::Invalid { field, problem: problem.to_string() }
    }
}

fn counted(tasks: Limit) -> String {
    if tasks.get() == 1 { "1 task".into() } else { format!("{tasks} tasks") }
}

/// Checks an id that a caller has chosen, since it ends up in indexes.
pub(crate) fn check_id(field: &'static str, id: &str) -> Result<(), TaskError> {
    const MAX_ID_BYTES: usize = 1024;
    if id.len() > MAX_ID_BYTES || id.chars().any(char::is_control) {
        let problem = format!("must be at most {MAX_ID_BYTES} bytes, without control characters");
        return Err(TaskError::invalid(field, problem));
    }
    Ok(())
}

/// Limits the size of what stays in memory with a task even when its content does not.
pub(crate) fn check_small(field: &'static str, size: Size) -> Result<(), TaskError> {
    const MAX_BYTES: usize = 16 * 1024;
    const MAX_ITEMS: usize = 100;
    if size.bytes > MAX_BYTES || size.items > MAX_ITEMS {
        return Err(TaskError::invalid(field, format!("must be at most {MAX_BYTES} bytes, in {MAX_ITEMS} items")));
    }
    Ok(())
}
