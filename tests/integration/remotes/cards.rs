//! Finding a remote's card, and how far it is believed.

use serde_json::{Value, json};

use super::{Front, assert_answered};
use crate::support::{
    Mock, Port, Reply, World, merged,
    mock::{CARD_PATH, card, completes, legacy_card},
    until,
};

fn card_of(address: &str, description: &str) -> Reply {
    Reply::json(merged(card(address, false), json!({"description": description})))
}

async fn without_a_card() -> Mock {
    let remote = Mock::start(completes).await;
    remote.serve(CARD_PATH, Reply::status(404, json!({})));
    remote
}

async fn register(world: &World, remote: Value) -> Value {
    let name = crate::support::unique("agent");
    world.admin.api("POST", "/agents", json!({"name": name, "type": "a2a", "exposed": true, "remote": remote})).await
}

async fn description(world: &World, agent: &str) -> Value {
    world.admin.anyone().get(&format!("/a2a/{agent}{CARD_PATH}")).await.json()["description"].take()
}

#[tokio::test]
async fn the_card_is_found_wherever_agents_keep_it() {
    let world = World::start().await;
    let caller = world.admin.member().await;
    for (registered, kept_at) in [
        ("/a2a", "/a2a/.well-known/agent-card.json"),
        ("/a2a/", "/a2a/.well-known/agent.json"),
        ("/a2a", CARD_PATH),
        ("/a2a", "/a2a"),
        ("", "/.well-known/agent.json"),
        ("/.well-known/agent-card.json?assistant_id=7", "/.well-known/agent-card.json?assistant_id=7"),
    ] {
        let remote = without_a_card().await;
        remote.serve(kept_at, card_of(&format!("{}/a2a", remote.url), "found"));
        let agent = world.admin.front(&format!("{}{registered}", remote.url)).await;
        assert_eq!(description(&world, &agent).await, "found", "{kept_at}");
        assert_answered(&caller.send(&agent, "hello").await, "done");
        let query = registered.find('?').map_or("", |start| &registered[start..]);
        assert_eq!(remote.sends()[0].path, format!("/a2a/{query}"));
    }
}

#[tokio::test]
async fn a_neighbours_card_at_the_origin_is_not_used() {
    let remote = Mock::start(completes).await;
    remote.serve(CARD_PATH, card_of(&format!("{}/neighbour", remote.url), "the neighbour"));
    let front = Front::with("", json!({"url": format!("{}/mine", remote.url)})).await;
    assert_ne!(description(&front, &front.agent).await, "the neighbour");
    assert_answered(&front.send("hello").await, "done");
    assert_eq!(remote.sends()[0].path, "/mine");
}

#[tokio::test]
async fn a_card_cannot_send_the_call_or_its_credential_elsewhere() {
    let (world, remote, elsewhere) = (World::start().await, Mock::start(completes).await, Mock::start(completes).await);
    remote.serve(CARD_PATH, Reply::json(legacy_card(&elsewhere.url, false)));
    let agent = register(&world, json!({"url": remote.url, "auth": {"type": "bearer", "token": "secret"}})).await;
    assert!(agent["warnings"].to_string().contains("registered origin"), "{agent}");

    assert_answered(&world.admin.member().await.send(agent["name"].as_str().unwrap(), "hello").await, "done");
    assert_eq!(remote.sends()[0].header("authorization"), Some("Bearer secret"));
    assert!(elsewhere.requests().is_empty());
}

#[tokio::test]
async fn a_card_may_move_or_demand_the_credential_but_not_both() {
    let (world, remote, elsewhere) = (World::start().await, without_a_card().await, without_a_card().await);
    let auth = json!({"type": "header", "name": "X-Key", "value": "secret"});
    let keys = |mock: &Mock| Vec::from_iter(mock.requests().iter().map(|get| get.header("x-key").is_some()));
    remote.serve("/locked.json", Reply::status(401, json!({})));
    register(&world, json!({"url": remote.url, "card_url": format!("{}/locked.json", remote.url), "auth": auth})).await;
    assert_eq!(keys(&remote), [false, true]);

    remote.serve(CARD_PATH, Reply::status(302, json!({})).header("location", &format!("{}/moved", elsewhere.url)));
    elsewhere.serve("/moved", card_of(&remote.url, "moved"));
    let agent = register(&world, json!({"url": remote.url, "auth": auth})).await;
    assert_eq!(description(&world, agent["name"].as_str().unwrap()).await, "moved");
    assert_eq!(keys(&elsewhere), [false]);
}

#[tokio::test]
async fn a_remote_that_is_down_or_has_no_usable_card_is_saved_with_a_warning() {
    let (world, down, remote) = (World::start().await, Port::reserve(), Mock::start(completes).await);
    let warnings = async |url: &str| register(&world, json!({"url": url})).await["warnings"].to_string();
    assert!(warnings(&down.url()).await.contains("cannot be reached"));
    remote.serve(CARD_PATH, Reply::raw(200, "text/html", "<html>"));
    assert!(warnings(&remote.url).await.contains("not valid A2A"));
    remote.serve(CARD_PATH, card_of(&remote.url, &"x".repeat(300_000)));
    assert!(warnings(&remote.url).await.contains("larger than"));
}

#[tokio::test]
async fn a_card_is_read_once_for_any_number_of_sends() {
    let remote = Mock::start(completes).await;
    let front = Front::of(&remote).await;
    front.send("one").await;
    front.send("two").await;
    assert_eq!(
        Vec::from_iter(remote.requests().iter().map(|request| request.method.to_string())),
        ["GET", "POST", "POST"]
    );
}

#[tokio::test]
async fn cards_are_refreshed_and_contact_is_recorded() {
    let remote = Mock::start(completes).await;
    let front = Front::with("remotes.card_refresh_seconds = 1", json!({"url": remote.url})).await;
    remote.serve(CARD_PATH, card_of(&remote.url, "improved"));
    until(async || description(&front, &front.agent).await == "improved").await;
    until(async || front.record().await.to_string().contains("\"last_contact_at\":\"")).await;

    drop(remote);
    until(async || front.record().await.to_string().contains("cannot be reached")).await;
    assert_eq!(description(&front, &front.agent).await, "improved");
}
