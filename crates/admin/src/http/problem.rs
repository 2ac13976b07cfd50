//! The problem that each error is told as. A `code` never changes.

use std::fmt::Display;

use axum::{
    extract::rejection::{BytesRejection, QueryRejection},
    http::StatusCode,
};
use postern_directory::ChangeError;
use postern_inbound::{Problem, Refusal};
use postern_tasks::TaskError;

use crate::{ApplyError, Error};

pub fn no_route() -> Problem {
    Problem::coded(
        StatusCode::NOT_FOUND,
        "no_such_route",
        "there is no such route; /api/v1/openapi.json lists them all",
    )
}

pub fn wrong_method() -> Problem {
    let detail = "this route does not take that method; the Allow header lists those it does";
    Problem::new(StatusCode::METHOD_NOT_ALLOWED, detail)
}

pub fn unreadable_name(cause: impl Display) -> Problem {
    Problem::new(StatusCode::NOT_FOUND, format_args!("nothing has that name or id: {cause}"))
}

pub fn unreadable_body(cause: &BytesRejection, limit: usize) -> Problem {
    match cause.status() {
        status @ StatusCode::PAYLOAD_TOO_LARGE => {
            Problem::new(status, format_args!("the body may be at most {limit} bytes"))
        }
        _ => malformed(cause),
    }
}

pub fn malformed(cause: impl Display) -> Problem {
    Problem::coded(StatusCode::BAD_REQUEST, "malformed_json", format_args!("the body must be a JSON object: {cause}"))
}

pub fn unreadable_query(cause: QueryRejection) -> Problem {
    Problem::new(StatusCode::UNPROCESSABLE_ENTITY, cause.body_text())
}

/// An unknown field, a missing one, or a value of the wrong type.
pub fn misfit(error: serde_path_to_error::Error<serde_json::Error>) -> Problem {
    let field = error.path().iter().next().map(|_| error.path());
    let place = field.map(|field| format!("{field}: ")).unwrap_or_default();
    let detail = place + &without_value(error.inner().to_string());
    Problem::new(StatusCode::UNPROCESSABLE_ENTITY, detail).with_field(field)
}

/// serde quotes a value of the wrong type, and that may be a secret: `"auth": "Bearer ..."`.
fn without_value(complaint: String) -> String {
    match complaint.strip_prefix("invalid type: ").and_then(|rest| rest.rsplit_once(", expected ")) {
        Some((_, wanted)) => format!("expected {wanted}"),
        None => complaint,
    }
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        let (status, code) = match &error {
            Error::Forbidden(_) => (StatusCode::FORBIDDEN, "forbidden"),
            Error::NotFound(_) => (StatusCode::NOT_FOUND, "not_found"),
            Error::Invalid { .. } => (StatusCode::UNPROCESSABLE_ENTITY, "invalid_value"),
            Error::ForbiddenUrl { .. } => (StatusCode::UNPROCESSABLE_ENTITY, "forbidden_url"),
            Error::RateLimited { retry_after } => return Refusal::RateLimited { retry_after: *retry_after }.into(),
            Error::Change(change) => match change {
                ChangeError::NotFound(_) => (StatusCode::NOT_FOUND, "not_found"),
                ChangeError::NameTaken(_) => (StatusCode::CONFLICT, "name_taken"),
                ChangeError::HostTaken(_) => (StatusCode::CONFLICT, "host_taken"),
                ChangeError::NameRetired(_) => (StatusCode::CONFLICT, "name_retired"),
                ChangeError::LastAdmin(_) => (StatusCode::CONFLICT, "last_admin"),
                ChangeError::NoSuccessor(_) => (StatusCode::CONFLICT, "no_successor"),
                ChangeError::OwnsAgents { .. } => (StatusCode::CONFLICT, "owns_agents"),
                ChangeError::EndpointLimit => (StatusCode::CONFLICT, "endpoint_limit"),
                ChangeError::DefaultTenant => (StatusCode::CONFLICT, "default_tenant"),
                ChangeError::UpgradePending(_) => (StatusCode::CONFLICT, "upgrade_pending"),
                ChangeError::CheckInUse { .. } => (StatusCode::CONFLICT, "check_in_use"),
                ChangeError::Invalid(_) | ChangeError::UnknownCheck(_) => {
                    (StatusCode::UNPROCESSABLE_ENTITY, "invalid_value")
                }
                ChangeError::Store(cause) => return Refusal::from(cause.clone()).into(),
            },
            Error::Task(TaskError::StorageFull(_)) => (StatusCode::TOO_MANY_REQUESTS, "storage_full"),
            Error::Task(TaskError::Overloaded(_)) => (StatusCode::TOO_MANY_REQUESTS, "rate_limited"),
            Error::Task(TaskError::ShuttingDown | TaskError::Unavailable) => {
                (StatusCode::SERVICE_UNAVAILABLE, "unavailable")
            }
            Error::Task(TaskError::NotAwaitingApproval) => (StatusCode::CONFLICT, "not_awaiting_approval"),
            Error::Task(_) => (StatusCode::CONFLICT, "not_cancelable"),
        };
        Self::coded(status, code, &error).with_field(error.field())
    }
}

impl From<ApplyError> for Problem {
    fn from(error: ApplyError) -> Self {
        match error {
            ApplyError::Refused { field, cause } if field.is_empty() => cause.into(),
            ApplyError::Refused { field, cause: Error::Invalid { reason, .. } } => {
                Self::new(StatusCode::UNPROCESSABLE_ENTITY, format_args!("{field}: {reason}")).with_field(Some(&field))
            }
            ApplyError::Refused { field, cause } => {
                let problem = Self::from(cause);
                let detail = format!("{field}: {}", problem.detail());
                problem.with_detail(detail).with_field(Some(field))
            }
            ApplyError::Stopped { made, at, cause } => {
                let problem = Self::from(cause);
                let detail =
                    format!("made {made} of the changes, then stopped at {at}: {}; apply it again", problem.detail());
                problem.with_detail(detail).with_field(None::<&str>)
            }
        }
    }
}
