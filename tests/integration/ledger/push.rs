//! Webhooks get a task's events in order, whatever fails in between.

use std::time::Duration;

use serde_json::{Value, json};

use super::Scene;
use crate::support::{
    Caller, Mock, Reply, World,
    a2a::{legacy_message, message, state, status_text, text},
    eventually,
    mock::{self, Request},
    until,
};

async fn send_to_notify(caller: &Caller, agent: &str, webhook: &Mock) -> Value {
    let config =
        json!({"url": webhook.url, "token": "t0", "authentication": {"scheme": "Bearer", "credentials": "c0"}});
    let configuration = json!({"taskPushNotificationConfig": config, "returnImmediately": true});
    caller.result(agent, "SendMessage", json!({"message": message("hi"), "configuration": configuration})).await["task"]
        .take()
}

fn kind(post: &Request) -> String {
    post.body.as_object().unwrap().keys().next().unwrap().clone()
}

fn accept(_: &Request) -> Reply {
    Reply::json(json!({}))
}

async fn posts(webhook: &Mock, count: usize) -> Vec<Request> {
    eventually(async || Some(webhook.posts()).filter(|posts| posts.len() >= count)).await
}

#[tokio::test]
async fn a_failure_and_a_crash_neither_lose_nor_reorder_events() {
    let (mut world, webhook) = (World::start().await, Mock::start(|_| Reply::Hold).await);
    send_to_notify(&world.admin.member().await, &world.admin.echo().await, &webhook).await;

    webhook.held().await.answer(accept);
    webhook.held().await.answer(|_| Reply::status(500, json!({})));
    let _in_flight = webhook.held().await;
    world.restart().await;
    world.clock.advance(Duration::from_secs(16));
    webhook.held().await.answer(accept);
    webhook.held().await.answer(accept);

    let posts = webhook.posts();
    let kinds: Vec<_> = posts.iter().map(kind).collect();
    assert_eq!(kinds, ["task", "artifactUpdate", "artifactUpdate", "artifactUpdate", "statusUpdate"]);
    for post in posts {
        let credentials = ["authorization", "x-a2a-notification-token", "a2a-notification-token"];
        assert_eq!(credentials.map(|name| post.header(name).unwrap()), ["Bearer c0", "t0", "t0"]);
    }
}

#[tokio::test]
async fn a_0_3_webhook_gets_the_whole_task_at_each_change_of_state() {
    let (world, webhook) = (World::start().await, Mock::start(accept).await);
    let (caller, agent) = (world.admin.member().await, world.admin.mailbox().await);
    let configuration = json!({"pushNotificationConfig": {"url": webhook.url}, "blocking": false});
    caller
        .result(&agent.name, "message/send", json!({"message": legacy_message("hi"), "configuration": configuration}))
        .await;
    let letter = agent.read_one().await;
    posts(&webhook, 1).await;
    agent.tool("reply", json!({"message_id": letter["message_id"], "message": "hello"})).await;

    let told: Vec<_> = posts(&webhook, 2).await.iter().map(|post| (state(&post.body), text(&post.body))).collect();
    assert_eq!(told, [("working".into(), String::new()), ("completed".into(), "hello".into())]);
    assert_eq!(webhook.posts()[1].body["kind"], "task");
}

#[tokio::test]
async fn a_0_3_webhook_that_is_behind_gets_only_the_latest_state() {
    let (scene, webhook) = (Scene::scripted().await, Mock::start(|_| Reply::Hold).await);
    let (task, _events, feed) = scene.working().await;
    let config = json!({"taskId": task["id"], "pushNotificationConfig": {"url": webhook.url}});
    scene.caller.result(&scene.agent, "tasks/pushNotificationConfig/set", config).await;
    let report = async |step: usize| {
        feed.event(mock::status_saying("WORKING", &step.to_string()));
        until(async || status_text(&scene.caller.get_task(&scene.agent, &task).await) == step.to_string()).await;
    };

    report(1).await;
    let first = webhook.held().await;
    for step in 2..=5 {
        report(step).await;
    }
    first.answer(accept);
    let second = webhook.held().await;
    report(6).await;
    feed.event(mock::status_saying("COMPLETED", "done"));
    scene.caller.reach(&scene.agent, &task, "completed").await;
    second.answer(accept);
    webhook.held().await.answer(accept);

    let told: Vec<_> = webhook.posts().iter().map(|post| status_text(&post.body)).collect();
    assert_eq!(told, ["1", "5", "done"]);
}

#[tokio::test]
async fn a_hanging_webhook_delays_no_other() {
    let world = World::start().await;
    let (caller, agent) = (world.admin.member().await, world.admin.echo().await);
    let (hanging, healthy) = (Mock::start(|_| Reply::Hold).await, Mock::start(accept).await);

    send_to_notify(&caller, &agent, &hanging).await;
    let unanswered = hanging.held().await;
    send_to_notify(&caller, &agent, &healthy).await;
    assert_eq!(state(&posts(&healthy, 3).await[2].body["statusUpdate"]), "completed");

    // A sender that had waited for the first post to time out would now make it again.
    unanswered.answer(accept);
    let kinds: Vec<_> = posts(&hanging, 2).await.iter().map(kind).collect();
    assert_eq!(kinds, ["task", "artifactUpdate"]);
}

#[tokio::test]
async fn a_caller_who_has_lost_access_is_told_nothing_more() {
    let (world, agent_name) = (World::start().await, "scout");
    let agent = world.admin.mailbox_with(json!({"name": agent_name})).await;
    let (dropped, kept) = (world.admin.member().await, world.admin.member().await);
    let (silenced, told) = (Mock::start(accept).await, Mock::start(accept).await);
    let tasks = [send_to_notify(&dropped, agent_name, &silenced).await, send_to_notify(&kept, agent_name, &told).await];
    posts(&silenced, 1).await;

    world.admin.api("PATCH", "/agents/scout", json!({"allow_list": [kept.name]})).await;
    agent.tool("read_messages", json!({})).await;
    for task in tasks {
        agent.tool("reply", json!({"message_id": task["id"], "message": "secret"})).await;
    }
    posts(&told, 4).await;
    assert_eq!(silenced.posts().len(), 1);
}
