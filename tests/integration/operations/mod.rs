//! Faults, overload, telemetry and `postern doctor`.

mod authorities;
mod databases;
mod disks;
mod doctor;
mod faults;
mod memory;
mod metrics;
mod overload;
mod traces;

use serde_json::json;

use crate::support::{Caller, Response, a2a::message};

/// The reply to a send that does not wait, whatever its status.
async fn try_send(caller: &Caller, agent: &str, words: &str) -> Response {
    let params = json!({"message": message(words), "configuration": {"returnImmediately": true}});
    caller.rpc(agent, "SendMessage", params).await
}

#[track_caller]
fn assert_refused(response: &Response, status: u16, cause: &str) {
    assert_eq!((response.status, response.header("retry-after")), (status, Some("1")), "{response:?}");
    assert!(response.text.contains(cause), "{response:?}");
}
