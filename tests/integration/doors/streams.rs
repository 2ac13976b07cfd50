//! Event streams: their shape, and when they end.

use serde_json::json;

use super::{echoing, offline};
use crate::support::{
    Mock, Reply, World,
    a2a::{assemble, ending, legacy_message, message, state},
    merged, mock, patiently,
};

#[tokio::test]
async fn each_event_is_a_response_with_the_callers_id() {
    let (_world, caller, agent) = echoing().await;
    let body =
        json!({"jsonrpc": "2.0", "id": "7", "method": "message/stream", "params": {"message": legacy_message("hi")}});
    let response = caller.http("POST", &format!("/a2a/{agent}"), body).await;
    assert_eq!(response.header("content-type"), Some("text/event-stream"));
    let data = response.text.lines().filter_map(|line| line.strip_prefix("data: "));
    let events: Vec<serde_json::Value> = data.map(|data| serde_json::from_str(data).unwrap()).collect();
    assert!(events.iter().all(|event| event["id"] == "7"));
    assert_eq!(events[0]["result"]["kind"], "task");
    assert_eq!(events.iter().position(|event| event["result"]["final"] == true), Some(events.len() - 1));
}

#[tokio::test]
async fn a_replayed_0_3_stream_still_ends_with_final() {
    let (_world, caller, agent) = echoing().await;
    let params = json!({"message": legacy_message("hi")});
    caller.result(&agent, "message/send", params.clone()).await;
    let [task, last] = caller.stream(&agent, "message/stream", params).await.rest().await.try_into().unwrap();
    assert_eq!((state(&task), &last["final"]), ("completed".into(), &json!(true)));
}

#[tokio::test]
async fn events_are_relayed_one_by_one_to_every_stream() {
    let (world, remote) = (World::start().await, Mock::start(|_| Reply::Hold).await.streaming());
    let (caller, agent) = (world.admin.member().await, world.admin.front(&remote.url).await);
    let mut sender = caller.stream(&agent, "SendStreamingMessage", json!({"message": message("go")})).await;
    let id = sender.next().await.unwrap()["task"]["id"].take();
    let feed = remote.held().await.stream();
    feed.event(json!({"task": mock::task("WORKING", None)}));
    feed.event(mock::chunk("Hel", false));
    while sender.next().await.unwrap().get("artifactUpdate").is_none() {}

    let mut subscriber = caller.stream(&agent, "SubscribeToTask", json!({"id": id})).await;
    let opening = subscriber.next().await.unwrap();
    drop(sender);
    feed.event(mock::chunk("lo", true));
    feed.event(mock::status("COMPLETED"));
    let events = [vec![opening], subscriber.rest().await].concat();
    assert_eq!([assemble(&events), ending(&events)], ["Hello", "completed"]);
}

#[tokio::test]
async fn a_question_ends_the_senders_stream_but_not_a_later_subscription() {
    let world = World::start().await;
    let (caller, mailbox) = (world.admin.member().await, world.admin.mailbox().await);
    let agent = &mailbox.name;
    let sender = caller.stream(agent, "SendStreamingMessage", json!({"message": message("pick")})).await;
    let id = mailbox.read_one().await["message_id"].take();
    mailbox.tool("reply", json!({"message_id": id, "message": "Which?", "state": "input-required"})).await;
    assert_eq!(ending(&sender.rest().await), "input-required");

    let subscriber = caller.stream(agent, "SubscribeToTask", json!({"id": id})).await;
    let answering = caller
        .stream(agent, "SendStreamingMessage", json!({"message": merged(message("7"), json!({"taskId": id}))}))
        .await;
    mailbox.read_one().await;
    mailbox.tool("reply", json!({"message_id": id, "message": "Seven"})).await;
    for events in [subscriber.rest().await, answering.rest().await] {
        assert_eq!([assemble(&events), ending(&events)], ["Seven", "completed"]);
    }
}

#[tokio::test]
async fn an_error_before_the_stream_comes_as_each_generations_clients_expect() {
    let (_world, caller, agent) = echoing().await;
    let finished = json!({"id": caller.send(&agent, "hi").await["id"]});
    for (method, content_type) in [("SubscribeToTask", "application/json"), ("tasks/resubscribe", "text/event-stream")]
    {
        let response = caller.rpc(&agent, method, finished.clone()).await;
        assert_eq!(response.header("content-type"), Some(content_type));
        assert_eq!(response.json()["error"]["code"], -32004);
    }
}

#[tokio::test]
async fn a_stream_ends_with_the_reason_when_its_agent_is_hidden() {
    let (world, caller, agent) = offline().await;
    let mut events = caller.stream(&agent, "SendStreamingMessage", json!({"message": message("hi")})).await;
    events.next().await.unwrap();
    world.admin.api("PATCH", &format!("/agents/{agent}"), json!({"exposed": false})).await;
    let [last] = events.rest().await.try_into().unwrap();
    assert!(last["error"]["message"].is_string(), "{last}");
}

#[tokio::test]
async fn an_idle_stream_carries_comments() {
    let (_world, caller, agent) = offline().await;
    let request = caller.rpc_request(&agent, "SendStreamingMessage", json!({"message": message("hi")}));
    let mut response = request.send().await.unwrap();
    assert!(response.chunk().await.unwrap().unwrap().starts_with(b"data:"));
    assert!(patiently(response.chunk()).await.unwrap().unwrap().starts_with(b":"));
}
