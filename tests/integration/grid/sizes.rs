//! Long texts, files and data: cut for a model, with a way to get all of them.

use serde_json::json;

use super::{answering, read, scene, to};
use crate::support::{Mock, World, a2a::text, merged, mock};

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
        caller.submit(&agent.name, &"x".repeat(12_000)).await;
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

#[tokio::test]
async fn no_mix_of_messages_makes_a_result_that_clients_hide() {
    let (world, caller, _) = scene().await;
    let long = |text: &str, length| json!(text.repeat(length));
    for (count, fields) in [
        (100, json!({"parts": [{"text": long("x", 300)}]})),
        (4, json!({"parts": [{"text": long("\"\u{1}", 9_000)}]})),
        (4, json!({"metadata": {"notes": long("x", 15_000)}})),
        (
            1,
            json!({"parts": [{"text": long("x", 32_000)}, {"data": long("x", 30_000)}], "metadata": {"a": long("x", 30_000)}}),
        ),
    ] {
        let agent = world.admin.mailbox().await;
        for _ in 0..count {
            caller.submit_with(&agent.name, "hi", fields.clone()).await;
        }
        let mut taken = 0;
        while taken < count {
            let result = agent.tool("read_messages", json!({"limit": 100})).await;
            assert!(result.to_string().len() <= 40_000, "{} characters", result.to_string().len());
            taken += result["messages"].as_array().unwrap().len().max(1);
        }
        assert!(read(&agent, json!({})).await.is_empty());
    }
}

#[tokio::test]
async fn a_file_is_sent_and_a_small_image_comes_back_as_one() {
    let image = |base64: &str| json!({"raw": base64, "mediaType": "image/png"});
    let mut drawn = mock::task("COMPLETED", Some("here"));
    drawn["artifacts"][0]["parts"] = json!([image(&"A".repeat(1_000_000)), image("iVBORw=="), {"raw": "aGk="}]);
    let ((world, person, _), remote) =
        (scene().await, Mock::start(move |request| request.result(json!({"task": drawn}))).await);
    let files = json!([{"name": "a.txt", "media_type": "text/plain", "bytes": "aGk"}]);
    let arguments = merged(to(&world.admin.front(&remote.url).await, ""), json!({"files": files, "wait_seconds": 50}));

    let result =
        person.mcp("tools/call", json!({"name": "send_message", "arguments": arguments})).await.json()["result"].take();

    let sent = json!([{"raw": "aGk=", "filename": "a.txt", "mediaType": "text/plain"}]);
    assert_eq!(remote.posts()[0].body["params"]["message"]["parts"], sent);
    assert_eq!(
        result["content"].as_array().unwrap()[1..],
        [json!({"type": "image", "data": "iVBORw==", "mimeType": "image/png"})]
    );
    assert_eq!(result["structuredContent"]["parts"][0]["size"], 750_000);
}
