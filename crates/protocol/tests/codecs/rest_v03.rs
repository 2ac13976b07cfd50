//! HTTP+JSON 0.3, as a2a-sdk 0.3.26 reads and writes it.

use http::StatusCode;
use postern_protocol::{
    Binding, ErrorKind, Message, Metadata, StreamEvent, Version,
    client::{Call, Outgoing, Route},
    read,
};
use serde_json::{Value, json};

fn route() -> Route {
    let url = "https://agent.test/a2a/?key=1".parse().unwrap();
    Route { url, binding: Binding::HttpJson, version: Version::V03, tenant: Some("ignored".into()) }
}

/// One message in 1.0, and in this dialect.
fn spellings() -> (Message, Value) {
    let parts = json!([
        {"text": "hi"},
        {"raw": "/wA=", "filename": "a.bin", "mediaType": "application/octet-stream"},
        {"url": "https://files.test/a"},
        {"data": {"data": {"depth": 4}}},
        {"data": [1]},
    ]);
    let content = json!([
        {"text": "hi"},
        {"file": {"fileWithBytes": "L3dBPQ==", "name": "a.bin", "mimeType": "application/octet-stream"}},
        {"file": {"fileWithUri": "https://files.test/a"}},
        {"data": {"data": {"data": {"depth": 4}}}},
        {"data": {"data": {"value": [1]}}, "metadata": {"data_part_compat": true}},
    ]);
    let message = json!({"messageId": "m", "role": "ROLE_USER", "parts": parts}).to_string();
    (read(message.as_bytes()).unwrap(), json!({"messageId": "m", "role": "ROLE_USER", "content": content}))
}

#[test]
fn calls_go_to_their_routes_with_only_what_the_proto_has() {
    let (mut message, spelled) = spellings();
    message.reference_task_ids.push("earlier".into());
    let outgoing = Outgoing { message: &message, metadata: &Metadata::new(), accepted_output_modes: &[] };
    let send =
        |blocking| json!({"message": spelled, "configuration": {"acceptedOutputModes": [], "blocking": blocking}});

    for (call, request, body) in [
        (Call::Send(outgoing), "POST message:send", send(false)),
        (Call::BlockingSend(outgoing), "POST message:send", send(true)),
        (Call::Stream(outgoing), "POST message:stream", send(true)),
        (Call::Get("t"), "GET tasks/t", Value::Null),
        (Call::Cancel("t"), "POST tasks/t:cancel", json!({"name": "tasks/t"})),
        (Call::Subscribe("t"), "GET tasks/t:subscribe", Value::Null),
    ] {
        let sent = call.encode(&route());
        assert_eq!(
            format!("{} {}", sent.method, sent.url),
            request.replace(' ', " https://agent.test/a2a/v1/") + "?key=1"
        );
        assert_eq!(serde_json::from_slice::<Value>(&sent.body).unwrap_or_default(), body);
    }
}

#[test]
fn a_reply_is_read_wherever_it_holds_parts() {
    let (message, spelled) = spellings();
    let status = json!({"state": "TASK_STATE_CANCELLED", "message": spelled});
    let artifact = json!({"artifactId": "a", "parts": spelled["content"]});
    let reply = json!({"task": {"id": "t", "status": status, "artifacts": [artifact], "history": [spelled]}});

    let Ok(StreamEvent::Task(task)) = route().read_reply(reply.to_string().as_bytes()) else { panic!("no task") };

    assert_eq!((task.status.state.as_str(), task.status.message.as_ref()), ("canceled", Some(&message)));
    assert_eq!((&task.artifacts[0].parts, &task.history[0]), (&message.parts, &message));
}

#[test]
fn a_file_that_is_encoded_once_and_a_long_number_are_read_as_they_are() {
    let reply = r#"{"message": {"content": [{"file": {"fileWithBytes": "/wA="}}, {"data": {"data": {"n": 1.50}}}]}}"#;

    let Ok(StreamEvent::Message(message)) = route().read_reply(reply.as_bytes()) else { panic!("no message") };

    assert_eq!(serde_json::to_string(&message.parts).unwrap(), r#"[{"raw":"/wA="},{"data":{"n":1.50}}]"#);
}

#[test]
fn an_error_is_known_by_its_code_or_else_by_its_status() {
    for (status, body, kind) in [
        (404, json!({"message": "Task not found"}), Some(ErrorKind::TaskNotFound)),
        (404, json!({"code": -32001, "message": "gone"}), Some(ErrorKind::TaskNotFound)),
        (409, json!({"message": "Task cannot be canceled"}), Some(ErrorKind::TaskNotCancelable)),
        (501, json!({"message": "Streaming is not supported"}), Some(ErrorKind::UnsupportedOperation)),
        (404, json!({"message": "Not Found"}), None),
        (403, json!({"message": "Forbidden"}), None),
    ] {
        let error = route().read_refusal(StatusCode::from_u16(status).unwrap(), body.to_string().as_bytes());
        assert_eq!(error.map(|error| error.kind), kind.map(Some), "{body}");
    }
}
