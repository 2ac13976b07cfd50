//! The audit log.

use std::time::Duration;

use serde_json::{Value, json};

use super::{column, manager, refusal, text};
use crate::support::{Mock, World, fetch, mock::completes};

#[tokio::test]
async fn a_row_says_who_changed_what_from_where() {
    let world = World::start().await;
    let ada = manager(&world.admin, "member").await;
    let agent = ada.echo().await;

    ada.api("PATCH", &format!("/agents/{agent}"), json!({"exposed": false})).await;

    let row = world.admin.read("/audit").await["items"][0].take();
    let token = column(&ada, "/keys", "id").await.remove(0);
    let shown = ["actor", "key_id", "address", "action", "target"].map(|field| &row[field]);
    assert_eq!(json!(shown), json!([ada.name, token, "127.0.0.1", "agent.update", agent]));
    assert_eq!((&row["before"]["exposed"], &row["after"]["exposed"]), (&json!(true), &json!(false)));
}

#[tokio::test]
async fn every_kind_of_change_leaves_a_row_and_a_refused_one_none() {
    let (world, partner) = (World::start().await, Mock::start(completes).await);
    let tenant = json!({"name": "acme", "public_url": "https://acme.test", "admin_email": "a@acme.test"});
    let newest = async || world.admin.read("/audit?page_size=1").await["items"][0].take();

    for (kind, method, collection, new, changes) in [
        ("user", "POST", "/users", json!({"email": "a@b.test"}), json!({"role": "guest"})),
        ("agent", "POST", "/agents", json!({"name": "scout"}), json!({"exposed": true})),
        ("key", "POST", "/keys", json!({"user": "admin@localhost"}), json!({"label": "laptop"})),
        ("tenant", "POST", "/tenants", tenant, json!({"allow_networks": ["127.0.0.0/8"]})),
        ("endpoint", "PUT", "/endpoints/crm", json!({"url": partner.url}), json!({"agents": []})),
    ] {
        world.admin.api(method, collection, new).await;
        let created = newest().await;
        let path = format!("/{kind}s/{}", text(&created["target"]));
        world.admin.api("PATCH", &path, changes).await;
        let updated = newest().await;
        world.admin.delete(&path).await;
        let deleted = newest().await;

        let actions = [&created, &updated, &deleted].map(|row| text(&row["action"]));
        assert_eq!(actions, ["create", "update", "delete"].map(|verb| format!("{kind}.{verb}")));
        assert_eq!((&created["before"], &deleted["after"]), (&Value::Null, &Value::Null));
        assert_eq!((&created["after"], &updated["after"]), (&updated["before"], &deleted["before"]));
        assert_ne!(updated["before"], updated["after"]);
    }
    world.admin.api("POST", "/signing-keys", json!({})).await;
    world.admin.settings(json!({"outbound_enabled": true})).await;
    refusal(&world.admin, "DELETE /users/admin@localhost", json!({})).await;
    assert_eq!(column(&world.admin, "/audit?page_size=2", "action").await, ["settings.update", "signing_key.create"]);
}

#[tokio::test]
async fn filters_narrow_the_log_and_windows_share_no_row() {
    let world = World::start().await;
    let ada = manager(&world.admin, "member").await;
    let early = ada.mailbox().await.name;
    world.clock.advance(Duration::from_secs(3_600));
    world.admin.delete(&format!("/agents/{early}")).await;
    let moment = column(&world.admin, "/audit", "time").await.remove(0);

    for (filter, actions) in [
        (format!("agent={early}"), &["agent.delete", "key.create", "agent.create"][..]),
        (format!("actor={}", ada.name.to_uppercase()), &["key.create", "agent.create"]),
        (format!("agent={early}&action=key.create"), &["key.create"]),
        (format!("since={}", text(&moment)), &["agent.delete"]),
        (format!("agent={early}&until={}", text(&moment)), &["key.create", "agent.create"]),
        ("action=%00".into(), &[]),
    ] {
        assert_eq!(column(&world.admin, &format!("/audit?{filter}"), "action").await, actions, "{filter}");
    }
}

#[tokio::test]
async fn a_member_sees_only_what_happened_to_the_agents_that_are_theirs_now() {
    let world = World::start().await;
    let ada = manager(&world.admin, "member").await;
    world.admin.agent(json!({"name": "scout"})).await;
    ada.anyone().status("scout").await;
    world.admin.delete("/agents/scout").await;
    world.clock.advance(Duration::from_secs(1));
    let other = world.admin.echo().await;
    world.admin.agent(json!({"name": "scout", "owner": ada.name})).await;
    let refused = ada.anyone().rpc("scout", "GetTask", json!({"id": "t"})).await;

    assert_eq!(column(&ada, "/audit", "action").await, ["agent.create"]);
    assert!(column(&ada, &format!("/audit?agent={other}"), "action").await.is_empty());
    assert_eq!(column(&ada, "/refusals?agent=scout", "request_id").await, [refused.header("request-id").unwrap()]);
    assert_eq!(column(&world.admin, "/refusals?agent=scout", "request_id").await.len(), 2);
    assert_eq!(refusal(&ada, "GET /refusals", json!({})).await["status"], 403);
}

#[tokio::test]
async fn only_a_trusted_proxy_can_name_the_address() {
    for (trusted, forwarded, recorded) in [
        ("", "203.0.113.7", "127.0.0.1"),
        ("'127.0.0.0/8'", "198.51.100.1, 203.0.113.7, 127.0.0.2", "203.0.113.7"),
        ("'127.0.0.0/8'", "203.0.113.7, unknown", "127.0.0.1"),
    ] {
        let world = World::with(&format!("trusted_proxies = [{trusted}]")).await;
        let request = world.admin.request("POST", "/api/v1/agents").header("x-forwarded-for", forwarded);
        fetch(request.json(&json!({"name": "scout"}))).await;
        assert_eq!(world.admin.read("/audit?action=agent.create").await["items"][0]["address"], recorded);
    }
}

#[tokio::test]
async fn a_time_is_read_as_people_write_it() {
    let world = World::start().await;
    world.admin.echo().await;
    for (since, rows) in [("2020-01-01", 1), ("2020-01-01T10:00:00+02:00", 1), ("2200-01-01T00:00:00Z", 0)] {
        let page = world.admin.read(&format!("/audit?action=agent.create&since={since}")).await;
        assert_eq!(page["items"].as_array().unwrap().len(), rows, "{since}");
    }
    assert!(world.admin.get("/api/v1/audit?since=2020-01-01T10:00:00").await.text.contains("with its zone"));
}
