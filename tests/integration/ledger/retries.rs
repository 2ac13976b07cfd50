//! A retry joins the first attempt.

use std::{collections::HashSet, time::Duration};

use futures_util::future::join_all;
use serde_json::json;

use super::Scene;
use crate::support::{
    Mock, Reply, World,
    a2a::{message, state, text},
    merged, mock,
};

#[tokio::test]
async fn copies_sent_at_once_or_after_a_restart_are_one_task() {
    let Scene { mut world, caller, remote, agent } = Scene::around(Mock::start(mock::completes).await).await;
    let copy = json!({"message": merged(message("pay"), json!({"messageId": "m1"}))});

    let mut replies = join_all((0..8).map(|_| caller.rpc(&agent, "SendMessage", copy.clone()))).await;
    world.restart().await;
    replies.push(caller.rpc(&agent, "SendMessage", copy).await);

    let ids: HashSet<_> = replies.iter().map(|reply| reply.json()["result"]["task"]["id"].to_string()).collect();
    let replays = replies.iter().filter(|reply| reply.header("idempotent-replayed") == Some("true")).count();
    assert_eq!((ids.len(), replays, remote.sends().len()), (1, 8, 1));
}

#[tokio::test]
async fn other_words_contexts_callers_or_agents_are_new_work() {
    let world = World::start().await;
    let (ada, bob) = (world.admin.member().await, world.admin.member().await);
    let (agent, other_agent) = (world.admin.echo().await, world.admin.echo().await);
    let forgetful = world.admin.agent(json!({"deduplicate": false})).await;
    let m1 = || json!({"messageId": "m1"});

    let tasks = [
        ada.send_with(&agent, "pay", m1()).await,
        ada.send_with(&agent, "refund", m1()).await,
        ada.send_with(&agent, "pay", merged(m1(), json!({"contextId": "c1"}))).await,
        bob.send_with(&agent, "pay", m1()).await,
        ada.send_with(&other_agent, "pay", m1()).await,
        ada.send_with(&forgetful, "pay", m1()).await,
        ada.send_with(&forgetful, "pay", m1()).await,
    ];
    assert_eq!(tasks.iter().map(|task| task["id"].to_string()).collect::<HashSet<_>>().len(), tasks.len());
}

#[tokio::test]
async fn a_finished_task_takes_retries_for_an_hour() {
    let world = World::start().await;
    let (caller, agent) = (world.admin.member().await, world.admin.echo().await);
    let send = async || caller.send_with(&agent, "pay", json!({"messageId": "m1"})).await["id"].take();

    let first = send().await;
    world.clock.advance(Duration::from_secs(3500));
    assert_eq!(send().await, first);
    world.clock.advance(Duration::from_secs(100));
    let second = send().await;
    assert_ne!(second, first);
    assert_eq!(send().await, second);
}

#[tokio::test]
async fn a_message_that_never_arrived_may_be_sent_again_but_one_that_may_have_is_not() {
    for (failure, sends) in [(Reply::status(401, json!({})), 2), (Reply::HangUp, 1)] {
        let scene = Scene::around(Mock::start(move |_| failure.clone()).await).await;
        for _ in 0..2 {
            let task = scene.caller.send_with(&scene.agent, "pay", json!({"messageId": "m1"})).await;
            assert_eq!(state(&task), "failed");
        }
        assert_eq!(scene.remote.sends().len(), sends);
    }
}

#[tokio::test]
async fn the_same_answer_is_new_while_the_task_waits_and_a_retry_once_it_does_not() {
    let world = World::start().await;
    let (caller, agent) = (world.admin.member().await, world.admin.mailbox().await);
    let task = caller.submit(&agent.name, "book it").await;
    let answer =
        async || caller.submit_with(&agent.name, "yes", json!({"messageId": "m2", "taskId": task["id"]})).await;

    for _ in 0..2 {
        let letter = agent.read_one().await;
        agent
            .tool("reply", json!({"message_id": letter["message_id"], "message": "sure?", "state": "input-required"}))
            .await;
        answer().await;
        answer().await;
    }
    agent.tool("reply", json!({"message_id": agent.read_one().await["message_id"], "message": "booked"})).await;

    let done = answer().await;
    assert_eq!(text(&done), "booked");
    let history: Vec<_> = done["history"].as_array().unwrap().iter().map(|said| &said["parts"][0]["text"]).collect();
    assert_eq!(history, ["book it", "sure?", "yes", "sure?", "yes"]);
}
