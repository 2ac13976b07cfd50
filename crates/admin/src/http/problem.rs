//! Errors as `application/problem+json` (RFC 9457), each with a `code` that never changes.

use std::fmt::Display;

use axum::{
    Json,
    extract::rejection::{BytesRejection, QueryRejection},
    http::{HeaderMap, StatusCode, header},
    response::{IntoResponse, Response},
};
use postern_directory::ChangeError;
use postern_inbound::Refusal;
use postern_tasks::TaskError;
use serde::{Serialize, Serializer};
use utoipa::ToSchema;

use crate::{ApplyError, Error};

pub const CONTENT_TYPE: &str = "application/problem+json";

/// A parser's message may quote its input, which can be long.
const MAX_DETAIL_CHARACTERS: usize = 1_000;

#[derive(Debug, Serialize, ToSchema)]
pub struct Problem {
    #[serde(serialize_with = "number")]
    #[schema(value_type = u16)]
    status: StatusCode,
    title: &'static str,
    /// For programs.
    code: &'static str,
    /// For people: what is wrong, and what to do.
    detail: String,
    /// The field at fault, where there is just one.
    #[serde(skip_serializing_if = "Option::is_none")]
    field: Option<String>,
    #[serde(skip)]
    headers: Box<HeaderMap>,
}

impl Problem {
    fn new(status: StatusCode, code: &'static str, detail: impl Display) -> Self {
        Self {
            status,
            title: status.canonical_reason().unwrap_or_default(),
            code,
            detail: shortened(detail),
            field: None,
            headers: Box::default(),
        }
    }

    pub fn no_route() -> Self {
        Self::new(StatusCode::NOT_FOUND, "no_such_route", "there is no such route; /api/v1/openapi.json lists them all")
    }

    pub fn wrong_method() -> Self {
        let detail = "this route does not take that method; the Allow header lists those it does";
        Self::new(StatusCode::METHOD_NOT_ALLOWED, "method_not_allowed", detail)
    }

    pub fn unreadable_name(cause: impl Display) -> Self {
        Self::new(StatusCode::NOT_FOUND, "not_found", format_args!("nothing has that name or id: {cause}"))
    }

    pub fn unreadable_body(cause: &BytesRejection, limit: usize) -> Self {
        match cause.status() {
            status @ StatusCode::PAYLOAD_TOO_LARGE => {
                Self::new(status, "body_too_large", format_args!("the body may be at most {limit} bytes"))
            }
            _ => Self::malformed(cause),
        }
    }

    pub fn malformed(cause: impl Display) -> Self {
        Self::new(StatusCode::BAD_REQUEST, "malformed_json", format_args!("the body must be a JSON object: {cause}"))
    }

    pub fn unreadable_query(cause: QueryRejection) -> Self {
        Self::new(StatusCode::UNPROCESSABLE_ENTITY, "invalid_value", cause.body_text())
    }

    /// An unknown field, a missing one, or a value of the wrong type.
    pub fn misfit(error: serde_path_to_error::Error<serde_json::Error>) -> Self {
        let field = error.path().iter().next().map(|_| shortened(error.path()));
        let place = field.as_ref().map(|field| format!("{field}: ")).unwrap_or_default();
        let detail = place + &without_value(error.inner().to_string());
        Self { field, ..Self::new(StatusCode::UNPROCESSABLE_ENTITY, "invalid_value", detail) }
    }
}

/// serde quotes a value of the wrong type, and that may be a secret: `"auth": "Bearer ..."`.
fn without_value(complaint: String) -> String {
    match complaint.strip_prefix("invalid type: ").and_then(|rest| rest.rsplit_once(", expected ")) {
        Some((_, wanted)) => format!("expected {wanted}"),
        None => complaint,
    }
}

fn number<S: Serializer>(status: &StatusCode, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_u16(status.as_u16())
}

fn shortened(text: impl Display) -> String {
    text.to_string().chars().take(MAX_DETAIL_CHARACTERS).collect()
}

impl From<Refusal> for Problem {
    fn from(refusal: Refusal) -> Self {
        let code = match refusal.status() {
            StatusCode::UNAUTHORIZED => "unauthenticated",
            StatusCode::NOT_FOUND => "not_found",
            StatusCode::TOO_MANY_REQUESTS => "rate_limited",
            StatusCode::SERVICE_UNAVAILABLE => "unavailable",
            _ => "forbidden",
        };
        Self { headers: refusal.headers().into(), ..Self::new(refusal.status(), code, refusal) }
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
        Self { field: error.field().map(Into::into), ..Self::new(status, code, error) }
    }
}

impl From<ApplyError> for Problem {
    fn from(error: ApplyError) -> Self {
        match error {
            ApplyError::Refused { field, cause } if field.is_empty() => cause.into(),
            ApplyError::Refused { field, cause: Error::Invalid { reason, .. } } => {
                let detail = format_args!("{field}: {reason}");
                Self {
                    field: Some(field.clone()),
                    ..Self::new(StatusCode::UNPROCESSABLE_ENTITY, "invalid_value", detail)
                }
            }
            ApplyError::Refused { field, cause } => {
                let problem = Self::from(cause);
                Self { detail: shortened(format_args!("{field}: {}", problem.detail)), field: Some(field), ..problem }
            }
            ApplyError::Stopped { made, at, cause } => {
                let problem = Self::from(cause);
                let detail =
                    format!("made {made} of the changes, then stopped at {at}: {}; apply it again", problem.detail);
                Self { detail, field: None, ..problem }
            }
        }
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        (self.status, (*self.headers).clone(), [(header::CONTENT_TYPE, CONTENT_TYPE)], Json(self)).into_response()
    }
}
