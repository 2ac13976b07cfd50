//! Tools as models read them, and arguments as models write them.

use serde_json::{Value, json};

use super::{read, scene, to, tools};
use crate::support::{a2a::text, merged};

fn assert_plain(schema: &Value) {
    assert!(schema["type"].is_string(), "{schema}");
    for keyword in ["additionalProperties", "$ref", "anyOf", "oneOf", "allOf", "const"] {
        assert_eq!(schema.get(keyword), None, "{schema}");
    }
    assert!(schema["enum"].as_array().into_iter().flatten().all(Value::is_string), "{schema}");
    let properties = schema["properties"].as_object().into_iter().flat_map(|properties| properties.values());
    properties.chain(schema.get("items")).for_each(assert_plain);
}

#[tokio::test]
async fn each_argument_has_one_plain_type() {
    let (world, _, agent) = scene().await;
    world.admin.settings(json!({"outbound_enabled": true})).await;
    tools(&agent).await.iter().for_each(|tool| assert_plain(&tool["inputSchema"]));
}

#[tokio::test]
async fn hints_and_descriptions_are_true_for_their_reader() {
    let (world, person, agent) = scene().await;
    world.admin.settings(json!({"outbound_enabled": true})).await;
    world.admin.mailbox_with(json!({"owner": person.name})).await;
    assert!(!json!(tools(&person).await).to_string().contains("read_messages"));

    let listed = tools(&agent).await;
    assert!(listed[0]["description"].as_str().unwrap().contains("read_messages"));
    let destructive = listed.iter().filter(|tool| tool["annotations"]["destructiveHint"] == true);
    assert_eq!(super::each(destructive, "name"), ["send_message", "reply", "call_a2a_agent", "cancel_a2a_task"]);
}

#[tokio::test]
async fn an_optional_argument_that_is_only_filled_in_is_absent() {
    let (world, person, agent) = scene().await;
    world.admin.settings(json!({"outbound_enabled": true})).await;
    let listed = tools(&agent).await;
    for filler in [json!(null), json!(""), json!(0)] {
        let filled = |tool: &str, given: Value| {
            let schema = &listed.iter().find(|listed| listed["name"] == tool).unwrap()["inputSchema"];
            let names = schema["properties"].as_object().unwrap().keys();
            merged(names.map(|name| (name.clone(), filler.clone())).collect(), given)
        };
        let sent = person.tool("send_message", filled("send_message", to(&agent.name, "hi"))).await;
        let got = read(&agent, filled("read_messages", json!({}))).await.remove(0);
        assert_eq!((got.get("parts"), got.get("metadata")), (None, None));

        let id = json!({"message_id": sent["message_id"]});
        for piece in [json!({"message": "a", "state": "working"}), json!({"message": "b"})] {
            agent.tool("reply", filled("reply", merged(id.clone(), piece))).await;
        }
        assert_eq!(person.tool("message_status", filled("message_status", id)).await["reply"], "ab");
        for list in ["list_agents", "list_endpoints"] {
            agent.tool(list, filled(list, json!({}))).await;
        }
    }
}

#[tokio::test]
async fn a_value_in_quotes_is_read_as_meant() {
    let (_world, person, agent) = scene().await;
    let quoted = json!({
        "data": " {\"depth\": 4}",
        "metadata": "{\"ticket\": \"7\"}",
        "files": r#"[{"name": "", "bytes": "", "url": "https://files.test/a"}, {"url": ""}]"#,
        "new_thread": "True",
        "wait_seconds": "0.01",
    });
    person.tool("send_message", merged(to(&agent.name, "{\"stays\": \"text\"}"), quoted)).await;

    let got = read(&agent, json!({"limit": "5", "lease_seconds": 60.0})).await.remove(0);
    let parts = json!([{"kind": "data", "data": {"depth": 4}}, {"kind": "file", "url": "https://files.test/a"}]);
    assert_eq!([&got["parts"], &got["metadata"]], [&parts, &json!({"ticket": "7"})]);
    assert_eq!(got["message"], "{\"stays\": \"text\"}");

    let reply = json!({"message_id": got["message_id"], "lease": got["lease"].to_string(), "state": "INPUT_REQUIRED"});
    assert_eq!(agent.tool("reply", reply).await["state"], "input-required");
}

#[tokio::test]
async fn a_reply_numbered_0_is_a_repeat_only_if_it_says_the_same() {
    let (_world, caller, agent) = scene().await;
    let task = caller.submit(&agent.name, "go").await;
    agent.read_one().await;
    for (seq, words) in [(0, "a"), (0, "a"), (0, "b"), (1, "c"), (0, "b"), (1, "c")] {
        agent.tool("reply", json!({"message_id": task["id"], "seq": seq, "message": words, "state": "working"})).await;
    }
    assert_eq!(text(&caller.get_task(&agent.name, &task).await), "abc");
}
