//! Where settings come from, and what a bad one is told.

use std::fs;

use serde_json::json;
use tempfile::TempDir;
use tokio::process::Command;

use super::Running;
use crate::support::{ADMIN_TOKEN, Admin, Mock, mock::completes, postern, run};

fn serve(folder: &TempDir, file: &str) -> Command {
    fs::write(folder.path().join("postern.toml"), file).unwrap();
    postern(folder.path(), &["serve", "--config", "postern.toml", "--listen", "127.0.0.1:0"])
}

async fn admin_of(folder: &TempDir, command: &mut Command, token: &str) -> (Running, Admin) {
    let mut server = Running::start(command.env("POSTERN_ADMIN_TOKEN", token));
    let admin = Admin(server.serving_from(&folder.path().join("postern-data")).await.holding(token));
    (server, admin)
}

async fn public_url(admin: &Admin) -> String {
    let agent = admin.api("POST", "/agents", json!({"name": "scout", "type": "echo"})).await;
    agent["card_url"].as_str().unwrap().split_once("/a2a/").unwrap().0.into()
}

#[tokio::test]
async fn a_variable_beats_the_file_and_a_flag_beats_both() {
    let variable = [("POSTERN_PUBLIC_URL", "https://variable.test")];
    let flag = ["--public-url", "https://flag.test"];
    for (variables, flags, winner) in [
        (&[][..], &[][..], "https://file.test"),
        (&variable, &[], "https://variable.test"),
        (&variable, &flag, "https://flag.test"),
    ] {
        let folder = TempDir::new().unwrap();
        let mut command = serve(&folder, "\u{feff}# Saved on Windows\r\npublic_url = \"https://file.test\"\r\n");
        let (_server, admin) = admin_of(&folder, command.envs(variables.to_vec()).args(flags), ADMIN_TOKEN).await;
        assert_eq!(public_url(&admin).await, winner);
    }
}

#[tokio::test]
async fn variables_reach_into_tables_and_those_of_others_are_ignored() {
    let folder = TempDir::new().unwrap();
    let mut command = serve(&folder, "");
    command.envs([
        ("POSTERN_MODULES__A2A", "false"),
        ("POSTERN_URL", "http://127.0.0.1:1"),
        ("POSTERN_TOKEN", "t"),
        ("POSTERN_KEY", "k"),
        ("POSTERN_DATABASE_URL", ""),
        ("POSTERN_TRUSTED_PROXIES", r#"["10.0.0.0/8"]"#),
        ("POSTERN_PORT", "tcp://postern:7700"),
        ("POSTERN_CHART__NAME", "postern"),
    ]);

    // A token that looks like a number is still text.
    let (_server, admin) = admin_of(&folder, &mut command, "0123456789012345678901234567890123").await;

    assert_eq!(admin.member().await.status(&admin.echo().await).await, 404);
}

#[tokio::test]
async fn a_flag_allows_loopback() {
    let (folder, remote) = (TempDir::new().unwrap(), Mock::start(completes).await);
    let (_server, admin) =
        admin_of(&folder, serve(&folder, "").args(["--allow-network", "loopback"]), ADMIN_TOKEN).await;

    admin.member().await.send(&admin.front(&remote.url).await, "hello").await;

    assert_eq!(remote.sends().len(), 1);
}

#[tokio::test]
async fn a_bad_file_is_refused_by_line_and_cause_and_shows_no_secret() {
    for (file, expected) in [
        ("lisen = \"127.0.0.1:1\"", "line 1: unknown field `lisen`"),
        ("\n[limits]\nrequests = 1", "line 3: unknown field `requests`"),
        ("[timeouts]\ntask_seconds = -1", "line 2"),
        ("[egress]\nallow_networks = [\"10.0.0.0\"]", "line 2"),
        ("admin_token = \"hunter2", "line 1"),
        ("master_key = \"hunter2\"", "32 bytes"),
        ("admin_token = \"hunter2\"", "32 characters"),
        ("database_url = \"mysql://root:hunter2@localhost\"", "database_url"),
        ("public_url = \"agents.example.com\"", "https://"),
    ] {
        let folder = TempDir::new().unwrap();
        let refusal = run(&mut serve(&folder, file)).await.failure();
        assert!(refusal.contains(expected) && !refusal.contains("hunter2"), "{file}: {refusal}");
    }
}

#[tokio::test]
async fn a_bad_variable_is_named() {
    for name in [
        "POSTERN_LISTEN",
        "POSTERN_LIMITS__REQUEST_BYTES",
        "POSTERN_LIMITS__NO_SUCH_LIMIT",
        "POSTERN_STORAGE__TENANT_BYTES",
    ] {
        let folder = TempDir::new().unwrap();
        let refusal = run(serve(&folder, "").env(name, "plenty")).await.failure();
        assert!(refusal.contains(name), "{refusal}");
    }
}

#[test]
fn every_example_in_the_manual_is_valid() {
    let manual = include_str!("../../../docs/configuration.md");
    let examples: Vec<_> = manual.split("```toml\n").skip(1).filter_map(|rest| rest.split("```").next()).collect();
    assert!(!examples.is_empty());
    for example in examples {
        toml::from_str::<postern::Config>(example).unwrap();
    }
}
