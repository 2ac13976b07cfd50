//! What holds for every request, and for the process as a whole.

use std::collections::HashSet;

use serde_json::{Value, json};

use crate::support::{
    Mock, Process, Reply, World,
    a2a::{message, state, text},
    mock::completes,
    postern, run, until,
};

#[tokio::test]
async fn every_reply_has_a_request_id_of_its_own() {
    let world = World::start().await;
    world.admin.until_ready().await;
    let mut ids = HashSet::new();
    for (path, status) in [("/healthz", 200), ("/readyz", 200), ("/api/v1/agents", 401), ("/nowhere", 404)] {
        let response = world.admin.anyone().get(path).await;
        assert_eq!(response.status, status, "{path}");
        assert!(ids.insert(response.header("request-id").unwrap().to_owned()));
    }
}

#[tokio::test]
async fn a_public_url_may_have_a_path_that_the_proxy_keeps_or_strips() {
    let world = World::with(r#"public_url = "https://acme.test/gate/""#).await;
    let (agent, mut caller) = (world.admin.echo().await, world.admin.member().await);

    for origin in [world.url(), format!("{}/gate", world.url())] {
        caller.origin = origin;
        let card = caller.get(&format!("/a2a/{agent}/.well-known/agent-card.json")).await.json();
        assert_eq!(card["url"], format!("https://acme.test/gate/a2a/{agent}"));
        assert_eq!(text(&caller.send(&agent, "hi").await), "echo: hi");
    }
}

#[tokio::test]
async fn requests_are_logged_only_on_request_and_never_with_their_content() {
    let mut server = Process::start().await;
    let (agent, caller) = (server.admin.echo().await, server.admin.member().await);
    let quiet = server.log();
    caller.send(&agent, "confidential").await;
    assert_eq!(server.log(), quiet);

    server.site.configure("[log]\nformat = \"json\"\nlevel = \"debug\"");
    server.restart().await;
    let params = json!({"message": message("confidential")});
    let response = caller.rpc(&agent, "SendMessage", params).await;

    let log = server.log().split_off(quiet.len());
    let lines: Vec<Value> = log.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let line = lines.iter().find(|line| line["id"] == response.header("request-id").unwrap()).unwrap();
    assert_eq!((&line["path"], &line["status"]), (&json!(format!("/a2a/{agent}")), &json!(200)));
    assert!(!log.contains("confidential") && !log.contains(caller.key.as_ref().unwrap()));
}

#[tokio::test]
async fn sigterm_closes_the_door_and_finishes_what_is_in_flight() {
    let (mut server, remote) = (Process::start().await, Mock::start(|_| Reply::Hold).await);
    let (agent, caller) = (server.admin.front(&remote.url).await, server.admin.member().await);

    let (task, exit) = tokio::join!(caller.send(&agent, "hello"), async {
        let held = remote.held().await;
        let exit = server.terminate();
        until(async || caller.request("GET", "/readyz").send().await.is_err()).await;
        held.answer(completes);
        exit.await
    });

    assert_eq!((state(&task).as_str(), exit.code()), ("completed", Some(0)));
}

#[tokio::test]
async fn a_send_without_a_reply_yet_is_waited_for_longer_than_other_tasks() {
    let (mut server, remote) = (Process::start().await, Mock::start(|_| Reply::Hold).await);
    let (agent, caller) = (server.admin.front(&remote.url).await, server.admin.member().await);
    let task = caller.submit(&agent, "hello").await;
    let held = remote.held().await;

    let exit = server.terminate();
    // Another process, so there is no clock to move.
    tokio::time::sleep(std::time::Duration::from_secs(6)).await;
    held.answer(completes);
    assert!(exit.await.success());

    server.restart().await;
    assert_eq!(state(&caller.get_task(&agent, &task).await), "completed");
}

#[tokio::test]
async fn a_second_signal_or_drain_seconds_ends_the_wait_for_a_reply() {
    for (config, signals_again) in [("", true), ("timeouts.drain_seconds = 1", false)] {
        let (mut server, remote) = (Process::with(config).await, Mock::start(|_| Reply::Hold).await);
        let (agent, caller) = (server.admin.front(&remote.url).await, server.admin.member().await);
        let task = caller.submit(&agent, "hello").await;
        let _held = remote.held().await;

        if signals_again {
            drop(server.terminate());
            until(async || server.log().contains("signal again")).await;
        }
        assert!(server.terminate().await.success());

        assert!(server.log().contains("stopping without the replies"));
        server.restart().await;
        assert_eq!(caller.reach(&agent, &task, "failed").await["metadata"]["possibly_delivered"], true);
    }
}

#[tokio::test]
async fn a_server_that_waits_for_a_reply_begins_no_other_send() {
    let (mut server, slow, busy) =
        (Process::start().await, Mock::start(|_| Reply::Hold).await, Mock::start(|_| Reply::Hold).await);
    let (caller, retried) = (server.admin.member().await, server.admin.front(&busy.url).await);
    caller.submit(&server.admin.front(&slow.url).await, "hello").await;
    let (held, task) = (slow.held().await, caller.submit(&retried, "hello").await);
    let first_attempt = busy.held().await;

    drop(server.terminate());
    until(async || server.log().contains("signal again")).await;
    first_attempt.answer(|_| Reply::status(429, json!({})));
    // The next attempt is due at once. Another process, so there is no clock to move.
    tokio::time::sleep(std::time::Duration::from_secs(2)).await;
    assert_eq!(busy.sends().len(), 1);
    held.answer(completes);
    assert!(server.exit().await.success());

    server.restart().await;
    busy.held().await.answer(completes);
    caller.reach(&retried, &task, "completed").await;
}

#[tokio::test]
async fn an_open_stream_does_not_hold_up_the_exit_and_its_task_carries_on() {
    let mut server = Process::start().await;
    let (agent, caller) = (server.admin.mailbox().await, server.admin.member().await);
    let task = caller.submit(&agent.name, "hello").await;
    let _open = caller.stream(&agent.name, "SubscribeToTask", json!({"id": task["id"]})).await;

    assert!(server.terminate().await.success());

    server.restart().await;
    assert_eq!(agent.read_one().await["message_id"], task["id"]);
}

#[tokio::test]
async fn completions_know_the_commands() {
    let script = run(&mut postern(&std::env::temp_dir(), &["completions", "bash"])).await.success();
    assert!(script.contains("--allow-network"));
}
