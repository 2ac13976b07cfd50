//! What ties a context's requests together at a remote, and never goes with another context's.

use std::{
    collections::HashSet,
    sync::atomic::{AtomicUsize, Ordering},
};

use serde_json::{Value, json};
use uuid::Uuid;

use super::{Front, assert_answered, assert_failed, done, in_turn, reply, shows, working};
use crate::support::{
    Mock, Reply,
    a2a::message,
    fetch, merged,
    mock::{Request, completes, said, task},
};

fn header_of_each(remote: &Mock, name: &str) -> Vec<Option<String>> {
    remote.posts().iter().map(|post| post.header(name).map(str::to_owned)).collect()
}

fn contexts_sent(remote: &Mock) -> Vec<Value> {
    remote.sends().iter().map(|send| send.body["params"]["message"]["contextId"].clone()).collect()
}

#[tokio::test]
async fn a_cookie_or_a_session_id_goes_back_with_its_own_context_after_a_restart_too() {
    for (given, returned) in [("set-cookie", "cookie"), ("x-runtime-session-id", "x-runtime-session-id")] {
        let sessions = AtomicUsize::new(0);
        let remote = Mock::start(move |request| match request.header(returned) {
            None => {
                shows(working())(request).header(given, &format!("node={}", sessions.fetch_add(1, Ordering::Relaxed)))
            }
            Some(_) => completes(request),
        });
        let remote = remote.await;
        let mut front = Front::of(&remote).await;
        let (ada, bob) = (front.caller.clone(), front.admin.member().await);
        for caller in [&ada, &bob] {
            assert_answered(&caller.send_with(&front.agent, "hello", json!({"contextId": "c1"})).await, "done");
        }
        front.restart().await;
        for context in ["c1", "c1", "c2"] {
            ada.send_with(&front.agent, "again", json!({"contextId": context})).await;
        }
        let sent = Vec::from_iter(header_of_each(&remote, returned).into_iter().map(Option::unwrap_or_default));
        assert_eq!(sent, ["", "node=0", "", "node=1", "node=0", "node=0", "", "node=2"]);
    }
}

#[tokio::test]
async fn a_session_header_and_postern_context_carry_one_value_for_each_context() {
    let remote =
        Mock::start(|request| if request.is_send() { shows(working())(request) } else { completes(request) }).await;
    let front = Front::with("", json!({"url": remote.url, "session_header": "X-Session"})).await;
    for caller in [&front.caller, &front.caller, &front.admin.member().await] {
        caller.send_with(&front.agent, "hello", json!({"contextId": "c1"})).await;
    }
    let sent = Vec::from_iter(header_of_each(&remote, "x-session").into_iter().flatten());
    assert_eq!(header_of_each(&remote, "x-session"), header_of_each(&remote, "postern-context"));
    assert!(sent.len() == 6 && sent.iter().all(|value| value.len() == 36), "{sent:?}");
    assert!(sent[..4].iter().all(|value| *value == sent[0]) && sent[4] == sent[5] && sent[4] != sent[0], "{sent:?}");
}

#[tokio::test]
async fn only_the_named_headers_are_forwarded_from_either_door_and_with_every_poll() {
    let remote =
        Mock::start(|request| if request.is_send() { shows(working())(request) } else { completes(request) }).await;
    let front = Front::with("", json!({"url": remote.url, "forward_headers": ["Accept-Language"]})).await;
    let arguments = json!({"to": front.agent, "message": "hello", "wait_seconds": 30});
    let tool_call =
        crate::support::a2a::envelope("tools/call", json!({"name": "send_message", "arguments": arguments}));
    for request in [
        front.caller.rpc_request(&front.agent, "SendMessage", json!({"message": message("hello")})),
        front
            .caller
            .request("POST", "/mcp/v1/grid")
            .header("accept", "application/json, text/event-stream")
            .json(&tool_call),
    ] {
        assert!(fetch(request.header("accept-language", "nb").header("x-other", "1")).await.text.contains("done"));
    }
    assert_eq!(header_of_each(&remote, "accept-language"), vec![Some("nb".to_owned()); 4]);
    assert_eq!(header_of_each(&remote, "x-other"), vec![None; 4]);
}

#[tokio::test]
async fn a_remote_that_never_names_its_context_still_sees_one_for_each_caller() {
    let remote = Mock::start(|request| request.result(json!({"message": said("hi")}))).await;
    let front = Front::of(&remote).await;
    let other = front.admin.member().await;
    for (caller, context) in [(&front.caller, "c1"), (&front.caller, "c1"), (&other, "c1"), (&other, ""), (&other, "")]
    {
        caller
            .result(
                &front.agent,
                "SendMessage",
                json!({"message": merged(message("hello"), json!({"contextId": context}))}),
            )
            .await;
    }
    let sent = contexts_sent(&remote);
    assert!(sent[0].is_string() && sent[0] == sent[1] && sent[0] != sent[2], "{sent:?}");
    assert!(sent[3].is_null() && sent[4].is_string(), "its first reply to none shows that it needs one: {sent:?}");
}

/// Refuses a context id that it did not make, as A2A allows.
async fn strict() -> Mock {
    Mock::start(|request: &Request| match request.body["params"]["message"]["contextId"].as_str() {
        Some(given) if !given.starts_with("own-") => request.error(-32602),
        given => {
            let context = given.map_or_else(|| format!("own-{}", Uuid::new_v4()), str::to_owned);
            shows(merged(task("COMPLETED", Some("done")), json!({"contextId": context})))(request)
        }
    })
    .await
}

#[tokio::test]
async fn a_remote_that_refuses_our_context_ids_makes_its_own() {
    let remote = strict().await;
    let front = Front::of(&remote).await;
    let thread =
        front.caller.tool("send_message", json!({"to": front.agent, "message": "hi", "wait_seconds": 30})).await;
    assert_eq!(thread["reply"], "done");
    let other = front.admin.member().await;
    for caller in [&front.caller, &other, &front.caller, &other] {
        assert_answered(&caller.send_with(&front.agent, "hello", json!({"contextId": "c1"})).await, "done");
    }
    let sent = contexts_sent(&remote);
    assert!(sent[..3].iter().all(Value::is_null), "{sent:?}");
    assert_eq!(HashSet::<_>::from_iter(sent[3..].iter().filter_map(Value::as_str)).len(), 2, "{sent:?}");
}

#[tokio::test]
async fn a_context_id_of_the_callers_that_is_refused_is_never_taken_back_to_send_again() {
    let remote = strict().await;
    let front = Front::of(&remote).await;
    assert_failed(&front.caller.send_with(&front.agent, "one", json!({"contextId": "c1"})).await, "-32602");
    assert_answered(&front.caller.send_with(&front.agent, "two", json!({"contextId": "c1"})).await, "done");
    assert_eq!(remote.sends().len(), 2);
}

#[tokio::test]
async fn a_busy_session_is_waited_for_and_a_broken_one_leaves_doubt() {
    let hosted = |status, code: i32| reply(Reply::status(status, json!({"error": {"code": code, "message": "host"}})));
    let remote = Mock::start(in_turn([hosted(409, -32054), done(), hosted(424, -32055), hosted(409, -32000)])).await;
    let front = Front::of(&remote).await;
    assert_answered(&front.send("one").await, "done");
    assert!(super::is_possibly_delivered(&front.send("two").await));
    assert_failed(&front.send("three").await, "409");
    assert_eq!(remote.sends().len(), 4);
}
