//! `postern call`.

use serde_json::json;

use super::{Running, stranger_at};
use crate::support::{
    Mock, Reply, World,
    mock::{CARD_PATH, card, completes, task},
    run,
};

#[tokio::test]
async fn an_agent_is_called_by_name_or_by_card() {
    let world = World::start().await;
    let (agent, caller) = (world.admin.echo().await, world.admin.member().await);
    let card_url = format!("{}/a2a/{agent}{CARD_PATH}", world.url());

    for callee in [&agent, &format!("@{agent}"), &card_url] {
        assert_eq!(run(&mut caller.command(&["call", callee, "héllo"])).await.success(), "echo: héllo\n");
    }
}

#[tokio::test]
async fn chunks_show_as_they_come_and_only_once() {
    let world = World::start().await;
    let (agent, caller) = (world.admin.mailbox().await, world.admin.member().await);
    let mut call = Running::start(&mut caller.command(&["call", &agent.name, "count"]));
    let id = &agent.read_one().await["message_id"];

    agent.tool("reply", json!({"message_id": id, "message": "line one\n", "state": "working"})).await;
    assert_eq!(call.after("line").await, "one");
    agent.tool("reply", json!({"message_id": id, "message": "line two"})).await;

    assert_eq!(call.after("line").await, "two");
    assert_eq!(call.stdout.next_line().await.unwrap(), None);
}

#[tokio::test]
async fn a_question_is_answered_on_its_task_and_a_failure_is_an_error() {
    let world = World::start().await;
    let (agent, caller) = (world.admin.mailbox().await, world.admin.member().await);
    let answer = async |words, state| {
        let id = agent.read_one().await["message_id"].as_str().unwrap().to_owned();
        agent.tool("reply", json!({"message_id": id, "message": words, "state": state})).await;
        id
    };

    let mut ask = caller.command(&["call", &agent.name, "paint it"]);
    let (asked, id) = tokio::join!(run(&mut ask), answer("which colour?", "input-required"));
    assert!(asked.stderr.contains(&format!("--task {id}")), "{asked:?}");
    assert_eq!(asked.success(), "which colour?\n");

    let mut reply = caller.command(&["call", &agent.name, "blue", "--task", &id]);
    let (failed, same) = tokio::join!(run(&mut reply), answer("out of blue", "failed"));
    assert_eq!(same, id);
    assert!(failed.failure().contains("failed: out of blue"));
}

#[tokio::test]
async fn an_agent_that_does_not_stream_is_polled() {
    let remote = Mock::start(|request| match request.is_send() {
        true => request.result(json!({"task": task("WORKING", Some("do"))})),
        false => completes(request),
    })
    .await;
    let card_url = format!("{}{CARD_PATH}", remote.url);

    let shown = run(&mut stranger_at(&remote.url).command(&["call", &card_url, "hello"])).await.success();

    assert_eq!(shown, "done\n");
}

#[tokio::test]
async fn the_key_does_not_follow_a_card_to_another_server() {
    let (named, other) = (Mock::start(completes).await, Mock::start(completes).await);
    named.serve(CARD_PATH, Reply::json(card(&other.url, false)));
    let caller = stranger_at(&named.url).holding("secret");

    let refusal = run(&mut caller.command(&["call", &format!("{}{CARD_PATH}", named.url), "hello"])).await.failure();

    assert!(refusal.contains("POSTERN_KEY"), "{refusal}");
    assert!(other.requests().is_empty());
}

#[tokio::test]
async fn a_refusal_says_why() {
    let world = World::start().await;
    let (agent, member) = (world.admin.echo().await, world.admin.member().await);

    for (caller, callee, expected) in [
        (member.anyone(), agent.as_str(), "POSTERN_KEY"),
        (member.holding("wrong"), &agent, "401"),
        (world.admin.person("guest", "call").await, &agent, "403"),
        (member, "nobody", "404"),
    ] {
        let refusal = run(&mut caller.command(&["call", callee, "hello"])).await.failure();
        assert!(refusal.contains(expected), "{refusal}");
    }
}
