//! A task's state follows the remote's, whatever becomes of the caller's later messages.

use std::time::Duration;

use serde_json::{Value, json};

use super::{Front, assert_answered, assert_failed, done, error, in_turn, methods, reply, shows, streams, working};
use crate::support::{
    Mock, Port, Reply,
    a2a::{ending, message, state, status_text, text},
    merged,
    mock::{Request, asking, chunk, completes, said, sse, status, status_saying, task},
    until,
};

fn question() -> Value {
    asking("q", "Which day?")
}

fn to(task: &Value, words: &str) -> Value {
    json!({"message": merged(message(words), json!({"taskId": task["id"]}))})
}

fn words(request: &Request) -> &str {
    request.body["params"]["message"]["parts"][0]["text"].as_str().unwrap_or_default()
}

/// Asks, treats `blue` as `refuse` says, and completes on `monday`.
async fn booking(refuse: super::Step) -> Mock {
    Mock::start(move |request| match words(request) {
        "blue" => refuse(request),
        "monday" => completes(request),
        _ => shows(question())(request),
    })
    .await
}

#[tokio::test]
async fn an_answer_that_is_not_taken_leaves_the_task_waiting_for_another() {
    for (refusal, code, reason) in [
        (error(-32602), -32602, "refused the message: the remote answered with an error: scripted"),
        (reply(Reply::raw(413, "text/plain", "too large")), -32602, "too large"),
        (error(-32603), -32603, "The agent failed"),
        (reply(Reply::HangUp), -32603, "may have reached"),
    ] {
        let remote = booking(refusal).await;
        let front = Front::of(&remote).await;
        let task = front.send("book").await;
        for _ in 0..2 {
            let error = front.caller.error(&front.agent, "SendMessage", to(&task, "blue")).await;
            assert!(error["code"] == code && error["message"].as_str().unwrap().contains(reason), "{error}");
        }
        let waiting = front.caller.get_task(&front.agent, &task).await;
        assert_eq!((state(&waiting).as_str(), status_text(&waiting).matches(reason).count()), ("input-required", 1));
        assert!(status_text(&waiting).ends_with("Which day?"), "{waiting}");
        assert_answered(&front.answer(&task, "monday").await, "done");
        assert_eq!(remote.sends().len(), 4);
    }
}

#[tokio::test]
async fn a_retry_of_an_answer_is_sent_only_if_the_first_certainly_did_not_arrive() {
    for (refusal, sends) in [(error(-32602), 3), (reply(Reply::HangUp), 2)] {
        let remote = booking(refusal).await;
        let front = Front::of(&remote).await;
        let params = to(&front.send("book").await, "blue");
        let first = front.caller.error(&front.agent, "SendMessage", params.clone()).await;
        assert_eq!(front.caller.error(&front.agent, "SendMessage", params).await, first);
        assert_eq!(remote.sends().len(), sends);
    }
}

#[tokio::test]
async fn an_answer_to_a_remote_that_is_down_can_be_given_again() {
    let remote = booking(done()).await;
    let front = Front::with("timeouts.deliver_seconds = 1", json!({"url": remote.url})).await;
    let (task, path, nobody) = (front.send("book").await, format!("/agents/{}", front.agent), Port::reserve());

    front.admin.api("PATCH", &path, json!({"remote": {"url": nobody.url()}})).await;
    let error = front.caller.error(&front.agent, "SendMessage", to(&task, "monday")).await;
    assert!(error["message"].as_str().unwrap().contains("not delivered"), "{error}");

    front.admin.api("PATCH", &path, json!({"remote": {"url": remote.url}})).await;
    assert_answered(&front.answer(&task, "monday").await, "done");
}

#[tokio::test]
async fn an_answer_whose_reply_is_lost_is_followed_and_not_sent_again() {
    let remote = Mock::start(in_turn([shows(question()), reply(Reply::HangUp), shows(working()), done()])).await;
    let front = Front::of(&remote).await;
    assert_answered(&front.answer(&front.send("book").await, "monday").await, "done");
    assert_eq!(remote.sends().len(), 2);
}

#[tokio::test]
async fn an_answer_to_a_task_that_has_ended_is_refused_and_ends_ours() {
    let remote = Mock::start(in_turn([shows(question()), error(-32004), done()])).await;
    let front = Front::of(&remote).await;
    let task = front.send("book").await;
    assert_eq!(front.caller.error(&front.agent, "SendMessage", to(&task, "monday")).await["code"], -32004);
    assert_answered(&front.caller.get_task(&front.agent, &task).await, "done");
}

#[tokio::test]
async fn an_answer_is_offered_for_some_seconds_to_a_remote_that_does_not_know_its_task() {
    let remote =
        Mock::start(in_turn([shows(question()), error(-32001), done(), shows(question()), error(-32001)])).await;
    let front = Front::of(&remote).await;
    assert_answered(&front.answer(&front.send("book").await, "monday").await, "done");
    assert_failed(&front.answer(&front.send("book").await, "monday").await, "forgotten");
}

#[tokio::test]
async fn a_message_in_a_thread_is_no_answer_to_a_question_that_the_remote_has_withdrawn() {
    let remote = Mock::start(in_turn([shows(question()), shows(task("CANCELED", None)), done()])).await;
    let front = Front::of(&remote).await;
    let say =
        |words| front.caller.tool("send_message", json!({"to": front.agent, "message": words, "wait_seconds": 30}));
    let asked = say("book").await;
    front.clock.advance(Duration::from_secs(2));
    let next = say("something else").await;
    assert!(next["reply"] == "done" && next["message_id"] != asked["message_id"], "{next}");
}

#[tokio::test]
async fn a_message_in_reply_to_an_answer_is_shown_while_the_task_waits() {
    let remote = booking(Box::new(|request| request.result(json!({"message": said("A day, please.")})))).await;
    let front = Front::of(&remote).await;
    let task = front.answer(&front.send("book").await, "blue").await;
    front.clock.advance(Duration::from_secs(2));
    for shown in [&task, &front.caller.get_task(&front.agent, &task).await] {
        assert_eq!([state(shown), status_text(shown)], ["input-required", "A day, please."]);
    }
    assert_answered(&front.answer(&task, "monday").await, "done");
}

#[tokio::test]
async fn a_question_in_an_artifact_goes_when_the_remote_drops_it() {
    let asked = json!({"artifacts": [{"artifactId": "ask", "parts": [{"data": {"value": "Which day?"}}]}]});
    let second_turn = streams([json!({"task": task("SUBMITTED", None)}), chunk("done", false), status("COMPLETED")]);
    let remote = Mock::start(in_turn([
        shows(merged(task("INPUT_REQUIRED", None), asked)),
        second_turn,
        shows(task("COMPLETED", None)),
    ]))
    .await
    .streaming();
    let front = Front::of(&remote).await;
    let task = front.answer(&front.send("book").await, "monday").await;
    assert_eq!(task["artifacts"], json!([{"artifactId": "a", "parts": [{"text": "done"}]}]));
}

#[tokio::test]
async fn a_question_that_the_remote_settles_itself_ends_for_readers_subscribers_and_webhooks() {
    let remote =
        Mock::start(|request| if request.is_send() { shows(question())(request) } else { completes(request) }).await;
    let (front, hook) = (Front::of(&remote).await, Mock::start(|_| Reply::json(json!({}))).await);
    let [read, subscribed, pushed] = [front.send("a").await, front.send("b").await, front.send("c").await];
    let events = front.caller.stream(&front.agent, "SubscribeToTask", json!({"id": subscribed["id"]})).await;
    let config = json!({"taskId": pushed["id"], "url": hook.url});
    front.caller.result(&front.agent, "CreateTaskPushNotificationConfig", config).await;

    front.clock.advance(Duration::from_secs(10));
    assert_answered(&front.reach(&read, "completed").await, "done");
    assert_eq!(ending(&events.rest().await), "completed");
    until(async || hook.posts().iter().any(|post| post.body.to_string().contains("COMPLETED"))).await;
}

#[tokio::test]
async fn a_remote_that_cannot_show_a_waiting_task_still_gets_its_answer() {
    let remote = Mock::start(in_turn([shows(question()), error(-32001), done()])).await;
    let front = Front::of(&remote).await;
    let task = front.send("book").await;
    front.clock.advance(Duration::from_secs(2));
    assert_eq!(status_text(&front.caller.get_task(&front.agent, &task).await), "Which day?");
    until(async || methods(&remote).len() == 2).await;
    assert_answered(&front.answer(&task, "monday").await, "done");
}

#[tokio::test]
async fn a_message_to_a_working_task_goes_beside_its_stream() {
    let remote = Mock::start(|request| match (request.rpc_method(), words(request)) {
        ("SendStreamingMessage", _) => Reply::Hold,
        (_, "faster") => request.error(-32004),
        (_, "be brief") => shows(working())(request),
        _ => request.error(-32601),
    });
    let remote = remote.await.streaming();
    let front = Front::of(&remote).await;
    let (task, feed) = (front.submit().await, remote.held().await.stream());
    feed.event(status("WORKING"));
    feed.event(chunk("do", false));

    let refusal = front.caller.error(&front.agent, "SendMessage", to(&task, "faster")).await;
    assert!(refusal["code"] == -32004 && refusal["message"].as_str().unwrap().contains("scripted"), "{refusal}");
    let fields = json!({"taskId": task["id"], "messageId": "once"});
    for _ in 0..2 {
        assert_eq!(state(&front.caller.submit_with(&front.agent, "be brief", fields.clone()).await), "working");
    }

    feed.event(chunk("ne", true));
    feed.event(status("COMPLETED"));
    assert_answered(&front.reach(&task, "completed").await, "done");
    let sent = Vec::from_iter(remote.sends().iter().map(|send| send.body["params"]["message"]["taskId"].clone()));
    assert_eq!(sent, [Value::Null, "remote-task".into(), "remote-task".into()]);
}

#[tokio::test]
async fn a_crash_while_such_a_message_is_sent_neither_repeats_it_nor_ends_the_task() {
    let remote =
        Mock::start(|request| if words(request) == "more" { Reply::Hold } else { shows(working())(request) }).await;
    let mut front = Front::of(&remote).await;
    let task = front.reach(&front.submit().await, "working").await;
    let more = tokio::spawn(front.caller.rpc_request(&front.agent, "SendMessage", to(&task, "more")).send());
    let _unanswered = remote.held().await;

    front.restart().await;
    front.clock.advance(Duration::from_secs(30));
    until(async || front.caller.get_task(&front.agent, &task).await.to_string().contains("may have reached")).await;
    assert_eq!(
        (state(&front.caller.get_task(&front.agent, &task).await).as_str(), remote.sends().len()),
        ("working", 2)
    );
    more.abort();
}

#[tokio::test]
async fn a_stream_stays_open_for_authorisation_as_long_as_the_remotes_does() {
    let sign_in = || status_saying("AUTH_REQUIRED", "Sign in");
    let remote = Mock::start(|request| match request.is_send() {
        true => Reply::Hold,
        false => request.result(task("AUTH_REQUIRED", None)),
    });
    let remote = remote.await.streaming();
    let front = Front::of(&remote).await;
    for resumes in [true, false] {
        let params = json!({"message": crate::support::a2a::legacy_message("go")});
        let (mut events, feed) =
            (front.caller.stream(&front.agent, "message/stream", params).await, remote.held().await.stream());
        feed.event(sign_in());
        let (task, asked) = (events.next().await.unwrap(), events.next().await.unwrap());
        assert_eq!((state(&asked).as_str(), &asked["final"]), ("auth-required", &json!(false)));
        if resumes {
            feed.event(chunk("done", false));
            feed.event(status("COMPLETED"));
        }
        drop(feed);
        events.rest().await;
        let shown = front.caller.get_task(&front.agent, &task).await;
        assert_eq!(
            [state(&shown), text(&shown), status_text(&shown)],
            match resumes {
                true => ["completed", "done", ""],
                false => ["auth-required", "", "Sign in"],
            }
        );
    }
}

#[tokio::test]
async fn a_reason_that_follows_the_failure_reaches_the_caller() {
    let crash = json!({"error": {"code": -32603, "message": "The model is gone.\nTry another."}});
    let events = [json!({"result": status("WORKING")}), json!({"result": status("FAILED")}), crash];
    let remote = Mock::start(reply(Reply::raw(200, "text/event-stream", String::from_iter(events.iter().map(sse)))));
    assert_failed(&Front::of(&remote.await.streaming()).await.send("go").await, "The model is gone.\nTry another.");
}

#[tokio::test]
async fn a_cancellation_carries_its_metadata_and_outlasts_a_server_that_never_had_the_task() {
    let on_cancel = in_turn([error(-32001), shows(task("CANCELED", None))]);
    let script = move |request: &Request| match request.rpc_method() {
        "CancelTask" => on_cancel(request),
        _ => shows(working())(request),
    };
    let remote = Mock::start(script).await;
    let front = Front::of(&remote).await;
    let params = json!({"id": front.reach(&front.submit().await, "working").await["id"], "metadata": {"why": "late"}});
    assert_eq!(state(&front.caller.result(&front.agent, "CancelTask", params).await), "canceled");
    let cancel = remote.posts().into_iter().find(|post| post.rpc_method() == "CancelTask").unwrap();
    assert_eq!(cancel.body["params"], json!({"id": "remote-task", "metadata": {"why": "late"}}));
}
