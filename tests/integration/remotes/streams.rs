//! Following a task, and healing a stream that breaks.

use std::time::Duration;

use serde_json::{Value, json};

use super::{
    Front, assert_answered, assert_failed, done, error, in_turn, is_possibly_delivered, methods, reply, shows, streams,
    working,
};
use crate::support::{
    Mock, Reply,
    a2a::{assemble, text},
    mock::{chunk, sse, status, task},
    until,
};

fn opening(words: &str) -> [Value; 2] {
    [json!({"task": working()}), chunk(words, false)]
}

#[tokio::test]
async fn line_ends_and_packet_boundaries_change_nothing() {
    let remote = Mock::start(|_| Reply::Hold).await.streaming();
    let front = Front::of(&remote).await;
    for line_end in ["\n", "\r\n", "\r"] {
        let task = front.submit().await;
        let feed = remote.held().await.stream();
        let events = opening("é").into_iter().chain([chunk("😀", true), status("COMPLETED")]);
        let stream: String = events.map(|event| format!(": ping\n\n{}", sse(&feed.request.envelope(event)))).collect();
        stream.replace('\n', line_end).bytes().for_each(|byte| feed.bytes(vec![byte]));
        assert_answered(&front.reach(&task, "completed").await, "é😀");
    }
}

#[tokio::test]
async fn a_subscription_that_repeats_a_chunk_is_corrected_before_the_end() {
    let resumed =
        [json!({"task": task("WORKING", Some("ab"))}), chunk("b", true), chunk("c", true), status("COMPLETED")];
    let script = in_turn([streams(opening("a")), streams(resumed), shows(task("COMPLETED", Some("abc")))]);
    let remote = Mock::start(script).await.streaming();
    let front = Front::of(&remote).await;
    let params = json!({"message": crate::support::a2a::message("hello")});
    let events = front.caller.stream(&front.agent, "SendStreamingMessage", params).await.rest().await;
    assert_eq!(assemble(&events), "abc");
    assert_eq!(methods(&remote), ["SendStreamingMessage", "SubscribeToTask", "GetTask"]);
}

#[tokio::test]
async fn a_remote_whose_subscriptions_are_missing_or_lack_a_snapshot_is_polled() {
    for subscription in [error(-32601), streams([chunk("twice", true), status("COMPLETED")])] {
        let remote =
            Mock::start(in_turn([streams(opening("do")), subscription, shows(working()), done()])).await.streaming();
        assert_answered(&Front::of(&remote).await.send("hello").await, "done");
        assert_eq!(methods(&remote), ["SendStreamingMessage", "SubscribeToTask", "GetTask", "GetTask"]);
    }
}

#[tokio::test]
async fn a_legacy_remote_is_polled_and_never_resubscribed() {
    let remote = Mock::start(in_turn([streams(opening("do")), done()])).await.legacy(true);
    assert_answered(&Front::of(&remote).await.send("hello").await, "done");
    assert_eq!(methods(&remote), ["message/stream", "tasks/get"]);
}

#[tokio::test]
async fn a_crash_in_mid_stream_loses_nothing_and_repeats_nothing() {
    let remote = Mock::start(in_turn([reply(Reply::Hold), error(-32004), done()])).await.streaming();
    let mut front = Front::of(&remote).await;
    let task = front.submit().await;
    let feed = remote.held().await.stream();
    opening("do").into_iter().for_each(|event| feed.event(event));
    until(async || text(&front.caller.get_task(&front.agent, &task).await) == "do").await;
    front.restart().await;
    front.clock.advance(Duration::from_secs(30));
    assert_answered(&front.reach(&task, "completed").await, "done");
    assert_eq!(remote.sends().len(), 1);
}

#[tokio::test]
async fn polling_outlasts_an_outage() {
    let outage = [Reply::HangUp, Reply::status(502, json!({})), Reply::status(429, json!({}))].map(reply);
    let remote =
        Mock::start(in_turn([shows(working())].into_iter().chain(outage).chain([error(-32603), done()]))).await;
    assert_answered(&Front::of(&remote).await.send("hello").await, "done");
}

#[tokio::test]
async fn an_error_that_does_not_pass_fails_the_task() {
    let remote = Mock::start(in_turn([shows(working()), error(-32000)])).await;
    let front = Front::with("timeouts.deliver_seconds = 1", json!({"url": remote.url})).await;
    assert_failed(&front.send("hello").await, "-32000");
}

#[tokio::test]
async fn a_task_that_shows_late_is_followed() {
    let remote = Mock::start(in_turn([shows(working()), error(-32001), shows(working()), error(-32001), done()])).await;
    assert_answered(&Front::of(&remote).await.send("hello").await, "done");
}

#[tokio::test]
async fn a_remote_that_never_shows_a_task_gets_blocking_sends_from_then_on() {
    let remote = Mock::start(|request| match request.body["params"]["configuration"].get("returnImmediately") {
        _ if !request.is_send() => request.error(-32001),
        Some(_) => shows(working())(request),
        None => done()(request),
    });
    let remote = remote.await;
    let front = Front::of(&remote).await;
    let task = front.send("hello").await;
    assert_failed(&task, "`send: blocking`");
    assert!(!is_possibly_delivered(&task));

    assert_answered(&front.send("again").await, "done");
    let test = front.admin.api("POST", &format!("/agents/{}/test", front.agent), json!({})).await;
    assert_eq!([&test["ok"], &test["send"]], [&json!(true), &json!("blocking")], "{test}");
    assert!(test["learnt"][0].as_str().unwrap().contains("send: blocking"), "{test}");
}

#[tokio::test]
async fn half_an_emoji_is_joined_or_replaced() {
    let halves = |events: &[Value]| {
        let events = String::from_iter(events.iter().map(|event| sse(&json!({"result": event}))));
        Reply::raw(200, "text/event-stream", events.replace('<', r"\ud83c").replace('>', r"\udf0a"))
    };
    for (stream, answer) in [
        (halves(&[chunk("sea <", false), chunk(">!", true), status("COMPLETED")]), "sea 🌊!"),
        (halves(&[chunk("sea <", false), status("COMPLETED")]), "sea \u{fffd}"),
        (halves(&[json!({"task": task("COMPLETED", Some("> sea <"))})]), "\u{fffd} sea \u{fffd}"),
    ] {
        assert_answered(&Front::of(&Mock::start(reply(stream)).await.streaming()).await.send("hello").await, answer);
    }
}

#[tokio::test]
async fn the_end_of_another_task_does_not_end_this_one() {
    let mut delegated = status("FAILED");
    delegated["statusUpdate"]["taskId"] = "another".into();
    let events = opening("done").into_iter().chain([delegated, status("COMPLETED")]);
    assert_answered(&Front::of(&Mock::start(streams(events)).await.streaming()).await.send("hello").await, "done");
}

#[tokio::test]
async fn garbage_or_too_much_fails_that_task_and_no_other() {
    let opened = sse(&json!({"result": {"task": working()}}));
    let stream = |rest: String| Reply::raw(200, "text/event-stream", format!("{opened}data: {rest}\n\n"));
    let cases = [
        (Reply::raw(200, "text/html", "<html>"), "not valid A2A"),
        (Reply::json(json!({"result": {}})), "not valid A2A"),
        (Reply::raw(200, "application/json", "[".repeat(5000)), "not valid A2A"),
        (Reply::json(json!({"result": {"task": task("COMPLETED", Some(&"x".repeat(20_000)))}})), "larger than"),
        (stream("{".into()), "not valid A2A"),
        (stream("x".repeat(20_000)), "larger than"),
    ];
    let remote = Mock::start(in_turn(cases.clone().map(|(garbage, _)| reply(garbage)).into_iter().chain([done()])))
        .await
        .streaming();
    let front = Front::with("remotes.reply_bytes = 10000", json!({"url": remote.url})).await;
    for (_, reason) in cases {
        assert_failed(&front.send("hello").await, reason);
    }
    assert_answered(&front.send("hello").await, "done");
}
