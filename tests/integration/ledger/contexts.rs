//! Task and context ids are translated both ways.

use serde_json::{Value, json};

use super::Scene;
use crate::support::{Mock, Reply, World, a2a::message, merged, mock};

fn sent(remote: &Mock, field: &str) -> Vec<Value> {
    remote.sends().iter().map(|request| request.body["params"]["message"][field].clone()).collect()
}

#[tokio::test]
async fn each_caller_has_a_context_of_its_own_at_the_remote() {
    let Scene { world, caller: ada, remote, agent } = Scene::around(Mock::start(mock::completes).await).await;
    let bob = world.admin.member().await;

    for caller in [&ada, &bob, &ada] {
        let task = caller.send_with(&agent, "hello", json!({"contextId": "c1"})).await;
        assert_eq!(task["contextId"], "c1");
        assert!(!task.to_string().contains("remote-"));
    }
    let contexts = sent(&remote, "contextId");
    assert!(contexts[0] != contexts[1] && contexts[2] == "remote-context", "{contexts:?}");
    assert_eq!(sent(&remote, "taskId"), [Value::Null, Value::Null, Value::Null]);
}

#[tokio::test]
async fn a_second_message_waits_to_learn_the_context_that_the_first_is_opening() {
    let scene = Scene::around(Mock::start(|_| Reply::Hold).await).await;
    scene.caller.submit_with(&scene.agent, "one", json!({"contextId": "c1"})).await;
    let first = scene.remote.held().await;
    scene.caller.submit_with(&scene.agent, "two", json!({"contextId": "c1"})).await;

    first.answer(mock::completes);
    assert_eq!(scene.remote.held().await.request.body["params"]["message"]["contextId"], "remote-context");
}

#[tokio::test]
async fn only_a_callers_own_references_reach_the_remote() {
    let Scene { world, caller, remote, agent } = Scene::around(Mock::start(mock::completes).await).await;
    let (own, foreign) = (caller.send(&agent, "mine").await, world.admin.member().await.send(&agent, "theirs").await);

    caller.send_with(&agent, "compare", json!({"referenceTaskIds": [own["id"], foreign["id"], "guess"]})).await;
    assert_eq!(sent(&remote, "referenceTaskIds")[2], json!(["remote-task"]));
}

#[tokio::test]
async fn a_mailbox_tells_two_callers_contexts_apart() {
    let world = World::start().await;
    let (ada, bob, agent) = (world.admin.member().await, world.admin.member().await, world.admin.mailbox().await);
    let mut seen = Vec::new();
    for caller in [&ada, &bob, &ada] {
        caller.submit_with(&agent.name, "hello", json!({"contextId": "c1"})).await;
        seen.push(agent.read_one().await["context_id"].take());
    }
    assert!(seen[0] == seen[2] && seen[0] != seen[1]);
}

#[tokio::test]
async fn a_follow_up_must_fit_its_task() {
    let world = World::start().await;
    let (caller, agent) = (world.admin.member().await, world.admin.mailbox().await);
    let task = caller.submit(&agent.name, "hello").await;

    for (fields, code) in [
        (json!({"taskId": task["id"]}), -32004),
        (json!({"taskId": task["id"], "contextId": "other"}), -32602),
        (json!({"contextId": "nul\u{0}"}), -32602),
        (json!({"contextId": "c".repeat(1025)}), -32602),
    ] {
        let error = caller.error(&agent.name, "SendMessage", json!({"message": merged(message("more"), fields)})).await;
        assert_eq!(error["code"], code, "{error}");
    }
}
