//! A message is sent again only when that cannot make it run twice.

use std::time::Duration;

use serde_json::json;

use super::{Front, assert_answered, assert_failed, done, error, in_turn, is_possibly_delivered, reply, working};
use crate::support::{
    Mock, Port, Reply,
    a2a::status_text,
    merged,
    mock::{CARD_PATH, card, completes},
    until,
};

fn deduplicating(remote: Mock) -> Mock {
    let extension = json!({"uri": "urn:postern:dedup:1", "params": {"window_seconds": 3600}});
    remote.serve(
        CARD_PATH,
        Reply::json(merged(card(&remote.url, false), json!({"capabilities": {"extensions": [extension]}}))),
    );
    remote
}

fn http(status: u16) -> Reply {
    Reply::status(status, json!({}))
}

#[tokio::test]
async fn a_remote_that_was_down_gets_the_task_once_it_is_up() {
    let port = Port::reserve();
    let front = Front::with("", json!({"url": port.url()})).await;
    let task = front.submit().await;
    until(async || front.record().await.to_string().contains("\"last_error\":\"")).await;
    let remote = Mock::on(port, completes).await;
    assert_answered(&front.reach(&task, "completed").await, "done");
    assert_eq!(super::methods(&remote), ["SendMessage"]);
}

#[tokio::test]
async fn a_remote_that_stays_down_fails_the_task_as_undelivered() {
    let port = Port::reserve();
    let task = Front::with("timeouts.deliver_seconds = 1", json!({"url": port.url()})).await.send("hello").await;
    assert_failed(&task, "not delivered");
    assert!(!is_possibly_delivered(&task) && !status_text(&task).contains("127.0.0.1"), "{task}");
}

#[tokio::test]
async fn a_request_to_come_back_later_is_heeded() {
    let remote = Mock::start(in_turn([reply(http(429)), reply(http(503).header("retry-after", "0")), done()])).await;
    assert_answered(&Front::of(&remote).await.send("hello").await, "done");
    let ids = Vec::from_iter(remote.sends().iter().map(|send| send.body["params"]["message"]["messageId"].clone()));
    assert_eq!(ids, [ids[0].clone(), ids[0].clone(), ids[0].clone()]);
}

#[tokio::test]
async fn a_refusal_is_final_and_casts_no_doubt() {
    for (refusal, reason) in [
        (reply(http(403).header("request-id", "r-17")), "r-17"),
        (reply(http(307).header("location", "http://127.0.0.1:1/")), "within its origin"),
        (reply(http(302).header("location", "/elsewhere")), "only a 307 or 308"),
        (reply(Reply::raw(400, "text/plain", "session expired")), "session expired"),
        (reply(Reply::json(json!({"error": {"code": -32602, "message": "context too long"}}))), "context too long"),
        (reply(http(429).header("retry-after", "18446744073709551615")), "429"),
        (error(-32602), "scripted (code -32602)"),
    ] {
        let remote = Mock::start(refusal).await;
        let front = Front::of(&remote).await;
        let task = front.caller.send_with(&front.agent, "hello", json!({"contextId": "c1"})).await;
        assert_failed(&task, reason);
        assert_eq!((is_possibly_delivered(&task), remote.sends().len()), (false, 1), "{reason}");
    }
}

#[tokio::test]
async fn any_other_loss_is_possibly_delivered_and_never_resent() {
    let empty_stream = Reply::raw(200, "text/event-stream", "");
    for loss in [Reply::HangUp, Reply::Hold, http(500), http(503), empty_stream] {
        let config = if matches!(loss, Reply::Hold) { "timeouts.first_reply_seconds = 3" } else { "" };
        let remote = Mock::start(reply(loss)).await;
        let front = Front::with(config, json!({"url": remote.url})).await;
        let task = front.send("pay").await;
        assert_failed(&task, "may have reached");
        assert_eq!((is_possibly_delivered(&task), remote.sends().len()), (true, 1), "{task}");
    }
}

#[tokio::test]
async fn an_agent_that_says_that_it_failed_leaves_no_doubt() {
    let in_a_500 = reply(Reply::status(500, json!({"error": {"code": -32603, "message": "scripted"}})));
    for failure in [error(-32603), error(-32000), in_a_500] {
        let remote = deduplicating(Mock::start(failure).await);
        let task = Front::of(&remote).await.send("pay").await;
        assert_failed(&task, "scripted");
        assert_eq!((is_possibly_delivered(&task), remote.sends().len()), (false, 1), "{task}");
    }
}

#[tokio::test]
async fn a_redirect_within_the_origin_is_followed_with_the_credential_and_a_closing_slash_is_remembered() {
    let remote = Mock::start(|request| match &*request.path {
        "/tides/" => completes(request),
        _ => http(307).header("location", "/tides/"),
    });
    let remote = remote.await;
    let url = format!("{}/tides", remote.url);
    let interface = json!({"url": url, "protocolBinding": "JSONRPC", "protocolVersion": "1.0"});
    remote.serve(CARD_PATH, Reply::json(merged(card(&url, false), json!({"supportedInterfaces": [interface]}))));
    let front = Front::with("", json!({"url": url, "auth": {"type": "bearer", "token": "secret"}})).await;
    for _ in 0..2 {
        assert_answered(&front.send("hello").await, "done");
    }
    assert_eq!(Vec::from_iter(remote.posts().into_iter().map(|post| post.path)), ["/tides", "/tides/", "/tides/"]);
    assert_eq!(remote.posts()[1].header("authorization"), Some("Bearer secret"));
}

#[tokio::test]
async fn a_crash_before_the_first_reply_is_possibly_delivered() {
    let remote = Mock::start(|_| Reply::Hold).await;
    let mut front = Front::of(&remote).await;
    let task = front.submit().await;
    let _unanswered = remote.held().await;
    front.restart().await;
    front.clock.advance(Duration::from_secs(30));
    assert!(is_possibly_delivered(&front.reach(&task, "failed").await));
    assert_eq!(remote.sends().len(), 1);
}

#[tokio::test]
async fn a_remote_that_deduplicates_is_sent_the_same_message_again() {
    let remote = deduplicating(Mock::start(in_turn([reply(Reply::HangUp), reply(Reply::Hold), done()])).await);
    let mut front = Front::of(&remote).await;
    let task = front.submit().await;
    let _unanswered = remote.held().await;
    front.restart().await;
    front.clock.advance(Duration::from_secs(30));
    assert_answered(&front.reach(&task, "completed").await, "done");
    let sends = remote.sends();
    assert!(sends.len() == 3 && sends.iter().all(|send| send.body["params"] == sends[0].body["params"]));
}

#[tokio::test]
async fn a_resend_needs_a_promise_that_still_holds() {
    for withdrawn in [true, false] {
        let remote = deduplicating(Mock::start(|_| Reply::Hold).await);
        let front = Front::of(&remote).await;
        let task = front.submit().await;
        let unanswered = remote.held().await;
        if withdrawn {
            remote.serve(CARD_PATH, Reply::json(card(&remote.url, false)));
        } else {
            front.clock.advance(Duration::from_secs(3601));
        }
        drop(unanswered);
        assert!(is_possibly_delivered(&front.reach(&task, "failed").await));
        assert_eq!(remote.sends().len(), 1);
    }
}

#[tokio::test]
async fn a_refused_resend_leaves_the_doubt_in_place() {
    let remote = deduplicating(Mock::start(in_turn([reply(Reply::HangUp), reply(http(429)), reply(http(403))])).await);
    let task = Front::of(&remote).await.send("pay").await;
    assert_failed(&task, "403");
    assert!(is_possibly_delivered(&task));
}

#[tokio::test]
async fn a_restart_takes_over_no_more_tasks_than_there_is_room_for_and_the_rest_later() {
    let remote =
        Mock::start(|request| if request.is_send() { request.result(json!({"task": working()})) } else { Reply::Hold })
            .await;
    let mut front = Front::of(&remote).await;
    for _ in 0..6 {
        front.reach(&front.submit().await, "working").await;
    }
    let taken_over = "SELECT count(*) FROM task_entry WHERE body LIKE '%resumed after%'";

    front.restart_with("limits.active_tasks = 4").await;
    // Past the lease of the server that crashed.
    front.clock.advance(Duration::from_secs(16));

    until(async || front.site.number(taken_over).await >= Some(4)).await;
    assert_eq!(front.site.number(taken_over).await, Some(4));
    let finish = async {
        loop {
            remote.held().await.answer(done());
        }
    };
    tokio::select! {
        () = finish => {}
        () = until(async || front.site.number("SELECT count(*) FROM task WHERE state = 'completed'").await == Some(6)) => {}
    }
}
