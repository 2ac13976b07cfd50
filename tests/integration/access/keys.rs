//! Where each kind of key works, and when it stops working.

use std::time::Duration;

use serde_json::json;

use super::another_key;
use crate::support::{World, fetch, until};

#[tokio::test]
async fn call_keys_only_call_and_manage_tokens_only_manage() {
    let world = World::start().await;
    let agent = world.admin.echo().await;
    let (caller, manager) = (world.admin.person("admin", "call").await, world.admin.person("admin", "manage").await);

    assert_eq!((caller.status(&agent).await, caller.get("/api/v1/agents").await.status), (200, 403));
    for manager in [&manager, &world.admin] {
        assert_eq!((manager.status(&agent).await, manager.get("/api/v1/agents").await.status), (401, 200));
        assert_eq!(manager.mcp("tools/list", json!({})).await.status, 401);
    }
}

#[tokio::test]
async fn every_bad_key_gets_the_same_answer() {
    let world = World::start().await;
    let (agent, ada) = (world.admin.echo().await, world.admin.member().await);
    let (revoked, path) = another_key(&world.admin, &ada).await;
    assert_eq!(revoked.status(&agent).await, 200);
    world.admin.delete(&path).await;

    let good = ada.key.as_ref().unwrap();
    let expected = revoked.rpc(&agent, "GetTask", json!({"id": "x"})).await;
    let metadata = format!("{}/.well-known/oauth-protected-resource/a2a/{agent}", world.url());
    let challenge = format!(r#"Bearer resource_metadata="{metadata}", scope="call", error="invalid_token""#);
    assert_eq!((expected.status, expected.header("www-authenticate")), (401, Some(&*challenge)));
    for key in [&good[..good.len() - 1], &good.to_uppercase(), "postern_", "nonsense"] {
        let refused = ada.holding(key).rpc(&agent, "GetTask", json!({"id": "x"})).await;
        assert_eq!((refused.status, &refused.text), (401, &expected.text), "{key}");
    }

    let lower_case = ada.anyone().rpc_request(&agent, "GetTask", json!({"id": "x"}));
    assert_eq!(fetch(lower_case.header("authorization", format!("bearer  {good}"))).await.status, 200);
}

#[tokio::test]
async fn a_key_expires() {
    let world = World::start().await;
    let (agent, ada) = (world.admin.echo().await, world.admin.member().await);
    let hour = Duration::from_secs(3600);
    let key = world.admin.api("POST", "/keys", json!({"user": ada.name, "expires_at": world.clock.now() + hour})).await;
    let holder = ada.holding(key["key"].as_str().unwrap());
    assert_eq!(holder.status(&agent).await, 200);

    world.clock.advance(hour);
    assert_eq!((holder.status(&agent).await, ada.status(&agent).await), (401, 200));
}

#[tokio::test]
async fn a_task_belongs_to_the_caller_and_not_to_the_key() {
    let world = World::start().await;
    let (agent, ada) = (world.admin.echo().await, world.admin.member().await);
    let (second, path) = another_key(&world.admin, &ada).await;
    let task = second.send(&agent, "hi").await;

    until(async || world.admin.read(&path).await["last_used_at"].is_string()).await;
    world.admin.delete(&path).await;
    assert_eq!(ada.get_task(&agent, &task).await["id"], task["id"]);
}

#[tokio::test]
async fn disabling_a_person_ends_their_keys_for_good() {
    let world = World::start().await;
    let (agent, ada) = (world.admin.echo().await, world.admin.member().await);
    assert_eq!(ada.status(&agent).await, 200);

    for disabled in [true, false] {
        world.admin.api("PATCH", &format!("/users/{}", ada.name), json!({"disabled": disabled})).await;
        assert_eq!(ada.status(&agent).await, 401);
    }
    assert_eq!(another_key(&world.admin, &ada).await.0.status(&agent).await, 200);
}
