//! The two ways to say no: an HTTP problem at the door, and an A2A error past it.

use axum::{
    http::{HeaderMap, HeaderValue, StatusCode, header},
    response::{IntoResponse, Response},
};
use postern_inbound::Refusal;
use postern_protocol::{Error, ErrorKind};
use postern_tasks::TaskError;
use serde_json::json;

/// An RFC 9457 problem.
#[derive(Debug)]
pub struct Problem {
    status: StatusCode,
    kind: Option<String>,
    detail: String,
    headers: Box<HeaderMap>,
}

impl Problem {
    pub fn new(status: StatusCode, detail: impl ToString) -> Self {
        Self { status, kind: None, detail: detail.to_string(), headers: Box::default() }
    }

    pub fn method_not_allowed(allowed: &'static str) -> Self {
        Self::new(StatusCode::METHOD_NOT_ALLOWED, format!("this path takes {allowed}")).with(header::ALLOW, allowed)
    }

    pub fn unimplemented(detail: impl ToString) -> Self {
        Self::new(StatusCode::NOT_IMPLEMENTED, detail)
    }

    pub fn detail(&self) -> &str {
        &self.detail
    }

    fn with(mut self, name: header::HeaderName, value: &'static str) -> Self {
        self.headers.insert(name, HeaderValue::from_static(value));
        self
    }
}

impl From<Refusal> for Problem {
    fn from(refusal: Refusal) -> Self {
        Self { kind: refusal.problem_type(), headers: refusal.headers().into(), ..Self::new(refusal.status(), refusal) }
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let Self { status, kind, detail, headers } = self.with(header::CONTENT_TYPE, "application/problem+json");
        let kind = kind.as_deref().unwrap_or("about:blank");
        let body =
            json!({"type": kind, "status": status.as_u16(), "title": status.canonical_reason(), "detail": detail});
        (status, *headers, body.to_string()).into_response()
    }
}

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
        // The header tells a client that nothing was done, so that trying again, here or at another replica, is safe.
        let not_now = |status| Self::Door(Problem::new(status, &error).with(header::RETRY_AFTER, "1"));
        match &error {
            TaskError::Denied(refusal) => refusal.clone().into(),
            TaskError::QuotaSpent { retry_after, .. } => {
                let mut problem = Problem::new(StatusCode::TOO_MANY_REQUESTS, &error);
                problem.headers.insert(header::RETRY_AFTER, (retry_after.as_millis().div_ceil(1000) as u64).into());
                Self::Door(problem)
            }
            TaskError::StorageFull(_) => {
                Self::Door(Problem::new(StatusCode::TOO_MANY_REQUESTS, &error).with(header::RETRY_AFTER, "3600"))
            }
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

/// For a stream, whose status has already been sent. A task that its caller may not see is a missing one.
pub fn lost_access(refusal: Refusal) -> Error {
    let kind = if refusal.status().is_server_error() { ErrorKind::Internal } else { ErrorKind::TaskNotFound };
    Error::new(kind, refusal.to_string())
}
