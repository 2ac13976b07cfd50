//! Questions and their answers, authorisation, contexts and cancellation.

use std::time::Duration;

use serde_json::{Value, json};

use super::{Front, assert_answered, done, error, in_turn, methods, reply, shows, streams, working};
use crate::support::{
    Mock, Reply,
    a2a::{state, status_text},
    mock::{asking, chunk, completes, status, task},
    until,
};

#[tokio::test]
async fn a_reply_that_still_shows_the_old_question_is_not_a_new_one() {
    let asked = || shows(asking("q", "Which number?"));
    let polled = Mock::start(in_turn([asked(), asked(), shows(task("INPUT_REQUIRED", None)), done()])).await;
    let events = [json!({"task": asking("q", "Which number?")}), chunk("done", false), status("COMPLETED")];
    for remote in [polled, Mock::start(in_turn([asked(), streams(events)])).await.streaming()] {
        let front = Front::of(&remote).await;
        let question = front.send("guess").await;
        assert_eq!(status_text(&question), "Which number?");
        assert_answered(&front.answer(&question, "7").await, "done");
        let answer = &remote.sends()[1].body["params"]["message"];
        assert_eq!([&answer["taskId"], &answer["contextId"]], ["remote-task", "remote-context"]);
    }
}

#[tokio::test]
async fn the_same_words_under_a_new_id_are_a_new_question() {
    let remote = Mock::start(in_turn([shows(asking("q1", "Which?")), shows(asking("q2", "Which?"))])).await;
    let front = Front::of(&remote).await;
    let again = front.answer(&front.send("guess").await, "no idea").await;
    assert_eq!(state(&again), "input-required");
    assert_eq!(methods(&remote), ["SendMessage", "SendMessage"]);
}

#[tokio::test]
async fn a_task_that_waits_for_authorisation_may_resume_unasked() {
    let remote = Mock::start(in_turn([shows(task("AUTH_REQUIRED", None)), reply(Reply::Hold)])).await;
    let front = Front::of(&remote).await;
    let task = front.send("book it").await;
    assert_eq!(state(&task), "auth-required");
    remote.held().await.answer(completes);
    assert_answered(&front.reach(&task, "completed").await, "done");
}

#[tokio::test]
async fn a_context_continues_under_the_remotes_own_id() {
    let remote = Mock::start(completes).await;
    let front = Front::of(&remote).await;
    for words in ["one", "two"] {
        assert_eq!(front.caller.send_with(&front.agent, words, json!({"contextId": "c1"})).await["contextId"], "c1");
    }
    let second = &remote.sends()[1].body["params"]["message"];
    assert_eq!((&second["contextId"], second.get("taskId")), (&json!("remote-context"), None));
}

/// A remote whose task goes on until it is cancelled, and a front that has such a task open.
async fn cancellable(on_cancel: impl IntoIterator<Item = super::Step>) -> (Mock, Front, Value) {
    let (on_cancel, otherwise) = (in_turn(Vec::from_iter(on_cancel)), shows(working()));
    let remote =
        Mock::start(
            move |request| if request.rpc_method() == "CancelTask" { on_cancel(request) } else { otherwise(request) },
        )
        .await;
    let front = Front::of(&remote).await;
    let task = front.submit().await;
    until(async || !remote.sends().is_empty()).await;
    (remote, front, json!({"id": task["id"]}))
}

#[tokio::test]
async fn a_cancellation_is_forwarded_until_it_is_answered() {
    let (remote, front, id) = cancellable([reply(Reply::HangUp), shows(task("CANCELED", None))]).await;
    assert_eq!(state(&front.caller.result(&front.agent, "CancelTask", id).await), "canceled");
    let cancel = remote.posts().into_iter().find(|post| post.rpc_method() == "CancelTask").unwrap();
    assert_eq!(cancel.body["params"]["id"], "remote-task");
}

#[tokio::test]
async fn a_refused_cancellation_leaves_the_task_running() {
    for code in [-32002, -32603] {
        let (_remote, front, id) = cancellable([error(code)]).await;
        assert_eq!(front.caller.error(&front.agent, "CancelTask", id.clone()).await["code"], -32002);
        assert_eq!(state(&front.caller.get_task(&front.agent, &id).await), "working");
    }
}

#[tokio::test]
async fn an_unanswered_cancellation_holds_and_says_so() {
    let (remote, front, id) = cancellable([reply(Reply::Hold)]).await;
    let time_passes = async {
        let unanswered = remote.held().await;
        front.clock.advance(Duration::from_secs(121));
        (front.reach(&id, "canceled").await, unanswered)
    };
    let (_, (task, _)) = tokio::join!(front.caller.rpc(&front.agent, "CancelTask", id.clone()), time_passes);
    assert!(status_text(&task).contains("did not confirm"), "{task}");
}

#[tokio::test]
async fn a_task_that_waits_for_input_is_cancelled_at_the_remote() {
    // A poll may come before the cancellation.
    let (waits, ends) = (shows(asking("q", "Which?")), shows(task("CANCELED", None)));
    let remote =
        Mock::start(move |request| if request.rpc_method() == "CancelTask" { ends(request) } else { waits(request) })
            .await;
    let front = Front::of(&remote).await;
    let id = json!({"id": front.send("guess").await["id"]});
    assert_eq!(state(&front.caller.result(&front.agent, "CancelTask", id).await), "canceled");
    assert!(methods(&remote).contains(&"CancelTask".into()));
}
