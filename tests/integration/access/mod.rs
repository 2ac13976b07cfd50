//! Who may call what.

mod admission;
mod deletions;
mod endpoints;
mod keys;
mod limits;
mod replicas;
mod starts;
mod streams;
mod tenants;

use serde_json::{Value, json};

use crate::support::{Admin, Caller, Events, a2a::message};

fn card_path(agent: &str) -> String {
    format!("/a2a/{agent}/.well-known/agent-card.json")
}

async fn change_agent(admin: &Admin, agent: &str, changes: Value) {
    admin.api("PATCH", &format!("/agents/{agent}"), changes).await;
}

/// A second key for `person`, and its path in the management API.
async fn another_key(admin: &Admin, person: &Caller) -> (Caller, String) {
    let key = admin.api("POST", "/keys", json!({"user": person.name})).await;
    (admin.holding(key["key"].as_str().unwrap()), format!("/keys/{}", key["id"].as_str().unwrap()))
}

/// The stream of a new task that has begun. It stays open as long as nobody reads `mailbox`.
async fn open_stream(caller: &Caller, mailbox: &str) -> Events {
    let mut events = caller.stream(mailbox, "SendStreamingMessage", json!({"message": message("hi")})).await;
    assert!(events.next().await.unwrap()["task"].is_object());
    events
}

/// The stream must end, and not because its task did.
async fn assert_cut_off(events: Events) {
    let rest = events.rest().await;
    assert!(rest.iter().all(|event| event["error"].is_object()), "{rest:?}");
}
