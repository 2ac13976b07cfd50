//! Who may use an endpoint, and how many there may be.

use serde_json::json;

use crate::support::{Mock, World, mock::completes};

#[tokio::test]
async fn an_endpoint_is_for_its_agents_while_outbound_calls_are_on() {
    let (world, partner) = (World::start().await, Mock::start(completes).await);
    let admin = &world.admin;
    let (listed, other, ada) = (admin.mailbox().await, admin.mailbox().await, admin.member().await);
    let door = format!("v1/endpoints/{}", admin.endpoint(json!({"url": partner.url, "agents": [listed.name]})).await);
    assert_eq!(listed.status(&door).await, 404);

    admin.settings(json!({"outbound_enabled": true})).await;
    assert_eq!([listed.status(&door).await, other.status(&door).await, ada.status(&door).await], [200, 404, 403]);
}

#[tokio::test]
async fn a_person_calls_only_as_an_agent_of_their_own() {
    let (world, partner) = (World::start().await, Mock::start(completes).await);
    let (admin, owner) = (&world.admin, world.admin.member().await);
    admin.settings(json!({"outbound_enabled": true})).await;
    let (buyer, other) = (admin.mailbox_with(json!({"owner": owner.name})).await, admin.mailbox().await);
    let call = json!({"endpoint": admin.endpoint(json!({"url": partner.url})).await, "message": "hi", "agent_name": buyer.name});

    for impostor in [&other, &admin.person("admin", "call").await] {
        impostor.tool_error("call_a2a_agent", call.clone()).await;
    }
    assert_eq!(partner.sends().len(), 0);

    let task = json!({"task_id": owner.tool("call_a2a_agent", call).await["task_id"]});
    admin.settings(json!({"outbound_enabled": false})).await;
    assert_eq!(buyer.tool("get_a2a_task", task).await["state"], "completed");
}
