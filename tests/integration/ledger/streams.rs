//! Every subscriber gets the same events in the same order, at its own pace.

use serde_json::json;

use super::Scene;
use crate::support::{
    a2a::{assemble, ending, state, text},
    mock,
};

#[tokio::test]
async fn a_subscriber_that_reads_nothing_holds_up_nobody_and_misses_nothing() {
    let scene = Scene::scripted().await;
    let (task, mut keen, feed) = scene.working().await;
    let idle = scene.caller.stream(&scene.agent, "SubscribeToTask", json!({"id": task["id"]})).await;

    // Far more than sockets buffer, one commit each.
    let chunks: Vec<_> = (0..150).map(|number| format!("{number:>60000}")).collect();
    for chunk in &chunks {
        feed.event(mock::chunk(chunk, true));
        assert!(keen.next().await.unwrap().get("artifactUpdate").is_some());
    }
    feed.event(mock::status("COMPLETED"));
    assert_eq!(ending(&keen.rest().await), "completed");

    let events = idle.rest().await;
    assert!(assemble(&events) == chunks.concat() && ending(&events) == "completed");
}

#[tokio::test]
async fn a_late_subscriber_starts_from_the_task_as_it_is() {
    let scene = Scene::scripted().await;
    let (task, mut first, feed) = scene.working().await;
    feed.event(mock::chunk("Hel", false));
    first.next().await;

    let mut late = scene.caller.stream(&scene.agent, "SubscribeToTask", json!({"id": task["id"]})).await;
    let opening = late.next().await.unwrap();
    assert_eq!((state(&opening["task"]), text(&opening["task"])), ("working".into(), "Hel".into()));

    feed.event(mock::chunk("lo", true));
    feed.event(mock::status("COMPLETED"));
    assert_eq!(late.rest().await, first.rest().await);
}
