//! What a remote is shown as proof of who calls, and what a caller is never shown.

use std::time::Duration;

use futures_util::future::join_all;
use serde_json::{Value, json};

use super::{Front, assert_answered, assert_failed, done, in_turn, is_possibly_delivered, reply};
use crate::support::{
    Mock, Reply,
    a2a::status_text,
    merged,
    mock::{CARD_PATH, card, completes},
    until,
};

fn token(value: &str) -> super::Step {
    reply(Reply::json(json!({"access_token": value, "token_type": "Bearer", "expires_in": 600})))
}

fn behind(tokens: &Mock, remote: &Mock) -> Value {
    let auth =
        json!({"type": "oauth2", "token_url": tokens.url, "client_id": "id", "client_secret": "s&t", "scope": "a b"});
    json!({"url": remote.url, "auth": auth})
}

fn bearers(remote: &Mock) -> Vec<String> {
    remote.sends().iter().map(|send| send.header("authorization").unwrap().replace("Bearer ", "")).collect()
}

#[tokio::test]
async fn a_credential_is_sent_and_not_echoed_to_the_caller() {
    let remote = Mock::start(|request| {
        let complaint =
            format!("{} is unknown to {}", request.header("x-key").unwrap(), request.header("host").unwrap());
        Reply::status(401, json!({"error": {"code": -32000, "message": complaint}}))
    })
    .await;
    let auth = json!({"type": "header", "name": "X-Key", "value": "upstream-secret"});
    let task = Front::with("", json!({"url": remote.url, "auth": auth})).await.send("hello").await;
    assert_eq!(remote.sends()[0].header("x-key"), Some("upstream-secret"));
    assert_failed(&task, "401 Unauthorized: [hidden] is unknown to [hidden]");
}

#[tokio::test]
async fn an_oauth_token_is_shared_until_it_nears_its_end() {
    let (tokens, remote) =
        (Mock::start(in_turn([token("first"), token("second")])).await, Mock::start(completes).await);
    let front = Front::with("", behind(&tokens, &remote)).await;
    front.send("one").await;
    front.send("two").await;
    front.clock.advance(Duration::from_secs(590));
    front.send("three").await;
    assert_eq!(bearers(&remote), ["first", "first", "second"]);
    let asked = &tokens.posts()[0];
    assert_eq!(asked.bytes, "grant_type=client_credentials&scope=a+b");
    assert_eq!(asked.header("authorization"), Some("Basic aWQ6cyUyNnQ="));
}

#[tokio::test]
async fn a_withdrawn_oauth_token_is_replaced() {
    let tokens = Mock::start(in_turn([token("withdrawn"), token("fresh")])).await;
    let remote = Mock::start(in_turn([reply(Reply::status(401, json!({}))), done()])).await;
    assert_answered(&Front::with("", behind(&tokens, &remote)).await.send("hello").await, "done");
    assert_eq!(bearers(&remote), ["withdrawn", "fresh"]);
}

#[tokio::test]
async fn a_token_server_may_stumble_and_may_want_the_secret_in_the_body() {
    let tokens = Mock::start(in_turn([reply(Reply::HangUp), reply(Reply::status(401, json!({}))), token("t")])).await;
    let remote = Mock::start(completes).await;
    assert_answered(&Front::with("", behind(&tokens, &remote)).await.send("hello").await, "done");
    assert!(tokens.posts()[2].bytes.ends_with(b"&client_id=id&client_secret=s%26t"));
}

#[tokio::test]
async fn a_refused_client_fails_the_task_as_undelivered() {
    let refusal = Reply::status(401, json!({"error": "invalid_client", "error_description": "s&t is wrong"}));
    let (tokens, remote) = (Mock::start(reply(refusal)).await, Mock::start(completes).await);
    let task = Front::with("", behind(&tokens, &remote)).await.send("hello").await;
    assert_failed(&task, "invalid_client");
    assert!(!is_possibly_delivered(&task) && !status_text(&task).contains("s&t") && remote.posts().is_empty());
}

#[tokio::test]
async fn a_crash_while_a_token_is_fetched_casts_no_doubt() {
    let tokens = Mock::start(in_turn([reply(Reply::Hold), token("t")])).await;
    let remote = Mock::start(completes).await;
    let mut front = Front::with("", behind(&tokens, &remote)).await;
    let mut tasks = vec![front.submit().await];
    let _unanswered = tokens.held().await;
    tasks.extend(join_all((0..8).map(|_| front.submit())).await);

    front.restart().await;

    for task in &tasks {
        assert_answered(&front.reach(task, "completed").await, "done");
    }
    assert_eq!(remote.sends().len(), tasks.len());
}

#[tokio::test]
async fn a_crash_while_a_withdrawn_token_is_replaced_casts_no_doubt() {
    let tokens = Mock::start(in_turn([token("withdrawn"), reply(Reply::Hold), token("fresh")])).await;
    let remote = Mock::start(in_turn([reply(Reply::status(401, json!({}))), done()])).await;
    let mut front = Front::with("", behind(&tokens, &remote)).await;
    let (task, _unanswered) = (front.submit().await, tokens.held().await);

    front.restart().await;

    assert_answered(&front.reach(&task, "completed").await, "done");
    assert_eq!(bearers(&remote), ["withdrawn", "fresh"]);
}

#[tokio::test]
async fn each_send_that_needs_a_token_is_told_of_its_refusal() {
    let refusal = Reply::status(403, json!({"error": "access_denied"}));
    // A send that comes to the token only after the refusal asks again.
    let tokens = Mock::start(in_turn([reply(Reply::Hold), reply(refusal.clone())])).await;
    let remote = Mock::start(completes).await;
    let front = Front::with("", behind(&tokens, &remote)).await;
    let tasks = join_all((0..8).map(|_| front.submit())).await;

    tokens.held().await.answer(|_| refusal);

    for task in &tasks {
        assert_failed(&front.reach(task, "failed").await, "access_denied");
    }
    assert!(remote.posts().is_empty());
}

#[tokio::test]
async fn a_hanging_token_server_gets_no_longer_than_the_delivery() {
    let (tokens, remote) = (Mock::start(|_| Reply::Hold).await, Mock::start(completes).await);
    let front = Front::with("timeouts.deliver_seconds = 1", behind(&tokens, &remote)).await;
    for task in join_all((0..8).map(|_| front.send("hello"))).await {
        assert_failed(&task, "an OAuth token could not be fetched in time");
        assert!(!is_possibly_delivered(&task));
    }
}

#[tokio::test]
async fn a_card_that_differs_only_in_its_time_and_signature_changes_nothing() {
    let (tokens, remote) = (Mock::start(token("t")).await, Mock::start(completes).await);
    let front = Front::with("remotes.card_refresh_seconds = 1", behind(&tokens, &remote)).await;
    front.send("one").await;
    let updated_at = front.record().await["updated_at"].clone();

    let stamps =
        json!({"generatedAt": "2030-01-01T00:00:00Z", "signatures": [{"protected": "e30", "signature": "AA"}]});
    remote.serve(CARD_PATH, Reply::json(merged(card(&remote.url, false), stamps)));
    let requests = remote.requests().len();
    until(async || remote.requests().len() >= requests + 2).await;

    front.send("two").await;
    assert!(updated_at.is_string());
    assert_eq!((front.record().await["updated_at"].clone(), tokens.posts().len()), (updated_at, 1));
}
