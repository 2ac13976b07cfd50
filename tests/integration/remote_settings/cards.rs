//! Cards that are kept behind a credential, or away from the well-known path.

use serde_json::json;

use super::{assert_done, greet, register};
use crate::support::{
    Mock, Reply, World, merged,
    mock::{CARD_PATH, Request, card, completes, task},
};

const KEY: &str = "Bearer key";

fn redirect(to: &str) -> Reply {
    Reply::status(307, json!({})).header("location", to)
}

/// A remote whose card's path leads by `first` to a card that needs [`KEY`].
async fn with_locked_card(first: Reply) -> Mock {
    let remote = Mock::start(|request| match request.header("authorization") {
        Some(KEY) => Reply::json(merged(card("", false), json!({"description": "unlocked"}))),
        _ => Reply::status(401, json!({})),
    })
    .await;
    remote.serve(CARD_PATH, first);
    remote
}

#[tokio::test]
async fn the_credential_follows_a_redirect_only_while_that_stays_at_the_origin() {
    let (world, elsewhere) = (World::start().await, Mock::start(completes).await);
    let auth = json!({"type": "bearer", "token": "key"});
    let locked = |remote: &Mock| json!({"url": remote.url, "auth": auth, "headers": {"X-Plan": "gold"}});
    // A mock's script answers a GET only under `/tasks`.
    let near = with_locked_card(redirect("/tasks/card")).await;
    assert_eq!(register(&world, locked(&near)).await["description"], "unlocked");

    let far = with_locked_card(redirect(&format!("{}/back", elsewhere.url))).await;
    elsewhere.serve("/back", redirect(&format!("{}/tasks/card", far.url)));
    assert!(register(&world, locked(&far)).await["warnings"].to_string().contains("401"));
    let is_bare = |request: &Request| request.header("authorization").or(request.header("x-plan")).is_none();
    assert!(elsewhere.requests().iter().all(is_bare));
    assert!(far.requests().iter().filter(|request| request.path == "/tasks/card").all(is_bare));
}

#[tokio::test]
async fn an_agent_is_at_the_base_of_its_card_route_whatever_the_card_says() {
    let world = World::start().await;
    for (registered, kept_at, stated) in [
        ("/engines/7/a2a", "/engines/7/a2a/card", "http://localhost:9999/"),
        ("/engines/7/a2a/", "/engines/7/a2a/v1/card", "/engines/test-engine/a2a"),
        ("/engines/7/a2a/v1/card", "/engines/7/a2a/v1/card", "http://localhost:9999/"),
    ] {
        let remote = Mock::start(|_| Reply::json(json!({"task": task("COMPLETED", Some("done"))}))).await;
        let interface = json!({"url": stated, "protocolBinding": "HTTP+JSON", "protocolVersion": "1.0", "tenant": "t"});
        remote.serve(kept_at, Reply::json(merged(card("", false), json!({"supportedInterfaces": [interface]}))));

        let agent = register(&world, json!({"url": format!("{}{registered}", remote.url)})).await;

        assert_eq!(agent["warnings"], json!([]), "{kept_at}");
        assert_done(&greet(&world, &agent).await);
        assert_eq!(remote.posts()[0].path, "/engines/7/a2a/message:send");
    }
}

#[tokio::test]
async fn a_card_is_found_among_those_of_its_servers_other_agents() {
    let (world, remote) = (World::start().await, Mock::start(completes).await);
    let kept = merged(card("/api/a2a/weather", false), json!({"description": "forecasts"}));
    remote.serve("/api/.well-known/weather/agent-card.json", Reply::json(kept));

    let agent = register(&world, json!({"url": format!("{}/api/a2a/weather", remote.url)})).await;

    assert_eq!(agent["description"], "forecasts");
}

#[tokio::test]
async fn a_neighbour_named_card_is_not_taken_for_a_card_route() {
    let (world, remote) = (World::start().await, Mock::start(completes).await);
    remote.serve("/agents/card", Reply::json(card(&format!("{}/agents/card", remote.url), false)));

    let agent = register(&world, json!({"url": format!("{}/agents", remote.url)})).await;

    assert!(agent["warnings"].to_string().contains("no agent card was found"), "{agent}");
}

#[tokio::test]
async fn every_fetch_of_a_card_is_in_one_session() {
    let (world, remote) = (World::start().await, Mock::start(completes).await);
    for _ in 0..2 {
        register(&world, json!({"url": remote.url, "session_header": "X-Session"})).await;
    }

    let [first, second] = &remote.requests()[..] else { panic!("{:?}", remote.requests()) };
    assert_eq!(first.header("x-session").unwrap().len(), 36);
    assert_eq!(first.header("x-session"), second.header("x-session"));
}
