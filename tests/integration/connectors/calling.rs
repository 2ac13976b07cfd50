//! A connected agent is a whole agent.

use std::collections::HashSet;

use serde_json::json;

use super::{Connector, Scene, slow_agent};
use crate::support::{
    Mock, Reply,
    a2a::{parts_text, state, status_text, text},
    mock::{self, CARD_PATH},
};

#[tokio::test]
async fn a_call_arrives_with_its_caller_and_the_terminal_shows_it() {
    let (scene, local) = (Scene::start().await, Mock::start(mock::completes).await);
    let mut command = scene.agent.command(&["connect", &local.url]);
    command.env("POSTERN_AGENT_TOKEN", "local-secret");
    let connector = Connector::start(command).await;

    let task = scene.caller.send(scene.name(), "hi").await;

    assert_eq!(text(&task), "done");
    let (sent, id) = (&local.sends()[0], task["id"].as_str().unwrap());
    assert_eq!(sent.header("postern-caller"), Some(&*scene.caller.name));
    assert_eq!(sent.header("authorization"), Some("Bearer local-secret"));
    assert_eq!(sent.header("host"), local.url.strip_prefix("http://"));
    let card_path = format!("/a2a/{}{CARD_PATH}", scene.name());
    let card = scene.caller.get(&card_path).await;
    assert_eq!(card.json()["skills"][0]["id"], "scripted");
    assert!(!card.text.contains(&local.url), "{}", card.text);
    let output = connector.output();
    assert!(output.contains(&format!("{}{card_path}", scene.world.url())), "{output}");
    assert!(output.contains(&format!("Task {id} from {}", scene.caller.name)), "{output}");
}

#[tokio::test]
async fn tasks_wait_in_the_queue_until_a_connector_comes() {
    let (scene, local) = (Scene::start().await, Mock::start(mock::completes).await);
    let early = scene.caller.submit(scene.name(), "early").await;
    let withdrawn = scene.caller.submit(scene.name(), "withdrawn").await;
    assert_eq!((state(&early).as_str(), status_text(&early).contains("not connected")), ("submitted", true));
    assert_eq!(
        state(&scene.caller.result(scene.name(), "CancelTask", json!({"id": withdrawn["id"]})).await),
        "canceled"
    );
    assert_eq!(scene.shown().await["queue"]["queued"], 1);

    let _connector = scene.connect(&local).await;

    assert_eq!(text(&scene.caller.reach(scene.name(), &early, "completed").await), "done");
    assert_eq!(local.sends().len(), 1);
}

#[tokio::test]
async fn a_message_and_an_answer_of_megabytes_pass_whole() {
    let scene = Scene::start().await;
    let repeats = |request: &mock::Request| {
        request.result(json!({"task": mock::task("COMPLETED", Some(&parts_text(&request.body["params"]["message"])))}))
    };
    let local = Mock::start(repeats).await;
    let (_connector, words) = (scene.connect(&local).await, "0123456789".repeat(300_000));

    assert!(text(&scene.caller.send(scene.name(), &words).await) == words);
}

#[tokio::test]
async fn a_reply_beyond_the_limit_fails_its_task_and_not_the_connection() {
    let scene = Scene::with("remotes.reply_bytes = 10000", json!({})).await;
    let local = Mock::start(|_| Reply::Hold).await;
    let _connector = scene.connect(&local).await;

    for (answer, ending) in ["x".repeat(1 << 20), "small".into()].into_iter().zip(["failed", "completed"]) {
        let task = scene.caller.submit(scene.name(), "hi").await;
        local.held().await.answer(|request| request.result(json!({"task": mock::task("COMPLETED", Some(&answer))})));
        scene.caller.reach(scene.name(), &task, ending).await;
    }
}

#[tokio::test]
async fn a_cancel_reaches_the_agent() {
    let (scene, local) = (Scene::start().await, slow_agent().await);
    let _connector = scene.connect(&local).await;
    let (task, feed) = scene.working(&local).await;

    assert_eq!(state(&scene.caller.result(scene.name(), "CancelTask", json!({"id": task["id"]})).await), "canceled");

    assert_eq!(local.posts().last().unwrap().rpc_method(), "CancelTask");
    feed.closed().await;
}

#[tokio::test]
async fn several_connectors_share_new_contexts_and_each_keeps_its_own() {
    let scene = Scene::start().await;
    let locals = [Mock::start(mock::completes).await, Mock::start(mock::completes).await];
    let _connectors = [scene.connect(&locals[0]).await, scene.connect(&locals[1]).await];

    for number in 0..30 {
        for _turn in 0..2 {
            scene.caller.send_with(scene.name(), "hi", json!({"contextId": format!("c{number}")})).await;
        }
    }

    let contexts = |local: &Mock| -> HashSet<String> {
        local.sends().iter().map(|sent| sent.header("postern-context").unwrap().into()).collect()
    };
    let [first, second] = locals.each_ref().map(contexts);
    assert!(!first.is_empty() && !second.is_empty() && first.is_disjoint(&second), "{first:?} {second:?}");
}

#[tokio::test]
async fn no_card_or_redirect_leads_a_connector_to_another_origin() {
    let (scene, neighbour) = (Scene::start().await, Mock::start(mock::completes).await);
    let local = Mock::start(mock::completes).await;
    local.serve(
        CARD_PATH,
        Reply::raw(307, "text/plain", "").header("location", &format!("{}{CARD_PATH}", neighbour.url)),
    );
    local.serve("/.well-known/agent.json", Reply::json(mock::card(&neighbour.url, false)));
    let _connector = scene.connect(&local).await;

    assert_eq!(text(&scene.caller.send(scene.name(), "hi").await), "done");

    assert_eq!((local.sends().len(), neighbour.requests().len()), (1, 0));
}
