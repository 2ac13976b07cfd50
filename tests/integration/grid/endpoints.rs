//! The tools that call a registered endpoint.

use std::time::Duration;

use serde_json::{Value, json};

use super::{each, scene};
use crate::support::{Caller, Mock, Reply, World, merged, mock, until};

struct Partner {
    world: World,
    agent: Caller,
    remote: Mock,
    name: String,
}

impl Partner {
    async fn start(script: fn(&mock::Request) -> Reply) -> Self {
        let ((world, _, agent), remote) = (scene().await, Mock::start(script).await);
        world.admin.settings(json!({"outbound_enabled": true})).await;
        let name = world.admin.endpoint(json!({"url": remote.url, "auth": {"type": "bearer", "token": "hush"}})).await;
        Self { world, agent, remote, name }
    }

    fn arguments(&self, fields: Value) -> Value {
        merged(json!({"endpoint": self.name, "message": "pay"}), fields)
    }

    async fn call(&self, fields: Value) -> Value {
        self.agent.tool("call_a2a_agent", self.arguments(fields)).await
    }

    async fn outcome(&self, call: &Value) -> Value {
        self.agent.tool("get_a2a_task", json!({"task_id": call["task_id"], "wait_seconds": 50})).await
    }
}

#[tokio::test]
async fn an_agent_sees_its_endpoints_but_no_url_or_credential() {
    let partner = Partner::start(mock::completes).await;
    let other = partner.world.admin.mailbox().await;
    let reserved = partner.world.admin.endpoint(json!({"url": partner.remote.url, "agents": [other.name]})).await;

    let list = partner.agent.tool("list_endpoints", json!({})).await;
    assert_eq!(each(list["endpoints"].as_array().unwrap(), "name"), [&partner.name]);
    assert_eq!(list["endpoints"][0]["skills"][0]["id"], "scripted");
    assert!(!list.to_string().contains("127.0.0.1") && !list.to_string().contains("hush"), "{list}");
    for endpoint in [&reserved, &partner.remote.url] {
        let error = partner.agent.tool_error("call_a2a_agent", partner.arguments(json!({"endpoint": endpoint}))).await;
        assert_eq!(error["code"], "endpoint_not_found");
    }
    assert!(partner.remote.sends().is_empty());
}

#[tokio::test]
async fn a_label_runs_once_across_a_restart_and_again_after_its_window() {
    let mut partner = Partner::start(mock::completes).await;
    let label = json!({"dedup_label": "order-17"});
    let first = partner.call(label.clone()).await;
    assert_eq!([&first["state"], &first["text"]], ["completed", "done"]);

    partner.world.restart().await;
    assert_eq!(partner.call(label.clone()).await, merged(first, json!({"replayed": true})));
    assert_eq!(partner.remote.sends().len(), 1);

    partner.world.clock.advance(Duration::from_secs(3600));
    assert_eq!(partner.call(label).await["replayed"], false);
    assert_eq!(partner.remote.sends().len(), 2);
}

#[tokio::test]
async fn an_answer_after_the_wait_is_collected_and_the_label_held_meanwhile() {
    let partner = Partner::start(|_| Reply::Hold).await;
    let call = partner.call(json!({"dedup_label": "l", "wait_seconds": 0})).await;
    assert_eq!([&call["state"], &call["possibly_delivered"]], [&json!("working"), &json!(true)]);
    let other_words = partner.arguments(json!({"dedup_label": "l", "message": "pay double"}));
    let error = partner.agent.tool_error("call_a2a_agent", other_words).await;
    assert_eq!([&error["code"], &error["task_id"]], [&json!("label_in_use"), &call["task_id"]]);

    partner.remote.held().await.answer(mock::completes);
    let outcome = partner.outcome(&call).await;
    assert_eq!([&outcome["text"], &outcome["possibly_delivered"]], [&json!("done"), &json!(false)]);
}

#[tokio::test]
async fn a_lost_reply_is_a_failure_that_may_have_been_delivered() {
    let partner = Partner::start(|_| Reply::HangUp).await;
    for replayed in [false, true] {
        let call = partner.call(json!({"dedup_label": "l"})).await;
        assert!(call["state"] == "failed" && call["text"] != "" && call["possibly_delivered"] == true, "{call}");
        assert_eq!((&call["replayed"], partner.remote.sends().len()), (&json!(replayed), 1));
    }
}

#[tokio::test]
async fn a_cancel_reaches_the_remote_and_can_be_repeated() {
    let partner = Partner::start(|request| match request.rpc_method() {
        "SendMessage" => request.result(json!({"task": mock::task("INPUT_REQUIRED", None)})),
        "CancelTask" => request.result(mock::task("CANCELED", None)),
        // A poll may come before the cancellation.
        _ => request.result(mock::task("INPUT_REQUIRED", None)),
    })
    .await;
    let task = json!({"task_id": partner.call(json!({})).await["task_id"]});
    for _ in 0..2 {
        assert_eq!(partner.agent.tool("cancel_a2a_task", task.clone()).await["state"], "canceled");
    }
    assert_eq!(partner.remote.posts().iter().filter(|post| post.rpc_method() == "CancelTask").count(), 1);
}

#[tokio::test]
async fn an_owner_calls_as_their_agent_and_nobody_else_sees_the_task() {
    let partner = Partner::start(mock::completes).await;
    let owner = partner.world.admin.member().await;
    let own = partner.world.admin.mailbox_with(json!({"owner": owner.name})).await;
    for agent_name in [Value::Null, json!(partner.agent.name)] {
        let error = owner.tool_error("call_a2a_agent", partner.arguments(json!({"agent_name": agent_name}))).await;
        assert_eq!(error["code"], "not_allowed");
    }

    let call = owner.tool("call_a2a_agent", partner.arguments(json!({"agent_name": own.name}))).await;
    let task = json!({"task_id": call["task_id"]});
    assert_eq!(own.tool("get_a2a_task", task.clone()).await["text"], "done");
    for tool in ["get_a2a_task", "cancel_a2a_task"] {
        assert_eq!(partner.agent.tool_error(tool, task.clone()).await["code"], "task_not_found");
    }
}

#[tokio::test]
async fn deleting_an_agent_cancels_the_calls_that_it_has_queued() {
    let partner = Partner::start(|_| Reply::status(429, json!({}))).await;
    let call = partner.call(json!({"wait_seconds": 0})).await;
    let admin = &partner.world.admin;

    admin.delete(&format!("/agents/{}", partner.agent.name)).await;

    let path = format!("/tasks/{}", call["task_id"].as_str().unwrap());
    until(async || admin.read(&path).await["state"] == "canceled").await;
}

#[tokio::test]
async fn the_endpoint_door_counts_against_the_agents_rate() {
    let (world, remote) = (World::with("limits.agent_sends_per_minute = 2").await, Mock::start(mock::completes).await);
    world.admin.settings(json!({"outbound_enabled": true})).await;
    let door = format!("v1/endpoints/{}", world.admin.endpoint(json!({"url": remote.url})).await);
    let agent = world.admin.mailbox().await;
    assert_eq!([agent.status(&door).await, agent.status(&door).await, agent.status(&door).await], [200, 200, 429]);
}
