//! A new version is rolled out with no failed task.

use std::time::Duration;

use serde_json::{Value, json};

use super::{Scene, asks, sent, words};
use crate::support::{
    Mock, Reply, World,
    a2a::{state, status_text, text},
    mock::{self, Request},
    run,
};

/// Asks when it is told to, and otherwise completes.
fn script(request: &Request) -> Reply {
    if matches!(words(request), "ask" | "GetTask") { asks(request) } else { mock::completes(request) }
}

fn backends(list: &[(&Mock, u32)]) -> Value {
    json!({"remote": {"backends": Vec::from_iter(list.iter().map(|(mock, weight)| json!({"url": mock.url, "weight": weight})))}})
}

#[tokio::test]
async fn a_drained_backend_keeps_its_tasks_and_contexts_and_gets_no_others() {
    let (mut scene, new) =
        (Scene::around(Mock::start(script).await, json!({})).await, Mock::start(script).await.legacy(false));
    let asked = scene.caller.send(&scene.agent, "ask").await;
    scene.caller.send_with(&scene.agent, "one", json!({"contextId": "talk"})).await;

    let shown = scene.change(backends(&[(&new, 1), (&scene.remote, 0)])).await["remote"].take();
    assert_eq!(json!([shown["url"], shown["backends"][1]["open_tasks"]]), json!([format!("{}/", new.url), 1]));
    scene.restart().await;
    let Scene { caller, agent, remote: old, .. } = &scene;
    caller.send(agent, "fresh").await;
    caller.send_with(agent, "two", json!({"contextId": "talk"})).await;
    assert_eq!(text(&caller.send_with(agent, "blue", json!({"taskId": asked["id"]})).await), "done");
    assert_eq!(json!([sent(old), sent(&new)]), json!([["ask", "one", "two", "blue"], ["fresh"]]));
    assert_eq!([old.sends()[3].rpc_method(), new.sends()[0].rpc_method()], ["SendMessage", "message/send"]);

    assert_eq!(scene.change(backends(&[(&new, 1)])).await["warnings"], json!([]));
    assert_eq!(state(&caller.send_with(agent, "three", json!({"contextId": "talk"})).await), "completed");
    assert_eq!(sent(&new), ["fresh", "three"]);
}

#[tokio::test]
async fn new_contexts_are_shared_and_each_answer_finds_its_question() {
    let (scene, other) = (Scene::around(Mock::start(script).await, json!({})).await, Mock::start(script).await);
    scene.change(backends(&[(&scene.remote, 1), (&other, 1)])).await;
    for _ in 0..30 {
        let asked = scene.caller.send(&scene.agent, "ask").await;
        scene.caller.send_with(&scene.agent, "blue", json!({"taskId": asked["id"]})).await;
    }
    for backend in [&scene.remote, &other] {
        let sent = sent(backend);
        assert!(!sent.is_empty() && sent.chunks(2).all(|turns| turns == ["ask", "blue"]), "{sent:?}");
    }
}

#[tokio::test]
async fn a_backend_that_is_down_is_passed_over_but_a_send_in_doubt_goes_nowhere_else() {
    let (scene, dead) = (Scene::around(Mock::start(script).await, json!({})).await, Mock::start(script).await);
    let busy = Mock::start(|_| Reply::status(429, json!({})).header("retry-after", "3000")).await;
    scene.change(backends(&[(&dead, 1000), (&busy, 1000), (&scene.remote, 1)])).await;
    drop(dead);
    for _ in 0..5 {
        assert_eq!(text(&scene.caller.send(&scene.agent, "hi").await), "done");
    }

    let silent = Mock::start(|_| Reply::HangUp).await;
    scene.change(backends(&[(&silent, 1_000_000), (&scene.remote, 1)])).await;
    let lost = scene.caller.send(&scene.agent, "pay").await;
    assert_eq!((&lost["metadata"]["possibly_delivered"], sent(&scene.remote).len()), (&json!(true), 5));
    scene.world.clock.advance(Duration::from_secs(1));
    assert_eq!(text(&scene.caller.send(&scene.agent, "next").await), "done");
}

#[tokio::test]
async fn removing_a_backend_with_open_tasks_warns_and_sends_their_ids_nowhere_else() {
    let (scene, new) = (Scene::around(Mock::start(script).await, json!({})).await, Mock::start(script).await);
    let asked = scene.caller.send(&scene.agent, "ask").await;
    scene.caller.send(&scene.agent, "ask").await;
    let update = ["agent", "update", &scene.agent, "--backend", &format!("{} 2", new.url), "--json"];
    let changed: Value = serde_json::from_str(&run(&mut scene.world.admin.command(&update)).await.success()).unwrap();
    assert!(
        changed["warnings"][0].as_str().unwrap().contains("2 open tasks")
            && changed["remote"]["backends"][0]["weight"] == 2
    );

    scene.caller.submit_with(&scene.agent, "blue", json!({"taskId": asked["id"]})).await;
    assert!(status_text(&scene.reach(&asked, "input-required").await).contains("backend") && new.posts().is_empty());
}

#[tokio::test]
async fn bad_backends_are_refused_and_a_credential_goes_only_where_it_was_given() {
    let (world, one, other) = (World::start().await, Mock::start(script).await, Mock::start(script).await);
    let auth = json!({"type": "bearer", "token": "secret"});
    let path = format!(
        "/api/v1/endpoints/{}",
        world.admin.endpoint(json!({"backends": [{"url": one.url}], "auth": auth})).await
    );
    let both = json!([{"url": one.url, "weight": 0}, {"url": other.url}]);
    for (body, field) in [
        (json!({"backends": [{"url": one.url, "weight": -1}]}), "backends[0].weight"),
        (json!({"backends": [{"url": one.url, "weight": 0}]}), "backends"),
        (json!({"backends": [{"url": one.url}, {"url": one.url}]}), "backends"),
        (json!({"backends": [{"url": "ftp://files.test"}]}), "backends"),
        (json!({"backends": [{"url": one.url}], "url": other.url}), "url"),
        (json!({"backends": both}), "auth"),
    ] {
        let reply = world.admin.http("PATCH", &path, body).await;
        assert_eq!((reply.status, &reply.json()["field"]), (422, &json!(field)));
    }
    assert!(other.requests().is_empty());

    world.admin.http("PATCH", &path, json!({"backends": both, "auth": auth})).await;
    let back = world.admin.http("PATCH", &path, json!({"url": other.url})).await.json();
    assert_eq!(json!([back["backends"], back["auth"]["type"]]), json!([[], "bearer"]));
}

#[tokio::test]
async fn each_backend_serves_its_own_card_at_the_path_of_card_url() {
    let (scene, other) = (Scene::around(Mock::start(script).await, json!({})).await, Mock::start(script).await);
    for backend in [&scene.remote, &other] {
        backend.serve("/about", Reply::json(mock::card(&backend.url, false)));
    }
    let mut both = backends(&[(&scene.remote, 1), (&other, 1)]);
    both["remote"]["card_url"] = json!(format!("{}/about", scene.remote.url));
    scene.change(both).await;
    let drained = scene.change(backends(&[(&scene.remote, 0), (&other, 1)])).await;
    assert_eq!(drained["remote"]["card_url"], format!("{}/about", other.url));
}

#[tokio::test]
async fn a_context_stays_with_a_backend_that_names_none() {
    let nameless = |request: &Request| request.result(json!({"message": mock::said("done")}));
    let (scene, other) = (Scene::around(Mock::start(nameless).await, json!({})).await, Mock::start(nameless).await);
    scene.change(backends(&[(&scene.remote, 1), (&other, 1)])).await;
    for _ in 0..12 {
        scene.caller.send_with(&scene.agent, "hi", json!({"contextId": "talk"})).await;
    }
    assert!(matches!([sent(&scene.remote).len(), sent(&other).len()], [12, 0] | [0, 12]));
}
