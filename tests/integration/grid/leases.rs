//! A reader that falls silent loses its message to the next.

use std::time::Duration;

use serde_json::json;

use super::{answering, read, scene, to};
use crate::support::a2a::{status_text, text};

const LEASE: Duration = Duration::from_secs(1800);

#[tokio::test]
async fn a_lapsed_lease_is_fenced_and_its_partial_answer_replaced() {
    let (world, caller, agent) = scene().await;
    let task = caller.submit(&agent.name, "work").await;
    let first = agent.read_one().await;
    agent.tool("reply", answering(&first, json!({"message": "half", "state": "working", "seq": 7}))).await;

    world.clock.advance(LEASE);
    let second = agent.read_one().await;

    assert_eq!([&first["redelivered"], &second["redelivered"]], [false, true]);
    assert_eq!(agent.tool_error("reply", answering(&first, json!({"message": "stale"}))).await["code"], "lease_lost");
    agent.tool("reply", answering(&second, json!({"message": "fresh", "seq": 1}))).await;
    assert_eq!(text(&caller.get_task(&agent.name, &task).await), "fresh");
}

#[tokio::test]
async fn working_renews_the_lease() {
    let (world, caller, agent) = scene().await;
    for words in ["renewed", "silent"] {
        caller.submit(&agent.name, words).await;
    }
    let messages = read(&agent, json!({})).await;
    world.clock.advance(LEASE / 2);
    agent.tool("reply", answering(&messages[0], json!({"state": "working"}))).await;
    world.clock.advance(LEASE / 2);
    assert_eq!(agent.read_one().await["message"], "silent");
}

#[tokio::test]
async fn five_silent_readers_fail_the_task() {
    let (world, caller, agent) = scene().await;
    let task = caller.submit(&agent.name, "poison").await;
    for _ in 0..5 {
        agent.read_one().await;
        world.clock.advance(LEASE);
    }
    assert!(status_text(&caller.reach(&agent.name, &task, "failed").await).contains("5 times"));
    assert!(read(&agent, json!({})).await.is_empty());
}

#[tokio::test]
async fn will_reply_keeps_a_plain_message_until_it_is_answered() {
    let (world, _, agent) = scene().await;
    let sender = world.admin.mailbox().await;
    let sent = sender.tool("send_message", to(&agent.name, "note")).await;
    assert_eq!(read(&agent, json!({"will_reply": true})).await[0]["expects_reply"], true);

    world.clock.advance(LEASE);
    agent.tool("reply", answering(&agent.read_one().await, json!({"message": "noted"}))).await;

    let answer = read(&sender, json!({"will_reply": true})).await.remove(0);
    assert_eq!([&answer["message"], &answer["in_reply_to"]], [&json!("noted"), &sent["message_id"]]);
    sender.tool("reply", answering(&answer, json!({"message": "thanks"}))).await;
    assert!(read(&agent, json!({})).await.is_empty(), "two workers would answer each other for ever");
}

#[tokio::test]
async fn a_lapsed_readers_partial_answer_is_no_part_of_the_next_readers_failure() {
    let (world, caller, agent) = scene().await;
    let task = caller.submit(&agent.name, "work").await;
    agent.tool("reply", answering(&agent.read_one().await, json!({"message": "half", "state": "working"}))).await;
    world.clock.advance(LEASE);

    agent.tool("reply", answering(&agent.read_one().await, json!({"message": "no", "state": "failed"}))).await;

    assert!(!caller.get_task(&agent.name, &task).await.to_string().contains("half"));
}
