//! The answer reaches the caller whole, wherever the agent put it.

use serde_json::{Value, json};

use super::{Front, assert_answered, in_turn, shows, streams, working};
use crate::support::{
    Mock, Reply,
    a2a::{message, parts_text, status_text},
    merged,
    mock::{chunk, status, task},
};

fn history() -> Value {
    let said = |role, words| json!({"messageId": words, "role": role, "parts": [{"text": words}]});
    json!({"history": [said("ROLE_AGENT", "earlier"), said("ROLE_USER", "prompt"), said("ROLE_AGENT", "answer")]})
}

#[tokio::test]
async fn chunks_are_appended_and_replaced_as_they_say() {
    let last = json!({"task": merged(task("COMPLETED", None), history())});
    let cases = [
        (vec![chunk("a", true), chunk("a", true), chunk("a", true), status("COMPLETED")], "aaa"),
        (vec![chunk("O", false), chunk("K", true), chunk("OK", false), last], "OK"),
        (Vec::from_iter((0..2000).map(|_| chunk("x", true)).chain([status("COMPLETED")])), &"x".repeat(2000)),
    ];
    for (events, answer) in cases {
        let remote = Mock::start(streams([json!({"task": working()})].into_iter().chain(events))).await.streaming();
        assert_answered(&Front::of(&remote).await.send("prompt").await, answer);
        assert_eq!(remote.posts().len(), 1);
    }
}

#[tokio::test]
async fn an_answer_that_is_only_in_the_history_is_found() {
    let finished = || shows(merged(task("COMPLETED", None), history()));
    let mute_stream = streams([json!({"task": working()}), status("COMPLETED")]);
    for remote in [Mock::start(finished()).await, Mock::start(in_turn([mute_stream, finished()])).await.streaming()] {
        assert_eq!(status_text(&Front::of(&remote).await.send("prompt").await), "answer");
    }
}

#[tokio::test]
async fn a_bare_message_is_passed_on_as_one() {
    let said = json!({"messageId": "m", "role": "ROLE_AGENT", "parts": [{"text": "hi"}]});
    let remote = Mock::start(move |request| request.result(json!({"message": said}))).await;
    let front = Front::of(&remote).await;
    let result = front.caller.result(&front.agent, "SendMessage", json!({"message": message("hello")})).await;
    assert_eq!(parts_text(&result["message"]), "hi");
}

#[tokio::test]
async fn numbers_pass_through_digit_for_digit() {
    const DATA: &str = r#"{"big":9007199254740993,"whole":1,"exact":1.10}"#;
    let answer = json!({"result": {"task": task("COMPLETED", Some("DATA"))}}).to_string();
    let answer = answer.replace(r#""text":"DATA""#, &format!(r#""data":{DATA}"#));
    let remote = Mock::start(move |_| Reply::raw(200, "application/json", answer.clone())).await;
    let front = Front::of(&remote).await;
    let response = front.caller.rpc(&front.agent, "SendMessage", json!({"message": message("hello")})).await;
    assert!(response.text.contains(DATA), "{}", response.text);
}
