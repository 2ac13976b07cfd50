//! What a later start takes from a changed configuration, and what it leaves alone.

use serde_json::json;

use super::card_path;
use crate::support::{Admin, World, postern, run};

#[tokio::test]
async fn a_new_admin_token_replaces_the_old_and_a_revoked_one_stays_revoked() {
    let mut world = World::start().await;
    let token = "another-admin-token-0123456789abcdef";
    world.restart_with(&format!("admin_token = '{token}'")).await;
    assert_eq!(world.admin.get("/api/v1/keys").await.status, 401);

    let admin = Admin(world.admin.holding(token));
    let keys = admin.read("/keys").await["items"].take();
    assert_eq!(keys.as_array().unwrap().len(), 1);
    admin.delete(&format!("/keys/{}", keys[0]["id"].as_str().unwrap())).await;
    world.restart().await;
    assert_eq!(admin.get("/api/v1/keys").await.status, 401);
}

#[tokio::test]
async fn the_default_tenant_follows_the_configuration() {
    let mut world = World::start().await;
    let agent = world.admin.echo().await;
    world.restart_with("public_url = 'https://gate.test'\negress.allow_networks = []").await;

    assert_eq!(world.admin.get(&card_path(&agent)).await.json()["url"], format!("https://gate.test/a2a/{agent}"));
    assert_eq!(world.admin.http("PUT", "/api/v1/endpoints/inner", json!({"url": world.url()})).await.status, 422);
}

#[tokio::test]
async fn a_start_that_is_refused_names_the_setting_and_changes_nothing() {
    let mut world = World::start().await;
    world.crash().await;
    for (variable, value, complaint) in [
        ("POSTERN_MASTER_KEY", "AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA=", "master key"),
        ("POSTERN_ADMIN_TOKEN", "short", "admin_token"),
    ] {
        let mut serve = postern(world.site.folder.path(), &["serve", "--config", "postern.toml"]);
        let stderr = run(serve.env(variable, value)).await.failure();
        assert!(stderr.contains(complaint), "{stderr}");
    }
    world.restart().await;
    assert_eq!(world.admin.get("/api/v1/agents").await.status, 200);
}
