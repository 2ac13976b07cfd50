//! gRPC's switch, and what no stock client would send.

use reqwest::RequestBuilder;
use serde_json::{Value, json};

use super::Http2;
use crate::support::{Caller, Site, World, a2a::envelope, fetch, run, until};

const GET_TASK: &str = "/lf.a2a.v1.A2AService/GetTask";
/// `GetTaskRequest { id: "t" }`, framed.
const REQUEST: &[u8] = b"\0\0\0\0\x03\x12\x01t";

/// The status and the text of a call that fails.
async fn refusal(request: RequestBuilder, body: &[u8]) -> (u8, String) {
    let reply = fetch(request.header("content-type", "application/grpc").body(body.to_vec())).await;
    assert_eq!((reply.status, reply.header("content-type"), &*reply.text), (200, Some("application/grpc"), ""));
    (reply.header("grpc-status").unwrap().parse().unwrap(), reply.header("grpc-message").unwrap().replace("%20", " "))
}

/// The reply to a `GetTask`, whose texts protobuf leaves readable.
pub async fn get_task(site: &Site, caller: &Caller, agent: &str, task: &Value) -> String {
    let id = task["id"].as_str().unwrap().as_bytes();
    let body = [&[0, 0, 0, 0, id.len() as u8 + 2, 0x12, id.len() as u8], id].concat();
    let request = Http2::to(site, "acme.test").post(caller, GET_TASK).header("postern-agent", agent);
    fetch(request.header("content-type", "application/grpc").body(body)).await.text
}

#[tokio::test]
async fn the_switch_opens_the_door_and_puts_it_on_cards() {
    let world = World::with("public_url = 'https://acme.test/gate'").await;
    let (caller, agent) = (world.admin.member().await, world.admin.echo().await);
    let connection = Http2::to(&world.site, "acme.test");
    let call = async || refusal(connection.post(&caller, GET_TASK).header("postern-agent", &agent), REQUEST).await;
    let last_interface = async |door: &str| -> Value {
        caller.get(&format!("/a2a/{door}")).await.json()["supportedInterfaces"].as_array_mut().unwrap().pop().unwrap()
    };
    assert_eq!(last_interface(&agent).await["protocolBinding"], "JSONRPC");
    assert!(matches!(call().await, (12, text) if text.contains("grpc_enabled")));

    run(&mut world.admin.command(&["settings", "--grpc", "on"])).await.success();
    for door in [&agent, "v1/grid"] {
        let expected =
            json!({"url": "acme.test:443", "protocolBinding": "GRPC", "protocolVersion": "1.0", "tenant": door});
        assert_eq!(last_interface(door).await, expected);
    }
    assert_eq!(call().await.0, 5);
    assert!(world.admin.read("/audit").await.to_string().contains(r#""grpc_enabled":true"#));

    world.admin.settings(json!({"a2a_enabled": false})).await;
    assert_eq!(call().await.0, 12);
}

#[tokio::test]
async fn what_is_not_one_protobuf_message_over_http2_is_refused_with_its_cause() {
    let world = World::with("limits.request_bytes = 1000").await;
    world.admin.settings(json!({"grpc_enabled": true})).await;
    let (caller, agent) = (world.admin.member().await, world.admin.echo().await);
    let connection = Http2::to(&world.site, "acme.test");
    let call = |path| connection.post(&caller, path).header("postern-agent", &agent);

    for (request, body, code, cause) in [
        (call(GET_TASK), &b""[..], 3, "exactly one"),
        (call(GET_TASK), &REQUEST.repeat(2), 3, "exactly one"),
        (call(GET_TASK), b"\0\0\0\0\x02\x12\x09", 3, "protobuf"),
        (call(GET_TASK), b"\x01\0\0\0\0", 12, "compression"),
        (call(GET_TASK), &[0; 2000], 8, "limits.request_bytes"),
        (call("/lf.a2a.v1.A2AService/Dance"), REQUEST, 12, "no such method"),
        (connection.post(&caller, GET_TASK), REQUEST, 3, "postern-agent"),
        (caller.request("POST", GET_TASK), REQUEST, 12, "HTTP/2"),
    ] {
        let (status, text) = refusal(request, body).await;
        assert!(status == code && text.contains(cause), "{cause}: {status} {text}");
    }
    let unfinished = reqwest::Body::wrap_stream(futures_util::stream::pending::<std::io::Result<Vec<u8>>>());
    let reflection = call("/grpc.reflection.v1.ServerReflection/ServerReflectionInfo").body(unfinished);
    assert_eq!(fetch(reflection.header("content-type", "application/grpc")).await.header("grpc-status"), Some("12"));
    assert_eq!(fetch(call(GET_TASK).json(&json!({}))).await.status, 415);
}

#[tokio::test]
async fn overload_is_a_status_too() {
    let world = World::with("limits.connections = 40").await;
    world.admin.settings(json!({"grpc_enabled": true})).await;
    let (caller, mailbox) = (world.admin.member().await, world.admin.mailbox().await);
    let (connection, task) = (Http2::to(&world.site, "acme.test"), caller.submit(&mailbox.name, "hi").await);
    let subscribe = envelope("SubscribeToTask", json!({"id": task["id"]}));

    let mut held = Vec::new();
    until(async || {
        held.push(connection.post(&caller, &format!("/a2a/{}", mailbox.name)).json(&subscribe).send().await.unwrap());
        held.last().unwrap().status() == 429
    })
    .await;

    let (status, text) = refusal(connection.post(&caller, GET_TASK), REQUEST).await;
    assert!(status == 8 && text.contains("whole share"), "{status} {text}");
}
