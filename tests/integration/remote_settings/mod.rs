//! What an admin may set about a remote, and what the remote then sees.

mod bindings;
mod cards;
mod commands;
mod credentials;
mod options;

use serde_json::{Value, json};

use crate::support::{
    World,
    a2a::{state, status_text, text},
    unique,
};

/// Creates an exposed `a2a` agent, and returns its record.
async fn register(world: &World, remote: Value) -> Value {
    let agent = json!({"name": unique("agent"), "type": "a2a", "exposed": true, "remote": remote});
    world.admin.api("POST", "/agents", agent).await
}

/// The task of a new member's `hello` to the agent with this record.
async fn greet(world: &World, agent: &Value) -> Value {
    world.admin.member().await.send(agent["name"].as_str().unwrap(), "hello").await
}

/// The `detail` of the 422 that an endpoint with these fields gets.
async fn refusal(world: &World, remote: Value) -> String {
    let response = world.admin.http("PUT", "/api/v1/endpoints/refused", remote).await;
    assert_eq!(response.status, 422, "{}", response.text);
    response.json()["detail"].as_str().unwrap().into()
}

#[track_caller]
fn assert_done(task: &Value) {
    assert_eq!((state(task).as_str(), text(task).as_str()), ("completed", "done"), "{task}");
}

#[track_caller]
fn assert_failed(task: &Value, reason: &str) {
    assert!(state(task) == "failed" && status_text(task).contains(reason), "{task}");
}
