//! Writing and reading A2A documents as plain JSON, so that tests do not lean on the codecs that they check.

use serde_json::{Value, json};
use uuid::Uuid;

/// A 1.0 message with a new id.
pub fn message(words: &str) -> Value {
    json!({"messageId": Uuid::new_v4(), "role": "ROLE_USER", "parts": [{"text": words}]})
}

/// A 0.3 message with a new id.
pub fn legacy_message(words: &str) -> Value {
    json!({"kind": "message", "messageId": Uuid::new_v4(), "role": "user", "parts": [{"kind": "text", "text": words}]})
}

pub fn envelope(method: &str, params: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": 7, "method": method, "params": params})
}

/// The state of a task or a status update in the 0.3 spelling, whichever generation it came in.
pub fn state(task: &Value) -> String {
    let state = task["status"]["state"].as_str().unwrap_or_else(|| panic!("no state in {task}"));
    state.trim_start_matches("TASK_STATE_").to_lowercase().replace('_', "-")
}

/// The text of all of a task's artifacts.
pub fn text(task: &Value) -> String {
    items(&task["artifacts"]).map(parts_text).collect()
}

/// The text of a task's status message: a question, or the reason for a failure.
pub fn status_text(task: &Value) -> String {
    parts_text(&task["status"]["message"])
}

/// The text of a message or an artifact.
pub fn parts_text(holder: &Value) -> String {
    items(&holder["parts"]).filter_map(|part| part["text"].as_str()).collect()
}

/// The state in the last event of a 1.0 stream, which is a status update or a whole task.
pub fn ending(events: &[Value]) -> String {
    let last = events.last().expect("an empty stream");
    state(last.get("statusUpdate").unwrap_or(&last["task"]))
}

/// The text that a client holds after applying 1.0 stream events.
pub fn assemble(events: &[Value]) -> String {
    let mut held: Vec<(&Value, String)> = Vec::new();
    for event in events {
        if let Some(task) = event.get("task") {
            held = items(&task["artifacts"]).map(|artifact| (&artifact["artifactId"], parts_text(artifact))).collect();
        }
        if let Some(update) = event.get("artifactUpdate") {
            let (id, chunk) = (&update["artifact"]["artifactId"], parts_text(&update["artifact"]));
            match held.iter_mut().find(|(known, _)| *known == id) {
                Some((_, text)) if update["append"] == true => text.push_str(&chunk),
                Some((_, text)) => *text = chunk,
                None => held.push((id, chunk)),
            }
        }
    }
    held.into_iter().map(|(_, text)| text).collect()
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}
