//! The one way in which a door says no over HTTP: `application/problem+json` (RFC 9457).

use std::{borrow::Cow, fmt::Display, time::Duration};

use axum::response::{IntoResponse, Response};
use http::{
    HeaderMap, HeaderValue, StatusCode,
    header::{ALLOW, CONTENT_TYPE, RETRY_AFTER},
};
use serde::{Serialize, Serializer};
use utoipa::ToSchema;

use crate::Refusal;

/// A parser's message may quote its input, which can be long.
const MAX_TEXT_CHARACTERS: usize = 1_000;

/// A refusal or an error, as its response tells it.
#[derive(Debug, Serialize, ToSchema)]
pub struct Problem {
    /// `about:blank`, unless a protocol gives the problem a type.
    #[serde(rename = "type")]
    #[schema(value_type = String)]
    kind: Cow<'static, str>,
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
    pub const MEDIA_TYPE: &str = "application/problem+json";

    /// Makes a problem with the `code` that goes with `status`.
    pub fn new(status: StatusCode, detail: impl Display) -> Self {
        let code = match status {
            StatusCode::UNAUTHORIZED => "unauthenticated",
            StatusCode::FORBIDDEN => "forbidden",
            StatusCode::NOT_FOUND => "not_found",
            StatusCode::METHOD_NOT_ALLOWED => "method_not_allowed",
            StatusCode::PAYLOAD_TOO_LARGE => "body_too_large",
            StatusCode::UNPROCESSABLE_ENTITY => "invalid_value",
            StatusCode::TOO_MANY_REQUESTS => "rate_limited",
            StatusCode::NOT_IMPLEMENTED => "not_implemented",
            _ if status.is_server_error() => "unavailable",
            _ => "bad_request",
        };
        Self::coded(status, code, detail)
    }

    /// Makes a problem with a more exact `code`, which must never change.
    pub fn coded(status: StatusCode, code: &'static str, detail: impl Display) -> Self {
        Self {
            kind: "about:blank".into(),
            status,
            title: status.canonical_reason().unwrap_or_default(),
            code,
            detail: shortened(detail),
            field: None,
            headers: Box::default(),
        }
    }

    pub fn method_not_allowed(allowed: &'static str) -> Self {
        let mut problem = Self::new(StatusCode::METHOD_NOT_ALLOWED, format_args!("this path takes {allowed}"));
        problem.headers.insert(ALLOW, HeaderValue::from_static(allowed));
        problem
    }

    pub fn unimplemented(detail: impl Display) -> Self {
        Self::new(StatusCode::NOT_IMPLEMENTED, detail)
    }

    pub fn detail(&self) -> &str {
        &self.detail
    }

    pub fn with_detail(self, detail: impl Display) -> Self {
        Self { detail: shortened(detail), ..self }
    }

    pub fn with_field(self, field: Option<impl Display>) -> Self {
        Self { field: field.map(shortened), ..self }
    }

    /// Tells the client that nothing was done, so that trying again after `wait`, here or at another replica, is safe.
    pub fn retry_after(mut self, wait: Duration) -> Self {
        self.headers.insert(RETRY_AFTER, (wait.as_millis().div_ceil(1000) as u64).into());
        self
    }
}

impl From<Refusal> for Problem {
    fn from(refusal: Refusal) -> Self {
        let problem = Self { headers: refusal.headers().into(), ..Self::new(refusal.status(), &refusal) };
        Self { kind: refusal.problem_type().map_or(problem.kind, Cow::Owned), ..problem }
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let body = serde_json::to_string(&self).expect("a problem has only text and a number");
        (self.status, *self.headers, [(CONTENT_TYPE, Self::MEDIA_TYPE)], body).into_response()
    }
}

fn number<S: Serializer>(status: &StatusCode, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_u16(status.as_u16())
}

fn shortened(text: impl Display) -> String {
    text.to_string().chars().take(MAX_TEXT_CHARACTERS).collect()
}
