//! Nothing reaches an agent before it is approved, and each message is decided once.

use serde_json::{Value, json};

use super::{DAY, Scene, asks, path, sent};
use crate::support::{
    Caller, World,
    a2a::{message, state, status_text},
    mock, run, until,
};

async fn guarded() -> Scene {
    Scene::with(json!({"rules": [{"approval": true}]})).await
}

async fn decide(who: &Caller, task: &Value, verdict: &str, body: Value) -> u16 {
    who.http("POST", &format!("/api/v1{}/{verdict}", path(task)), body).await.status
}

/// A task whose first message was approved, and whose answer to the agent's question now waits.
async fn answered(scene: &Scene) -> Value {
    let task = scene.submit("first").await;
    assert_eq!(decide(&scene.world.admin, &task, "approve", json!({"message_number": 1})).await, 200);
    scene.arrives("first").await.answer(asks);
    // The caller's own read might make the server ask the remote.
    until(async || scene.world.admin.read(&path(&task)).await["state"] == "input-required").await;
    scene.caller.submit_with(&scene.agent, "second", json!({"taskId": task["id"]})).await
}

#[tokio::test]
async fn a_message_is_approved_rejected_or_expires_even_after_a_crash() {
    let mut scene = guarded().await;
    let (good, bad, forgotten) = (scene.submit("good").await, scene.submit("bad").await, scene.submit("old").await);
    assert_eq!((state(&good), status_text(&good)), ("submitted".into(), "Waiting for approval.".into()));
    scene.restart().await;
    let admin = &scene.world.admin;
    assert_eq!(admin.read("/tasks?waiting=approval").await["items"].as_array().unwrap().len(), 3);
    assert_eq!(admin.read("/tasks?waiting=queue").await["items"], json!([]));

    assert_eq!(decide(admin, &bad, "reject", json!({"reason": "not today"})).await, 200);
    let twice = tokio::join!(decide(admin, &good, "approve", json!({})), decide(admin, &good, "approve", json!({})));
    assert!(matches!(twice, (200, 409) | (409, 200)), "{twice:?}");
    assert_eq!(decide(admin, &bad, "approve", json!({})).await, 409);
    scene.completes("good").await;
    scene.reach(&good, "completed").await;
    assert!(status_text(&scene.reach(&bad, "rejected").await).contains("not today"));

    scene.world.clock.advance(DAY);
    assert!(status_text(&scene.reach(&forgotten, "rejected").await).contains("Nobody approved"));
    assert_eq!((sent(&scene.remote), scene.queue().await), (vec!["good".to_owned()], [0; 3]));
    for action in ["task.approve", "task.reject"] {
        assert_eq!(admin.read(&format!("/audit?action={action}")).await["items"].as_array().unwrap().len(), 1);
    }
}

#[tokio::test]
async fn only_the_called_agents_owner_or_an_admin_decides() {
    let world = World::start().await;
    let admin = &world.admin;
    let (owner, callers_owner) = (admin.person("member", "manage").await, admin.person("member", "manage").await);
    let agent = admin.mailbox_with(json!({"owner": owner.name, "rules": [{"approval": true}]})).await;
    let task = admin.mailbox_with(json!({"owner": callers_owner.name})).await.submit(&agent.name, "may I?").await;
    assert_eq!(agent.tool("read_messages", json!({"include_read": true})).await["messages"], json!([]));

    for (who, status) in [
        (&admin.person("admin", "call").await, 403),
        (&agent, 403),
        (&callers_owner, 403),
        (&admin.person("member", "manage").await, 404),
        (&owner, 200),
    ] {
        assert_eq!(decide(who, &task, "approve", json!({})).await, status);
    }
    assert_eq!(agent.read_one().await["message"], "may I?");
}

#[tokio::test]
async fn an_approval_is_of_one_message() {
    let scene = guarded().await;
    let (admin, task) = (&scene.world.admin, answered(&scene).await);
    assert_eq!(decide(admin, &task, "approve", json!({"message_number": 1})).await, 409);
    assert_eq!((&admin.read(&path(&task)).await["message_number"], sent(&scene.remote).len()), (&json!(2), 1));

    assert_eq!(decide(admin, &task, "approve", json!({"message_number": 2})).await, 200);
    scene.completes("second").await;
    scene.reach(&task, "completed").await;
}

#[tokio::test]
async fn canceling_a_task_does_not_deliver_its_unapproved_answer() {
    let scene = guarded().await;
    let task = answered(&scene).await;
    let remote = async {
        let mut held = scene.remote.held().await;
        while held.request.rpc_method() == "GetTask" {
            held.answer(asks);
            held = scene.remote.held().await;
        }
        assert_eq!(held.request.rpc_method(), "CancelTask");
        held.answer(|request| request.result(mock::task("CANCELED", None)));
    };
    let (canceled, ()) =
        tokio::join!(scene.caller.result(&scene.agent, "CancelTask", json!({"id": task["id"]})), remote);
    assert_eq!((state(&canceled), sent(&scene.remote).len(), scene.queue().await), ("canceled".into(), 1, [0; 3]));
}

#[tokio::test]
async fn a_message_to_a_task_at_work_cannot_go_around_approval() {
    let scene = guarded().await;
    let task = scene.submit("first").await;
    decide(&scene.world.admin, &task, "approve", json!({})).await;
    scene.arrives("first").await.answer(|request| request.result(json!({"task": mock::task("WORKING", None)})));
    let _poll = scene.arrives("GetTask").await;

    let mut aside = message("and this");
    aside["taskId"] = task["id"].clone();
    assert_eq!(scene.caller.error(&scene.agent, "SendMessage", json!({"message": aside})).await["code"], -32004);
    assert_eq!(sent(&scene.remote), ["first"]);
}

#[tokio::test]
async fn a_task_does_not_wait_for_an_unapproved_one_in_its_context() {
    let scene = guarded().await;
    scene.caller.submit_with(&scene.agent, "earlier", json!({"contextId": "talk"})).await;
    let later = scene.caller.submit_with(&scene.agent, "later", json!({"contextId": "talk"})).await;
    decide(&scene.world.admin, &later, "approve", json!({})).await;
    scene.completes("later").await;
}

#[tokio::test]
async fn an_approver_is_shown_the_metadata_too() {
    let scene = guarded().await;
    let task = scene.caller.submit_with(&scene.agent, "harmless", json!({"metadata": {"amount": 900}})).await;
    assert_eq!(scene.world.admin.read(&path(&task)).await["timeline"][0]["metadata"], json!([{"amount": 900}]));
    let show = ["task", "show", task["id"].as_str().unwrap()];
    assert!(run(&mut scene.world.admin.command(&show)).await.success().contains("metadata"));
}
