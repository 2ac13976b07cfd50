//! The two ways to say no: an HTTP problem at the door, and an A2A error past it.

use std::time::Duration;

use axum::http::StatusCode;
use postern_inbound::{Problem, Refusal};
use postern_protocol::{Error, ErrorKind};
use postern_tasks::TaskError;

/// Why an A2A call failed: the door refused it, or its operation did.
#[derive(Debug)]
pub enum CallError {
    Door(Problem),
    Protocol(Error),
}

impl From<Error> for CallError {
    fn from(error: Error) -> Self {
        Self::Protocol(error)
    }
}

impl From<Refusal> for CallError {
    fn from(refusal: Refusal) -> Self {
        Self::Door(refusal.into())
    }
}

impl From<TaskError> for CallError {
    fn from(error: TaskError) -> Self {
        let not_for = |status, wait| Self::Door(Problem::new(status, &error).retry_after(wait));
        let not_now = |status| not_for(status, Duration::from_secs(1));
        match &error {
            TaskError::Denied(refusal) => refusal.clone().into(),
            TaskError::QuotaSpent { retry_after, .. } => not_for(StatusCode::TOO_MANY_REQUESTS, *retry_after),
            TaskError::StorageFull(_) => not_for(StatusCode::TOO_MANY_REQUESTS, Duration::from_hours(1)),
            TaskError::Overloaded(_) | TaskError::QueueFull(_) => not_now(StatusCode::TOO_MANY_REQUESTS),
            TaskError::ShuttingDown | TaskError::Unavailable | TaskError::Unchecked { .. } => {
                not_now(StatusCode::SERVICE_UNAVAILABLE)
            }
            TaskError::Store(cause) => {
                tracing::error!(error = %cause, "cannot serve an A2A request");
                Self::Door(Problem::new(StatusCode::SERVICE_UNAVAILABLE, error))
            }
            _ => Self::Protocol(protocol_error(error)),
        }
    }
}

pub fn protocol_error(error: TaskError) -> Error {
    let kind = match &error {
        TaskError::Invalid { field, problem } => return Error::invalid(field, problem),
        TaskError::TooLarge(_) => return Error::invalid("message", error),
        TaskError::Refused(refused) => refused.error,
        TaskError::NotFound | TaskError::WebhookNotFound => ErrorKind::TaskNotFound,
        TaskError::NotCancelable(_) | TaskError::CancelRefused => ErrorKind::TaskNotCancelable,
        TaskError::ExtensionRequired(_) => ErrorKind::ExtensionSupportRequired,
        TaskError::Ended(_)
        | TaskError::Denied(_)
        | TaskError::Unchecked { .. }
        | TaskError::QueueFull(_)
        | TaskError::QuotaSpent { .. }
        | TaskError::NotAwaitingApproval
        | TaskError::AddressForbidden
        | TaskError::CannotSign(_)
        | TaskError::Busy
        | TaskError::LabelInUse(_)
        | TaskError::LeaseLost
        | TaskError::PiecesUnreadable
        | TaskError::PiecesChanged
        | TaskError::MailboxFull(_)
        | TaskError::MailboxShareUsed(_)
        | TaskError::AwaitingCaller => ErrorKind::UnsupportedOperation,
        TaskError::ShuttingDown | TaskError::Overloaded(_) | TaskError::StorageFull(_) | TaskError::Unavailable => {
            ErrorKind::Internal
        }
        TaskError::Store(cause) => {
            tracing::error!(error = %cause, "cannot serve an A2A request");
            ErrorKind::Internal
        }
    };
    Error::new(kind, error.to_string())
}

/// The error that ends a stream whose caller has lost access, since its status has already been sent. A task that its
/// caller may not see is a missing one.
pub fn lost_access(refusal: Refusal) -> Error {
    let kind = if refusal.status().is_server_error() { ErrorKind::Internal } else { ErrorKind::TaskNotFound };
    Error::new(kind, refusal.to_string())
}
