//! The MCP door itself: revisions, keys, listings and bad input.

use serde_json::json;

use super::{each, read, scene, to, tools};
use crate::support::{Process, a2a::envelope, fetch, merged, until};

#[tokio::test]
async fn each_revision_with_a_handshake_gets_its_own_back_and_no_session() {
    let (_world, _, agent) = scene().await;
    for revision in ["2025-06-18", "2025-11-25"] {
        let hello =
            json!({"protocolVersion": revision, "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}});
        let response = agent.http("POST", "/mcp/v1/grid", envelope("initialize", hello)).await;
        let result = &response.json()["result"];
        assert_eq!([&result["protocolVersion"], &result["serverInfo"]["name"]], [revision, "postern"]);
        assert_eq!(response.header("mcp-session-id"), None);
    }
}

#[tokio::test]
async fn the_revision_without_a_handshake_calls_a_tool() {
    let (_world, _, agent) = scene().await;
    let meta = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientInfo": {"name": "t", "version": "1"},
        "io.modelcontextprotocol/clientCapabilities": {},
    });
    let request = (agent.request("POST", "/mcp/v1/grid").header("mcp-protocol-version", "2026-07-28"))
        .header("mcp-method", "tools/call")
        .header("mcp-name", "read_messages")
        .json(&envelope("tools/call", json!({"name": "read_messages", "_meta": meta})));
    assert_eq!(fetch(request).await.json()["result"]["structuredContent"], json!({"messages": []}));
}

#[tokio::test]
async fn a_client_can_withdraw_its_own_wait_and_nobody_elses() {
    let (world, _, agent) = scene().await;
    let other = world.admin.mailbox().await;
    let cancel = json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 7}});
    let withdrawn = async {
        let cancel_again_and_again =
            until(async || agent.http("POST", "/mcp/v1/grid", cancel.clone()).await.status != 202);
        let error = tokio::select! {
            error = agent.tool_error("read_messages", json!({"wait_seconds": 50})) => error,
            () = cancel_again_and_again => panic!("the notification was refused"),
        };
        agent.tool("send_message", to(&other.name, "still there?")).await;
        error
    };

    let (message, error) = tokio::join!(other.read_one(), withdrawn);

    assert_eq!([&error["code"], &message["message"]], ["wait_canceled", "still there?"]);
}

#[tokio::test]
async fn a_client_that_leaves_its_wait_is_no_error_in_the_log() {
    let mut server = Process::start().await;
    let (sender, agent) = (server.admin.mailbox().await, server.admin.mailbox().await);
    tokio::select! {
        sent = sender.tool("send_message", merged(to(&agent.name, "hi"), json!({"wait_seconds": 50}))) => panic!("{sent}"),
        _ = agent.read_one() => {}
    }
    agent.tool("send_message", to(&sender.name, "gone?")).await;
    server.terminate().await;
    assert!(!server.log().contains("ERROR"), "{}", server.log());
}

#[tokio::test]
async fn only_a_call_key_opens_the_door() {
    let (world, ..) = scene().await;
    for stranger in [world.admin.anyone(), world.admin.holding("wrong"), world.admin.0.clone()] {
        let response = stranger.mcp("tools/list", json!({})).await;
        assert_eq!(response.status, 401);
        assert!(response.header("www-authenticate").unwrap().starts_with("Bearer resource_metadata="));
    }
}

#[tokio::test]
async fn a_key_sees_and_calls_only_the_tools_that_it_may_use() {
    let (world, person, agent) = scene().await;
    let common = ["send_message", "message_status", "list_agents"];
    assert_eq!(each(&tools(&person).await, "name"), common);
    assert_eq!(tools(&agent).await.len(), 5);
    assert_eq!(person.tool_error("read_messages", json!({})).await["code"], "not_allowed");
    assert_eq!(agent.tool_error("list_endpoints", json!({})).await["code"], "outbound_disabled");

    world.admin.settings(json!({"outbound_enabled": true})).await;
    assert_eq!(each(&tools(&person).await, "name"), common);
    assert_eq!(person.tool_error("list_endpoints", json!({})).await["code"], "not_allowed");
    world.admin.mailbox_with(json!({"owner": person.name})).await;
    assert_eq!((tools(&person).await.len(), tools(&agent).await.len()), (7, 9));
}

#[tokio::test]
async fn every_tool_and_argument_is_described_and_documented() {
    let (world, _, agent) = scene().await;
    world.admin.settings(json!({"outbound_enabled": true})).await;
    let manual = include_str!("../../../docs/mcp.md");
    for tool in tools(&agent).await {
        assert!(tool["description"].is_string() && tool["annotations"]["readOnlyHint"].is_boolean(), "{tool}");
        assert_eq!([&tool["inputSchema"]["type"], &tool["outputSchema"]["type"]], ["object"; 2]);
        let start = format!("| `{}` |", tool["name"].as_str().unwrap());
        let row = manual.lines().find(|line| line.starts_with(&start)).unwrap();
        for (name, schema) in tool["inputSchema"]["properties"].as_object().unwrap() {
            assert!(schema["description"].is_string() && row.contains(name), "{name} in {row}");
        }
    }
}

#[tokio::test]
async fn bad_input_names_its_cause_and_changes_nothing() {
    let (world, _, agent) = scene().await;
    let sender = world.admin.mailbox().await;
    for (fault, code, cause) in [
        (json!({"to": "@nobody"}), "agent_not_found", "list_agents"),
        (json!({"to": "not a name"}), "agent_not_found", "list_agents"),
        (json!({"message": " \n"}), "empty_message", "`message`"),
        (json!({"message": 5}), "invalid_argument", "message"),
        (json!({"wait_seconds": -1}), "invalid_argument", "wait_seconds"),
        (json!({"wait_seconds": "soon"}), "invalid_argument", "wait_seconds"),
        (json!({"metadata": "urgent"}), "invalid_argument", "`metadata`"),
        (json!({"files": [{"name": "a.txt"}]}), "invalid_argument", "`files[0]`"),
        (json!({"files": [{"bytes": "not base64!"}]}), "invalid_argument", "base64"),
        (json!({"wait": 1}), "invalid_argument", "wait_seconds"),
    ] {
        let error = sender.tool_error("send_message", merged(to(&agent.name, "hi"), fault)).await;
        assert!(error["code"] == code && error["message"].as_str().unwrap().contains(cause), "{error}");
    }
    assert_eq!(sender.mcp("tools/call", json!({"name": "shout"})).await.json()["error"]["code"], -32602);
    assert!(read(&agent, json!({})).await.is_empty());
}

#[tokio::test]
async fn long_numbers_pass_through_both_ways() {
    let (world, _, agent) = scene().await;
    let data = r#"{"id":123456789012345678901234567890,"price":1.10}"#;
    let call = format!(
        r#"{{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{{"name":"send_message",
        "arguments":{{"to":"{}","message":"","data":{data}}}}}}}"#,
        agent.name
    );
    let request = world.admin.mailbox().await.request("POST", "/mcp/v1/grid");
    fetch(request.header("content-type", "application/json").body(call)).await;

    let read = agent.mcp("tools/call", json!({"name": "read_messages"})).await;
    assert!(read.text.contains(data), "{read:?}");
}
