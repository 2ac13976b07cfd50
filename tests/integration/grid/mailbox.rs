//! An A2A caller's task in an `mcp` agent's mailbox.

use futures_util::future::join_all;
use serde_json::json;

use super::{answering, each, read, scene, to};
use crate::support::{
    Process, World,
    a2a::{assemble, ending, message, parts_text, state, status_text, text},
};

#[tokio::test]
async fn an_offline_agent_answers_after_kill_9() {
    let mut server = Process::start().await;
    let (caller, agent) = (server.admin.member().await, server.admin.mailbox().await);
    let task = caller.submit(&agent.name, "report?").await;

    server.restart().await;
    assert_eq!(state(&caller.get_task(&agent.name, &task).await), "submitted");
    let got = agent.read_one().await;
    assert_eq!([&got["message_id"], &got["from"]], [&task["id"], &json!(caller.name)]);
    assert_eq!(state(&caller.get_task(&agent.name, &task).await), "working");

    server.restart().await;
    agent.tool("reply", answering(&got, json!({"message": "all quiet"}))).await;
    let task = caller.get_task(&agent.name, &task).await;
    assert_eq!([state(&task), text(&task)], ["completed", "all quiet"]);
}

#[tokio::test]
async fn messages_come_oldest_first_and_once() {
    let (_world, caller, agent) = scene().await;
    for words in ["one", "two", "three"] {
        caller.submit(&agent.name, words).await;
    }
    assert_eq!(each(&read(&agent, json!({"limit": 2})).await, "message"), ["one", "two"]);
    assert_eq!(each(&read(&agent, json!({})).await, "message"), ["three"]);
    assert!(read(&agent, json!({"wait_seconds": 0.05})).await.is_empty());
    assert_eq!(each(&read(&agent, json!({"include_read": true})).await, "message"), ["one", "two", "three"]);
}

#[tokio::test]
async fn a_read_says_when_it_leaves_messages_unread() {
    let (_world, caller, agent) = scene().await;
    let long = "x".repeat(30_000);
    for words in ["one", long.as_str(), long.as_str()] {
        caller.submit(&agent.name, words).await;
    }

    // Cut by the limit, cut by size, and just not cut.
    for (limit, more_unread) in [(1, json!(true)), (20, json!(true)), (1, json!(null))] {
        let result = agent.tool("read_messages", json!({"limit": limit})).await;
        assert_eq!((result["messages"].as_array().unwrap().len(), &result["more_unread"]), (1, &more_unread));
    }
}

#[tokio::test]
async fn waiting_readers_get_one_message_each() {
    let (_world, caller, agent) = scene().await;
    let readers = join_all((0..20).map(|_| read(&agent, json!({"limit": 1, "wait_seconds": 50}))));
    let sends = join_all((0..20).map(|_| caller.submit(&agent.name, "job")));

    let (batches, tasks) = tokio::join!(readers, sends);

    let (mut got, mut sent) = (each(batches.iter().flatten(), "message_id"), each(&tasks, "id"));
    got.sort_unstable();
    sent.sort_unstable();
    assert_eq!(got, sent);
}

#[tokio::test]
async fn a_repeated_chunk_streams_once() {
    let (_world, caller, agent) = scene().await;
    let events = caller.stream(&agent.name, "SendStreamingMessage", json!({"message": message("greet")})).await;
    let got = agent.read_one().await;
    for (seq, words, step) in [(1, "He", "working"), (1, "He", "working"), (2, "l", "working"), (3, "lo", "completed")]
    {
        agent.tool("reply", answering(&got, json!({"seq": seq, "message": words, "state": step}))).await;
    }

    let events = events.rest().await;
    let updates: Vec<_> = events.iter().filter_map(|event| event.get("artifactUpdate")).collect();
    assert_eq!(updates.iter().map(|update| parts_text(&update["artifact"])).collect::<Vec<_>>(), ["He", "l", "lo"]);
    assert!(updates[2]["lastChunk"] == true && updates[2]["append"] == true);
    assert_eq!([assemble(&events), ending(&events)], ["Hello", "completed"]);
}

#[tokio::test]
async fn a_question_is_answered_under_the_same_id() {
    let (_world, caller, agent) = scene().await;
    let task = caller.submit(&agent.name, "paint it").await;
    let first = agent.read_one().await;
    agent.tool("reply", answering(&first, json!({"message": "Which colour?", "state": "input-required"}))).await;
    assert_eq!(status_text(&caller.get_task(&agent.name, &task).await), "Which colour?");
    assert_eq!(agent.tool_error("reply", answering(&first, json!({}))).await["code"], "awaiting_caller");

    caller.submit_with(&agent.name, "blue", json!({"taskId": task["id"]})).await;
    let second = agent.read_one().await;
    assert_eq!([&second["message_id"], &second["context_id"]], [&task["id"], &first["context_id"]]);
    assert_eq!([&second["message"], &second["redelivered"]], [&json!("blue"), &json!(false)]);
    agent.tool("reply", answering(&second, json!({"message": "No blue left", "state": "rejected"}))).await;
    let task = caller.get_task(&agent.name, &task).await;
    assert_eq!([state(&task), status_text(&task)], ["rejected", "No blue left"]);
}

#[tokio::test]
async fn a_canceled_task_leaves_the_mailbox_or_stops_its_reader() {
    let (_world, caller, agent) = scene().await;
    let taken = caller.submit(&agent.name, "taken").await;
    let got = agent.read_one().await;
    for task in [taken, caller.submit(&agent.name, "unread").await] {
        caller.result(&agent.name, "CancelTask", json!({"id": task["id"]})).await;
    }
    assert!(read(&agent, json!({})).await.is_empty());
    assert_eq!(agent.tool_error("reply", answering(&got, json!({"message": "late"}))).await["code"], "task_canceled");
}

#[tokio::test]
async fn two_callers_contexts_of_one_name_are_two_at_the_agent() {
    let (world, ada, agent) = scene().await;
    let bob = world.admin.member().await;
    for caller in [&ada, &ada, &bob] {
        caller.submit_with(&agent.name, "hi", json!({"contextId": "c1"})).await;
    }
    let messages = read(&agent, json!({})).await;
    let contexts = each(&messages, "context_id");
    assert!(contexts[0] == contexts[1] && contexts[1] != contexts[2], "{contexts:?}");
}

#[tokio::test]
async fn someone_elses_message_looks_like_a_missing_one() {
    let (world, caller, agent) = scene().await;
    let (stranger, task) = (world.admin.mailbox().await, caller.submit(&agent.name, "private").await);
    agent.read_one().await;
    for tool in ["reply", "message_status", "read_messages"] {
        let foreign = stranger.tool_error(tool, json!({"message_id": task["id"]})).await;
        assert_eq!(foreign, stranger.tool_error(tool, json!({"message_id": "nothing"})).await);
        assert_eq!(foreign["code"], "message_not_found");
    }
    assert_eq!(state(&caller.get_task(&agent.name, &task).await), "working");
}

#[tokio::test]
async fn a_full_mailbox_refuses_messages_but_not_answers() {
    let world = World::with("limits.unread_messages = 2").await;
    let (sender, agent, echo) = (world.admin.mailbox().await, world.admin.mailbox().await, world.admin.echo().await);
    for _ in 0..2 {
        sender.tool("send_message", to(&agent.name, "hi")).await;
    }
    assert_eq!(sender.tool_error("send_message", to(&agent.name, "more")).await["code"], "mailbox_full");
    let refusal = sender.error(&agent.name, "SendMessage", json!({"message": message("more")})).await;
    assert!(refusal["message"].as_str().unwrap().contains("full"), "{refusal}");

    let asked = agent.tool("send_message", to(&echo, "me")).await;
    agent.tool("message_status", json!({"message_id": asked["message_id"], "wait_seconds": 50})).await;
    assert_eq!(each(&read(&agent, json!({})).await, "message"), ["hi", "hi", "echo: me"]);
    sender.tool("send_message", to(&agent.name, "more")).await;
}
