//! Replies as agents really write them.

use postern_protocol::{
    Artifact, Binding, Error, ErrorKind, Malformed, Part, StreamEvent, Task, TaskState,
    client::{ReplyError, read_reply},
    jsonrpc, rest,
};
use serde_json::{Value, json};

fn result(result: Value) -> Result<StreamEvent, ReplyError> {
    read_reply(Binding::JsonRpc, json!({"id": "other", "result": result, "error": null}).to_string().as_bytes())
}

fn task(value: Value) -> Task {
    match result(value) {
        Ok(StreamEvent::Task(task)) => task,
        other => panic!("{other:?}"),
    }
}

#[test]
fn nulls_leftovers_and_a_time_without_zone_come_out_valid() {
    let loose = task(json!({
        "id": "t", "contextId": "c", "kind": "task", "history": [{}, {"parts": []}], "metadata": null,
        "status": {"state": "completed", "message": null, "timestamp": "2026-03-26T18:55:37.000096"},
        "artifacts": [{"name": null, "append": false, "parts": [{"type": "text", "kind": "text", "text": "hi"}]}],
    }));
    let strict = json!({
        "id": "t", "contextId": "c",
        "status": {"state": "TASK_STATE_COMPLETED", "timestamp": "2026-03-26T18:55:37.000096Z"},
        "artifacts": [{"artifactId": "0", "parts": [{"text": "hi"}]}],
    });
    assert_eq!(json!(loose), strict);
}

#[test]
fn a_state_is_read_in_any_spelling() {
    for state in [json!("canceled"), json!("TASK_STATE_CANCELED"), json!("TASK_STATE_CANCELLED"), json!(5)] {
        assert_eq!(task(json!({"id": "t", "status": {"state": state}})).status.state, TaskState::Canceled);
    }
}

#[test]
fn an_event_without_kind_is_told_by_its_members() {
    let status = result(json!({"taskId": "t", "status": {"state": "working"}}));
    assert!(matches!(status, Ok(StreamEvent::Status(_))));
    let chunk = result(json!({"taskId": "t", "artifact": {"parts": [{"text": "a"}], "append": true}}));
    assert!(matches!(chunk, Ok(StreamEvent::Artifact(update)) if update.append));
    assert!(matches!(result(json!({"parts": [{"text": "a"}]})), Ok(StreamEvent::Message(_))));
}

#[test]
fn garbage_is_refused_with_its_place() {
    let garbage = result(json!({"task": {"id": "t", "status": {"state": "sleepy"}}})).unwrap_err();
    assert!(garbage.to_string().starts_with("`result.task.status.state`"), "{garbage}");
    for nothing in [json!({}), json!("ok"), Value::Null] {
        assert!(matches!(result(nothing), Err(ReplyError::Malformed(_))));
    }
    let deep = format!(r#"{{"result":{{"parts":[{{"data":{}{}}}]}}}}"#, "[".repeat(70), "]".repeat(70));
    assert_eq!(read_reply(Binding::JsonRpc, deep.as_bytes()), Err(Malformed::TooDeep.into()));
}

#[test]
fn an_error_keeps_its_kind_over_both_bindings() {
    let error = Error::new(ErrorKind::TaskNotCancelable, "too late");
    let bodies = [
        (Binding::JsonRpc, jsonrpc::Exchange::default().failure(&error)),
        (Binding::HttpJson, rest::failure(&error).1),
    ];
    for (binding, body) in bodies {
        let Err(ReplyError::Refused(refused)) = read_reply(binding, body.as_bytes()) else { panic!("not an error") };
        assert_eq!((refused.kind, refused.message.as_str()), (Some(error.kind), "too late"));
    }
}

#[test]
fn the_answer_is_the_artifacts_joined_or_else_the_status_message() {
    let mut task = task(json!({"id": "t", "status": {"state": "failed", "message": {"parts": [{"text": "quota"}]}}}));
    assert_eq!(task.answer(), "quota");
    for (text, append, answer) in [("O", true, "O"), ("K", true, "OK"), ("OK", false, "OK"), ("K", true, "OKK")] {
        let chunk = Artifact { artifact_id: "a".into(), parts: vec![Part::text(text)], ..Artifact::default() };
        task.apply_artifact(chunk, append);
        assert_eq!(task.answer(), answer);
    }
}
