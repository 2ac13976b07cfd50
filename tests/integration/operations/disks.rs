//! Starting on a database that takes no writes, and giving disk space back.

use std::fs;

use sqlx::{AssertSqlSafe, Connection, PgConnection, SqliteConnection};

use super::try_send;
use crate::support::{
    Process, Site, World,
    a2a::{state, text},
    eventually, on_postgres, until,
};

async fn sqlite_of(site: &Site) -> SqliteConnection {
    SqliteConnection::connect(&format!("sqlite:{}", site.data_dir().join("postern.db").display())).await.unwrap()
}

/// Makes every write to `table` fail, or lets them through again.
async fn refuse_writes(site: &Site, table: &str, refuses: bool) {
    let Some(url) = site.database_url() else {
        let statements = ["INSERT", "UPDATE"].map(|write| match refuses {
            true => {
                format!("CREATE TRIGGER no_{write} BEFORE {write} ON {table} BEGIN SELECT RAISE(FAIL, 'full'); END;")
            }
            false => format!("DROP TRIGGER no_{write};"),
        });
        sqlx::raw_sql(AssertSqlSafe(statements.concat())).execute(&mut sqlite_of(site).await).await.unwrap();
        return;
    };
    let change = if refuses { "ADD CONSTRAINT is_full CHECK (false) NOT VALID" } else { "DROP CONSTRAINT is_full" };
    let statement = AssertSqlSafe(format!("ALTER TABLE {table} {change}"));
    sqlx::raw_sql(statement).execute(&mut PgConnection::connect(url).await.unwrap()).await.unwrap();
}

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
        None => {
            _ = sqlx::raw_sql("BEGIN IMMEDIATE").execute(writer.insert(sqlite_of(&world.site).await)).await.unwrap()
        }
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
    let mut reader = sqlite_of(&world.site).await;
    sqlx::raw_sql("BEGIN; SELECT count(*) FROM task").execute(&mut reader).await.unwrap();
    while mebibytes() < 50 {
        assert_eq!(state(&caller.send(&agent, &"x".repeat(4 << 20)).await), "completed");
    }

    reader.close().await.unwrap();

    until(async || mebibytes() < 50).await;
}

#[tokio::test]
async fn counts_that_cannot_be_stored_are_stored_later() {
    let server = Process::start().await;
    let (agent, caller) = (server.admin.echo().await, server.admin.member().await);
    refuse_writes(&server.site, "tally", true).await;
    caller.send(&agent, "hi").await;
    until(async || server.log().contains("storing statistics failed")).await;

    refuse_writes(&server.site, "tally", false).await;

    let most = "SELECT max(tasks) FROM tally";
    let counted = eventually(async || match server.site.database_url() {
        Some(url) => sqlx::query_scalar::<_, Option<i64>>(most)
            .fetch_one(&mut PgConnection::connect(url).await.unwrap())
            .await
            .unwrap(),
        None => sqlx::query_scalar(most).fetch_one(&mut sqlite_of(&server.site).await).await.unwrap(),
    });
    assert_eq!(counted.await, 1);
}
