//! Accepted means stored: a task outlives its caller's connection and the server's process.

use serde_json::json;

use super::Scene;
use crate::support::{
    Mock, Process, Reply,
    a2a::{assemble, ending, message, text},
    mock,
};

/// On PostgreSQL a dead process keeps its tasks until its lease ends.
async fn restart(scene: &mut Scene) {
    scene.world.crash().await;
    scene.world.clock.advance(std::time::Duration::from_secs(16));
    scene.world.restart().await;
}

#[tokio::test]
async fn a_task_goes_on_after_its_caller_hangs_up() {
    let scene = Scene::scripted().await;
    let (task, events, feed) = scene.working().await;
    drop(events);

    feed.event(mock::chunk("whole", false));
    feed.event(mock::status("COMPLETED"));
    assert_eq!(text(&scene.caller.reach(&scene.agent, &task, "completed").await), "whole");
}

#[tokio::test]
async fn killed_after_chunk_2_of_5_the_whole_answer_arrives_from_one_send() {
    let (mut server, remote) = (Process::start().await, Mock::start(|_| Reply::Hold).await.legacy(true));
    let (caller, agent) = (server.admin.member().await, server.admin.front(&remote.url).await);
    let mut events = caller.stream(&agent, "SendStreamingMessage", json!({"message": message("count")})).await;
    let task = events.next().await.unwrap()["task"].take();
    let feed = remote.held().await.stream();
    feed.event(json!({"task": mock::task("WORKING", None)}));
    feed.event(mock::chunk("1", false));
    feed.event(mock::chunk("2", true));
    let mut seen = Vec::new();
    while assemble(&seen) != "12" {
        seen.extend(events.next().await);
    }

    server.restart().await;
    let events = caller.stream(&agent, "SubscribeToTask", json!({"id": task["id"]})).await;
    remote.held().await.answer(|request| request.result(mock::task("COMPLETED", Some("12345"))));

    let events = events.rest().await;
    assert_eq!(text(&events[0]["task"]), "12");
    assert_eq!((assemble(&events), ending(&events), remote.sends().len()), ("12345".into(), "completed".into(), 1));
}

#[tokio::test]
async fn a_crash_between_the_send_and_its_reply_is_reported_and_not_resent() {
    let mut scene = Scene::scripted().await;
    let task = scene.caller.submit(&scene.agent, "pay").await;
    let _unanswered = scene.remote.held().await;

    restart(&mut scene).await;
    let failed = scene.caller.reach(&scene.agent, &task, "failed").await;
    assert_eq!((&failed["metadata"]["possibly_delivered"], scene.remote.sends().len()), (&json!(true), 1));
}

#[tokio::test]
async fn a_question_can_be_answered_after_a_restart() {
    let mut scene = Scene::scripted().await;
    let (task, events, feed) = scene.working().await;
    feed.event(json!({"task": mock::task("INPUT_REQUIRED", None)}));
    assert_eq!(ending(&events.rest().await), "input-required");

    restart(&mut scene).await;
    scene.caller.submit_with(&scene.agent, "blue", json!({"taskId": task["id"]})).await;
    let answer = scene.remote.held().await.request.body["params"]["message"].clone();
    assert_eq!((&answer["taskId"], &answer["contextId"]), (&json!("remote-task"), &json!("remote-context")));
}
