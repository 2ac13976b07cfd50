//! A task always ends, and never grows without bound.

use std::time::Duration;

use serde_json::json;

use super::Scene;
use crate::support::{
    Mock, Reply, World,
    a2a::{ending, status_text, text},
    mock, until,
};

const WEEK: Duration = Duration::from_secs(604_800);

#[tokio::test]
async fn a_task_that_nobody_touches_fails_in_the_end() {
    let world = World::start().await;
    let (caller, agent) = (world.admin.member().await, world.admin.mailbox().await);
    let task = caller.submit(&agent.name, "anyone?").await;

    world.clock.advance(WEEK);
    assert!(status_text(&caller.reach(&agent.name, &task, "failed").await).contains("604800 seconds"));
    assert_eq!(agent.tool("read_messages", json!({})).await["messages"], json!([]));
}

#[tokio::test]
async fn a_silent_remote_is_hung_up_on_in_the_end() {
    let scene = Scene::scripted().await;
    let (_, events, feed) = scene.working().await;

    scene.world.clock.advance(WEEK);
    assert_eq!(ending(&events.rest().await), "failed");
    feed.closed().await;
}

#[tokio::test]
async fn a_chunk_puts_the_deadline_off() {
    let scene = Scene::scripted().await;
    let (_, mut events, feed) = scene.working().await;
    let (clock, site) = (&scene.world.clock, &scene.world.site);
    clock.advance(WEEK / 2);
    feed.event(mock::chunk("still here", false));
    events.next().await;

    clock.advance(WEEK * 3 / 4);
    let now = clock.now().timestamp_millis();
    until(async || site.number("SELECT min(due_at) FROM task").await > Some(now)).await;

    clock.advance(WEEK / 4);
    assert_eq!(ending(&events.rest().await), "failed");
}

#[tokio::test]
async fn a_lowered_timeout_reaches_a_task_at_its_next_sign_of_life() {
    let mut world = World::start().await;
    let (caller, agent) = (world.admin.member().await, world.admin.mailbox().await);
    let task = caller.submit(&agent.name, "go").await;
    let message = agent.read_one().await;
    let working = json!({"message_id": message["message_id"], "lease": message["lease"], "state": "working"});
    agent.tool("reply", working.clone()).await;

    world.restart_with("timeouts.task_seconds = 100").await;
    agent.tool("reply", working).await;
    world.clock.advance(Duration::from_secs(101));

    assert!(status_text(&caller.reach(&agent.name, &task, "failed").await).contains("100 seconds"));
}

#[tokio::test]
async fn an_endless_answer_fails_its_task_and_keeps_what_fitted() {
    let scene = Scene::with("limits.task_bytes = 50000", Mock::start(|_| Reply::Hold).await.streaming()).await;
    let (task, mut events, feed) = scene.working().await;
    feed.event(mock::chunk("first", false));
    events.next().await;
    for _ in 0..60 {
        feed.event(mock::chunk(&"x".repeat(1000), true));
    }

    let failed = scene.caller.reach(&scene.agent, &task, "failed").await;
    assert!(status_text(&failed).contains("limits.task_bytes"));
    assert!(text(&failed).starts_with("first") && text(&failed).len() < 50_000);
}
