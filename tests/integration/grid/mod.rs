//! The MCP tools and `postern work`.

mod answers;
mod arguments;
mod endpoints;
mod leases;
mod lists;
mod mailbox;
mod metadata;
mod protocol;
mod sizes;
mod threads;
mod work;
mod work_stops;

use std::process::Stdio;

use serde_json::{Value, json};
use tokio::process::{Child, Command};

use crate::support::{Caller, World, merged};

/// A server, a member, and an exposed `mcp` agent.
async fn scene() -> (World, Caller, Caller) {
    let world = World::start().await;
    let (caller, agent) = (world.admin.member().await, world.admin.mailbox().await);
    (world, caller, agent)
}

async fn tools(caller: &Caller) -> Vec<Value> {
    serde_json::from_value(caller.mcp("tools/list", json!({})).await.json()["result"]["tools"].take()).unwrap()
}

/// What one `read_messages` brings.
async fn read(agent: &Caller, arguments: Value) -> Vec<Value> {
    serde_json::from_value(agent.tool("read_messages", arguments).await["messages"].take()).unwrap()
}

/// The arguments of a reply to `message`, under its lease.
fn answering(message: &Value, fields: Value) -> Value {
    merged(json!({"message_id": message["message_id"], "lease": message["lease"]}), fields)
}

/// The arguments of a `send_message`.
fn to(agent: &str, words: &str) -> Value {
    json!({"to": format!("@{agent}"), "message": words})
}

/// The text `field` of each of `items`.
fn each<'a>(items: impl IntoIterator<Item = &'a Value>, field: &str) -> Vec<&'a str> {
    items.into_iter().map(|item| item[field].as_str().unwrap()).collect()
}

/// `postern work <options> -- sh -c <script>`.
fn worker(agent: &Caller, options: &[&str], script: &str) -> Command {
    agent.command(&[&["work"], options, &["--", "sh", "-c", script]].concat())
}

fn start(worker: &mut Command) -> Child {
    worker.stderr(Stdio::null()).spawn().unwrap()
}
