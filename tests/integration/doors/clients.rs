//! What stock clients send, and what they can read.

use serde_json::{Value, json};

use super::echoing;
use crate::support::{
    Mock, Reply,
    a2a::{envelope, legacy_message, message, parts_text, state, text},
    eventually, fetch,
};

#[tokio::test]
async fn no_event_holds_a_character_at_which_python_ends_a_line() {
    let (_world, caller, agent) = echoing().await;
    let breaks = "\r\u{b}\u{c}\u{1c}\u{1d}\u{1e}\u{85}\u{2028}\u{2029}";
    let (words, parts) = (format!("\\{breaks}"), |words: &str| json!([{"text": words}, {"data": {breaks: breaks}}]));
    for (method, mut message) in [("SendStreamingMessage", message("")), ("message/stream", legacy_message(""))] {
        message["parts"] = parts(&words);
        let stream = caller.rpc(&agent, method, json!({"message": message})).await.text;
        assert!(!stream.contains(|character| breaks.contains(character)), "{stream:?}");

        let opening: Value = serde_json::from_str(&stream.lines().next().unwrap()["data:".len()..]).unwrap();
        let task = opening["result"].get("task").unwrap_or(&opening["result"]);
        let echoed = &task["history"][0]["parts"];
        assert_eq!([&echoed[0]["text"], &echoed[1]["data"][breaks]], [&words, breaks]);
    }
}

#[tokio::test]
async fn a_plain_send_has_the_answer_in_its_history_and_no_other_reply_does() {
    let (world, caller, echo) = echoing().await;
    let said = |task: &Value| {
        let by_agent = task["history"].as_array().unwrap().iter().filter(|message| message["role"] == "agent");
        by_agent.map(parts_text).collect::<String>()
    };
    let plain = caller.result(&echo, "message/send", json!({"message": legacy_message("hi")})).await;
    assert_eq!([said(&plain), text(&plain)], ["echo: hi"; 2]);
    assert_eq!(said(&caller.result(&echo, "tasks/get", json!({"id": plain["id"]})).await), "");
    let from_an_sdk = json!({"message": legacy_message("hi"), "configuration": {"blocking": true}});
    assert_eq!(said(&caller.result(&echo, "message/send", from_an_sdk).await), "");

    let agent = world.admin.mailbox().await;
    let ask = async {
        let id = agent.read_one().await["message_id"].take();
        agent.tool("reply", json!({"message_id": id, "message": "Which?", "state": "input-required"})).await
    };
    let (asked, _) =
        tokio::join!(caller.result(&agent.name, "message/send", json!({"message": legacy_message("hi")})), ask);
    assert_eq!(said(&asked), "Which?");
}

#[tokio::test]
async fn a_client_from_before_0_3_is_told_the_present_method() {
    let (_world, caller, agent) = echoing().await;
    for (old, present) in [("tasks/send", "`message/send`"), ("tasks/sendSubscribe", "`message/stream`")] {
        let error = caller.error(&agent, old, json!({})).await;
        assert!(error["code"] == -32601 && error["message"].as_str().unwrap().contains(present), "{error}");
    }
}

#[tokio::test]
async fn a_later_minor_version_is_refused_and_a_patch_is_not() {
    let (_world, caller, agent) = echoing().await;
    for (version, code) in [("1.1", json!(-32009)), ("1.10.0", json!(-32009)), ("1.0.1", Value::Null)] {
        let request = caller.request("POST", &format!("/a2a/{agent}")).header("a2a-version", version);
        assert_eq!(fetch(request.json(&envelope("ListTasks", json!({})))).await.json()["error"]["code"], code);
    }
}

#[tokio::test]
async fn a_webhook_added_after_the_ending_is_told_of_it_once() {
    let (_world, caller, agent) = echoing().await;
    let (task, hook) = (caller.send(&agent, "hi").await, Mock::start(|_| Reply::json(json!({}))).await);
    let posted = async |count| eventually(async || Some(hook.posts()).filter(|posts| posts.len() >= count)).await;

    caller.result(&agent, "CreateTaskPushNotificationConfig", json!({"taskId": task["id"], "url": hook.url})).await;
    assert_eq!(posted(1).await[0].body["task"], task);

    let legacy = json!({"taskId": task["id"], "pushNotificationConfig": {"url": hook.url}});
    caller.result(&agent, "tasks/pushNotificationConfig/set", legacy).await;
    let second = &posted(2).await[1].body;
    assert_eq!([state(second), text(second)], ["completed", "echo: hi"]);
}
