//! Long texts, files and data: cut for a model, with a way to get all of them.

use serde_json::json;

use super::{answering, read, scene, to};
use crate::support::{World, a2a::text, merged};

#[tokio::test]
async fn a_long_message_is_cut_and_can_be_read_on() {
    let (_world, caller, agent) = scene().await;
    let task = caller.submit(&agent.name, &("é".repeat(32_000) + "end")).await;
    let start = agent.read_one().await;
    assert_eq!([&start["message"], &start["truncated"]], [&json!("é".repeat(32_000)), &json!(true)]);

    let rest = read(&agent, json!({"message_id": task["id"], "offset": start["next_offset"]})).await.remove(0);
    assert_eq!([&rest["message"], &rest["truncated"]], [&json!("end"), &json!(false)]);
}

#[tokio::test]
async fn a_long_reply_is_cut_and_can_be_read_on() {
    let (world, _, sender) = scene().await;
    let send = to(&world.admin.echo().await, &"x".repeat(32_000));
    let start = sender.tool("send_message", merged(send, json!({"wait_seconds": 50}))).await;
    let rest = json!({"message_id": start["message_id"], "offset": start["next_offset"]});
    assert_eq!(sender.tool("message_status", rest).await["reply"], "x".repeat("echo: ".len()));
}

#[tokio::test]
async fn what_does_not_fit_one_result_stays_unread() {
    let (_world, caller, agent) = scene().await;
    for _ in 0..5 {
        caller.submit(&agent.name, &"x".repeat(30_000)).await;
    }
    assert_eq!([read(&agent, json!({})).await.len(), read(&agent, json!({})).await.len()], [3, 2]);
    assert_eq!(read(&agent, json!({"include_read": true})).await.len(), 3);
}

#[tokio::test]
async fn data_is_shown_and_a_files_bytes_only_on_request() {
    let (_world, caller, agent) = scene().await;
    let parts = json!([{"data": {"n": 1}}, {"raw": "aGk=", "filename": "a.txt"}]);
    let task = caller.submit_with(&agent.name, "", json!({"parts": parts})).await;
    let got = agent.read_one().await;
    let listed = json!([{"kind": "data", "data": {"n": 1}}, {"kind": "file", "filename": "a.txt", "size": 2}]);
    assert_eq!(got["parts"], listed);
    assert_eq!(read(&agent, json!({"message_id": task["id"], "full": true})).await[0]["parts"][1]["bytes"], "aGk=");

    agent.tool("reply", answering(&got, json!({"message": "seen", "data": {"n": 2}}))).await;
    let task = caller.get_task(&agent.name, &task).await;
    assert_eq!((text(&task), &task["artifacts"][0]["parts"][1]["data"]), ("seen".into(), &json!({"n": 2})));
}

#[tokio::test]
async fn an_oversized_message_is_refused_with_its_limit() {
    let world = World::with("limits = {request_bytes = 8000, task_bytes = 2000}").await;
    let (sender, agent) = (world.admin.mailbox().await, world.admin.mailbox().await);
    let send = |length| to(&agent.name, &"x".repeat(length));

    assert_eq!(sender.tool_error("send_message", send(3000)).await["code"], "too_large");
    let response = sender.mcp("tools/call", json!({"name": "send_message", "arguments": send(9000)})).await;
    assert!(response.status == 413 && response.text.contains("8000"), "{response:?}");
    assert!(read(&agent, json!({})).await.is_empty());
}
