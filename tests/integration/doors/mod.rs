//! The A2A doors: cards, the checks at the door, and every operation over both bindings.

mod browsers;
mod cards;
mod checks;
mod clients;
mod endpoints;
mod extensions;
mod fusion;
mod grid;
mod http_json;
mod lists;
mod push_configs;
mod sending;
mod streams;

use crate::support::{Caller, World};

const FUSION: &str = "/api/fusion-ai/orchestrator/a2a/v1";

/// A server, a member of its tenant, and the name of an exposed agent that echoes.
async fn echoing() -> (World, Caller, String) {
    let world = World::start().await;
    let (caller, agent) = (world.admin.member().await, world.admin.echo().await);
    (world, caller, agent)
}

/// The same with an agent that is offline, so that its tasks stay open.
async fn offline() -> (World, Caller, String) {
    let world = World::start().await;
    let (caller, agent) = (world.admin.member().await, world.admin.mailbox().await.name);
    (world, caller, agent)
}

fn card_path(agent: &str) -> String {
    format!("/a2a/{agent}/.well-known/agent-card.json")
}
