//! Who may connect, and what a connector says when it cannot.

use serde_json::json;

use super::{Connector, Scene, connected_agent};
use crate::support::{Mock, Port, Reply, mock, run};

#[tokio::test]
async fn the_wrong_kind_of_key_is_named() {
    let (scene, local) = (Scene::start().await, Mock::start(mock::completes).await);
    let admin = &scene.world.admin;
    for (holder, cause) in [
        (scene.caller.clone(), "not a person's"),
        (admin.mailbox().await, "not of type `connected`"),
        (admin.0.clone(), "a manage token"),
        (admin.holding("nonsense"), "unknown"),
    ] {
        let said = run(&mut holder.command(&["connect", &local.url])).await.failure();
        assert!(said.contains(cause), "{said}");
    }
    assert!(local.requests().is_empty());
}

#[tokio::test]
async fn a_url_where_no_agent_answers_is_named() {
    let (scene, closed) = (Scene::start().await, Port::reserve());
    let website = Mock::start(|_| Reply::raw(404, "text/html", "<h1>Not here</h1>")).await;
    website.serve(mock::CARD_PATH, Reply::raw(404, "text/html", ""));
    let said = async |url: &str| run(&mut scene.agent.command(&["connect", url])).await.failure();

    let closed = closed.url();
    let (refused, no_card, no_url) = tokio::join!(said(&closed), said(&website.url), said("localhost:9999"));

    assert!(refused.contains(&format!("error: no A2A agent answers at {closed}/: Connection refused")), "{refused}");
    assert!(no_card.contains("error: no A2A agent answers") && no_card.contains("no agent card"), "{no_card}");
    assert!(no_url.contains("expected an http or https URL"), "{no_url}");
    assert_eq!(scene.shown().await["connectors"], json!([]));
}

#[tokio::test]
async fn a_revoked_key_ends_the_connection_and_the_connector() {
    let (scene, local) = (Scene::start().await, Mock::start(mock::completes).await);
    let mut connector = scene.connect(&local).await;

    scene.world.admin.api("PATCH", &format!("/agents/{}", scene.name()), json!({"revoke_keys": true})).await;

    assert!(!connector.exit().await.success());
    assert!(connector.output().contains("revoked"), "{}", connector.output());
    assert_eq!(scene.shown().await["connectors"], json!([]));
}

#[tokio::test]
async fn a_connector_beyond_its_tenants_limit_waits_for_a_place() {
    let scene = Scene::with("limits.connectors_per_tenant = 1", json!({})).await;
    let (local, other) = (Mock::start(mock::completes).await, connected_agent(&scene.world.admin, json!({})).await);
    let first = scene.connect(&local).await;

    let mut second = Connector::spawn(other.command(&["connect", &local.url]));
    second.until_it_says("limits.connectors_per_tenant").await;
    first.kill().await;

    second.until_it_says("Connected").await;
}

#[tokio::test]
async fn a_connector_holds_one_of_its_agents_share_of_connections() {
    // A caller's share of two is one.
    let scene = Scene::with("limits.connections = 2", json!({})).await;
    let _connector = scene.connect(&Mock::start(mock::completes).await).await;

    assert_eq!(scene.agent.status(scene.name()).await, 429);
}

#[tokio::test]
async fn a_request_that_has_lost_its_upgrade_points_at_the_proxy() {
    let refusal = Scene::start().await.agent.get("/a2a/v1/connect").await;

    assert_eq!((refusal.status, refusal.text.contains("proxy")), (400, true), "{}", refusal.text);
}
