//! Webhooks get a task's events in order, whatever fails in between.

use std::time::Duration;

use serde_json::{Value, json};

use crate::support::{
    Caller, Mock, Reply, World,
    a2a::{legacy_message, message, state, text},
    eventually,
    mock::Request,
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
    agent.tool("reply", json!({"message_id": agent.read_one().await["message_id"], "message": "hello"})).await;

    let told: Vec<_> = posts(&webhook, 2).await.iter().map(|post| (state(&post.body), text(&post.body))).collect();
    assert_eq!(told, [("working".into(), String::new()), ("completed".into(), "hello".into())]);
    assert_eq!(webhook.posts()[1].body["kind"], "task");
}

#[tokio::test]
async fn a_hanging_webhook_delays_no_other() {
    let world = World::start().await;
    let (caller, agent) = (world.admin.member().await, world.admin.echo().await);
    let (hanging, healthy) = (Mock::start(|_| Reply::Hold).await, Mock::start(accept).await);

    send_to_notify(&caller, &agent, &hanging).await;
    let _unanswered = hanging.held().await;
    send_to_notify(&caller, &agent, &healthy).await;
    assert_eq!(state(&posts(&healthy, 3).await[2].body["statusUpdate"]), "completed");
    assert_eq!(hanging.posts().len(), 1);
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
