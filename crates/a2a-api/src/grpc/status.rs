//! A2A's errors and HTTP's refusals as gRPC statuses.

use std::{collections::HashMap, time::Duration};

use axum::{
    body::to_bytes,
    http::{
        HeaderValue, StatusCode,
        header::{CONTENT_LENGTH, CONTENT_TYPE, RETRY_AFTER},
    },
    response::Response,
};
use postern_protocol::{ERROR_DOMAIN, Error, ErrorKind};
use serde_json::Value;
use tonic::{Code, Status, metadata::MetadataMap};
use tonic_types::{ErrorDetails, StatusExt};

/// A status travels in headers, with its text up to three times, and clients take 8 KiB of those.
const MAX_TEXT_BYTES: usize = 900;
const MAX_PROBLEM_BYTES: usize = 64 * 1024;

pub fn of_error(error: &Error) -> Status {
    let code = match error.kind.grpc_status() {
        "INVALID_ARGUMENT" => Code::InvalidArgument,
        "NOT_FOUND" => Code::NotFound,
        "FAILED_PRECONDITION" => Code::FailedPrecondition,
        _ => Code::Internal,
    };
    let text = shortened(&error.message);
    let mut details = ErrorDetails::with_error_info(error.kind.reason(), ERROR_DOMAIN, HashMap::new());
    if let Some(field) = &error.field {
        details.add_bad_request_violation(shortened(field), text);
    }
    Status::with_error_details(code, text, details)
}

/// What fails on our side in mid-stream is a stop, overload or the database, after which a client subscribes again.
pub fn of_broken_stream(error: &Error) -> Status {
    if error.kind == ErrorKind::Internal { Status::unavailable(shortened(&error.message)) } else { of_error(error) }
}

/// An HTTP refusal of a gRPC call, as the status that a gRPC client can read. Its headers become metadata.
pub async fn as_status(response: Response) -> Response {
    let code = match response.status() {
        StatusCode::OK => return response,
        StatusCode::BAD_REQUEST => Code::InvalidArgument,
        StatusCode::UNAUTHORIZED => Code::Unauthenticated,
        StatusCode::FORBIDDEN => Code::PermissionDenied,
        StatusCode::NOT_FOUND => Code::NotFound,
        StatusCode::REQUEST_TIMEOUT => Code::DeadlineExceeded,
        StatusCode::PAYLOAD_TOO_LARGE | StatusCode::TOO_MANY_REQUESTS => Code::ResourceExhausted,
        StatusCode::NOT_IMPLEMENTED => Code::Unimplemented,
        StatusCode::SERVICE_UNAVAILABLE => Code::Unavailable,
        _ => Code::Internal,
    };
    let (mut head, body) = response.into_parts();
    let problem = to_bytes(body, MAX_PROBLEM_BYTES).await.unwrap_or_default();
    let problem: Value = serde_json::from_slice(&problem).unwrap_or_default();
    let text = problem["detail"].as_str().or(head.status.canonical_reason()).unwrap_or_default();

    let mut details = ErrorDetails::new();
    if let Some(seconds) = head.headers.get(RETRY_AFTER).and_then(|value| value.to_str().ok()?.parse().ok()) {
        details.set_retry_info(Some(Duration::from_secs(seconds)));
    }
    head.headers.remove(CONTENT_LENGTH);
    head.headers.remove(CONTENT_TYPE);
    head.headers.insert("grpc-accept-encoding", HeaderValue::from_static("identity"));
    let metadata = MetadataMap::from_headers(head.headers);
    Status::with_error_details_and_metadata(code, shortened(text), details, metadata).into_http()
}

fn shortened(text: &str) -> &str {
    &text[..text.floor_char_boundary(MAX_TEXT_BYTES)]
}
