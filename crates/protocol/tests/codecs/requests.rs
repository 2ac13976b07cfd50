//! Requests as callers really write them, and the errors that bad ones get.

use http::Method;
use postern_protocol::{Content, Error, ErrorKind, MAX_DEPTH, Reply, Request, TaskState, jsonrpc, rest};
use serde_json::{Value, json};

fn call(method: &str, params: Value) -> Result<Request, Error> {
    let body = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params});
    jsonrpc::read_request(body.to_string().as_bytes()).1
}

fn send_part(part: Value) -> Result<Content, Error> {
    match call("message/send", json!({"message": {"role": "user", "parts": [part]}}))? {
        Request::Send(mut send) => Ok(send.message.parts.remove(0).content),
        other => panic!("{other:?}"),
    }
}

#[test]
fn a_bad_envelope_gets_its_standard_code() {
    for (body, code) in [
        ("", -32700),
        ("{", -32700),
        (r#"{"method":"tasks/get"} x"#, -32700),
        ("[]", -32600),
        (r#"["2.0",1,"tasks/get",{"id":"t"}]"#, -32600),
        ("7", -32600),
        (r#"{"jsonrpc":"2.0","id":1}"#, -32600),
        (r#"{"jsonrpc":"2.0","id":1,"method":5}"#, -32600),
        (r#"{"jsonrpc":"1.0","id":1,"method":"tasks/get"}"#, -32600),
        (r#"{"jsonrpc":"2.0","id":{},"method":"tasks/get"}"#, -32600),
        (r#"{"id":1,"method":"GetTask","params":{"id":"t"}}"#, -32600),
        (r#"{"jsonrpc":"2.0","id":1,"method":"nope"}"#, -32601),
        (r#"{"jsonrpc":"2.0","id":1,"method":"tasks/get"}"#, -32602),
        (r#"{"jsonrpc":"2.0","id":1,"method":"tasks/get","params":["t",null,null,null]}"#, -32602),
    ] {
        assert_eq!(jsonrpc::read_request(body.as_bytes()).1.unwrap_err().kind.code(), code, "{body}");
    }
}

#[test]
fn a_response_repeats_the_id_digit_for_digit() {
    for id in ["7", r#""7""#, "90071992547409931234", "null"] {
        let (exchange, _) = jsonrpc::read_request(format!(r#"{{"id":{id},"method":"tasks/get"}}"#).as_bytes());
        let expected = format!(r#"{{"jsonrpc":"2.0","id":{id},"result":null}}"#);
        assert_eq!(exchange.success(&Reply::Deleted), expected);
    }
}

#[test]
fn bad_params_name_the_field_at_fault() {
    let with = |key: &str, value: Value| {
        let mut message = json!({"messageId": "m", "role": "ROLE_USER", "parts": [{"text": "hi"}]});
        message[key] = value;
        json!({"message": message})
    };
    for (method, params, field) in [
        ("SendMessage", json!({}), "message"),
        ("SendMessage", with("parts", json!([])), "message.parts"),
        ("SendMessage", with("parts", json!([{"text": "a"}, {"text": 5}])), "message.parts[1].text"),
        ("SendMessage", with("parts", json!([{}])), "message.parts[0]"),
        ("SendMessage", with("parts", json!([{"text": "a", "url": "b"}])), "message.parts[0]"),
        ("SendMessage", with("parts", json!([{"raw": "not base64!"}])), "message.parts[0]"),
        ("SendMessage", with("parts", json!([{"kind": "song", "text": "a"}])), "message.parts[0].kind"),
        ("SendMessage", with("messageId", Value::Null), "message.messageId"),
        ("SendMessage", with("role", Value::Null), "message.role"),
        ("SendMessage", with("role", json!("boss")), "message.role"),
        ("SendMessage", with("contextId", json!("a\0b")), "message.contextId"),
        ("SendMessage", with("metadata", json!("text")), "message.metadata"),
        ("GetTask", json!({"id": "t", "historyLength": -1}), "historyLength"),
        ("CancelTask", json!({"id": 5}), "id"),
        ("ListTasks", json!({"pageSize": 0}), "pageSize"),
        ("ListTasks", json!({"pageSize": 101}), "pageSize"),
        ("ListTasks", json!({"status": "sleepy"}), "status"),
        ("ListTasks", json!({"statusTimestampAfter": "noon"}), "statusTimestampAfter"),
        ("GetTaskPushNotificationConfig", json!({"id": "p"}), "taskId"),
        ("tasks/pushNotificationConfig/delete", json!({"id": "t"}), "pushNotificationConfigId"),
    ] {
        let error = call(method, params).unwrap_err();
        assert_eq!((error.kind, error.field.as_deref()), (ErrorKind::InvalidParams, Some(field)), "{error}");
    }
}

#[test]
fn an_error_does_not_repeat_a_huge_input() {
    let error = call("GetTask", json!({"id": "t", "historyLength": "x".repeat(100_000)})).unwrap_err();
    assert!(error.message.len() < 400, "{}", error.message.len());
}

#[test]
fn only_0_3_leaves_the_wait_to_the_server() {
    let message = json!({"messageId": "m", "role": "user", "parts": [{"text": "hi"}]});
    for (method, configuration, blocking) in [
        ("SendMessage", json!({}), Some(true)),
        ("SendMessage", json!({"returnImmediately": true}), Some(false)),
        ("message/send", Value::Null, None),
        ("message/send", json!({"blocking": true}), Some(true)),
        ("message/send", json!({"blocking": false}), Some(false)),
    ] {
        let request = call(method, json!({"message": message, "configuration": configuration}));
        assert!(matches!(request, Ok(Request::Send(send)) if send.blocking == blocking), "{method} {configuration}");
    }
}

#[test]
fn loosely_written_parts_are_read() {
    let text = Content::Text("hi".into());
    for (part, content) in [
        (json!({"type": "text", "text": "hi", "metadata": null}), text.clone()),
        (json!({"text": "hi", "data": null, "url": ""}), text),
        (json!({"data": null}), Content::Data(Value::Null.into())),
        (json!({"raw": "-_8"}), Content::Bytes("+/8=".into())),
        (json!({"file": {"bytes": "YW\r\nJj\n"}}), Content::Bytes("YWJj".into())),
    ] {
        assert_eq!(send_part(part), Ok(content));
    }
}

#[test]
fn unknown_members_are_ignored_and_original_field_names_read() {
    let message = json!({"message_id": "m", "role": 1, "parts": [{"text": "hi", "x": 1}], "id": 5, "status": "sent"});
    let request = call("SendMessage", json!({"message": message, "extra": []}));
    assert!(matches!(request, Ok(Request::Send(send)) if send.message.message_id == "m"));
}

#[test]
fn nesting_is_limited_even_where_it_is_not_parsed() {
    // The envelope, its params, the message, its parts and the part.
    let room = MAX_DEPTH - 5;
    let nested = |depth| (0..depth).fold(json!("[[[\"\\"), |inner, _| json!([inner]));
    assert!(send_part(json!({"data": nested(room)})).is_ok());
    for part in [json!({"data": nested(room + 1)}), json!({"text": "a", "unknown": nested(room + 1)})] {
        assert_eq!(send_part(part).unwrap_err().kind, ErrorKind::InvalidRequest);
    }
    let endless = "[".repeat(1_000_000);
    let refused = rest::read_request(&Method::POST, "message:send", "", endless.as_bytes());
    assert_eq!(refused.unwrap_err().kind, ErrorKind::InvalidRequest);
}

#[test]
fn http_json_reads_its_path_and_query() {
    let get = |path, query| rest::read_request(&Method::GET, path, query, b"");
    let task = Request::GetTask { task_id: "a/b".into(), history_length: Some(2) };
    assert_eq!(get("tasks/a%2Fb", "historyLength=2"), Ok(task));
    assert_eq!(get("tasks/t:subscribe", ""), Ok(Request::Subscribe { task_id: "t".into() }));
    let config = Request::GetPushConfig { task_id: "t".into(), config_id: Some("p:1".into()) };
    assert_eq!(get("tasks/t/pushNotificationConfigs/p:1", ""), Ok(config));

    let Ok(Request::ListTasks(query)) = get("tasks", "status=TASK_STATE_WORKING&includeArtifacts=true") else {
        panic!("not a list")
    };
    assert_eq!((query.state, query.include_artifacts, query.page_size), (Some(TaskState::Working), true, 50));
    assert_eq!(get("tasks", "pageSize=many").unwrap_err().field.as_deref(), Some("pageSize"));
    assert_eq!(get("message:send", "").unwrap_err().kind, ErrorKind::MethodNotFound);
}
