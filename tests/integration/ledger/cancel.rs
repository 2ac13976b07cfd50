//! Cancel is a stored request.

use std::time::Duration;

use serde_json::json;

use super::Scene;
use crate::support::{
    Port, World,
    a2a::{ending, state, status_text},
    mock,
};

#[tokio::test]
async fn a_task_that_was_never_sent_is_canceled_at_once_and_only_once() {
    let (world, nobody) = (World::start().await, Port::reserve());
    let caller = world.admin.member().await;
    for agent in [world.admin.front(&nobody.url()).await, world.admin.mailbox().await.name] {
        let which = json!({"id": caller.submit(&agent, "hello").await["id"]});
        assert_eq!(state(&caller.result(&agent, "CancelTask", which.clone()).await), "canceled");
        assert_eq!(caller.error(&agent, "CancelTask", which).await["code"], -32002);
    }
}

#[tokio::test]
async fn a_refusal_leaves_the_task_running() {
    let scene = Scene::scripted().await;
    let (task, events, feed) = scene.working().await;

    let refuse = async { scene.remote.held().await.answer(|request| request.error(-32002)) };
    let (error, ()) = tokio::join!(scene.caller.error(&scene.agent, "CancelTask", json!({"id": task["id"]})), refuse);
    assert_eq!(error["code"], -32002);

    scene.world.clock.advance(Duration::from_secs(121));
    feed.event(mock::status("COMPLETED"));
    assert_eq!(ending(&events.rest().await), "completed");
}

#[tokio::test]
async fn a_remote_that_never_confirms_does_not_keep_the_task_open() {
    let scene = Scene::scripted().await;
    let (task, _events, _feed) = scene.working().await;

    let stay_silent = async {
        let request = scene.remote.held().await;
        scene.world.clock.advance(Duration::from_secs(121));
        request
    };
    let (canceled, _) =
        tokio::join!(scene.caller.result(&scene.agent, "CancelTask", json!({"id": task["id"]})), stay_silent);
    assert_eq!(state(&canceled), "canceled");
    assert!(status_text(&canceled).contains("did not confirm"));
}

#[tokio::test]
async fn the_first_final_state_wins() {
    let scene = Scene::scripted().await;
    let (task, _events, feed) = scene.working().await;

    let finish_first = async {
        let cancel = scene.remote.held().await;
        feed.event(mock::status("COMPLETED"));
        cancel
    };
    let (error, _) =
        tokio::join!(scene.caller.error(&scene.agent, "CancelTask", json!({"id": task["id"]})), finish_first);
    assert_eq!(error["code"], -32002);
    assert_eq!(state(&scene.caller.get_task(&scene.agent, &task).await), "completed");
}
