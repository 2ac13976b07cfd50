//! Every build opens the databases that each release wrote: tests/formats/<version>/<sqlite or postgresql>.
//! `cargo xtask record-format` writes the present version's.

use std::{
    env, fs,
    path::{Path, PathBuf},
    time::Duration,
};

use postern_domain::{Clock, Timestamp};
use serde::{Deserialize, Serialize};
use tempfile::TempDir;
use tokio::process::Command;

use super::{
    Backup, DAY, local,
    sample::{Partner, Sample},
};
use crate::{
    console::OPERATOR,
    support::{Port, Site, World, on_postgres, run, until},
};

/// A clock only moves forward, so a database is recorded in the future, and is as young whenever it is opened.
const RECORDED_AT: &str = "2100-01-01T00:00:00Z";
/// What these hold is gone within minutes, is made again at a start, or takes a certificate authority.
const MAY_BE_EMPTY: [&str; 8] =
    ["acme_account", "certificate", "alert", "replica", "connector", "deletion", "replay_id", "embedding"];

#[derive(Serialize, Deserialize)]
struct Recording {
    /// After the recording server's lease has ended.
    open_at: Timestamp,
    sample: Sample,
}

fn formats() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/formats")
}

/// The database and its recording, for the kind of database that is being tested.
fn files_in(folder: &Path) -> [PathBuf; 2] {
    let database = folder.join(if on_postgres() { "postgresql.sql" } else { "sqlite.db" });
    [database.clone(), database.with_extension("json")]
}

fn clock_at(time: Timestamp) -> Clock {
    let clock = Clock::system();
    clock.advance(clock.until(time));
    clock
}

async fn record(folder: &Path) {
    let partner = Partner::start().await;
    let site = Site::new(Port::reserve(), &partner.configuration()).await;
    let mut world = World::at(site, clock_at(RECORDED_AT.parse().unwrap())).await;
    world.admin.member().await.send(&world.admin.echo().await, "long ago").await;
    world.clock.advance(DAY * 31);
    world.restart().await;
    until(async || world.admin.read("/tasks").await["items"][0]["content_expired"] == true).await;
    let sample = Sample::store_at(&world.admin, &partner).await;
    until(async || Backup::of(&world.site).await.count("tally").await > 0).await;
    world.crash().await;

    let backup = Backup::of(&world.site).await;
    for table in backup.query("SELECT name FROM sqlite_schema WHERE type = 'table'").await {
        assert!(MAY_BE_EMPTY.contains(&&*table) || backup.count(&table).await > 0, "the sample has no {table}");
    }
    fs::create_dir_all(folder).unwrap();
    let [database, recording] = files_in(folder);
    match world.site.database_url() {
        Some(url) => {
            run(Command::new("pg_dump").args(["--no-owner", "--no-privileges", url, "--file"]).arg(database))
                .await
                .success();
        }
        None => _ = fs::copy(&backup.0, database).unwrap(),
    }
    let open_at = world.clock.now() + Duration::from_secs(20);
    fs::write(recording, serde_json::to_string(&Recording { open_at, sample }).unwrap() + "\n").unwrap();
}

async fn open(folder: &Path) {
    let partner = Partner::start().await;
    let site = Site::new(Port::reserve(), &partner.configuration()).await;
    let [database, recording] = files_in(folder);
    match site.database_url() {
        Some(url) => {
            run(Command::new("psql").args(["--no-psqlrc", "--set=ON_ERROR_STOP=1", url, "--file"]).arg(database))
                .await
                .success();
        }
        None => {
            fs::create_dir(site.data_dir()).unwrap();
            fs::copy(database, site.data_dir().join("postern.db")).unwrap();
        }
    }
    let Recording { open_at, sample } = serde_json::from_slice(&fs::read(recording).unwrap()).unwrap();
    let world = World::at(site, clock_at(open_at)).await;
    sample.is_whole_at(&world.admin, &partner).await;
    if folder.ends_with("0.1.0") {
        assert_eq!(world.admin.read("/agents/scout").await["answers"], "chunks_then_whole");
        assert_eq!(world.admin.read("/keys?agent=scout").await["items"][0]["created_by"], OPERATOR);
    }
}

#[tokio::test]
async fn every_released_format_opens_whole() {
    let releases: Vec<_> = fs::read_dir(formats()).unwrap().map(|entry| entry.unwrap().path()).collect();
    assert!(!releases.is_empty());
    for release in releases {
        println!("opening {}; if that version is not released yet, run `cargo xtask record-format`", release.display());
        open(&release).await;
    }
}

#[tokio::test]
async fn the_present_format_can_be_recorded() {
    let scratch = TempDir::new().unwrap();
    let is_kept = env::var_os("TEST_RECORD_FORMAT").is_some();
    let folder = if is_kept { formats().join(env!("CARGO_PKG_VERSION")) } else { scratch.path().into() };
    record(&folder).await;
    open(&folder).await;
}

#[tokio::test]
async fn a_later_releases_format_is_neither_served_nor_restored() {
    let (world, site) = (World::start().await, Site::new(Port::reserve(), "").await);
    let backup = Backup::of(&world.site).await;
    backup.query("INSERT INTO seaql_migrations (version, applied_at) VALUES ('m9999_later', 0)").await;
    assert!(backup.restore_at(&site).await.failure().contains("a later release"));

    let site = site.without("database_url");
    fs::create_dir_all(site.data_dir()).unwrap();
    fs::copy(&backup.0, site.data_dir().join("postern.db")).unwrap();
    assert!(run(&mut local(&site, &["serve"])).await.failure().contains("a later release"));
}
