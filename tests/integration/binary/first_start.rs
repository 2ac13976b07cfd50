//! The secrets that a first start makes, and what later starts demand of them.

use std::{fs, os::unix::fs::PermissionsExt, path::Path};

use tempfile::TempDir;
use tokio::process::Command;

use super::Running;
use crate::support::{MASTER_KEY, Process, on_postgres, postern, run};

fn serve(folder: &Path) -> Command {
    postern(folder, &["serve", "--listen", "127.0.0.1:0"])
}

/// Starts a server with no configuration, lists its people as a local command does, and stops it.
async fn start_and_list_people(folder: &Path) -> String {
    let data = folder.join("postern-data");
    fs::remove_file(data.join("server.url")).ok();
    let mut server = Running::start(&mut serve(folder));
    server.serving_from(&data).await;
    let people = run(&mut postern(folder, &["user", "list"])).await.success();
    let log = server.kill().await;
    for secret in ["master.key", "admin.token"] {
        assert!(!log.contains(fs::read_to_string(data.join(secret)).unwrap().trim()), "{secret} is in the log");
    }
    people
}

#[tokio::test]
async fn the_first_start_makes_private_secrets_and_later_starts_keep_them() {
    let folder = TempDir::new().unwrap();
    let secrets = ["master.key", "admin.token"].map(|name| folder.path().join("postern-data").join(name));
    let read = || secrets.each_ref().map(|path| fs::read_to_string(path).unwrap());

    assert!(start_and_list_people(folder.path()).await.contains("admin@localhost"));
    let first = read();
    for path in &secrets {
        assert_eq!(fs::metadata(path).unwrap().permissions().mode() & 0o777, 0o600);
    }

    assert!(start_and_list_people(folder.path()).await.contains("admin@localhost"));
    assert_eq!(read(), first);
}

#[tokio::test]
async fn a_wrong_or_lost_master_key_stops_the_start() {
    let folder = TempDir::new().unwrap();
    start_and_list_people(folder.path()).await;

    let wrong = run(serve(folder.path()).env("POSTERN_MASTER_KEY", MASTER_KEY)).await.failure();
    assert!(wrong.contains("master key"), "{wrong}");

    let file = folder.path().join("postern-data/master.key");
    fs::remove_file(&file).unwrap();
    let lost = run(&mut serve(folder.path())).await.failure();
    assert!(lost.contains("master.key"), "{lost}");
    assert!(!file.exists(), "a new key could open nothing, and would hide the loss");
}

#[tokio::test]
async fn secrets_that_are_given_stay_off_the_disk() {
    let server = Process::start().await;
    server.admin.echo().await;

    let data = server.site.data_dir();
    assert!(!data.join("master.key").exists() && !data.join("admin.token").exists());
    assert_eq!(data.exists(), !on_postgres());
}

#[tokio::test]
async fn a_second_server_on_the_same_folder_is_refused() {
    let folder = TempDir::new().unwrap();
    let mut first = Running::start(&mut serve(folder.path()));
    let anyone = first.serving_from(&folder.path().join("postern-data")).await;

    let refusal = run(&mut serve(folder.path())).await.failure();

    assert!(refusal.contains("another Postern process"), "{refusal}");
    assert_eq!(first.serving_from(&folder.path().join("postern-data")).await.origin, anyone.origin);
}
