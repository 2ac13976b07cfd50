//! A2A's errors, and what each binding calls them.

use http::StatusCode;
use serde_json::{Value, json};

use crate::Malformed;

/// The `domain` of an error's `google.rpc.ErrorInfo`.
pub const ERROR_DOMAIN: &str = "a2a-protocol.org";

/// The errors that A2A and JSON-RPC define.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    Parse,
    InvalidRequest,
    MethodNotFound,
    InvalidParams,
    Internal,
    TaskNotFound,
    TaskNotCancelable,
    PushNotificationNotSupported,
    UnsupportedOperation,
    ContentTypeNotSupported,
    InvalidAgentResponse,
    ExtendedAgentCardNotConfigured,
    ExtensionSupportRequired,
    VersionNotSupported,
}

/// One row of the specification's table of errors.
struct Names {
    kind: ErrorKind,
    code: i64,
    reason: &'static str,
    http: u16,
    grpc: &'static str,
}

const fn row(kind: ErrorKind, code: i64, reason: &'static str, http: u16, grpc: &'static str) -> Names {
    Names { kind, code, reason, http, grpc }
}

const TABLE: [Names; 14] = [
    row(ErrorKind::Parse, -32700, "PARSE_ERROR", 400, "INVALID_ARGUMENT"),
    row(ErrorKind::InvalidRequest, -32600, "INVALID_REQUEST", 400, "INVALID_ARGUMENT"),
    row(ErrorKind::MethodNotFound, -32601, "METHOD_NOT_FOUND", 404, "NOT_FOUND"),
    row(ErrorKind::InvalidParams, -32602, "INVALID_PARAMS", 400, "INVALID_ARGUMENT"),
    row(ErrorKind::Internal, -32603, "INTERNAL_ERROR", 500, "INTERNAL"),
    row(ErrorKind::TaskNotFound, -32001, "TASK_NOT_FOUND", 404, "NOT_FOUND"),
    row(ErrorKind::TaskNotCancelable, -32002, "TASK_NOT_CANCELABLE", 400, "FAILED_PRECONDITION"),
    row(ErrorKind::PushNotificationNotSupported, -32003, "PUSH_NOTIFICATION_NOT_SUPPORTED", 400, "FAILED_PRECONDITION"),
    row(ErrorKind::UnsupportedOperation, -32004, "UNSUPPORTED_OPERATION", 400, "FAILED_PRECONDITION"),
    // 1.0.1 says 400, of a part. Postern raises it only for the request itself, which HTTP calls 415, as did 1.0.0.
    row(ErrorKind::ContentTypeNotSupported, -32005, "CONTENT_TYPE_NOT_SUPPORTED", 415, "INVALID_ARGUMENT"),
    row(ErrorKind::InvalidAgentResponse, -32006, "INVALID_AGENT_RESPONSE", 500, "INTERNAL"),
    row(
        ErrorKind::ExtendedAgentCardNotConfigured,
        -32007,
        "EXTENDED_AGENT_CARD_NOT_CONFIGURED",
        400,
        "FAILED_PRECONDITION",
    ),
    row(ErrorKind::ExtensionSupportRequired, -32008, "EXTENSION_SUPPORT_REQUIRED", 400, "FAILED_PRECONDITION"),
    row(ErrorKind::VersionNotSupported, -32009, "VERSION_NOT_SUPPORTED", 400, "FAILED_PRECONDITION"),
];

impl ErrorKind {
    pub fn code(self) -> i64 {
        self.names().code
    }

    pub fn from_code(code: i64) -> Option<Self> {
        TABLE.iter().find(|row| row.code == code).map(|row| row.kind)
    }

    /// The `reason` of its `google.rpc.ErrorInfo`.
    pub fn reason(self) -> &'static str {
        self.names().reason
    }

    /// The name of its gRPC status, such as `NOT_FOUND`.
    pub fn grpc_status(self) -> &'static str {
        self.names().grpc
    }

    pub(crate) fn from_reason(reason: &str) -> Option<Self> {
        TABLE.iter().find(|row| row.reason == reason).map(|row| row.kind)
    }

    /// The HTTP status and the gRPC status name, both of which HTTP+JSON reports.
    pub(crate) fn statuses(self) -> (StatusCode, &'static str) {
        (StatusCode::from_u16(self.names().http).expect("the table holds valid statuses"), self.names().grpc)
    }

    fn names(self) -> &'static Names {
        TABLE.iter().find(|row| row.kind == self).expect("the table has a row for each kind")
    }
}

/// An error to tell a caller.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub kind: ErrorKind,
    pub message: String,
    /// The path of the field at fault.
    pub field: Option<String>,
}

impl Error {
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), field: None }
    }

    pub fn invalid(field: &str, problem: impl std::fmt::Display) -> Self {
        Self::at(ErrorKind::InvalidParams, field, problem)
    }

    pub(crate) fn at(kind: ErrorKind, field: &str, problem: impl std::fmt::Display) -> Self {
        Self { kind, message: format!("`{field}`: {problem}"), field: Some(field.to_owned()) }
    }

    /// The `google.rpc` details that both bindings carry.
    pub(crate) fn details(&self) -> Vec<Value> {
        let info = json!({
            "@type": "type.googleapis.com/google.rpc.ErrorInfo",
            "reason": self.kind.reason(),
            "domain": ERROR_DOMAIN,
        });
        let violation = self.field.as_ref().map(|field| {
            json!({
                "@type": "type.googleapis.com/google.rpc.BadRequest",
                "fieldViolations": [{"field": field, "description": self.message}],
            })
        });
        [info].into_iter().chain(violation).collect()
    }
}

impl From<Malformed> for Error {
    fn from(malformed: Malformed) -> Self {
        match malformed {
            Malformed::Syntax(_) => Self::new(ErrorKind::Parse, malformed.to_string()),
            Malformed::TooDeep => Self::new(ErrorKind::InvalidRequest, malformed.to_string()),
            Malformed::Field { field, problem } => Self::invalid(&field, problem),
        }
    }
}
