//! No deletion widens a list, and no name passes on what its last holder had.

use serde_json::json;

use super::another_key;
use crate::support::{Admin, Caller, World, fetch};

async fn try_delete(admin: &Caller, path: &str) -> u16 {
    fetch(admin.request("DELETE", &format!("/api/v1{path}"))).await.status
}

#[tokio::test]
async fn a_new_agent_inherits_nothing_from_a_deleted_one_of_its_name() {
    let world = World::start().await;
    let (admin, ada) = (&world.admin, world.admin.member().await);
    admin.settings(json!({"outbound_enabled": true})).await;
    let (old, open) = (admin.mailbox_with(json!({"name": "buyer"})).await, admin.echo().await);
    let private = admin.agent(json!({"allow_list": ["@buyer"]})).await;
    admin.endpoint(json!({"url": world.url(), "agents": ["buyer"]})).await;
    let task = old.send(&open, "hi").await;

    admin.delete("/agents/buyer").await;
    assert_eq!((old.status(&open).await, ada.status(&private).await), (401, 403));

    let new = admin.mailbox_with(json!({"name": "buyer"})).await;
    assert_eq!((old.status(&open).await, new.status(&private).await), (401, 403));
    assert_eq!(new.error(&open, "GetTask", json!({"id": task["id"]})).await["code"], -32001);
    assert_eq!(new.tool("list_endpoints", json!({})).await["endpoints"], json!([]));
}

#[tokio::test]
async fn only_an_admin_may_reuse_a_deleted_agents_name() {
    let world = World::start().await;
    let member = Admin(world.admin.person("member", "manage").await);
    let name = member.echo().await;
    member.delete(&format!("/agents/{name}")).await;

    let refused = member.http("POST", "/api/v1/agents", json!({"name": name.to_uppercase()})).await;
    assert!(refused.text.contains("only an admin"), "{refused:?}");
    world.admin.agent(json!({"name": name})).await;
}

#[tokio::test]
async fn a_new_account_inherits_nothing_from_a_deleted_one_of_its_address() {
    let world = World::start().await;
    let (admin, old, member) = (&world.admin, world.admin.member().await, world.admin.member().await);
    let (open, private) = (admin.echo().await, admin.agent(json!({"allow_list": [old.name]})).await);
    let task = old.send(&open, "hi").await;

    admin.delete(&format!("/users/{}", old.name)).await;
    admin.api("POST", "/users", json!({"email": old.name, "role": "member"})).await;
    let (new, _) = another_key(admin, &old).await;
    assert_eq!([old.status(&open).await, new.status(&private).await, member.status(&private).await], [401, 403, 403]);
    assert_eq!(new.error(&open, "GetTask", json!({"id": task["id"]})).await["code"], -32001);
}

#[tokio::test]
async fn an_owner_stays_while_they_have_agents() {
    let world = World::start().await;
    let ada = world.admin.member().await;
    let agent = world.admin.agent(json!({"owner": ada.name})).await;
    assert_eq!(try_delete(&world.admin, &format!("/users/{}", ada.name)).await, 409);

    world.admin.delete(&format!("/agents/{agent}")).await;
    world.admin.delete(&format!("/users/{}", ada.name)).await;
}

#[tokio::test]
async fn of_two_admins_who_leave_together_one_stays() {
    let world = World::start().await;
    let first = world.admin.tenant().await;
    let second = first.person("admin", "manage").await;
    let paths =
        [format!("admin@{}", first.host.as_ref().unwrap()), second.name.clone()].map(|email| format!("/users/{email}"));

    let mut statuses = <[u16; 2]>::from(tokio::join!(try_delete(&first, &paths[0]), try_delete(&second, &paths[1])));
    statuses.sort_unstable();
    assert_eq!(statuses, [204, 409]);
}

#[tokio::test]
async fn an_operator_who_steps_down_is_succeeded() {
    let world = World::start().await;
    let step_down =
        async || world.admin.http("PATCH", "/api/v1/users/admin@localhost", json!({"role": "member"})).await;
    assert_eq!(step_down().await.status, 409);

    let successor = world.admin.person("admin", "manage").await;
    assert_eq!(successor.get("/api/v1/tenants").await.status, 403);
    assert_eq!(step_down().await.status, 200);
    assert_eq!(
        (successor.get("/api/v1/tenants").await.status, world.admin.get("/api/v1/tenants").await.status),
        (200, 403)
    );
}
