//! Starting on a database that takes no writes, and giving disk space back.

use std::fs;

use sqlx::{AssertSqlSafe, Connection, PgConnection};

use super::try_send;
use crate::support::{
    Process, World,
    a2a::{state, text},
    eventually, on_postgres, until,
};

#[tokio::test]
async fn a_start_needs_no_write_and_so_serves_reads() {
    let mut world = World::start().await;
    let (agent, caller) = (world.admin.echo().await, world.admin.member().await);
    let task = caller.send(&agent, "hi").await;
    world.crash().await;
    let mut writer = None;
    match world.site.database_url() {
        Some(url) => {
            let name = url.rsplit_once('/').unwrap().1;
            let read_only = AssertSqlSafe(format!("ALTER DATABASE {name} SET default_transaction_read_only = on"));
            sqlx::raw_sql(read_only).execute(&mut PgConnection::connect(url).await.unwrap()).await.unwrap();
        }
        None => _ = sqlx::raw_sql("BEGIN IMMEDIATE").execute(writer.insert(world.site.sqlite().await)).await.unwrap(),
    }

    world.restart().await;

    assert_eq!(text(&caller.get_task(&agent, &task).await), "echo: hi");
    assert_eq!(world.admin.read("/tasks").await["items"][0]["id"], task["id"]);
    assert_eq!(world.admin.get("/readyz").await.status, 503);
    assert_eq!(try_send(&caller, &agent, "more").await.status, 503);
}

#[tokio::test]
async fn a_stopped_server_keeps_the_room_that_its_next_start_needs() {
    if on_postgres() {
        return;
    }
    let mut server = Process::start().await;
    let size = |server: &Process, file| fs::metadata(server.site.data_dir().join(file)).unwrap().len();
    let needed = size(&server, "postern.db-shm");

    assert!(server.terminate().await.success());
    assert!(size(&server, "postern.db.lock") >= needed);

    server.restart().await;
    assert_eq!(size(&server, "postern.db.lock"), 0);
}

#[tokio::test]
async fn the_write_ahead_log_shrinks_after_a_long_read_even_if_nothing_more_is_written() {
    if on_postgres() {
        return;
    }
    let world = World::start().await;
    let (agent, caller) = (world.admin.echo().await, world.admin.member().await);
    let mebibytes = || fs::metadata(world.site.data_dir().join("postern.db-wal")).unwrap().len() >> 20;
    let mut reader = world.site.sqlite().await;
    sqlx::raw_sql("BEGIN; SELECT count(*) FROM task").execute(&mut reader).await.unwrap();
    while mebibytes() < 50 {
        assert_eq!(state(&caller.send(&agent, &"x".repeat(4 << 20)).await), "completed");
    }

    reader.close().await.unwrap();

    until(async || mebibytes() < 50).await;
}

#[tokio::test]
async fn a_large_commit_leaves_the_write_ahead_log_before_that_is_full() {
    if on_postgres() {
        return;
    }
    let world = World::start().await;
    let (agent, caller) = (world.admin.echo().await, world.admin.member().await);

    // Twice, since a background read may hold back the first copy.
    for _ in 0..2 {
        caller.send(&agent, &"x".repeat(3 << 20)).await;
    }

    until(async || fs::metadata(world.site.data_dir().join("postern.db")).unwrap().len() > 6 << 20).await;
}

#[tokio::test]
async fn counts_that_cannot_be_stored_are_stored_later() {
    let server = Process::start().await;
    let (agent, caller) = (server.admin.echo().await, server.admin.member().await);
    server.site.refuse_writes("tally", true).await;
    caller.send(&agent, "hi").await;
    until(async || server.log().contains("storing statistics failed")).await;

    server.site.refuse_writes("tally", false).await;

    assert_eq!(eventually(async || server.site.number("SELECT max(tasks) FROM tally").await).await, 1);
}
