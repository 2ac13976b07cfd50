//! Progress is not history: what a task stores, and what a reply holds, grows with the answer.

use serde_json::{Value, json};

use super::{Front, assert_answered, in_turn, shows, streams, working};
use crate::support::{
    Mock, Reply,
    a2a::{assemble, message, parts_text, status_text, text},
    merged,
    mock::{chunk, said, status, status_saying, task},
    until,
};

/// A tenth of what these tasks would need if each restatement were stored.
const SMALL_TASKS: &str = "limits.task_bytes = 200000";

fn growing(answer: &str) -> impl Iterator<Item = &str> {
    (1..=answer.len() / 5).map(|words| &answer[..words * 5])
}

fn history(task: &Value) -> Vec<String> {
    task["history"].as_array().unwrap().iter().map(parts_text).collect()
}

#[tokio::test]
async fn an_answer_that_is_restated_with_each_word_costs_about_its_size() {
    let answer = "word ".repeat(1000);
    let statuses = growing(&answer).map(|so_far| status_saying("WORKING", so_far));
    let artifacts = growing(&answer).map(|so_far| chunk(so_far, false));
    for events in [Vec::from_iter(statuses.chain([chunk(&answer, false)])), artifacts.collect()] {
        let remote = Mock::start(streams(events.into_iter().chain([status("COMPLETED")]))).await.streaming();
        let task = Front::with(SMALL_TASKS, json!({"url": remote.url})).await.send("write").await;
        assert_answered(&task, &answer);
        assert!(task.to_string().len() < 2 * answer.len() + 1000);
    }
}

#[tokio::test]
async fn a_listener_gets_each_restatement_whole_and_a_restart_loses_none() {
    let remote = Mock::start(|_| Reply::Hold).await.streaming();
    let mut front = Front::with(SMALL_TASKS, json!({"url": remote.url})).await;
    let mut events = front.caller.stream(&front.agent, "SendStreamingMessage", json!({"message": message("go")})).await;
    let (task, feed) = (events.next().await.unwrap()["task"].take(), remote.held().await.stream());

    let versions = Vec::from_iter((1..=12).map(|words| "é".repeat(20_000) + &"word ".repeat(words)));
    for version in &versions {
        feed.event(status_saying("WORKING", version));
        assert!(status_text(&events.next().await.unwrap()["statusUpdate"]) == *version);
        feed.event(chunk(version, false));
        assert!(assemble(&[events.next().await.unwrap()]) == *version);
    }

    front.restart().await;
    let stored = front.caller.get_task(&front.agent, &task).await;
    assert!([status_text(&stored), text(&stored)] == [&*versions[11]; 2]);
    assert_eq!(history(&stored), ["go"]);
}

#[tokio::test]
async fn a_webhook_ends_up_with_a_restated_artifact_whole() {
    let (hook, answer) = (Mock::start(|_| Reply::json(json!({}))).await, "word ".repeat(200));
    let remote = Mock::start(|_| Reply::Hold).await.streaming();
    let front = Front::of(&remote).await;
    let (task, feed) = (front.submit().await, remote.held().await.stream());
    let config = json!({"taskId": task["id"], "url": hook.url});
    front.caller.result(&front.agent, "CreateTaskPushNotificationConfig", config).await;

    for so_far in [&answer[..500], &answer] {
        feed.event(chunk(so_far, false));
        until(async || text(&front.caller.get_task(&front.agent, &task).await) == so_far).await;
    }
    feed.event(status("COMPLETED"));

    until(async || hook.posts().iter().any(|post| post.body.to_string().contains("COMPLETED"))).await;
    assert_eq!(assemble(&Vec::from_iter(hook.posts().into_iter().map(|post| post.body))), answer);
}

#[tokio::test]
async fn every_piece_is_streamed_and_the_history_holds_the_answer_once() {
    let pieces = ["Checking. ", "ha", "ha", "ha!"];
    let progress = pieces.map(|piece| status_saying("WORKING", piece));
    let remote = Mock::start(streams(progress.into_iter().chain([chunk("hahaha!", false), status("COMPLETED")])));
    let remote = remote.await.streaming();
    let front = Front::of(&remote).await;

    let events = front.caller.stream(&front.agent, "SendStreamingMessage", json!({"message": message("go")})).await;
    let events = events.rest().await;
    assert_eq!(Vec::from_iter(events[1..5].iter().map(|event| status_text(&event["statusUpdate"]))), pieces);
    assert_eq!(history(&front.caller.get_task(&front.agent, &events[0]["task"]).await), ["go", "hahaha!"]);
}

#[tokio::test]
async fn an_answer_in_message_chunks_is_one_artifact_and_is_streamed_once() {
    let under_one_id = |words| merged(said(words), json!({"messageId": "same", "taskId": "remote-task"}));
    let chunks = ["high", " ti", "de"].map(|words| json!({"message": under_one_id(words)}));
    let whole = json!({"task": merged(task("COMPLETED", None), json!({"history": [under_one_id("high tide")]}))});
    let events = [status("WORKING")].into_iter().chain(chunks).chain([status("COMPLETED"), whole]);
    let remote = Mock::start(streams(events)).await.legacy(true);
    let front = Front::of(&remote).await;

    let task = front.send("go").await;
    assert_eq!(task["artifacts"][0]["parts"], json!([{"text": "high tide"}]));
    assert_eq!(history(&task), ["go", "high tide"]);
    let events = front.caller.stream(&front.agent, "SendStreamingMessage", json!({"message": message("go")})).await;
    let shown = events.rest().await.into_iter().map(|event| parts_text(&event["artifactUpdate"]["artifact"]));
    assert_eq!(String::from_iter(shown), "high tide");
}

#[tokio::test]
async fn a_models_tokens_are_one_part_and_other_appended_parts_stay_apart() {
    for (chunks, parts) in [(["It", " is", " sun", "ny"], 1), (["Oslo", "Bergen", "Bodø", "Vardø"], 4)] {
        let events = chunks.map(|words| chunk(words, true)).into_iter().chain([status("COMPLETED")]);
        let task = Front::of(&Mock::start(streams(events)).await.streaming()).await.send("go").await;
        assert_eq!((text(&task), task["artifacts"][0]["parts"].as_array().unwrap().len()), (chunks.concat(), parts));
    }
}

#[tokio::test]
async fn a_polled_tasks_history_is_the_remotes_for_this_turn() {
    let prompt = json!({"messageId": "u", "role": "ROLE_USER", "parts": [{"text": "go"}]});
    let remembered = json!({"history": [said("another task's"), prompt, said("hm"), said("answer")]});
    let thinking = merged(working(), json!({"status": status_saying("WORKING", "thinking")["statusUpdate"]["status"]}));
    let remote = Mock::start(in_turn([shows(thinking), shows(merged(task("COMPLETED", None), remembered))])).await;
    let task = Front::of(&remote).await.send("go").await;
    assert_eq!(
        (status_text(&task).as_str(), history(&task)),
        ("answer", ["go", "hm", "answer"].map(String::from).into())
    );
}
