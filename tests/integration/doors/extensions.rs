//! Extensions: published, enforced, and passed both ways.

use serde_json::json;

use super::card_path;
use crate::support::{
    Caller, Mock, Reply, World,
    a2a::{envelope, legacy_message, message},
    fetch, mock,
};

/// An agent whose remote requires one extension, offers another, and activates only the first.
async fn extended() -> (World, Mock, Caller, String) {
    let remote = Mock::start(|request| mock::completes(request).header("a2a-extensions", "urn:must")).await;
    let mut card = mock::card(&remote.url, false);
    card["capabilities"]["extensions"] = json!([{"uri": "urn:must", "required": true}, {"uri": "urn:may"}]);
    remote.serve(mock::CARD_PATH, Reply::json(card));
    let world = World::start().await;
    let (caller, agent) = (world.admin.member().await, world.admin.front(&remote.url).await);
    (world, remote, caller, agent)
}

#[tokio::test]
async fn a_required_extension_is_published_and_enforced_at_every_door() {
    let (_world, remote, caller, agent) = extended().await;
    let card = caller.get(&card_path(&agent)).await.json();
    assert_eq!(card["capabilities"]["extensions"][0], json!({"uri": "urn:must", "required": true}));
    for door in [agent.as_str(), "v1/grid"] {
        let error = caller.error(door, "SendMessage", json!({"message": message(&format!("@{agent} hi"))})).await;
        assert_eq!(error["code"], -32008);
        assert!(error["message"].as_str().unwrap().contains("urn:must"));
    }
    let arguments = json!({"to": agent, "message": "hi", "wait_seconds": 50});
    assert_eq!(caller.tool_error("send_message", arguments.clone()).await["code"], "extension_required");
    assert!(remote.sends().is_empty());

    let call = envelope("tools/call", json!({"name": "send_message", "arguments": arguments}));
    let request = caller.request("POST", "/mcp/v1/grid").header("accept", "application/json, text/event-stream");
    let reply = fetch(request.header("a2a-extensions", "urn:must").json(&call)).await.json();
    assert_eq!(reply["result"]["structuredContent"]["reply"], "done");
    assert_eq!(remote.sends()[0].header("a2a-extensions"), Some("urn:must"));
}

#[tokio::test]
async fn extensions_pass_both_ways_under_each_generations_header() {
    let (_world, remote, caller, agent) = extended().await;
    for (method, message, header) in
        [("SendMessage", message("hi"), "a2a-extensions"), ("message/send", legacy_message("hi"), "x-a2a-extensions")]
    {
        let request = caller.rpc_request(&agent, method, json!({"message": message}));
        let response = fetch(request.header(header, "urn:must, urn:may")).await;
        assert_eq!(response.header(header), Some("urn:must"), "{}", response.text);
        let asked = remote.sends().pop().unwrap().header("a2a-extensions").unwrap().replace(' ', "");
        assert_eq!(asked, "urn:must,urn:may");
    }
}
