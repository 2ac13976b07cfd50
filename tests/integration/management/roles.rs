//! What each role may manage, and what it sees of other people's.

use serde_json::{Value, json};

use super::{column, manager, problem, refusal, text};
use crate::support::{Admin, World, fetch};

#[tokio::test]
async fn a_member_manages_their_own_agents_and_finds_no_others() {
    let world = World::start().await;
    let (ada, bob) = (manager(&world.admin, "member").await, manager(&world.admin, "member").await);
    let (adas, bobs) = (ada.echo().await, bob.echo().await);

    assert_eq!(column(&ada, "/agents", "name").await, [adas.as_str()]);
    assert_eq!(column(&world.admin, "/agents", "name").await.len(), 2);
    for (method, suffix) in [("GET", ""), ("PATCH", ""), ("PATCH", "/allow-list"), ("POST", "/test"), ("DELETE", "")] {
        let foreign = refusal(&ada, &format!("{method} /agents/{bobs}{suffix}"), json!({})).await;
        assert_eq!(foreign, refusal(&ada, &format!("{method} /agents/nobody{suffix}"), json!({})).await);
        assert_eq!(foreign["status"], 404);
    }

    world.admin.api("PATCH", &format!("/agents/{bobs}"), json!({"owner": ada.name})).await;
    assert_eq!((column(&ada, "/agents", "name").await.len(), column(&bob, "/agents", "name").await.len()), (2, 0));
}

#[tokio::test]
async fn only_an_admin_sets_an_owner_or_a_remote() {
    let world = World::start().await;
    let ada = manager(&world.admin, "member").await;
    let remote = json!({"url": world.url()});
    let own = world.admin.agent(json!({"type": "a2a", "remote": remote, "owner": ada.name})).await;
    let change = format!("PATCH /agents/{own}");

    for (route, body) in [
        ("POST /agents", json!({"name": "scout", "owner": "admin@localhost"})),
        ("POST /agents", json!({"name": "scout", "type": "a2a", "remote": remote})),
        (&change, json!({"owner": "admin@localhost"})),
        (&change, json!({"remote": {"auth": {"type": "none"}}})),
    ] {
        assert_eq!(refusal(&ada, route, body).await["status"], 403, "{route}");
    }
    assert_eq!(ada.api("PATCH", &format!("/agents/{own}"), json!({"exposed": false})).await["exposed"], false);
}

#[tokio::test]
async fn a_member_has_a_say_over_their_own_keys_and_their_agents() {
    let world = World::start().await;
    let (ada, bob) = (manager(&world.admin, "member").await, manager(&world.admin, "member").await);
    let (adas, bobs) = (ada.mailbox().await, bob.mailbox().await);
    ada.api("POST", "/keys", json!({"user": ada.name})).await;

    assert_eq!(column(&ada, "/keys", "agent").await, [Value::Null, json!(adas.name), Value::Null]);
    assert!(column(&ada, &format!("/keys?user={}", bob.name), "id").await.is_empty());
    assert_eq!(refusal(&ada, "POST /keys", json!({"user": bob.name})).await["status"], 403);
    assert_eq!(refusal(&ada, "POST /keys", json!({"agent": bobs.name})).await["status"], 404);
    let foreign = column(&bob, "/keys", "id").await;
    assert_eq!(foreign.len(), 2);
    for id in &foreign {
        for method in ["GET", "PATCH", "DELETE"] {
            assert_eq!(refusal(&ada, &format!("{method} /keys/{}", text(id)), json!({})).await["status"], 404);
        }
    }
}

#[tokio::test]
async fn a_token_has_its_holders_present_role() {
    let world = World::start().await;
    let ada = manager(&world.admin, "member").await;

    for (role, statuses) in [("admin", (200, 200)), ("guest", (403, 403)), ("member", (200, 403))] {
        world.admin.api("PATCH", &format!("/users/{}", ada.name), json!({"role": role})).await;
        assert_eq!((ada.get("/api/v1/agents").await.status, ada.get("/api/v1/users").await.status), statuses, "{role}");
    }
}

#[tokio::test]
async fn an_admin_cannot_become_the_operator() {
    let world = World::start().await;
    let ada = manager(&world.admin, "admin").await;
    let token = column(&ada, "/keys?user=admin@localhost", "id").await.remove(0);

    for (route, body) in [
        ("POST /keys", json!({"user": "admin@localhost", "scope": "manage"})),
        (&format!("DELETE /keys/{}", text(&token)), json!({})),
        ("PATCH /users/admin@localhost", json!({"role": "member"})),
        ("DELETE /users/admin@localhost", json!({})),
        ("POST /apply", json!({"users": [{"email": "admin@localhost", "role": "member"}]})),
        ("POST /apply", json!({"tenants": []})),
        ("GET /tenants", json!({})),
    ] {
        assert_eq!(refusal(&ada, route, body).await["status"], 403, "{route}");
    }
}

#[tokio::test]
async fn only_the_operator_acts_in_another_tenant_and_its_log_says_so() {
    let world = World::start().await;
    let (acme, second_admin) = (world.admin.tenant().await, manager(&world.admin, "admin").await);
    let host = acme.host.as_deref().unwrap();
    let create = async |admin: &Admin, tenant: &str| {
        fetch(admin.request("POST", "/api/v1/agents").header("postern-tenant", tenant).json(&json!({"name": "scout"})))
            .await
    };
    let name = host.trim_end_matches(".test");

    for (admin, tenant) in [(&second_admin, name), (&second_admin, "nowhere"), (&acme, "default")] {
        assert_eq!(problem(&create(admin, tenant).await)["status"], 403, "{tenant}");
    }
    assert_eq!(create(&world.admin, "nowhere").await.status, 404);
    assert_eq!(create(&world.admin, name).await.json()["owner"], format!("admin@{host}"));
    assert_eq!(column(&acme, "/audit?agent=scout", "actor").await, ["admin@localhost"]);
    assert!(column(&world.admin, "/agents", "name").await.is_empty());
}
