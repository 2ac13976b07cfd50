//! Exposure, allow-lists and the A2A switch, each holding from the next request.

use serde_json::json;

use super::{card_path, change_agent};
use crate::support::{World, a2a::message};

#[tokio::test]
async fn an_unexposed_agent_looks_like_a_missing_one() {
    let world = World::start().await;
    let (admin, ada) = (&world.admin, world.admin.member().await);
    admin.api("POST", "/agents", json!({"name": "scout", "type": "echo"})).await;

    let send = async |agent| ada.rpc(agent, "SendMessage", json!({"message": message("hi")})).await;
    let (hidden, missing) = (send("scout").await, send("nobody").await);
    assert_eq!((hidden.status, &hidden.text), (404, &missing.text));
    assert_eq!(admin.anyone().get(&card_path("scout")).await.status, 404);

    change_agent(admin, "scout", json!({"exposed": true})).await;
    assert_eq!((ada.status("scout").await, ada.status("@SCOUT").await), (200, 200));
    change_agent(admin, "scout", json!({"exposed": false})).await;
    assert_eq!(ada.status("scout").await, 404);
}

#[tokio::test]
async fn an_allow_list_admits_the_owner_and_its_entries() {
    let world = World::start().await;
    let admin = &world.admin;
    let (owner, member) = (admin.member().await, admin.member().await);
    let (guest, buyer) = (admin.person("guest", "call").await, admin.mailbox().await);
    let agent = admin.agent(json!({"owner": owner.name})).await;

    for (list, expected) in [
        (json!([guest.name.to_uppercase()]), [200, 403, 200, 403]),
        (json!([format!("@{}", buyer.name)]), [200, 403, 403, 200]),
        (json!(["*@example.test"]), [200, 200, 200, 403]),
        (json!(["owner"]), [200, 403, 403, 403]),
        (json!([]), [200, 200, 403, 200]),
    ] {
        change_agent(admin, &agent, json!({"allow_list": list})).await;
        let mut statuses = Vec::new();
        for caller in [&owner, &member, &guest, &buyer] {
            statuses.push(caller.status(&agent).await);
        }
        assert_eq!(statuses, expected, "{list}");
    }
}

#[tokio::test]
async fn a_new_role_holds_for_keys_already_in_use() {
    let world = World::start().await;
    let (agent, ada) = (world.admin.echo().await, world.admin.member().await);
    assert_eq!(ada.status(&agent).await, 200);

    world.admin.api("PATCH", &format!("/users/{}", ada.name), json!({"role": "guest"})).await;
    assert_eq!(ada.status(&agent).await, 403);
}

#[tokio::test]
async fn on_the_grid_only_the_tenants_agents_need_no_exposure() {
    let world = World::start().await;
    let (buyer, ada) = (world.admin.mailbox().await, world.admin.member().await);
    let hidden = world.admin.agent(json!({"exposed": false})).await;
    let over_a2a = json!({"message": message(&format!("@{hidden} hi"))});
    let over_mcp = json!({"to": hidden, "message": "hi"});

    buyer.result("v1/grid", "SendMessage", over_a2a.clone()).await;
    buyer.tool("send_message", over_mcp.clone()).await;
    assert_eq!(buyer.status(&hidden).await, 404);
    assert_eq!(ada.error("v1/grid", "SendMessage", over_a2a).await["code"], -32602);
    assert_eq!(ada.tool_error("send_message", over_mcp).await["code"], "agent_not_found");
}

#[tokio::test]
async fn with_a2a_off_nothing_is_exposed_but_agents_still_reach_each_other() {
    let mut world = World::start().await;
    let (agent, buyer, ada) = (world.admin.echo().await, world.admin.mailbox().await, world.admin.member().await);
    let neighbour = world.admin.tenant().await;
    let (their_agent, theirs) = (neighbour.echo().await, neighbour.member().await);
    let over_mcp = json!({"to": agent, "message": "hi"});

    world.admin.settings(json!({"a2a_enabled": false})).await;
    assert_eq!([ada.status(&agent).await, ada.anyone().status(&agent).await, buyer.status("v1/grid").await], [404; 3]);
    assert_eq!(ada.tool_error("send_message", over_mcp.clone()).await["code"], "agent_not_found");
    buyer.tool("send_message", over_mcp).await;
    assert_eq!(theirs.status(&their_agent).await, 200);

    world.restart_with("modules.a2a = false").await;
    assert_eq!(theirs.status(&their_agent).await, 404);
}

#[tokio::test]
async fn an_admin_finds_the_exact_cause_that_the_caller_was_not_told() {
    let world = World::start().await;
    let (hidden, ada) = (world.admin.agent(json!({"exposed": false})).await, world.admin.member().await);
    let refused = ada.rpc(&hidden, "SendMessage", json!({"message": message("hi")})).await;

    let refusal = &world.admin.read("/refusals").await["items"][0];
    assert_eq!(refusal["request_id"], refused.header("request-id").unwrap());
    assert_eq!([&refusal["identity"], &refusal["agent"]], [&json!(ada.name), &json!(hidden)]);
    assert_eq!(refusal["cause"], "the agent is not exposed");
}
