//! What becomes of tasks when a connector, its agent or the server goes away.

use rustix::process::Signal;
use serde_json::json;

use super::{Scene, connected_agent, slow_agent};
use crate::support::{
    Mock, Process, Reply,
    a2a::{status_text, text},
    mock, until,
};

/// An agent that asks one question, and is done once that is answered.
fn asks(request: &mock::Request) -> Reply {
    match request.body["params"]["message"]["taskId"].as_str() {
        None if request.is_send() => request.result(json!({"task": mock::asking("q", "Which?")})),
        None if request.rpc_method() == "CancelTask" => request.result(mock::task("CANCELED", None)),
        None => request.result(mock::asking("q", "Which?")),
        Some(_) => mock::completes(request),
    }
}

#[tokio::test]
async fn a_task_is_followed_on_by_the_next_connector_and_not_sent_again() {
    let (scene, local) = (Scene::start().await, slow_agent().await);
    let first = scene.connect(&local).await;
    let (task, _feed) = scene.working(&local).await;

    first.kill().await;
    scene.until_connected(0).await;
    let _second = scene.connect(&local).await;

    scene.assert_completes_after_one_send(&task, &local).await;
}

#[tokio::test]
async fn a_connector_comes_back_to_a_server_that_has_crashed() {
    let (mut scene, local) = (Scene::start().await, slow_agent().await);
    let _connector = scene.connect(&local).await;
    let (task, _feed) = scene.working(&local).await;

    scene.world.restart().await;
    // On PostgreSQL, past the lease of the process that is gone.
    scene.world.clock.advance(std::time::Duration::from_secs(16));

    scene.assert_completes_after_one_send(&task, &local).await;
}

#[tokio::test]
async fn a_send_whose_connector_dies_before_any_reply_is_in_doubt() {
    let (scene, local) = (Scene::start().await, slow_agent().await);
    let connector = scene.connect(&local).await;
    let task = scene.caller.submit(scene.name(), "hi").await;
    let _unanswered = local.held().await;

    connector.kill().await;

    assert_eq!(scene.caller.reach(scene.name(), &task, "failed").await["metadata"]["possibly_delivered"], true);
}

#[tokio::test]
async fn nothing_is_sent_into_the_connection_of_a_connector_that_is_frozen() {
    let scene = Scene::with("timeouts.deliver_seconds = 1", json!({})).await;
    let local = Mock::start(mock::completes).await;
    let frozen = scene.connect(&local).await;
    frozen.freeze();

    let task = scene.caller.submit(scene.name(), "hi").await;
    until(async || scene.shown().await["queue"]["queued"] == 1).await;
    frozen.signal(Signal::CONT);

    assert_eq!(text(&scene.caller.reach(scene.name(), &task, "completed").await), "done");
    assert_eq!(local.sends().len(), 1);
}

#[tokio::test]
async fn a_message_for_an_agent_that_is_down_goes_to_another_connector_or_fails_undelivered() {
    let scene = Scene::start().await;
    let (down, up) = (Mock::start(mock::completes).await, Mock::start(mock::completes).await);
    let mut first = scene.connect(&down).await;
    drop(down);

    let task = scene.caller.submit(scene.name(), "hi").await;
    first.until_it_says("cannot reach").await;
    scene.world.clock.advance(std::time::Duration::from_secs(121));
    let task = scene.caller.reach(scene.name(), &task, "failed").await;
    assert!(status_text(&task).contains("not delivered") && task["metadata"]["possibly_delivered"].is_null(), "{task}");

    let _second = scene.connect(&up).await;
    scene.world.clock.advance(std::time::Duration::from_secs(11));
    for _ in 0..10 {
        assert_eq!(text(&scene.caller.send(scene.name(), "hi").await), "done");
    }
}

#[tokio::test]
async fn an_answer_waits_for_the_connector_that_asked() {
    let scene = Scene::start().await;
    let (asker, other) = (Mock::start(asks).await, Mock::start(|request| request.error(-32001)).await);
    let first = scene.connect(&asker).await;
    let task = scene.caller.send(scene.name(), "paint it").await;
    first.kill().await;
    let _other = scene.connect(&other).await;
    scene.until_connected(1).await;

    scene.caller.submit_with(scene.name(), "blue", json!({"taskId": task["id"]})).await;
    let _back = scene.connect(&asker).await;

    assert_eq!(text(&scene.caller.reach(scene.name(), &task, "completed").await), "done");
    assert_eq!((asker.sends().len(), other.sends().len()), (2, 0));
}

#[tokio::test]
async fn an_answer_that_is_canceled_while_it_waits_is_not_sent() {
    let scene = Scene::start().await;
    let (asker, other) = (Mock::start(asks).await, Mock::start(|request| request.error(-32001)).await);
    let first = scene.connect(&asker).await;
    let task = scene.caller.send(scene.name(), "pay").await;
    first.kill().await;
    let _other = scene.connect(&other).await;
    scene.until_connected(1).await;
    scene.caller.submit_with(scene.name(), "yes", json!({"taskId": task["id"]})).await;

    let back = async {
        scene.caller.reach(scene.name(), &task, "input-required").await;
        scene.connect(&asker).await
    };
    let (_, _back) = tokio::join!(scene.caller.result(scene.name(), "CancelTask", json!({"id": task["id"]})), back);

    scene.caller.reach(scene.name(), &task, "canceled").await;
    assert_eq!(asker.sends().len(), 1);
}

#[tokio::test]
async fn a_task_whose_answer_is_in_doubt_is_followed_on_by_the_next_connector() {
    let scene = Scene::start().await;
    let holds_the_answer = |request: &mock::Request| match request.body["params"]["message"]["taskId"].as_str() {
        Some(_) => Reply::Hold,
        None if request.is_send() => asks(request),
        None => request.result(mock::task("COMPLETED", Some("done"))),
    };
    let local = Mock::start(holds_the_answer).await;
    let first = scene.connect(&local).await;
    let task = scene.caller.send(scene.name(), "paint it").await;
    scene.caller.submit_with(scene.name(), "blue", json!({"taskId": task["id"]})).await;
    let _unanswered = local.held().await;

    first.kill().await;
    scene.until_connected(0).await;
    let _second = scene.connect(&local).await;

    assert_eq!(text(&scene.caller.reach(scene.name(), &task, "completed").await), "done");
    assert_eq!(local.sends().len(), 2);
}

#[tokio::test]
async fn a_task_is_found_again_behind_a_connector_with_another_name() {
    let (scene, local) = (Scene::start().await, slow_agent().await);
    let first = scene.connect(&local).await;
    let (task, _feed) = scene.working(&local).await;

    first.kill().await;
    let stranger = Mock::start(|request| request.error(-32001)).await;
    let _other = scene.connect(&stranger).await;
    let _renamed = super::Connector::start(scene.agent.command(&["connect", &local.url, "--name", "new"])).await;

    scene.assert_completes_after_one_send(&task, &local).await;
}

#[tokio::test]
async fn a_connector_that_is_stopped_waits_for_the_reply_to_a_send() {
    let (scene, local) = (Scene::start().await, Mock::start(|_| Reply::Hold).await);
    let mut connector = scene.connect(&local).await;
    let (task, held) = (scene.caller.submit(scene.name(), "hi").await, local.held().await);

    connector.signal(Signal::TERM);
    connector.until_it_says("waiting for the agent's replies").await;
    let later = scene.caller.submit(scene.name(), "later").await;
    held.answer(mock::completes);

    assert!(connector.exit().await.success());
    assert_eq!(text(&scene.caller.reach(scene.name(), &task, "completed").await), "done");
    until(async || status_text(&scene.caller.get_task(scene.name(), &later).await).contains("not connected")).await;
}

#[tokio::test]
async fn a_server_that_is_stopped_waits_for_the_reply_to_a_send() {
    let (mut server, local) = (Process::start().await, Mock::start(|_| Reply::Hold).await);
    let (agent, caller) = (connected_agent(&server.admin, json!({})).await, server.admin.member().await);
    let mut connector = super::Connector::start(agent.command(&["connect", &local.url])).await;
    let (task, held) = (caller.submit(&agent.name, "hi").await, local.held().await);

    let exit = server.terminate();
    connector.until_it_says("is stopping").await;
    held.answer(mock::completes);

    assert!(exit.await.success());
    assert!(!server.log().contains("still busy"), "{}", server.log());
    server.restart().await;
    assert_eq!(text(&caller.get_task(&agent.name, &task).await), "done");
}
