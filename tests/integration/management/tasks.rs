//! Tasks, as admins and owners see them.

use serde_json::{Value, json};

use super::{column, fields, manager, refusal, text};
use crate::support::{Mock, World, a2a::state, mock::completes};

#[tokio::test]
async fn filters_find_tasks_by_either_end() {
    let (world, partner) = (World::start().await, Mock::start(completes).await);
    let admin = &world.admin;
    admin.settings(json!({"outbound_enabled": true})).await;
    let (echo, buyer, ada) = (admin.echo().await, admin.mailbox().await, admin.member().await);
    let endpoint = admin.endpoint(json!({"url": partner.url})).await;
    let echoed = &ada.send(&echo, "hi").await["id"];
    let waiting = &ada.submit(&buyer.name, "hi").await["id"];
    let outbound = &buyer.send(&format!("v1/endpoints/{endpoint}"), "hi").await["id"];

    for (filter, wanted) in [
        (String::new(), json!([outbound, waiting, echoed])),
        (format!("agent={}", buyer.name), json!([outbound, waiting])),
        (format!("actor={}", ada.name.to_uppercase()), json!([waiting, echoed])),
        (format!("actor=@{}", buyer.name), json!([outbound])),
        (format!("endpoint={endpoint}"), json!([outbound])),
        ("direction=inbound&state=completed".into(), json!([echoed])),
        ("until=2020-01-01T00:00:00Z".into(), json!([])),
    ] {
        assert_eq!(Value::from(column(admin, &format!("/tasks?{filter}"), "id").await), wanted, "{filter}");
    }
    admin.delete(&format!("/agents/{echo}")).await;
    assert_eq!(json!(column(admin, &format!("/tasks?agent={echo}"), "id").await), json!([echoed]));
}

#[tokio::test]
async fn an_owner_reads_the_tasks_of_their_agents_and_no_others() {
    let world = World::start().await;
    let (ada, bob) = (manager(&world.admin, "member").await, manager(&world.admin, "member").await);
    let (agent, stranger) = (ada.echo().await, world.admin.tenant().await);
    let task = world.admin.member().await.send(&agent, "hello").await;
    let path = format!("/tasks/{}", text(&task["id"]));

    let said = fields(&ada.read(&path).await["timeline"], "text");
    assert!(said[0] == "hello" && said.contains(&json!("echo: hello")), "{said:?}");
    for outsider in [&bob, &stranger] {
        assert!(column(outsider, "/tasks", "id").await.is_empty());
        assert!(column(outsider, &format!("/tasks?agent={agent}"), "id").await.is_empty());
        assert_eq!(refusal(outsider, &format!("GET {path}"), json!({})).await["status"], 404);
        assert_eq!(refusal(outsider, &format!("POST {path}/cancel"), json!({})).await["status"], 404);
    }
}

#[tokio::test]
async fn an_owners_cancel_reaches_the_caller_and_the_audit_log() {
    let world = World::start().await;
    let (ada, caller) = (manager(&world.admin, "member").await, world.admin.member().await);
    let (mailbox, echo) = (ada.mailbox().await.name, ada.echo().await);
    let (open, ended) = (caller.submit(&mailbox, "hi").await, caller.send(&echo, "hi").await);
    let cancel = |task: &Value| format!("/tasks/{}/cancel", text(&task["id"]));

    assert_eq!(ada.api("POST", &cancel(&open), json!({})).await["state"], "canceled");
    assert_eq!(refusal(&ada, &format!("POST {}", cancel(&ended)), json!({})).await["code"], "not_cancelable");

    assert_eq!(state(&caller.get_task(&mailbox, &open).await), "canceled");
    assert_eq!(column(&ada, "/audit?action=task.cancel", "target").await, [text(&open["id"])]);
}
