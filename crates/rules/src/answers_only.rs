//! What is left of an agent's words under `output: "answers"`: states, questions and answers.
//!
//! Progress, metadata and the agent's history go whatever they hold. Inside an answer or a question, a tool call or a
//! thought is known only by the marks that frameworks put on it.

use postern_protocol::{
    Artifact, ArtifactUpdate, Content, Json, Message, Metadata, Part, Role, StatusUpdate, Task, TaskState, TaskStatus,
    text_of,
};

/// Postern's own, on a task that failed.
const POSSIBLY_DELIVERED: &str = "possibly_delivered";
/// A part's metadata under these keys says what the part is.
const KIND_KEYS: [&str; 3] = ["adk_type", "kagent_type", "type"];
const THOUGHT_KEYS: [&str; 3] = ["adk_thought", "kagent_thought", "thought"];
/// Marks the tool call with which an agent asks its caller.
const QUESTION_KEYS: [&str; 2] = ["adk_is_long_running", "kagent_is_long_running"];
const TRACE_KINDS: [&str; 9] = [
    "function_call",
    "function_response",
    "tool_call",
    "tool_response",
    "tool_result",
    "executable_code",
    "code_execution_result",
    "thinking",
    "reasoning",
];
/// How the JSON of a data part that holds a trace begins.
const TRACE_DATA: [&str; 2] = [r#"{"tool_results":"#, r#"{"tool_calls":"#];
const TRACE_MEDIA_TYPES: [&str; 3] =
    ["application/vnd.ag2.tool-call+json", "application/vnd.ag2.tool-result+json", "application/vnd.ag2.history+json"];

/// Cuts a task down to its answers. `is_progress` says that the task's status message is only news of its work.
pub fn task(mut task: Task, is_progress: bool) -> Task {
    task.status = status(task.status, is_progress);
    task.metadata.retain(|key, _| key == POSSIBLY_DELIVERED);
    task.artifacts = task.artifacts.into_iter().map(artifact).filter(|artifact| !artifact.parts.is_empty()).collect();

    let mut said = std::mem::take(&mut task.history).into_iter().peekable();
    while let Some(next) = said.next() {
        let kept = match (next.role, said.peek().map(|following| following.role)) {
            (Role::User, _) => Some(next),
            (_, Some(Role::User)) => question(next),
            // Some clients read the answer only here.
            (_, None) => answer(next).filter(|last| is_the_answer(last, &task)),
            _ => None,
        };
        task.history.extend(kept);
    }
    task
}

pub fn status_update(mut update: StatusUpdate, is_progress: bool) -> StatusUpdate {
    update.metadata.retain(|key, _| key == POSSIBLY_DELIVERED);
    StatusUpdate { status: status(update.status, is_progress), ..update }
}

/// Cuts an update down to its answers, or to nothing if it only adds a trace.
pub fn artifact_update(update: ArtifactUpdate) -> Option<ArtifactUpdate> {
    let mut update = ArtifactUpdate { artifact: artifact(update.artifact), metadata: Metadata::new(), ..update };
    if update.artifact.parts.is_empty() {
        if update.append && !update.last_chunk {
            return None;
        }
        // It still opens or closes the artifact for the chunks around it.
        update.artifact =
            Artifact { artifact_id: update.artifact.artifact_id, parts: vec![Part::text("")], ..Artifact::default() };
    }
    Some(update)
}

pub fn status(status: TaskStatus, is_progress: bool) -> TaskStatus {
    let keep = if status.state.is_interrupted() { question } else { answer };
    TaskStatus { message: status.message.filter(|_| !is_progress).and_then(keep), ..status }
}

pub fn artifact(artifact: Artifact) -> Artifact {
    Artifact { parts: artifact.parts.into_iter().filter_map(plain).collect(), metadata: Metadata::new(), ..artifact }
}

fn answer(message: Message) -> Option<Message> {
    with_parts(message, plain)
}

/// A tool call that is itself the question stays, with the marks by which a client knows to answer it.
fn question(message: Message) -> Option<Message> {
    with_parts(message, |mut part| {
        if !has_any(&part.metadata, &QUESTION_KEYS, |value| value == "true") {
            return plain(part);
        }
        part.metadata.retain(|key, _| KIND_KEYS.contains(&key.as_str()) || QUESTION_KEYS.contains(&key.as_str()));
        Some(part)
    })
}

fn with_parts(message: Message, keep: impl FnMut(Part) -> Option<Part>) -> Option<Message> {
    let is_thought = is_thought(&message);
    let parts: Vec<_> = message.parts.into_iter().filter_map(keep).collect();
    (!is_thought && !parts.is_empty()).then(|| Message { parts, metadata: Metadata::new(), ..message })
}

/// The part without its metadata, unless it is a trace.
fn plain(part: Part) -> Option<Part> {
    (!is_trace(&part)).then(|| Part { metadata: Metadata::new(), ..part })
}

/// Whether all of the message is marked as a thought.
pub fn is_thought(message: &Message) -> bool {
    has_any(&message.metadata, &["agno_content_category"], |value| value == "reasoning")
}

/// Whether the part is marked as a thought, a tool call or a tool's result.
pub fn is_trace(part: &Part) -> bool {
    has_any(&part.metadata, &KIND_KEYS, |kind| TRACE_KINDS.contains(&kind))
        || has_any(&part.metadata, &THOUGHT_KEYS, |value| value == "true")
        || part.media_type.as_deref().is_some_and(|media_type| TRACE_MEDIA_TYPES.contains(&media_type))
        || matches!(&part.content, Content::Data(data) if TRACE_DATA.iter().any(|start| data.as_str().starts_with(start)))
}

/// `is_wanted` gets each value's JSON, and a string's without its quotes.
fn has_any(metadata: &Metadata, keys: &[&str], is_wanted: impl Fn(&str) -> bool) -> bool {
    keys.iter().filter_map(|key| metadata.get(*key)).map(Json::as_str).any(|value| is_wanted(value.trim_matches('"')))
}

fn is_the_answer(message: &Message, task: &Task) -> bool {
    let is_all_text = message.parts.iter().all(|part| part.as_text().is_some());
    task.status.state == TaskState::Completed && is_all_text && text_of(&message.parts) == task.outcome().text
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    /// A trace as each framework marks it.
    fn traces() -> [Value; 6] {
        [
            json!({"text": "SECRET", "metadata": {"adk_thought": true}}),
            json!({"data": {"args": "SECRET"}, "metadata": {"adk_type": "function_call"}}),
            json!({"data": {"response": "SECRET"}, "metadata": {"adk_type": "function_response"}}),
            json!({"text": "SECRET", "metadata": {"type": "thinking", "signature": "s"}}),
            json!({"data": {"tool_results": [{"content": "SECRET"}]}}),
            json!({"data": {"arguments": "SECRET"}, "mediaType": "application/vnd.ag2.tool-call+json"}),
        ]
    }

    fn message(role: &str, parts: Value) -> Value {
        json!({"messageId": "m", "role": role, "parts": parts, "metadata": {"usage": "SECRET"}})
    }

    fn shown(task: Value) -> Value {
        json!(super::task(serde_json::from_value(task).unwrap(), false))
    }

    #[test]
    fn an_answer_keeps_its_words_and_its_data_and_loses_every_trace() {
        for trace in traces() {
            let parts = json!([trace, {"text": "42", "metadata": {"model": "SECRET"}}, {"data": {"sum": 42}}]);
            let task = shown(json!({
                "id": "t",
                "status": {"state": "completed", "message": message("agent", parts.clone())},
                "artifacts": [{"artifactId": "a", "parts": [trace]}, {"artifactId": "b", "parts": parts}],
                "history": [message("agent", json!([{"text": "SECRET"}])), message("agent", json!([{"text": "42"}]))],
                "metadata": {"execution": "SECRET"},
            }));
            assert!(!task.to_string().contains("SECRET"), "{task}");
            let answer = json!([{"text": "42"}, {"data": {"sum": 42}}]);
            assert_eq!([&task["artifacts"][0]["parts"], &task["status"]["message"]["parts"]], [&answer; 2]);
            assert_eq!(task["history"][0]["parts"], json!([{"text": "42"}]));
        }
    }

    #[test]
    fn a_tool_call_that_asks_the_caller_stays() {
        let marks = json!({"adk_type": "function_call", "adk_is_long_running": true});
        let asking = json!({"data": {"args": {"question": "Which?"}}, "metadata": marks});
        let parts = Vec::from_iter(traces().into_iter().chain([asking.clone()]));
        let status = json!({"state": "input-required", "message": message("agent", json!(parts))});
        assert_eq!(shown(json!({"id": "t", "status": status}))["status"]["message"]["parts"], json!([asking]));
    }
}
