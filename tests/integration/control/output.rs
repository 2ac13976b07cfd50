//! Under `output: "answers"` a caller sees none of an agent's traces, wherever they look.

use serde_json::{Value, json};

use super::{Scene, path, words};
use crate::support::{
    Admin, Mock, Reply,
    a2a::{assemble, legacy_message, message, state, text},
    merged, mock, until,
};
use crate::transport::grpc::get_task;

/// Its progress, history, metadata and first chunk all hold the word INTERNAL.
async fn talkative() -> Scene {
    let thought = json!({"text": "INTERNAL", "metadata": {"adk_thought": true}});
    let mut thinking = mock::chunk("", false);
    thinking["artifactUpdate"]["artifact"]["parts"] = json!([thought]);
    let ending = json!({
        "history": [mock::said("INTERNAL")],
        "metadata": {"usage": "INTERNAL"},
        "artifacts": [{"artifactId": "a", "parts": [thought, {"text": "done"}], "metadata": {"model": "INTERNAL"}}],
    });
    let events = [
        json!({"task": mock::task("WORKING", None)}),
        mock::status_saying("WORKING", "calling the tool INTERNAL"),
        thinking,
        mock::chunk("done", true),
        json!({"task": merged(mock::task("COMPLETED", None), ending)}),
    ];
    let remote = Mock::start(move |request| request.events(events.clone())).await.streaming();
    Scene::around(remote, json!({"rules": [{"except": ["owner"], "output": "answers"}]})).await
}

#[track_caller]
fn assert_only_the_answer(shown: &Value) {
    let shown = shown.to_string();
    assert!(shown.contains("done") && !shown.contains("INTERNAL"), "{shown}");
}

#[tokio::test]
async fn no_door_or_list_shows_a_trace_but_the_owner_sees_all() {
    let Scene { world, caller, agent, remote: _remote } = talkative().await;
    let events = caller.stream(&agent, "SendStreamingMessage", json!({"message": message("hi")})).await.rest().await;
    let task = &events[0]["task"];
    assert_eq!([assemble(&events), text(&caller.get_task(&agent, task).await)], ["done"; 2]);

    let mailbox = world.admin.mailbox().await;
    mailbox.tool("send_message", json!({"to": agent, "message": "hi"})).await;
    for shown in [
        json!(events),
        caller.send(&agent, "hi").await,
        caller.result(&agent, "message/send", json!({"message": legacy_message("hi")})).await,
        caller.result("v1/grid", "GetTask", json!({"id": task["id"]})).await,
        caller.result(&agent, "ListTasks", json!({"includeArtifacts": true, "historyLength": 5})).await,
        caller.tool("send_message", json!({"to": agent, "message": "hi", "wait_seconds": 50})).await,
        mailbox.read_one().await,
    ] {
        assert_only_the_answer(&shown);
    }
    world.admin.settings(json!({"grpc_enabled": true})).await;
    assert_only_the_answer(&get_task(&world.site, &caller, &agent, task).await.into());
    assert!(world.admin.read(&path(task)).await.to_string().contains("INTERNAL"));
    let owner = world
        .admin
        .holding(world.admin.api("POST", "/keys", json!({"user": "admin@localhost"})).await["key"].as_str().unwrap());
    assert!(owner.send(&agent, "hi").await.to_string().contains("INTERNAL"));
}

#[tokio::test]
async fn no_webhook_gets_a_trace() {
    let scene = talkative().await;
    for (method, message, field) in [
        ("SendMessage", message("hi"), "taskPushNotificationConfig"),
        ("message/send", legacy_message("hi"), "pushNotificationConfig"),
    ] {
        let webhook = Mock::start(|_| Reply::json(json!({}))).await;
        let send = json!({"message": message, "configuration": {field: {"url": webhook.url}}});
        scene.caller.result(&scene.agent, method, send).await;
        let posted = || Value::from_iter(webhook.posts().into_iter().map(|post| post.body));
        until(async || posted().to_string().to_lowercase().contains("completed")).await;
        assert_only_the_answer(&posted());
    }
}

#[tokio::test]
async fn the_owner_of_a_calling_agent_sees_what_that_agent_does() {
    let Scene { world, agent, remote: _remote, .. } = talkative().await;
    let owner = Admin(world.admin.person("member", "manage").await);
    let task = world.admin.mailbox_with(json!({"owner": owner.name})).await.send(&agent, "hi").await;
    assert_only_the_answer(&owner.read(&path(&task)).await);
}

#[tokio::test]
async fn no_trace_stands_in_for_a_missing_answer_or_reason() {
    let script = |request: &mock::Request| {
        let mut thinking = mock::status_saying("WORKING", "INTERNAL ");
        let working = json!({"task": mock::task("WORKING", None)});
        if words(request) == "fail" {
            return request.events([working, thinking, mock::status("FAILED")]);
        }
        thinking["statusUpdate"]["status"]["message"]["parts"][0]["metadata"] = json!({"adk_thought": true});
        let pieces = ["all ", "done"].map(|piece| mock::status_saying("WORKING", piece));
        request.events([working, thinking].into_iter().chain(pieces).chain([mock::status("COMPLETED")]))
    };
    let scene = Scene::around(Mock::start(script).await.streaming(), json!({"rules": [{"output": "answers"}]})).await;
    assert_only_the_answer(&scene.caller.send(&scene.agent, "hi").await);
    let failed = scene.caller.send(&scene.agent, "fail").await;
    assert!(state(&failed) == "failed" && !failed.to_string().contains("INTERNAL"), "{failed}");
}
