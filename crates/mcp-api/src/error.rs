//! A tool's failure: a stable code, and a message that tells a model what to do next.

use std::collections::BTreeMap;

use postern_catalog::SearchError;
use postern_domain::TaskId;
use postern_inbound::Refusal;
use postern_modules::Off;
use postern_protocol::{Json, Malformed, TaskState};
use postern_store::StoreError;
use postern_tasks::TaskError;
use serde::Serialize;
use serde_json::value::RawValue;

/// Why a call of a tool failed.
#[derive(Debug, Serialize)]
pub(crate) struct ToolError {
    pub code: &'static str,
    pub message: String,
    /// The task to look at before trying again.
    #[serde(skip_serializing_if = "Option::is_none")]
    task_id: Option<TaskId>,
    /// What came with the request to cancel, in `task_canceled`.
    #[serde(skip_serializing_if = "Option::is_none")]
    metadata: Option<Json>,
}

impl ToolError {
    pub fn new(code: &'static str, message: impl ToString) -> Self {
        Self { code, message: message.to_string(), task_id: None, metadata: None }
    }

    pub fn invalid(problem: impl ToString) -> Self {
        Self::new("invalid_argument", problem)
    }

    /// Converts an error for the tools that call a task a message.
    pub fn of_message(error: TaskError) -> Self {
        match error {
            TaskError::NotFound => Self::new(
                "message_not_found",
                "you have no such message; message_status takes the `message_id` of one that you sent, and reply and \
                 read_messages that of one in your mailbox",
            ),
            error => error.into(),
        }
    }

    /// Marks a failure as one that came once a message had been accepted.
    pub fn after_storing(self, task: TaskId) -> Self {
        let message =
            format!("your message is stored as {task}, so do not send it again. The wait ended: {}", self.message);
        Self { message, task_id: Some(task), ..self }
    }

    pub fn with_metadata(self, metadata: Option<Json>) -> Self {
        Self { metadata, ..self }
    }

    pub fn to_json(&self) -> Box<RawValue> {
        serde_json::value::to_raw_value(&BTreeMap::from([("error", self)])).expect("an error has only string keys")
    }
}

impl From<Malformed> for ToolError {
    fn from(problem: Malformed) -> Self {
        match problem {
            Malformed::Field { field, problem } if field == "." => Self::invalid(problem),
            problem => Self::invalid(problem),
        }
    }
}

impl From<Refusal> for ToolError {
    fn from(refusal: Refusal) -> Self {
        let (code, advice) = match refusal {
            Refusal::Off(off) => return off.into(),
            Refusal::NoTenant => ("not_found", ""),
            Refusal::AgentNotFound => ("agent_not_found", "; list_agents shows those that you may write to"),
            Refusal::EndpointNotFound => ("endpoint_not_found", "; give a name from list_endpoints, never a URL"),
            Refusal::NotAllowed | Refusal::WrongScope => ("not_allowed", ""),
            Refusal::NoActingAgent => ("not_allowed", " in `agent_name`"),
            Refusal::Unauthenticated
            | Refusal::KeyOrSignatureNeeded
            | Refusal::Signature(_)
            | Refusal::Token(_)
            | Refusal::AccessEnded
            | Refusal::OtherResource => ("unauthenticated", ""),
            Refusal::RateLimited { .. } | Refusal::Overloaded(_) => ("rate_limited", ""),
            Refusal::Store(_) => ("unavailable", ""),
        };
        Self::new(code, format!("{refusal}{advice}"))
    }
}

impl From<Off> for ToolError {
    fn from(off: Off) -> Self {
        let code = match off {
            Off::A2a => "a2a_disabled",
            Off::Outbound => "outbound_disabled",
            Off::SignedIdentity => "signing_disabled",
        };
        Self::new(code, off)
    }
}

impl From<TaskError> for ToolError {
    fn from(error: TaskError) -> Self {
        let code = match error {
            TaskError::NotFound | TaskError::WebhookNotFound => {
                return Self::new("task_not_found", "you have no such task; give a `task_id` from call_a2a_agent");
            }
            TaskError::Ended(TaskState::Canceled) => {
                return Self::new("task_canceled", "the task was canceled; stop working on it");
            }
            TaskError::LabelInUse(task) => return Self { task_id: Some(task), ..Self::new("label_in_use", error) },
            TaskError::Store(error) => return error.into(),
            TaskError::Denied(refusal) => return refusal.into(),
            TaskError::ExtensionRequired(_) => "extension_required",
            TaskError::AddressForbidden => "endpoint_forbidden",
            TaskError::CannotSign(_) => "signing_disabled",
            TaskError::Ended(_) => "task_ended",
            TaskError::Busy => "task_busy",
            TaskError::Refused(_) => "message_refused",
            TaskError::NotCancelable(_) | TaskError::CancelRefused => "task_not_cancelable",
            TaskError::Invalid { .. } | TaskError::NotAwaitingApproval => "invalid_argument",
            TaskError::TooLarge(_) => "too_large",
            TaskError::MailboxFull(_) | TaskError::MailboxShareUsed(_) => "mailbox_full",
            TaskError::StorageFull(_) => "storage_full",
            TaskError::QueueFull(_) => "queue_full",
            TaskError::QuotaSpent { .. } => "quota_exceeded",
            TaskError::LeaseLost | TaskError::PiecesUnreadable => "lease_lost",
            TaskError::AwaitingCaller => "awaiting_caller",
            TaskError::Overloaded(_) => "rate_limited",
            TaskError::ShuttingDown
            | TaskError::Unavailable
            | TaskError::Unchecked { .. }
            | TaskError::PiecesChanged => "unavailable",
        };
        Self::new(code, error)
    }
}

impl From<SearchError> for ToolError {
    fn from(error: SearchError) -> Self {
        match error {
            SearchError::Invalid(problem) => Self::invalid(problem),
            SearchError::Store(error) => error.into(),
        }
    }
}

impl From<StoreError> for ToolError {
    fn from(error: StoreError) -> Self {
        tracing::error!(%error, "a tool could not use the database");
        Self::new("unavailable", "storage is unavailable; try again")
    }
}
