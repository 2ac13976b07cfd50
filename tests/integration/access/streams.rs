//! A change ends the open streams that it forbids, and no others.

use std::time::Duration;

use serde_json::json;
use sqlx::{Connection, PgConnection, raw_sql};

use super::{another_key, assert_cut_off, change_agent, open_stream};
use crate::support::{Mock, Reply, World, a2a::message, mock::completes, until};

#[tokio::test]
async fn a_stream_ends_when_its_caller_would_no_longer_be_admitted() {
    let world = World::start().await;
    let admin = &world.admin;
    for (collection, change) in [
        ("agents", json!({"exposed": false})),
        ("agents", json!({"allow_list": ["owner"]})),
        ("users", json!({"disabled": true})),
        ("users", json!({"role": "guest"})),
        ("settings", json!({"a2a_enabled": false})),
    ] {
        let (scout, ada) = (admin.mailbox().await, admin.member().await);
        let events = open_stream(&ada, &scout.name).await;
        let path = match collection {
            "agents" => format!("/agents/{}", scout.name),
            "users" => format!("/users/{}", ada.name),
            _ => "/settings".into(),
        };
        admin.api("PATCH", &path, change).await;
        assert_cut_off(events).await;
    }
}

#[tokio::test]
async fn a_stream_ends_with_its_key() {
    let world = World::start().await;
    let (admin, scout, ada) = (&world.admin, world.admin.mailbox().await, world.admin.member().await);

    let (revoked, path) = another_key(admin, &ada).await;
    let events = open_stream(&revoked, &scout.name).await;
    admin.delete(&path).await;
    assert_cut_off(events).await;

    let (expiring, path) = another_key(admin, &ada).await;
    let events = open_stream(&expiring, &scout.name).await;
    admin.api("PATCH", &path, json!({"expires_at": world.clock.now() + Duration::from_millis(500)})).await;
    assert_cut_off(events).await;
}

#[tokio::test]
async fn a_stream_outlives_changes_that_still_admit_its_caller() {
    let world = World::start().await;
    let (admin, scout, ada) = (&world.admin, world.admin.mailbox().await, world.admin.member().await);
    let events = open_stream(&ada, &scout.name).await;

    change_agent(admin, &scout.name, json!({"allow_list": [ada.name]})).await;
    admin.delete(&another_key(admin, &ada).await.1).await;
    scout.tool("reply", json!({"message_id": scout.read_one().await["message_id"], "message": "done"})).await;
    assert_eq!(events.rest().await.last().unwrap()["statusUpdate"]["status"]["state"], "TASK_STATE_COMPLETED");
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn no_answer_reaches_a_stream_or_a_waiting_send_while_access_is_checked_again() {
    let (world, remote) = (World::start().await, Mock::start(|_| Reply::Hold).await);
    let (scout, ada) = (world.admin.front(&remote.url).await, world.admin.member().await);
    let events = open_stream(&ada, &scout).await;
    let (waiter, agent) = (ada.clone(), scout.clone());
    let waiting =
        tokio::spawn(async move { waiter.rpc(&agent, "SendMessage", json!({"message": message("too")})).await });
    let sends = [remote.held().await, remote.held().await];
    let connect = async || PgConnection::connect(world.site.database_url().unwrap()).await.unwrap();
    let (mut locker, observer) = (connect().await, tokio::sync::Mutex::new(connect().await));

    // The check reads the caller's key, and so waits for the lock. The admin's is cached.
    world.admin.read("/agents").await;
    raw_sql("BEGIN; LOCK TABLE api_key").execute(&mut locker).await.unwrap();
    change_agent(&world.admin, &scout, json!({"allow_list": ["owner"]})).await;
    for send in sends {
        send.answer(completes);
    }
    let completed = || raw_sql("SELECT 1 FROM task WHERE state = 'completed'");
    until(async || completed().fetch_all(&mut *observer.lock().await).await.unwrap().len() == 2).await;
    locker.close().await.unwrap();

    assert_cut_off(events).await;
    assert_eq!(waiting.await.unwrap().status, 403);
}
