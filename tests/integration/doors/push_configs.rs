//! The four methods on push configs, and configs that come with a send.

use serde_json::{Value, json};

use super::offline;
use crate::support::{
    Mock, Reply, World,
    a2a::{legacy_message, message},
    eventually, fetch,
};

async fn webhook() -> Mock {
    Mock::start(|_| Reply::json(json!({}))).await
}

#[tokio::test]
async fn a_config_made_in_one_generation_is_read_in_the_other() {
    let ((_world, caller, agent), hook) = (offline().await, webhook().await);
    let task = caller.submit(&agent, "hi").await["id"].take();
    let config = json!({"id": "p", "url": hook.url, "token": "t", "authentication": {"schemes": ["Bearer"]}});
    let old = json!({"taskId": task, "pushNotificationConfig": config});
    assert_eq!(caller.result(&agent, "tasks/pushNotificationConfig/set", old.clone()).await, old);
    assert_eq!(caller.result(&agent, "tasks/pushNotificationConfig/get", json!({"id": task})).await, old);
    assert_eq!(caller.result(&agent, "tasks/pushNotificationConfig/list", json!({"id": task})).await, json!([old]));

    let new = json!({"taskId": task, "id": "p", "url": hook.url, "token": "t", "authentication": {"scheme": "Bearer"}});
    let which = json!({"taskId": task, "id": "p"});
    assert_eq!(caller.result(&agent, "GetTaskPushNotificationConfig", which.clone()).await, new);
    for _ in 0..2 {
        let params = json!({"id": task, "pushNotificationConfigId": "p"});
        assert_eq!(caller.result(&agent, "tasks/pushNotificationConfig/delete", params).await, Value::Null);
    }
    assert_eq!(caller.error(&agent, "GetTaskPushNotificationConfig", which).await["code"], -32001);
}

#[tokio::test]
async fn configs_are_managed_over_http_json() {
    let ((_world, caller, agent), hook) = (offline().await, webhook().await);
    let task = caller.submit(&agent, "hi").await;
    let configs = format!("/a2a/{agent}/tasks/{}/pushNotificationConfigs", task["id"].as_str().unwrap());
    let created = caller.http("POST", &configs, json!({"url": hook.url})).await.json();
    let config = format!("{configs}/{}", created["id"].as_str().unwrap());
    assert_eq!(caller.get(&config).await.json(), created);
    assert_eq!(caller.get(&configs).await.json()["configs"], json!([created]));
    assert_eq!(fetch(caller.request("DELETE", &config)).await.status, 200);
    assert_eq!(caller.get(&config).await.status, 404);
}

#[tokio::test]
async fn a_config_sent_with_a_message_gets_its_generations_bodies() {
    let (world, new, old) = (World::start().await, webhook().await, webhook().await);
    let (caller, agent) = (world.admin.member().await, world.admin.echo().await);
    let params = json!({"message": message("hi"), "configuration": {"taskPushNotificationConfig": {"url": new.url}}});
    caller.result(&agent, "SendMessage", params).await;
    let params =
        json!({"message": legacy_message("hi"), "configuration": {"pushNotificationConfig": {"url": old.url}}});
    caller.result(&agent, "message/send", params).await;
    assert_eq!(eventually(async || new.posts().pop()).await.body.get("kind"), None);
    assert_eq!(eventually(async || old.posts().pop()).await.body["kind"], "task");
}

#[tokio::test]
async fn a_forbidden_webhook_stores_nothing() {
    let (world, hook) = (World::with("egress.webhook_networks = []").await, webhook().await);
    let (caller, agent) = (world.admin.member().await, world.admin.mailbox().await.name);
    let task = caller.submit(&agent, "hi").await["id"].take();
    for url in [hook.url.as_str(), "not a URL"] {
        let create = json!({"taskId": task, "url": url});
        assert_eq!(caller.error(&agent, "CreateTaskPushNotificationConfig", create).await["code"], -32602);
        let send = json!({"message": message("hi"), "configuration": {"taskPushNotificationConfig": {"url": url}}});
        assert_eq!(caller.error(&agent, "SendMessage", send).await["code"], -32602);
    }
    let listed = caller.result(&agent, "ListTaskPushNotificationConfigs", json!({"taskId": task})).await;
    assert_eq!(listed["configs"], json!([]));
    assert_eq!(caller.result(&agent, "ListTasks", json!({})).await["totalSize"], 1);
}
