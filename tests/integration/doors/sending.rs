//! Sending, waiting, getting and cancelling, in both generations.

use serde_json::json;

use super::{echoing, offline};
use crate::support::{
    Mock, World,
    a2a::{legacy_message, message, parts_text, state, status_text, text},
    fetch, merged, mock, until,
};

#[tokio::test]
async fn a_task_is_told_in_the_generation_that_asks() {
    let (_world, caller, agent) = echoing().await;
    let loose = json!({"role": "user", "parts": [{"text": "hi"}]});
    let old = caller.result(&agent, "message/send", json!({"message": loose})).await;
    assert_eq!([&old["kind"], &old["status"]["state"], &old["history"][0]["kind"]], ["task", "completed", "message"]);
    assert_ne!(old["history"][0]["messageId"], "");

    let new = caller.get_task(&agent, &old).await;
    assert_eq!((new.get("kind"), &new["status"]["state"]), (None, &json!("TASK_STATE_COMPLETED")));
    assert_eq!([text(&old), text(&new)], ["echo: hi", "echo: hi"]);
}

#[tokio::test]
async fn parts_and_numbers_reach_the_agent_unchanged() {
    let (world, remote) = (World::start().await, Mock::start(mock::completes).await.legacy(false));
    let (caller, agent) = (world.admin.member().await, world.admin.front(&remote.url).await);
    let data = r#"{"big":123456789012345678901234567890,"one":1,"exact":1.10}"#;
    let parts = format!(r#"[{{"data":{data}}},{{"raw":"aGk=","filename":"a.txt"}}]"#);
    let body = format!(r#"{{"message":{{"messageId":"m","role":"ROLE_USER","parts":{parts}}}}}"#);
    let answer = fetch(caller.request("POST", &format!("/a2a/{agent}/message:send")).body(body)).await;
    assert!(answer.text.contains(&parts), "{}", answer.text);

    let sent = &remote.sends()[0];
    assert!(String::from_utf8_lossy(&sent.bytes).contains(data));
    let file = json!({"kind": "file", "file": {"bytes": "aGk=", "name": "a.txt"}});
    assert_eq!(sent.body["params"]["message"]["parts"][1], file);
}

#[tokio::test]
async fn a_large_part_passes() {
    let (_world, caller, agent) = echoing().await;
    let words = "x".repeat(10_000_000);
    assert_eq!(text(&caller.send(&agent, &words).await).len(), "echo: ".len() + words.len());
}

#[tokio::test]
async fn only_a_plain_0_3_send_stops_waiting_early() {
    let world = World::with("timeouts.send_wait_seconds = 1").await;
    let (caller, mailbox) = (world.admin.member().await, world.admin.mailbox().await);
    let agent = &mailbox.name;
    let blocking = json!({"message": legacy_message("two"), "configuration": {"blocking": true}});
    let early_then_answers = async {
        until(async || caller.result(agent, "ListTasks", json!({})).await["totalSize"] == 2).await;
        let early = caller.result(agent, "message/send", json!({"message": legacy_message("three")})).await;
        assert_eq!([state(&early), state(&caller.get_task(agent, &early).await)], ["working", "working"]);
        for got in mailbox.tool("read_messages", json!({})).await["messages"].as_array().unwrap() {
            mailbox.tool("reply", json!({"message_id": got["message_id"], "message": "done"})).await;
        }
    };
    let (new, old, ()) =
        tokio::join!(caller.send(agent, "one"), caller.result(agent, "message/send", blocking), early_then_answers);
    assert_eq!([state(&new), state(&old)], ["completed", "completed"]);
}

#[tokio::test]
async fn a_send_that_does_not_wait_can_be_cancelled_once() {
    let (_world, caller, agent) = offline().await;
    let params = json!({"message": legacy_message("hi"), "configuration": {"blocking": false}});
    let task = caller.result(&agent, "message/send", params).await;
    assert_eq!(state(&task), "submitted");
    assert_eq!(state(&caller.result(&agent, "tasks/cancel", json!({"id": task["id"]})).await), "canceled");
    assert_eq!(caller.error(&agent, "CancelTask", json!({"id": task["id"]})).await["code"], -32002);
}

#[tokio::test]
async fn a_question_is_answered_on_the_same_task() {
    let world = World::start().await;
    let (caller, mailbox) = (world.admin.member().await, world.admin.mailbox().await);
    let agent = &mailbox.name;
    let reply = async |words: &str, state: &str| {
        let id = mailbox.read_one().await["message_id"].take();
        mailbox.tool("reply", json!({"message_id": id, "message": words, "state": state})).await
    };
    let (asked, _) =
        tokio::join!(caller.send_with(agent, "pick", json!({"contextId": "c1"})), reply("Which?", "input-required"));
    assert_eq!([state(&asked), status_text(&asked)], ["input-required", "Which?"]);

    let follow_up = |fields| json!({"message": merged(merged(message("7"), json!({"taskId": asked["id"]})), fields)});
    assert_eq!(caller.error(agent, "SendMessage", follow_up(json!({"contextId": "c2"}))).await["code"], -32602);
    let (done, _) =
        tokio::join!(caller.result(agent, "SendMessage", follow_up(json!({}))), reply("Seven", "completed"));
    assert_eq!([&done["task"]["id"], &done["task"]["contextId"]], [&asked["id"], &json!("c1")]);
    assert_eq!(caller.error(agent, "SendMessage", follow_up(json!({}))).await["code"], -32004);

    let history = async |length| {
        caller
            .result(agent, "GetTask", json!({"id": asked["id"], "historyLength": length}))
            .await
            .get("history")
            .cloned()
    };
    assert_eq!(history(0).await, None);
    assert_eq!(history(1).await.unwrap().as_array().unwrap().iter().map(parts_text).collect::<Vec<_>>(), ["7"]);
}

#[tokio::test]
async fn a_repeated_send_says_that_it_was_replayed() {
    let (_world, caller, agent) = echoing().await;
    let params = json!({"message": message("hi")});
    let first = caller.rpc(&agent, "SendMessage", params.clone()).await;
    assert_eq!(first.header("idempotent-replayed"), None);
    for method in ["SendMessage", "SendStreamingMessage"] {
        let again = caller.rpc(&agent, method, params.clone()).await;
        assert_eq!((again.header("idempotent-replayed"), again.json()), (Some("true"), first.json()));
    }
}

#[tokio::test]
async fn a_bare_message_is_passed_on_to_a_caller_who_waits() {
    let answer = json!({"message": {"messageId": "r", "role": "ROLE_AGENT", "parts": [{"text": "hello"}]}});
    let (world, remote) = (World::start().await, Mock::start(move |request| request.result(answer.clone())).await);
    let (caller, agent) = (world.admin.member().await, world.admin.front(&remote.url).await);
    let waited = caller.result(&agent, "message/send", json!({"message": legacy_message("hi")})).await;
    assert_eq!((&waited["kind"], parts_text(&waited)), (&json!("message"), "hello".into()));
    assert!(waited["contextId"].is_string());

    let held = caller.reach(&agent, &caller.submit(&agent, "hi").await, "completed").await;
    assert_eq!(status_text(&held), "hello");
}

#[tokio::test]
async fn a_waiting_send_ends_when_its_caller_loses_access() {
    let world = World::start().await;
    let (caller, mailbox) = (world.admin.member().await, world.admin.mailbox().await);
    let revoke = async {
        mailbox.read_one().await;
        world.admin.api("PATCH", &format!("/agents/{}", mailbox.name), json!({"allow_list": ["x@y.test"]})).await
    };
    let (waited, _) = tokio::join!(caller.rpc(&mailbox.name, "SendMessage", json!({"message": message("hi")})), revoke);
    assert_eq!(waited.status, 403);
}

#[tokio::test]
async fn a_large_reply_states_its_length() {
    let (_world, caller, agent) = echoing().await;
    let request = caller.rpc_request(&agent, "SendMessage", json!({"message": message(&"x".repeat(100_000))}));
    let response = request.send().await.unwrap();
    let stated = response.content_length();
    assert_eq!(stated, Some(response.bytes().await.unwrap().len() as u64));
}
