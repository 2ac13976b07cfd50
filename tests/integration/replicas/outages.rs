//! A replica dies, or loses the database.

use serde_json::json;

use super::{PAST_THE_LEASE, Pair};
use crate::support::{
    Mock,
    a2a::{assemble, ending, message, text},
    eventually, mock, until,
};

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_dead_replicas_task_goes_on_without_a_second_send() {
    let mut pair = Pair::start().await;
    let (task, _feed) = pair.working().await;
    let events = pair.subscribe(&pair.on_b, &task).await;
    pair.a.crash().await;
    pair.b.clock.advance(PAST_THE_LEASE);

    pair.complete_with("123").await;
    let events = events.rest().await;
    assert_eq!((assemble(&events), ending(&events), pair.remote.sends().len()), ("123".into(), "completed".into(), 1));
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_replica_that_comes_back_cannot_write_to_the_task_that_it_lost() {
    let pair = Pair::start().await;
    let (task, stale) = pair.working().await;
    pair.cable.cut();
    stale.event(mock::chunk(" stale", true));
    pair.b.clock.advance(PAST_THE_LEASE);
    let fresh = pair.remote.held().await.stream();
    fresh.event(json!({"task": mock::task("WORKING", Some("12"))}));
    until(async || text(&pair.on_b.get_task(&pair.agent, &task).await) == "12").await;

    stale.event(mock::status("FAILED"));
    pair.cable.mend();
    stale.closed().await;
    let kept = pair.on_b.reach(&pair.agent, &task, "working").await;
    assert_eq!((text(&kept), pair.remote.sends().len()), ("12".into(), 1));
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_message_that_was_stored_although_its_commit_failed_runs_once() {
    let pair = Pair::start().await;
    let remote = Mock::start(mock::completes).await;
    let (agent, send) = (pair.a.admin.front(&remote.url).await, json!({"message": message("pay the plumber")}));
    pair.cable.lose_the_answer_to("pay the plumber");
    assert_eq!(pair.on_a.rpc(&agent, "SendMessage", send.clone()).await.status, 503);

    let retried = pair.on_b.rpc(&agent, "SendMessage", send).await;
    assert_eq!(retried.header("idempotent-replayed"), Some("true"));
    assert_eq!((text(&retried.json()["result"]["task"]), remote.sends().len()), ("done".into(), 1));
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_chunk_that_was_stored_although_its_commit_failed_is_not_stored_again() {
    let pair = Pair::start().await;
    let (task, feed) = pair.working().await;
    pair.cable.lose_the_answer_to(" and only once");
    feed.event(mock::chunk(" and only once", true));
    feed.event(mock::status("COMPLETED"));
    assert_eq!(text(&pair.on_b.reach(&pair.agent, &task, "completed").await), "1 and only once");
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_replica_that_is_cut_off_stops_trusting_its_memory_and_then_recovers() {
    let pair = Pair::start().await;
    let card = async || pair.on_a.get(&format!("/a2a/{}", pair.agent)).await.status;
    assert_eq!(card().await, 200);
    pair.cable.cut();
    pair.b.admin.api("PATCH", &format!("/agents/{}", pair.agent), json!({"exposed": false})).await;
    assert_eq!(eventually(async || Some(card().await).filter(|status| *status != 200)).await, 503);

    pair.cable.mend();
    until(async || card().await == 404).await;
    let echo = pair.b.admin.echo().await;
    until(async || pair.on_a.status(&echo).await == 200).await;
}
