//! The door to an outbound endpoint.

use serde_json::json;

use super::card_path;
use crate::support::{Mock, World, a2a::text, mock};

#[tokio::test]
async fn an_agent_calls_a_partner_without_learning_its_address() {
    let (world, partner) = (World::start().await, Mock::start(mock::completes).await);
    let (admin, agent) = (&world.admin, world.admin.mailbox().await);
    let door = format!("v1/endpoints/{}", admin.endpoint(json!({"url": partner.url, "agents": [agent.name]})).await);
    assert_eq!(agent.status(&door).await, 404);
    admin.settings(json!({"outbound_enabled": true})).await;

    let card = agent.get(&card_path(&door)).await;
    assert_eq!(
        [&card.json()["url"], &card.json()["skills"][0]["id"]],
        [&format!("{}/a2a/{door}", world.url()), "scripted"]
    );
    assert!(!card.text.contains(&partner.url) && card.header("cache-control").unwrap().contains("private"));
    let task = agent.send(&door, "hi").await;
    assert_eq!(text(&agent.get_task(&door, &task).await), "done");
    assert_eq!(agent.error("v1/grid", "GetTask", json!({"id": task["id"]})).await["code"], -32001);

    for (other, status) in [(admin.anyone(), 401), (admin.member().await, 403), (admin.mailbox().await, 404)] {
        assert_eq!([other.status(&door).await, other.get(&card_path(&door)).await.status], [status; 2]);
    }
    let [sent] = partner.sends().try_into().unwrap();
    assert_eq!(sent.header("postern-caller"), None);
}
