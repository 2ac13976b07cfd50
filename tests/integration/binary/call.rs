//! `postern call`.

use std::fs;

use serde_json::json;
use tempfile::TempDir;

use super::{Running, stranger_at};
use crate::support::{
    Mock, Reply, World, merged,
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

#[tokio::test]
async fn an_endpoint_is_called_by_name_with_a_file() {
    let (world, partner, folder) = (World::start().await, Mock::start(completes).await, TempDir::new().unwrap());
    world.admin.settings(json!({"outbound_enabled": true})).await;
    let (agent, endpoint) = (world.admin.mailbox().await, world.admin.endpoint(json!({"url": partner.url})).await);
    fs::write(folder.path().join("Plan.PDF"), [0, 255]).unwrap();
    let call = async |arguments: &[&str]| run(agent.command(&["call"]).args(arguments).current_dir(&folder)).await;

    assert_eq!(call(&[&endpoint, "--file", "Plan.PDF"]).await.success(), "done\n");
    let file = json!({"raw": "AP8=", "filename": "Plan.PDF", "mediaType": "application/pdf"});
    assert_eq!(partner.posts()[0].body["params"]["message"]["parts"], json!([file]));
    assert!(call(&[&endpoint, "hi", "--file", "absent.txt"]).await.failure().contains("absent.txt"));

    world.admin.agent(json!({"name": endpoint})).await;
    assert_eq!(call(&[&endpoint, "hi"]).await.success(), "echo: hi\n");
    assert_eq!(call(&["--endpoint", &endpoint, "hi"]).await.success(), "done\n");
}

#[tokio::test]
async fn an_answer_or_a_question_is_shown_wherever_it_is_and_its_absence_is_told() {
    let said = |part| json!({"messageId": "m", "role": "ROLE_AGENT", "parts": [part]});
    let (words, data) = (json!({"text": "words"}), json!({"data": {"ask": "Which?"}}));
    for (state, fields, expected) in [
        ("COMPLETED", json!({"history": [said(&words)]}), "words\n"),
        ("COMPLETED", json!({"status": {"state": "completed", "message": said(&words)}}), "words\n"),
        ("INPUT_REQUIRED", json!({"artifacts": [{"artifactId": "q", "parts": [words]}]}), "words\n"),
        ("INPUT_REQUIRED", json!({"artifacts": [{"artifactId": "q", "parts": [data]}]}), "{\"ask\":\"Which?\"}\n"),
        ("COMPLETED", json!({}), ""),
    ] {
        let ending = merged(task(state, None), fields);
        let remote = Mock::start(move |request| request.result(json!({"task": ending}))).await;
        let called =
            run(&mut stranger_at(&remote.url).command(&["call", &format!("{}{CARD_PATH}", remote.url), "hi"])).await;
        assert_eq!(called.stderr.contains("no answer"), expected.is_empty(), "{called:?}");
        assert_eq!(called.success(), expected);
    }
}

#[tokio::test]
async fn output_that_becomes_the_question_is_shown_once() {
    let world = World::start().await;
    let (agent, caller) = (world.admin.mailbox().await, world.admin.member().await);
    let ask = async {
        let id = agent.read_one().await["message_id"].take();
        agent.tool("reply", json!({"message_id": id, "message": "Which?", "state": "working"})).await;
        agent.tool("reply", json!({"message_id": id, "state": "input-required"})).await;
    };
    let mut call = caller.command(&["call", &agent.name, "paint it"]);
    let (asked, ()) = tokio::join!(run(&mut call), ask);
    assert!(!asked.stderr.contains("replaced"), "{asked:?}");
    assert_eq!(asked.success(), "Which?\n");
}
