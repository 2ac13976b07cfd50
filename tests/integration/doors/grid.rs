//! The grid door: one address for all of a tenant's agents.

use serde_json::json;

use super::echoing;
use crate::support::{
    Mock, World,
    a2a::{message, state, text},
    merged, mock,
};

const GRID: &str = "v1/grid";

#[tokio::test]
async fn the_grid_has_a_card_at_the_root() {
    let world = World::start().await;
    let card = world.admin.anyone().get("/.well-known/agent-card.json").await.json();
    assert_eq!([&card["url"], &card["skills"][0]["id"]], [&format!("{}/a2a/v1/grid", world.url()), "messaging"]);
    assert_eq!(world.admin.anyone().get("/a2a/v1/grid/.well-known/agent-card.json").await.json(), card);
}

#[tokio::test]
async fn the_recipient_is_the_metadata_then_the_text_then_the_context() {
    let ((world, caller, echo), remote) = (echoing().await, Mock::start(mock::completes).await);
    let front = world.admin.front(&remote.url).await;
    let mention = format!("@{}: hi", echo.to_uppercase());

    let fields = json!({"contextId": "c", "metadata": {"to": format!("@{front}"), "kept": 1}});
    assert_eq!(text(&caller.send_with(GRID, &mention, fields).await), "done");
    assert_eq!(remote.sends()[0].body["params"]["message"]["metadata"], json!({"kept": 1}));
    assert_eq!(text(&caller.send_with(GRID, "more", json!({"contextId": "c"})).await), "done");
    world.clock.advance(std::time::Duration::from_secs(1));
    assert_eq!(text(&caller.send_with(GRID, &mention, json!({"contextId": "c"})).await), format!("echo: {mention}"));
    assert_eq!(text(&caller.send_with(GRID, "more", json!({"contextId": "c"})).await), "echo: more");
    assert_eq!(caller.result(GRID, "ListTasks", json!({})).await["totalSize"], 4);
}

#[tokio::test]
async fn a_named_task_keeps_its_agent() {
    let (world, caller, echo) = echoing().await;
    let mailbox = world.admin.mailbox().await;
    let task = caller.submit(&mailbox.name, "pick").await;
    mailbox.read_one().await;
    mailbox.tool("reply", json!({"message_id": task["id"], "message": "Which?", "state": "input-required"})).await;
    caller.submit_with(GRID, "this", json!({"taskId": task["id"], "metadata": {"to": echo}})).await;
    assert_eq!(mailbox.read_one().await["message"], "this");
    assert_eq!(state(&caller.result(GRID, "CancelTask", json!({"id": task["id"]})).await), "canceled");
}

#[tokio::test]
async fn a_missing_or_refused_recipient_is_invalid_params() {
    let (world, caller, _) = echoing().await;
    let hidden = world.admin.agent(json!({"exposed": false})).await;
    let closed = world.admin.agent(json!({"allow_list": ["x@y.test"]})).await;
    for to in [json!(hidden), json!(closed), json!("@nobody"), json!("not a name"), json!(5), json!(null)] {
        let params = json!({"message": merged(message("hi"), json!({"metadata": {"to": to}}))});
        assert_eq!(caller.error(GRID, "SendMessage", params).await["code"], -32602, "{to}");
    }
    let colleague = world.admin.mailbox().await;
    assert_eq!(state(&colleague.send(GRID, &format!("@{hidden} hi")).await), "completed");
    assert_eq!(colleague.status(&hidden).await, 404);
}

#[tokio::test]
async fn the_grid_shows_no_task_of_an_agent_that_is_now_closed() {
    let (world, caller, agent) = echoing().await;
    let task = caller.send(&agent, "hi").await;
    world.admin.api("PATCH", &format!("/agents/{agent}"), json!({"exposed": false})).await;
    assert_eq!(caller.error(GRID, "GetTask", json!({"id": task["id"]})).await["code"], -32602);
    let page = caller.result(GRID, "ListTasks", json!({})).await;
    assert_eq!((&page["tasks"], &page["totalSize"]), (&json!([]), &json!(0)));
}
