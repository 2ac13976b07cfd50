//! A deletion cancels its tasks, whatever comes between the two.

use std::time::Duration;

use serde_json::json;

use crate::support::{Mock, Reply, World, until};

/// Asks every sender to come back much later.
async fn busy_remote() -> Mock {
    Mock::start(|_| Reply::status(429, json!({})).header("retry-after", "100")).await
}

async fn until_canceled(world: &World, tasks: i64) {
    let count = async |query| world.site.number(query).await.unwrap();
    until(async || count("SELECT count(*) FROM task WHERE state IN ('submitted', 'working')").await == 0).await;
    assert_eq!(count("SELECT count(*) FROM task WHERE state = 'canceled'").await, tasks);
}

#[tokio::test]
async fn a_crash_between_a_deletion_and_its_cancellations_loses_none_and_sends_nothing() {
    for deleted in ["agent", "endpoint", "tenant"] {
        let (mut world, remote) = (World::start().await, busy_remote().await);
        let admin = world.admin.tenant().await;
        admin.settings(json!({"outbound_enabled": true})).await;
        let (agent, endpoint) = (admin.mailbox().await, admin.endpoint(json!({"url": remote.url})).await);
        agent.submit(&format!("v1/endpoints/{endpoint}"), "hello").await;
        let refused = "SELECT count(*) FROM task_entry WHERE body LIKE '%HTTP 429%'";
        until(async || world.site.number(refused).await == Some(1)).await;
        if deleted != "endpoint" {
            admin.member().await.submit(&agent.name, "hello").await;
        }

        world.site.refuse_writes("task", true).await;
        match deleted {
            "agent" => admin.delete(&format!("/agents/{}", agent.name)).await,
            "endpoint" => admin.delete(&format!("/endpoints/{endpoint}")).await,
            _ => {
                world
                    .admin
                    .delete(&format!("/tenants/{}", admin.host.as_ref().unwrap().trim_end_matches(".test")))
                    .await
            }
        }
        world.crash().await;
        world.site.refuse_writes("task", false).await;
        world.restart().await;

        until_canceled(&world, if deleted == "endpoint" { 1 } else { 2 }).await;
        assert_eq!(remote.sends().len(), 1, "{deleted}");
    }
}

#[tokio::test]
async fn a_send_that_waits_to_be_tried_again_is_canceled_and_does_not_fail() {
    let (world, remote) = (World::start().await, busy_remote().await);
    let agent = world.admin.front(&remote.url).await;
    world.admin.member().await.submit(&agent, "hello").await;
    until(async || !remote.sends().is_empty()).await;

    world.admin.delete(&format!("/agents/{agent}")).await;

    until_canceled(&world, 1).await;
}

#[tokio::test]
async fn a_task_that_is_stored_just_after_the_deletion_is_canceled_too() {
    let world = World::start().await;
    let (deleted, other) = (world.admin.mailbox().await, world.admin.mailbox().await);
    world.admin.member().await.submit(&other.name, "hello").await;
    world.admin.delete(&format!("/agents/{}", deleted.name)).await;

    // As if it had been admitted to the deleted agent, and had only now been stored.
    world.site.sql("UPDATE task SET target_id = (SELECT id FROM deletion)").await;

    until_canceled(&world, 1).await;
    world.clock.advance(Duration::from_secs(1200));
    until(async || world.site.number("SELECT count(*) FROM deletion").await == Some(0)).await;
}
