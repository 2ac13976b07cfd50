//! The connection is at one replica, and the caller at another. On SQLite these tests have nothing to do.

use serde_json::json;

use super::{Connector, Scene, slow_agent};
use crate::support::{
    Mock, World,
    a2a::{state, text},
    mock,
};

async fn pair() -> (Scene, World) {
    let scene = Scene::start().await;
    let other = scene.world.replica_with(&format!("public_url = '{}'", scene.world.url())).await;
    (scene, other)
}

async fn connect_at(replica: &World, scene: &Scene, local: &Mock) -> Connector {
    Connector::start(replica.serving(&scene.agent).command(&["connect", &local.url])).await
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_task_follows_its_connector_from_replica_to_replica() {
    let (scene, other) = pair().await;
    let local = slow_agent().await;
    let first = connect_at(&other, &scene, &local).await;
    scene.until_connected(1).await;
    let (task, _feed) = scene.working(&local).await;
    assert_eq!(scene.shown().await["connectors"][0]["open_tasks"], 1);

    first.kill().await;
    scene.until_connected(0).await;
    let _second = scene.connect(&local).await;

    scene.assert_completes_after_one_send(&task, &local).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_cancel_crosses_to_the_connectors_replica() {
    let (scene, other) = pair().await;
    let script = |request: &mock::Request| match request.rpc_method() {
        "CancelTask" => request.result(mock::task("CANCELED", None)),
        "GetTask" => request.result(mock::asking("q", "Which?")),
        _ => request.result(json!({"task": mock::asking("q", "Which?")})),
    };
    let local = Mock::start(script).await;
    let _connector = connect_at(&other, &scene, &local).await;
    let task = scene.caller.send(scene.name(), "paint it").await;
    assert_eq!(state(&task), "input-required");

    assert_eq!(state(&scene.caller.result(scene.name(), "CancelTask", json!({"id": task["id"]})).await), "canceled");

    assert!(local.posts().iter().any(|request| request.rpc_method() == "CancelTask"));
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn connectors_at_both_replicas_get_work_from_one() {
    let (scene, other) = pair().await;
    let locals = [Mock::start(mock::completes).await, Mock::start(mock::completes).await];
    let _connectors = [scene.connect(&locals[0]).await, connect_at(&other, &scene, &locals[1]).await];
    scene.until_connected(2).await;

    for _ in 0..30 {
        assert_eq!(text(&scene.caller.send(scene.name(), "hi").await), "done");
    }

    let [here, there] = locals.map(|local| local.sends().len());
    assert!(here > 0 && there > 0 && here + there == 30, "{here} {there}");
}
