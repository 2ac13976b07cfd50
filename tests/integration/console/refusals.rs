//! Every refused call is on record, under its caller's name where that is known.

use std::time::Duration;

use futures_util::future::join_all;
use serde_json::{Value, json};

use super::{Browser, OPERATOR};
use crate::support::{Admin, Response, World, a2a::message, fetch};

/// The identity, the agent and the cause on record for a reply.
async fn record_of(admin: &Admin, refused: Response) -> (Value, Value, String) {
    let found = admin.read(&format!("/refusals?request_id={}", refused.header("request-id").unwrap())).await;
    let [record] = &found["items"].as_array().unwrap()[..] else { panic!("{refused:?} left {found}") };
    (record["identity"].clone(), record["agent"].clone(), record["cause"].as_str().unwrap().into())
}

#[tokio::test]
async fn a_key_that_has_ended_is_told_by_its_holder() {
    let world = World::start().await;
    let (admin, echo) = (&world.admin, world.admin.echo().await);
    let (ada, leaver, agent) = (admin.member().await, admin.member().await, admin.mailbox().await);
    let soon = world.clock.now() + Duration::from_secs(600);
    let expired = admin.api("POST", "/keys", json!({"user": ada.name, "expires_at": soon})).await;
    let revoked = admin.api("POST", "/keys", json!({"user": ada.name})).await;
    admin.delete(&format!("/keys/{}", revoked["id"].as_str().unwrap())).await;
    admin.api("PATCH", &format!("/users/{}", leaver.name), json!({"disabled": true})).await;
    admin.delete(&format!("/agents/{}", agent.name)).await;
    world.clock.advance(Duration::from_secs(601));

    let holding = |key: &Value| admin.holding(key["key"].as_str().unwrap());
    let elsewhere = admin.holding(&admin.tenant().await.member().await.key.unwrap());
    for (caller, identity, cause) in [
        (holding(&expired), json!(ada.name), "expired on"),
        (holding(&revoked), json!(ada.name), "was revoked on"),
        (leaver.clone(), json!(leaver.name), "was revoked on"),
        (agent.clone(), json!(format!("@{}", agent.name)), "was revoked on"),
        (elsewhere, Value::Null, "unknown"),
    ] {
        let refused = caller.rpc(&echo, "GetTask", json!({})).await;
        assert!(refused.status == 401 && !refused.text.contains(cause));
        let (recorded, _, exact) = record_of(admin, refused).await;
        assert!(recorded == identity && exact.contains(cause), "{recorded}: {exact}");
    }
}

#[tokio::test]
async fn what_a_door_refuses_is_on_record_too() {
    let world = World::with("limits.request_bytes = 2000").await;
    let (admin, echo, ada) = (&world.admin, world.admin.echo().await, world.admin.member().await);
    let send = async |words: &str| ada.rpc(&echo, "SendMessage", json!({"message": message(words)})).await;
    let mut refused = vec![
        (send(&"x".repeat(3000)).await, Some(&echo), "request_bytes"),
        (ada.rpc(&echo, "SendMessage", json!({})).await, Some(&echo), "message"),
        (ada.rpc(&echo, "Shout", json!({})).await, Some(&echo), "method"),
        (ada.mcp("tools/call", json!({"name": "x".repeat(3000)})).await, None, "request_bytes"),
        (fetch(ada.request("POST", "/mcp/v1/grid").json(&json!([]))).await, None, "not valid MCP"),
    ];
    admin.settings(json!({"a2a_enabled": false})).await;
    refused.push((send("hello").await, Some(&echo), "A2A is off"));

    for (reply, agent, cause) in refused {
        let (identity, addressee, exact) = record_of(admin, reply).await;
        assert_eq!((identity, addressee), (json!(ada.name), json!(agent)), "{exact}");
        assert!(exact.contains(cause), "{exact}");
    }
}

#[tokio::test]
async fn a_refused_caller_outlasts_others_floods_and_is_allowed_with_one_press() {
    let world = World::start().await;
    let (admin, echo, browser) = (&world.admin, world.admin.echo().await, Browser::of(&world.admin, OPERATOR).await);
    let (guest, looping, stranger) = (admin.person("guest", "call").await, admin.member().await, admin.anyone());
    assert_eq!(guest.status(&echo).await, 403);
    for _ in 0..21 {
        join_all((0..50).flat_map(|_| [stranger.status(&echo), looping.status("nobody")])).await;
        admin.read("/refusals?page_size=1").await;
    }

    let (hers, button) = ("/refusals?caller=GUEST", format!("Allow {} to call @{echo}", guest.name));
    let page = browser.page(hers).await;
    assert!(page.contains(&button) && !page.contains(&looping.name), "{page}");
    assert!(!browser.page("/refusals").await.contains(">Allow<"));

    browser.post(&format!("/agents/{echo}/a2a/allow"), &[("add", &guest.name)]).await;
    assert_eq!((guest.status(&echo).await, looping.status(&echo).await), (200, 200));
    assert!(!browser.page(hers).await.contains(&button));
}
