//! What agents on the official SDKs, and the proxies in front of them, really do.

use serde_json::{Value, json};

use super::{Front, assert_answered, assert_failed, done, error, in_turn, reply, shows, streams, working};
use crate::support::{
    Mock, Reply,
    a2a::{message, state, status_text},
    fetch, merged,
    mock::{self, CARD_PATH, Request, chunk, sse, status, task},
};

fn says(words: &str, fields: Value) -> Value {
    json!({"message": merged(json!({"messageId": "said", "role": "ROLE_AGENT", "parts": [{"text": words}]}), fields)})
}

#[tokio::test]
async fn a_message_that_closes_the_stream_of_a_task_left_working_is_its_answer() {
    let script = [streams([json!({"task": working()}), says("42", json!({}))]), shows(working())];
    let task = Front::of(&Mock::start(in_turn(script)).await.streaming()).await.send("hello").await;
    assert_eq!((state(&task).as_str(), status_text(&task).as_str()), ("completed", "42"));
}

#[tokio::test]
async fn a_message_that_opens_a_longer_stream_is_not_its_answer() {
    let events = [says("on it", json!({"taskId": "remote-task"})), chunk("done", false), status("COMPLETED")];
    let remote = Mock::start(in_turn([streams(events)])).await.streaming();
    assert_answered(&Front::of(&remote).await.send("hello").await, "done");
}

#[tokio::test]
async fn an_error_in_the_stream_is_the_reason_of_a_task_that_fails_or_stands_still() {
    for afterwards in [task("FAILED", None), working()] {
        let crash = json!({"error": {"code": -32603, "message": "model crashed"}});
        let events = sse(&json!({"result": {"task": working()}})) + &sse(&crash);
        let script = [reply(Reply::raw(200, "text/event-stream", events)), shows(afterwards)];
        let remote = Mock::start(in_turn(script)).await.streaming();
        let front = Front::with("timeouts.deliver_seconds = 1", json!({"url": remote.url})).await;
        assert_failed(&front.send("hello").await, "model crashed");
    }
}

#[tokio::test]
async fn pings_a_done_marker_and_a_proxys_passing_404_harm_nothing() {
    let events = format!("event: ping\ndata: ping\n\n{}data: [DONE]\n\n", sse(&json!({"result": {"task": working()}})));
    let finished = merged(task("COMPLETED", Some("done")), json!({"status": {"state": "completed", "timestamp": 17}}));
    let script = [
        reply(Reply::raw(200, "text/event-stream", events)),
        reply(Reply::raw(404, "text/html", "no backend")),
        shows(finished),
    ];
    assert_answered(&Front::of(&Mock::start(in_turn(script)).await.legacy(true)).await.send("hello").await, "done");
}

#[tokio::test]
async fn the_final_task_has_the_remotes_metadata_and_only_its_artifacts() {
    let mut spent = status("WORKING");
    spent["statusUpdate"]["metadata"] = json!({"usage": 12});
    let report = json!([{"artifactId": "report", "parts": [{"text": "final"}]}]);
    let last = merged(task("COMPLETED", None), json!({"artifacts": report}));
    let script = [streams([json!({"task": working()}), chunk("draft", false), spent]), shows(last)];

    let task = Front::of(&Mock::start(in_turn(script)).await.legacy(true)).await.send("hello").await;

    assert_eq!([&task["artifacts"], &task["metadata"]], [&report, &json!({"usage": 12})]);
}

#[tokio::test]
async fn the_callers_extensions_go_with_every_poll() {
    let remote = Mock::start(in_turn([shows(working()), done()])).await;
    let front = Front::of(&remote).await;
    let send = front.caller.rpc_request(&front.agent, "SendMessage", json!({"message": message("hello")}));
    fetch(send.header("a2a-extensions", "urn:x")).await;
    let posts = remote.posts();
    assert_eq!(Vec::from_iter(posts.iter().map(|post| post.header("a2a-extensions"))), [Some("urn:x"); 2]);
}

#[tokio::test]
async fn an_agent_in_a_container_is_found_at_its_cards_path() {
    let script = |request: &Request| match &*request.path {
        "/rpc/" => mock::completes(request),
        _ => Reply::raw(404, "text/plain", "Not Found"),
    };
    let remote = Mock::start(script).await;
    remote.serve(CARD_PATH, Reply::json(mock::card("http://my-agent.invalid:8000/rpc", false)));
    let front = Front::of(&remote).await;
    for _ in 0..2 {
        assert_answered(&front.send("hello").await, "done");
    }
    assert_eq!(Vec::from_iter(remote.posts().into_iter().map(|post| post.path)), ["/", "/rpc/", "/rpc/"]);
}

#[tokio::test]
async fn a_cancellation_that_is_acknowledged_oddly_or_slowly_is_reported_as_it_stands() {
    for (acknowledgement, then, shown) in [(Value::Null, "CANCELED", "canceled"), (working(), "WORKING", "working")] {
        let is_asked = std::sync::atomic::AtomicBool::new(false);
        let script = move |request: &Request| {
            let is_cancel = request.rpc_method() == "CancelTask";
            match is_asked.fetch_or(is_cancel, std::sync::atomic::Ordering::Relaxed) {
                _ if is_cancel => request.result(acknowledgement.clone()),
                true => request.result(task(then, None)),
                false => shows(working())(request),
            }
        };
        let remote = Mock::start(script).await;
        let front = Front::of(&remote).await;
        let task = front.reach(&front.submit().await, "working").await;
        assert_eq!(state(&front.caller.result(&front.agent, "CancelTask", json!({"id": task["id"]})).await), shown);
    }
}

#[tokio::test]
async fn a_retry_may_order_the_members_of_its_data_otherwise() {
    let remote = Mock::start(in_turn([done(), error(-32603)])).await;
    let front = Front::of(&remote).await;
    for data in [r#"{"a":1,"b":[{"c":2,"d":3}]}"#, r#"{"b":[{"d":3,"c":2}],"a":1}"#] {
        let message = format!(r#"{{"messageId":"m1","role":"user","parts":[{{"data":{data}}}]}}"#);
        let send = front.caller.rpc_request(&front.agent, "message/send", json!({}));
        let answer = fetch(send.body(format!(r#"{{"method":"message/send","params":{{"message":{message}}}}}"#))).await;
        assert_answered(&answer.json()["result"], "done");
    }
    assert_eq!(remote.sends().len(), 1);
}
