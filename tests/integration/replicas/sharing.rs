//! Any replica serves any task.

use std::collections::HashSet;

use futures_util::future::join_all;
use serde_json::{Value, json};

use super::Pair;
use crate::support::{
    Caller, Mock, Reply,
    a2a::{assemble, ending, state, text},
    mock, until,
};

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_task_that_one_replica_runs_streams_from_another() {
    let pair = Pair::start().await;
    let (task, feed) = pair.working().await;
    assert_eq!(text(&pair.on_b.get_task(&pair.agent, &task).await), "1");

    let events = pair.subscribe(&pair.on_b, &task).await;
    (2..=50).for_each(|number| feed.event(mock::chunk(&format!(" {number}"), true)));
    feed.event(mock::status("COMPLETED"));
    let (events, whole) = (events.rest().await, Vec::from_iter((1..=50).map(|number| number.to_string())).join(" "));
    assert_eq!((assemble(&events), ending(&events)), (whole, "completed".into()));
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_cancel_on_one_replica_is_forwarded_by_the_one_that_runs_the_task() {
    let pair = Pair::start().await;
    let (task, _feed) = pair.working().await;
    let remote = async { pair.remote.held().await.answer(|request| request.result(mock::task("CANCELED", None))) };
    let (canceled, ()) = tokio::join!(pair.on_b.result(&pair.agent, "CancelTask", json!({"id": task["id"]})), remote);

    let methods: Vec<_> = pair.remote.posts().iter().map(|request| request.rpc_method().to_owned()).collect();
    assert_eq!(state(&canceled), "canceled");
    assert_eq!(methods, ["SendStreamingMessage", "CancelTask"]);
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_question_that_one_replica_heard_is_answered_on_another() {
    let pair = Pair::start().await;
    let (task, feed) = pair.working().await;
    feed.event(mock::status("AUTH_REQUIRED"));
    pair.on_b.reach(&pair.agent, &task, "auth-required").await;

    pair.on_b.submit_with(&pair.agent, "signed in", json!({"taskId": task["id"]})).await;
    let answer = pair.remote.held().await;
    assert_eq!(answer.request.body["params"]["message"]["taskId"], "remote-task");
    feed.closed().await;
    answer.answer(|request| request.events([json!({"task": mock::task("COMPLETED", Some("12"))})]));
    assert_eq!(text(&pair.on_a.reach(&pair.agent, &task, "completed").await), "12");
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn retries_that_race_on_both_replicas_join() {
    let pair = Pair::start().await;
    let remote = Mock::start(mock::completes).await;
    let agent = pair.a.admin.front(&remote.url).await;
    let callers = [&pair.on_a, &pair.on_b];
    let send = |turn: usize| callers[turn % 2].send_with(&agent, "pay", json!({"messageId": format!("m{}", turn / 4)}));
    let tasks = join_all((0..40).map(send)).await;

    assert!(tasks.chunks(4).all(|twins| twins.iter().all(|task| *task == twins[0] && text(task) == "done")));
    assert_eq!(remote.sends().len(), 10);
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_waiting_reader_and_a_waiting_caller_are_woken_across_replicas() {
    let pair = Pair::start().await;
    let scout = pair.b.admin.mailbox().await;
    let answering = async {
        let id = scout.read_one().await["message_id"].take();
        scout.tool("reply", json!({"message_id": id, "message": "hi"})).await;
    };
    let ((), task) = tokio::join!(answering, pair.on_a.send(&scout.name, "hello"));
    assert_eq!((state(&task), text(&task)), ("completed".into(), "hi".into()));
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn readers_on_both_replicas_get_each_message_once() {
    let pair = Pair::start().await;
    let scout = pair.b.admin.mailbox().await;
    join_all((0..40).map(|_| pair.on_a.submit(&scout.name, "hello"))).await;
    let empty = async |reader: Caller| {
        let mut ids = Vec::new();
        until(async || {
            let read = reader.tool("read_messages", json!({"limit": 3})).await;
            let messages = read["messages"].as_array().unwrap();
            ids.extend(messages.iter().map(|message| message["message_id"].clone()));
            messages.is_empty()
        })
        .await;
        ids
    };

    let ids: Vec<Value> = join_all([pair.a.serving(&scout), scout.clone()].map(empty)).await.concat();
    assert_eq!((ids.len(), ids.iter().collect::<HashSet<_>>().len()), (40, 40));
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_webhook_set_on_one_replica_hears_in_order_of_what_another_runs() {
    let pair = Pair::start().await;
    let (hook, (task, feed)) = (Mock::start(|_| Reply::json(json!({}))).await, pair.working().await);
    let config = json!({"taskId": task["id"], "url": hook.url});
    pair.on_b.result(&pair.agent, "CreateTaskPushNotificationConfig", config).await;
    feed.event(mock::chunk("2", true));
    feed.event(mock::chunk("3", true));
    feed.event(mock::status("COMPLETED"));

    let heard = || Vec::from_iter(hook.posts().into_iter().map(|post| post.body));
    until(async || heard().iter().any(|event| event.get("statusUpdate").is_some())).await;
    assert_eq!((assemble(&heard()), ending(&heard())), ("23".into(), "completed".into()));
}
