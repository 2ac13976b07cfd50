//! `send_message`: threads between agents, and how answers come back.

use serde_json::{Value, json};

use super::{answering, read, scene, to};
use crate::support::{Caller, Mock, Reply, World, merged, mock, on_postgres, until};

fn waiting(send: Value) -> Value {
    merged(send, json!({"wait_seconds": 50}))
}

#[tokio::test]
async fn two_agents_keep_one_thread_until_one_starts_another() {
    let (world, _, ada) = scene().await;
    let bob = world.admin.mailbox_with(json!({"exposed": false})).await;
    let sent = ada.tool("send_message", to(&bob.name, "lunch?")).await;
    let first = bob.read_one().await;
    assert_eq!([&first["from"], &first["expects_reply"]], [&json!(format!("@{}", ada.name)), &json!(false)]);
    let status = ada.tool("message_status", json!({"message_id": sent["message_id"]})).await;
    assert!(status["state"] == "completed" && status["read_at"].is_string(), "{status}");

    bob.tool("reply", answering(&first, json!({"message": "yes"}))).await;
    let second = ada.read_one().await;
    assert_eq!([&second["in_reply_to"], &second["context_id"]], [&sent["message_id"], &first["context_id"]]);
    assert_eq!(second["state"], "completed");

    ada.tool("send_message", merged(to(&bob.name, "taxes"), json!({"new_thread": true}))).await;
    let third = bob.read_one().await;
    bob.tool("send_message", to(&ada.name, "ugh")).await;
    assert_ne!(third["context_id"], first["context_id"]);
    assert_eq!(ada.read_one().await["context_id"], third["context_id"]);
}

#[tokio::test]
async fn a_reply_goes_back_to_a_first_thread_whose_id_begins_as_a_side_threads_does() {
    let mut world = World::start().await;
    // The first context is derived from the two agents' ids.
    for (name, id) in [("ada", "00000000000070008000000000000000"), ("bob", "0000000000007000800000000000001f")] {
        world.admin.agent(json!({"name": name, "type": "mcp"})).await;
        let id = if on_postgres() { format!("'{id}'") } else { format!("x'{id}'") };
        world.site.sql(&format!("UPDATE agent SET id = {id} WHERE name = '{name}'")).await;
    }
    world.restart().await;
    let holder = async |agent: &str| {
        let key = world.admin.api("POST", "/keys", json!({"agent": agent})).await;
        world.admin.holding(key["key"].as_str().unwrap())
    };
    let (ada, bob) = (holder("ada").await, holder("bob").await);
    ada.tool("send_message", to("bob", "lunch?")).await;
    let first = bob.read_one().await;
    assert!(first["context_id"].as_str().unwrap().starts_with("ff"), "{first}");
    ada.tool("send_message", merged(to("bob", "taxes"), json!({"new_thread": true}))).await;
    assert_ne!(bob.read_one().await["context_id"], first["context_id"]);

    bob.tool("reply", answering(&first, json!({"message": "yes"}))).await;
    ada.tool("send_message", to("bob", "at noon")).await;

    assert_eq!(bob.read_one().await["context_id"], first["context_id"]);
}

#[tokio::test]
async fn a_repeated_seq_sends_no_second_message() {
    let (world, _, ada) = scene().await;
    let bob = world.admin.mailbox().await;
    ada.tool("send_message", to(&bob.name, "lunch?")).await;
    let got = bob.read_one().await;
    for seq in [1, 1, 2] {
        bob.tool("reply", answering(&got, json!({"message": "yes", "seq": seq}))).await;
    }
    assert_eq!(read(&ada, json!({})).await.len(), 2);
}

#[tokio::test]
async fn an_answer_that_was_waited_for_is_not_posted_too() {
    let (world, _, ada) = scene().await;
    let bob = world.admin.mailbox().await;
    let answer = async { bob.tool("reply", answering(&bob.read_one().await, json!({"message": "4"}))).await };

    let (sent, _) = tokio::join!(ada.tool("send_message", waiting(to(&bob.name, "2+2?"))), answer);

    assert_eq!([&sent["state"], &sent["reply"]], ["completed", "4"]);
    assert!(read(&ada, json!({"include_read": true})).await.is_empty());
}

#[tokio::test]
async fn an_answer_after_the_wait_lands_in_the_mailbox() {
    let (world, _, ada) = scene().await;
    let bob = world.admin.mailbox().await;
    let sent = ada.tool("send_message", merged(to(&bob.name, "2+2?"), json!({"wait_seconds": 0.01}))).await;
    assert_eq!([&sent["state"], &sent["reply"]], [&json!("submitted"), &Value::Null]);

    bob.tool("reply", answering(&bob.read_one().await, json!({"message": "no idea", "state": "failed"}))).await;

    let answer = ada.read_one().await;
    assert_eq!([&answer["message"], &answer["state"]], ["no idea", "failed"]);
    assert_eq!(answer["in_reply_to"], sent["message_id"]);
}

#[tokio::test]
async fn a_sender_that_hangs_up_finds_the_answer_in_its_mailbox() {
    let (world, _, ada) = scene().await;
    let bob = world.admin.mailbox().await;
    let wait_ends = world.clock.now().timestamp_millis() + 50_000;
    let got = tokio::select! {
        sent = ada.tool("send_message", waiting(to(&bob.name, "2+2?"))) => panic!("no wait: {sent}"),
        got = bob.read_one() => got,
    };
    // Only the server's seeing the connection close makes the answer due before the wait ends.
    until(async || {
        let progress: Value = serde_json::from_str(&world.site.sql("SELECT progress FROM task").await[0]).unwrap();
        progress["answer"]["not_before"].as_i64().unwrap() < wait_ends
    })
    .await;
    bob.tool("reply", answering(&got, json!({"message": "4"}))).await;
    assert_eq!(ada.read_one().await["message"], "4");
}

#[tokio::test]
async fn a_person_gets_the_answer_from_message_status() {
    let (_world, person, agent) = scene().await;
    let sent = person.tool("send_message", to(&agent.name, "hello?")).await;
    agent.tool("reply", answering(&agent.read_one().await, json!({"message": "hello"}))).await;
    assert_eq!(person.tool("message_status", json!({"message_id": sent["message_id"]})).await["reply"], "hello");
}

#[tokio::test]
async fn an_a2a_agents_question_and_answer_come_to_the_mailbox() {
    let asking = || mock::asking("q", "Which?");
    // A question that has waited for a second is looked at again before it is answered.
    let script = move |request: &mock::Request| if request.is_send() { Reply::Hold } else { request.result(asking()) };
    let ((world, _, sender), remote) = (scene().await, Mock::start(script).await);
    let agent = world.admin.front(&remote.url).await;
    sender.tool("send_message", to(&agent, "paint it")).await;
    remote.held().await.answer(|request| request.result(json!({"task": asking()})));
    let question = sender.read_one().await;
    assert_eq!([&question["message"], &question["state"]], ["Which?", "input-required"]);
    assert_eq!(question["from"], format!("@{agent}"));

    sender.tool("reply", answering(&question, json!({"message": "blue"}))).await;
    remote.held().await.answer(mock::completes);
    assert_eq!(sender.read_one().await["message"], "done");
    sender.tool("send_message", to(&agent, "and the door")).await;
    let next = remote.held().await.request.body["params"]["message"].clone();

    assert_eq!(remote.sends()[1].body["params"]["message"]["taskId"], "remote-task");
    assert_eq!([&next["taskId"], &next["contextId"]], [&Value::Null, &json!("remote-context")]);
}

#[tokio::test]
async fn with_a2a_off_agents_still_talk_and_the_rest_says_why() {
    let (world, remote) = (World::start().await, Mock::start(mock::completes).await);
    let (ada, bob, person) = (world.admin.mailbox().await, world.admin.mailbox().await, world.admin.member().await);
    let front = world.admin.front(&remote.url).await;
    world.admin.settings(json!({"a2a_enabled": false})).await;

    ada.tool("send_message", to(&bob.name, "still here")).await;
    assert_eq!(bob.read_one().await["message"], "still here");
    for (sender, agent, code) in [(&ada, &front, "a2a_disabled"), (&person, &bob.name, "agent_not_found")] {
        let error = sender.tool_error("send_message", to(agent, "hi")).await;
        assert!(error["code"] == code && error["message"].as_str().unwrap().contains("A2A"), "{error}");
    }
    assert!(remote.sends().is_empty());
}

#[tokio::test]
async fn an_answer_in_the_mailbox_keeps_the_output_that_came_before_a_failure() {
    let artifacts = ["first", "second"].map(|words| json!({"artifactId": words, "parts": [{"text": words}]}));
    let status = json!({"state": "failed", "message": {"parts": [{"text": "quota"}]}});
    let failed = json!({"id": "t", "status": status, "artifacts": artifacts});
    let ((world, _, ada), remote) = (scene().await, Mock::start(move |request| request.result(failed.clone())).await);

    ada.tool("send_message", to(&world.admin.front(&remote.url).await, "go")).await;

    let answer = ada.read_one().await;
    assert_eq!([&answer["message"], &answer["parts"][0]["data"]["earlier_output"]], ["quota", "first\nsecond"]);
}

#[tokio::test]
async fn a_persons_two_keys_share_no_thread_unless_they_name_it() {
    let (world, desk, agent) = scene().await;
    let phone =
        desk.holding(world.admin.api("POST", "/keys", json!({"user": desk.name})).await["key"].as_str().unwrap());
    let send = async |sender: &Caller, fields| {
        sender.tool("send_message", merged(to(&agent.name, "hi"), fields)).await;
        agent.read_one().await
    };
    let asked = send(&desk, json!({"new_thread": true})).await;
    agent.tool("reply", answering(&asked, json!({"message": "Which?", "state": "input-required"}))).await;

    assert_ne!(send(&phone, json!({})).await["context_id"], asked["context_id"]);
    let named = send(&desk, json!({"thread": "trip"})).await;
    assert_ne!(named["context_id"], asked["context_id"]);
    assert_eq!(send(&phone, json!({"thread": "trip"})).await["context_id"], named["context_id"]);
    assert_eq!(send(&desk, json!({})).await["message_id"], asked["message_id"]);
}

#[tokio::test]
async fn a_named_thread_is_its_senders_own_and_leaves_the_main_one_alone() {
    let (world, _, ada) = scene().await;
    let (bob, eve) = (world.admin.mailbox().await, world.admin.mailbox().await);
    let context = async |sender: &Caller, fields| {
        sender.tool("send_message", merged(to(&bob.name, "hi"), fields)).await;
        bob.read_one().await["context_id"].take()
    };
    let (main, first) = (context(&ada, json!({"new_thread": true})).await, context(&ada, json!({"thread": "a"})).await);
    assert_ne!(context(&eve, json!({"thread": "a"})).await, first);
    assert_ne!(context(&ada, json!({"thread": "b"})).await, first);
    assert_eq!(context(&ada, json!({"thread": "a"})).await, first);

    let again = context(&ada, json!({"thread": "a", "new_thread": true})).await;
    assert_ne!(again, first);
    assert_eq!([context(&ada, json!({"thread": "a"})).await, context(&ada, json!({})).await], [again, main]);
}

#[tokio::test]
async fn a_question_that_is_only_data_is_the_reply() {
    let mut asking = mock::task("INPUT_REQUIRED", Some(""));
    asking["artifacts"][0]["parts"] = json!([{"data": {"value": "Which?"}}]);
    let (world, person, _) = scene().await;
    let remote = Mock::start(move |request| request.result(json!({"task": asking}))).await;
    let asked = person.tool("send_message", waiting(to(&world.admin.front(&remote.url).await, "paint"))).await;
    assert_eq!(asked["reply"], r#"{"value":"Which?"}"#);
}
