//! What a mock remote says, in A2A 1.0. States are spelled without their prefix: `WORKING`, `INPUT_REQUIRED`.

use serde_json::{Value, json};

use super::{Reply, Request};
use crate::support::merged;

pub const CARD_PATH: &str = "/.well-known/agent-card.json";

/// The script of a remote that answers `done` at once.
pub fn completes(request: &Request) -> Reply {
    let task = task("COMPLETED", Some("done"));
    request.result(if request.is_send() { json!({"task": task}) } else { task })
}

pub fn task(state: &str, answer: Option<&str>) -> Value {
    let task = json!({"id": "remote-task", "contextId": "remote-context", "status": status_of(state)});
    match answer {
        Some(words) => merged(task, json!({"artifacts": [artifact(words)]})),
        None => task,
    }
}

/// An artifact update event.
pub fn chunk(words: &str, append: bool) -> Value {
    json!({"artifactUpdate": update(json!({"artifact": artifact(words), "append": append}))})
}

/// A status update event.
pub fn status(state: &str) -> Value {
    json!({"statusUpdate": update(json!({"status": status_of(state)}))})
}

pub fn status_saying(state: &str, words: &str) -> Value {
    json!({"statusUpdate": update(json!({"status": merged(status_of(state), json!({"message": said(words)}))}))})
}

/// An agent's message with a new id.
pub fn said(words: &str) -> Value {
    json!({"messageId": uuid::Uuid::new_v4(), "role": "ROLE_AGENT", "parts": [{"text": words}]})
}

/// A task that waits for the answer to `question`, whose message has the id `id`.
pub fn asking(id: &str, question: &str) -> Value {
    let message = merged(said(question), json!({"messageId": id}));
    merged(
        task("INPUT_REQUIRED", None),
        json!({"status": merged(status_of("INPUT_REQUIRED"), json!({"message": message}))}),
    )
}

pub fn card(origin: &str, streaming: bool) -> Value {
    let interface = json!({"url": format!("{origin}/"), "protocolBinding": "JSONRPC", "protocolVersion": "1.0"});
    merged(profile(streaming), json!({"supportedInterfaces": [interface]}))
}

pub fn legacy_card(origin: &str, streaming: bool) -> Value {
    merged(profile(streaming), json!({"url": format!("{origin}/"), "protocolVersion": "0.3.0"}))
}

fn profile(streaming: bool) -> Value {
    json!({
        "name": "Mock",
        "description": "Scripted peer",
        "version": "1",
        "capabilities": {"streaming": streaming},
        "defaultInputModes": ["text/plain", "application/json"],
        "defaultOutputModes": ["text/plain", "application/json"],
        "skills": [{"id": "scripted", "name": "Scripted", "description": "Follows a script", "tags": ["test"]}],
    })
}

fn status_of(state: &str) -> Value {
    json!({"state": format!("TASK_STATE_{state}")})
}

fn artifact(words: &str) -> Value {
    json!({"artifactId": "a", "parts": [{"text": words}]})
}

fn update(fields: Value) -> Value {
    merged(json!({"taskId": "remote-task", "contextId": "remote-context"}), fields)
}
