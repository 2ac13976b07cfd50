//! The server's side of the HTTP+JSON binding, which is spoken for A2A 1.0 only.

use http::{Method, StatusCode};
use percent_encoding::percent_decode_str;
use serde_json::json;

use crate::{
    Error, ErrorKind, Operation, Reply, Request, Version,
    json::{check_depth, to_text},
    request::{self, EncodedReply, ParamsSource},
};

/// Reads an HTTP+JSON request. `path` is relative to the interface's URL, and still percent-encoded.
pub fn read_request(method: &Method, path: &str, query: &str, body: &[u8]) -> Result<Request, Error> {
    let (operation, task_id, config_id) = route(method, path)
        .ok_or_else(|| Error::new(ErrorKind::MethodNotFound, "A2A has no operation with this method and path"))?;
    let json = (method == Method::POST && !body.is_empty()).then_some(body);
    json.map(check_depth).transpose()?;
    let decoded = |segment| percent_decode_str(segment).decode_utf8_lossy().into_owned();
    let source = ParamsSource { json, query, task_id: task_id.map(decoded), config_id: config_id.map(decoded) };
    request::decode(operation, Version::V1, source)
}

/// The operation, and the ids of the task and the push config that the path names.
fn route<'a>(method: &Method, path: &'a str) -> Option<(Operation, Option<&'a str>, Option<&'a str>)> {
    let path = path.trim_matches('/');
    let (resource, verb) = match path.rsplit_once(':') {
        Some((resource, verb @ ("send" | "stream" | "cancel" | "subscribe"))) => (resource, verb),
        _ => (path, ""),
    };
    let segments: Vec<_> = resource.splitn(5, '/').collect();
    let operation = match (method.as_str(), segments.as_slice(), verb) {
        ("POST", ["message"], "send") => Operation::Send,
        ("POST", ["message"], "stream") => Operation::Stream,
        ("GET", ["tasks"], "") => Operation::ListTasks,
        ("GET", ["tasks", _], "") => Operation::GetTask,
        ("POST", ["tasks", _], "cancel") => Operation::Cancel,
        // The specification's prose says POST, and its proto GET.
        ("GET" | "POST", ["tasks", _], "subscribe") => Operation::Subscribe,
        ("POST", ["tasks", _, "pushNotificationConfigs"], "") => Operation::CreatePushConfig,
        ("GET", ["tasks", _, "pushNotificationConfigs"], "") => Operation::ListPushConfigs,
        ("GET", ["tasks", _, "pushNotificationConfigs", _], "") => Operation::GetPushConfig,
        ("DELETE", ["tasks", _, "pushNotificationConfigs", _], "") => Operation::DeletePushConfig,
        ("GET", ["extendedAgentCard"], "") => Operation::GetExtendedCard,
        _ => return None,
    };
    Some((operation, segments.get(1).copied(), segments.get(3).copied()))
}

pub fn success(reply: &Reply) -> String {
    to_text(&EncodedReply(Version::V1, reply))
}

pub fn failure(error: &Error) -> (StatusCode, String) {
    let (status, name) = error.kind.statuses();
    let body = json!({
        "error": {"code": status.as_u16(), "status": name, "message": error.message, "details": error.details()},
    });
    (status, to_text(&body))
}
