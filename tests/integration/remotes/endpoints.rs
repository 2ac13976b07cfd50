//! What stops a call to a registered endpoint, and what the caller and the admin learn of it.

use serde_json::{Value, json};

use super::{assert_answered, assert_failed, error, is_possibly_delivered, methods, reply};
use crate::support::{Caller, Mock, Reply, World, mock::completes, until};

struct Partner {
    world: World,
    agent: Caller,
    name: String,
    door: String,
}

impl Partner {
    async fn at(remote: Value) -> Self {
        let world = World::with("public_url = 'https://acme.test'").await;
        world.admin.settings(json!({"outbound_enabled": true, "signed_identity_enabled": true})).await;
        let (agent, name) = (world.admin.mailbox().await, world.admin.endpoint(remote).await);
        Self { door: format!("v1/endpoints/{name}"), world, agent, name }
    }
}

#[tokio::test]
async fn a_partner_is_not_told_who_calls() {
    let remote = Mock::start(completes).await;
    let partner = Partner::at(json!({"url": remote.url})).await;
    assert_answered(&partner.agent.send(&partner.door, "hello").await, "done");
    assert_eq!(remote.sends()[0].header("postern-caller"), None);
}

#[tokio::test]
async fn a_queued_call_stops_when_it_is_no_longer_allowed() {
    for change in ["outbound_enabled", "agents", "delete"] {
        let remote = Mock::start(reply(Reply::status(429, json!({})).header("retry-after", "100"))).await;
        let Partner { world, agent, name, .. } = Partner::at(json!({"url": remote.url})).await;
        let call = agent.tool("call_a2a_agent", json!({"endpoint": name, "message": "hello", "wait_seconds": 0})).await;
        until(async || !remote.sends().is_empty()).await;
        let path = format!("/endpoints/{name}");
        match change {
            "delete" => world.admin.delete(&path).await,
            "agents" => drop(world.admin.api("PUT", &path, json!({"url": remote.url, "agents": []})).await),
            switch => world.admin.settings(json!({switch: false})).await,
        }
        let ended = async || {
            let tasks = world.admin.read("/tasks").await;
            tasks["items"][0]["id"] == call["task_id"]
                && matches!(tasks["items"][0]["state"].as_str(), Some("failed" | "canceled"))
        };
        until(ended).await;
        assert_eq!(remote.sends().len(), 1, "{change}");
    }
}

#[tokio::test]
async fn the_url_is_checked_on_every_call() {
    let remote = Mock::start(completes).await;
    let mut partner = Partner::at(json!({"url": remote.url})).await;
    partner.world.restart_with("egress.allow_networks = []").await;
    let refusal = partner.agent.tool_error("call_a2a_agent", json!({"endpoint": partner.name, "message": "hi"})).await;
    assert_eq!(refusal["code"], "endpoint_forbidden");
    let task = partner.agent.send(&partner.door, "hello").await;
    assert_failed(&task, "allow_networks");
    assert!(!is_possibly_delivered(&task) && remote.posts().is_empty());
}

#[tokio::test]
async fn a_refused_signed_call_says_all_that_is_needed_to_find_the_cause() {
    let refusal =
        Reply::status(401, json!({})).header("signature-error", "error=invalid_jwt").header("request-id", "r-17");
    let remote = Mock::start(reply(refusal)).await;
    let partner = Partner::at(json!({"url": remote.url, "auth": {"type": "aauth"}})).await;
    let task = partner.agent.send(&partner.door, "hello").await;
    for clue in ["401", "invalid_jwt", "r-17", &format!("aauth:{}@acme.test", partner.agent.name)] {
        assert_failed(&task, clue);
    }
}

#[tokio::test]
async fn only_an_agents_own_key_signs_and_only_while_signing_is_on() {
    let remote = Mock::start(completes).await;
    let signed = json!({"url": remote.url, "auth": {"type": "aauth"}});
    let Partner { world, agent, name, .. } = Partner::at(signed.clone()).await;
    let owner = world.admin.member().await;
    let owned = world.admin.agent(json!({"type": "mcp", "owner": owner.name})).await;
    let call = json!({"endpoint": name, "message": "hi", "agent_name": owned});
    assert!(owner.tool_error("call_a2a_agent", call).await["message"].to_string().contains("own key"));
    assert_failed(
        &owner.send(&world.admin.agent(json!({"type": "a2a", "remote": signed})).await, "hi").await,
        "own key",
    );

    world.admin.settings(json!({"signed_identity_enabled": false})).await;
    assert_eq!(
        agent.tool_error("call_a2a_agent", json!({"endpoint": name, "message": "hi"})).await["code"],
        "signing_disabled"
    );
    assert!(remote.posts().is_empty());
}

#[tokio::test]
async fn a_test_tries_the_credential_and_starts_no_task() {
    for (script, problem) in [(error(-32001), None), (reply(Reply::status(401, json!({}))), Some("401"))] {
        let remote = Mock::start(script).await;
        let Partner { world, name, .. } = Partner::at(json!({"url": remote.url})).await;
        let diagnosis = world.admin.api("POST", &format!("/endpoints/{name}/test"), json!({})).await;
        let problems = diagnosis["problems"].as_array().unwrap();
        assert_eq!(problems.first().map(|found| found.to_string().contains(problem.unwrap())), problem.map(|_| true));
        assert_eq!(methods(&remote), ["GetTask"]);
    }
}
