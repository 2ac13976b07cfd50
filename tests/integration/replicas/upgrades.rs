//! Beside a replica of an earlier release, of which these tests have only the lease. The chaos test can run a real one.

use serde_json::{Value, json};

use super::PAST_THE_LEASE;
use crate::support::{
    Mock, Reply, World,
    a2a::{message, state},
    mock, until,
};

/// A server that has started while 0.1.0 is running.
async fn beside_0_1_0() -> World {
    let mut world = World::start().await;
    let in_an_hour = world.clock.now().timestamp_millis() + 3_600_000;
    world.site.sql(&format!("INSERT INTO replica (id, alive_until) VALUES (gen_random_uuid(), {in_an_hour})")).await;
    world.restart().await;
    world
}

/// As when it is killed.
async fn let_its_lease_run_out(world: &World) {
    let renewed_until = (world.clock.now() + PAST_THE_LEASE / 2).timestamp_millis();
    world.site.sql(&format!("UPDATE replica SET alive_until = {renewed_until} WHERE format = 3")).await;
    world.clock.advance(PAST_THE_LEASE);
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn new_settings_are_refused_until_the_last_old_replica_has_gone() {
    let world = beside_0_1_0().await;
    let remote = Mock::start(mock::completes).await;
    let (admin, url) = (&world.admin, &remote.url);
    let (front, mailbox) = (admin.front(url).await, admin.mailbox().await.name);
    let oauth = |extra: &str| json!({"type": "oauth2", "token_url": url, "client_id": "i", "client_secret": "s", extra: "https://a.test"});
    let aws = json!({"type": "aws", "region": "eu-west-1", "access_key_id": "A", "secret_access_key": "s"});
    let mut changes = vec![
        ("`answers`", "PATCH", format!("/agents/{mailbox}"), json!({"answers": "whole"})),
        ("`answers`", "POST", "/agents".into(), json!({"name": "chunky", "type": "mcp", "answers": "chunks"})),
        ("`connected`", "POST", "/agents".into(), json!({"name": "laptop", "type": "connected"})),
        ("`browser_origins`", "PATCH", "/settings".into(), json!({"browser_origins": ["https://app.test"]})),
        ("`rules`", "PATCH", "/settings".into(), json!({"rules": [{"tasks_per_day": 5}]})),
        ("`grpc_enabled`", "PATCH", "/settings".into(), json!({"grpc_enabled": true})),
        ("`alert_url`", "PATCH", "/settings".into(), json!({"alert_url": url})),
        ("check", "PUT", "/checks/dlp".into(), json!({"url": url})),
        ("OAuth", "POST", "/oauth-clients".into(), json!({"name": "Desk"})),
        ("group", "POST", "/users".into(), json!({"email": "ada@acme.test", "groups": ["sales"]})),
        ("group", "PATCH", format!("/agents/{mailbox}"), json!({"allow_list": ["group:sales"]})),
        ("`public_card`", "PATCH", format!("/agents/{mailbox}"), json!({"public_card": false})),
    ];
    for (named, field, value) in [
        ("`max_concurrent`", "max_concurrent", json!(1)),
        ("`max_queued`", "max_queued", json!(1)),
        ("`queue_seconds`", "queue_seconds", json!(1)),
        ("`paused`", "paused", json!(true)),
        ("`rules`", "rules", json!([{"approval": true}])),
    ] {
        changes.push((named, "PATCH", format!("/agents/{front}"), json!({field: value})));
        changes.push((named, "PUT", "/endpoints/partner".into(), json!({"url": url, field: value})));
    }
    for (named, field, value) in [
        ("`protocol`", "protocol", json!("1.0")),
        ("`binding`", "binding", json!("JSONRPC")),
        ("`send`", "send", json!("poll")),
        ("`headers`", "headers", json!({"x-key": "k"})),
        ("`forward_headers`", "forward_headers", json!(["x-user"])),
        ("`session_header`", "session_header", json!("x-session")),
        ("`backends`", "backends", json!([{"url": url}])),
        ("`caller_token`", "caller_token", json!(true)),
        ("`auth.as`", "auth", json!({"type": "aauth", "as": mailbox})),
        ("`aws`", "auth", aws),
        ("`auth.audience`", "auth", oauth("audience")),
        ("`auth.resource`", "auth", oauth("resource")),
    ] {
        let remote = json!({"url": url, field: value});
        changes.push((named, "PATCH", format!("/agents/{front}"), json!({"remote": remote})));
        changes.push((named, "PUT", "/endpoints/partner".into(), remote));
    }
    let attempt = async |(_, method, path, body): &(&str, &str, String, Value)| {
        admin.http(method, &format!("/api/v1{path}"), body.clone()).await
    };

    for change in &changes {
        let refusal = attempt(change).await;
        let (problem, detail) = (refusal.json(), refusal.json()["detail"].to_string());
        assert_eq!((refusal.status, &problem["code"]), (409, &json!("upgrade_pending")), "{change:?}");
        assert!(detail.contains(change.0) && detail.contains("older release"), "{detail}");
    }
    assert_eq!(admin.read(&format!("/agents/{mailbox}")).await["answers"], "chunks_then_whole");

    let_its_lease_run_out(&world).await;
    until(async || attempt(&changes[0]).await.status == 200).await;
    for change in &changes {
        assert!(attempt(change).await.status < 300, "{change:?}");
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn tasks_are_stored_as_an_old_replica_reads_them() {
    let world = beside_0_1_0().await;
    let remote = Mock::start(|_| Reply::Hold).await.streaming();
    let (caller, agent) = (world.admin.member().await, world.admin.front(&remote.url).await);
    let splices_of_a_restated_answer = async || {
        let task = caller.submit(&agent, "go").await;
        let (feed, long) = (remote.held().await.stream(), "word ".repeat(200));
        feed.event(json!({"task": mock::task("WORKING", None)}));
        for answer in [long.clone(), long + "more"] {
            feed.event(mock::chunk(&answer, false));
            until(async || caller.get_task(&agent, &task).await.to_string().contains(&answer)).await;
        }
        (world.site.sql("SELECT body FROM task_entry WHERE body LIKE '%\"splice\"%'").await.len(), task, feed)
    };

    let (splices, task, _feed) = splices_of_a_restated_answer().await;
    assert_eq!(splices, 0);
    let mut later = message("and this");
    later["taskId"] = task["id"].clone();
    let refusal = caller.error(&agent, "SendMessage", json!({"message": later})).await;
    assert!(refusal["message"].as_str().unwrap().contains("takes no message just now"), "{refusal}");

    let mailbox = world.admin.mailbox().await.name;
    let unread = caller.submit(&mailbox, "never mind").await;
    let canceled =
        caller.result(&mailbox, "CancelTask", json!({"id": unread["id"], "metadata": {"why": "late"}})).await;
    assert_eq!(state(&canceled), "canceled");
    assert!(world.site.sql("SELECT body FROM task_entry WHERE body LIKE '%cancel_metadata%'").await.is_empty());

    let_its_lease_run_out(&world).await;
    let origins = json!({"browser_origins": ["https://app.test"]});
    until(async || world.admin.http("PATCH", "/api/v1/settings", origins.clone()).await.status == 200).await;
    assert_eq!(splices_of_a_restated_answer().await.0, 1);
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn an_answer_in_doubt_fails_its_task_while_an_old_replica_would_send_a_retry_of_it() {
    let world = beside_0_1_0().await;
    let remote = Mock::start(|request| match &request.body["params"]["message"]["taskId"] {
        Value::String(_) => Reply::status(504, json!({})),
        _ if request.is_send() => request.result(json!({"task": mock::asking("q", "Sure?")})),
        _ => request.result(mock::asking("q", "Sure?")),
    })
    .await;
    let (caller, agent) = (world.admin.member().await, world.admin.front(&remote.url).await);
    let task = caller.send(&agent, "go").await;

    let ended = caller.send_with(&agent, "yes", json!({"taskId": task["id"]})).await;
    assert_eq!((state(&ended).as_str(), &ended["metadata"]["possibly_delivered"]), ("failed", &json!(true)));
    assert_eq!(remote.sends().len(), 2);
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn there_are_no_side_threads_while_an_old_replica_would_mix_them_up() {
    let world = beside_0_1_0().await;
    let (sender, agent) = (world.admin.member().await, world.admin.echo().await);

    let refusal = sender.tool_error("send_message", json!({"to": agent, "message": "hi", "thread": "plans"})).await;
    assert!(refusal["message"].as_str().unwrap().contains("older release"), "{refusal}");

    let key = world.admin.api("POST", "/keys", json!({"user": sender.name, "scope": "call"})).await;
    for client in [&sender, &sender.holding(key["key"].as_str().unwrap())] {
        client.tool("send_message", json!({"to": agent, "message": "hi"})).await;
    }
    let contexts = world.site.sql("SELECT context_id FROM task").await;
    assert!(matches!(&contexts[..], [one, other] if one == other), "{contexts:?}");
}
