//! Replacing the master key.

use std::{fs, time::Duration};

use serde_json::json;

use super::{
    Backup, local,
    sample::{Partner, Sample},
};
use crate::support::{
    Admin, MASTER_KEY, Mock, Port, Process, Reply, Site, World,
    a2a::{message, status_text, text},
    mock::completes,
    on_postgres, run,
};

const NEW_KEY: &str = "HxwdHhsaGRgXFhUUExIREA8ODQwLCgkIBwYFBAMCAQA=";

fn keys(master: &str, spare: &str) -> String {
    format!("master_key = '{master}'\nspare_master_key = '{spare}'")
}

async fn rotate(site: &Site) -> String {
    run(&mut local(site, &["rotate-master-key"])).await.success()
}

async fn refusal_with_only(key: &str, site: &Site) -> String {
    let mut serve = local(site, &["serve", "--listen", "127.0.0.1:0"]);
    run(serve.env("POSTERN_MASTER_KEY", key).env("POSTERN_SPARE_MASTER_KEY", key)).await.failure()
}

/// The key ids that sealed values begin with, in every column that has such values. Those that only a certificate
/// authority can fill have their test in `transport::acme`.
async fn sealers(site: &Site) -> Vec<String> {
    let backup = Backup::of(site).await;
    let columns = "SELECT 'substr(' || c.name || ', 1, 8)) FROM ' || t.name || ' WHERE ' || c.name || ' NOT NULL' \
        FROM sqlite_schema t, pragma_table_info(t.name) c WHERE c.name LIKE 'sealed%' \
        AND t.name NOT IN ('acme_account', 'certificate')";
    let mut ids = Vec::new();
    for column in backup.query(columns).await {
        let found = backup.query(&format!("SELECT hex({column}")).await;
        assert!(!found.is_empty(), "the sample has no {column}");
        ids.extend(found);
    }
    ids.sort();
    ids.dedup();
    ids
}

#[tokio::test]
async fn a_key_file_is_replaced_and_the_old_key_still_opens_old_backups() {
    let partner = Partner::start().await;
    let site = async || Site::new(Port::reserve(), &partner.configuration()).await;
    let mut server = Process::at(site().await.without("master_key")).await;
    let sample = Sample::store_at(&server.admin, &partner).await;
    let key_file = server.site.data_dir().join("master.key");
    let (old_key, old_sealers) = (fs::read_to_string(&key_file).unwrap(), sealers(&server.site).await);
    let old_backup = Backup::of(&server.site).await;

    assert!(run(&mut local(&server.site, &["rotate-master-key"])).await.failure().contains("stop it first"));
    server.terminate().await;
    let said = rotate(&server.site).await;

    assert_ne!(fs::read_to_string(&key_file).unwrap(), old_key);
    let new_sealers = sealers(&server.site).await;
    assert!(new_sealers.len() == 1 && new_sealers != old_sealers, "{old_sealers:?} became {new_sealers:?}");
    assert!(refusal_with_only(&old_key, &server.site).await.contains("master key"));
    server.restart().await;
    sample.is_whole_at(&server.admin, &partner).await;

    let retired = fs::read_to_string(said.trim().trim_end_matches('.').rsplit(' ').next().unwrap()).unwrap();
    let mut earlier = site().await;
    earlier.configure(&format!("master_key = '{}'", retired.trim()));
    old_backup.restore_at(&earlier).await.success();
    Process::at(earlier).await.admin.read("/agents/front").await;
}

#[tokio::test]
async fn a_rotation_that_was_interrupted_serves_and_can_be_finished() {
    let mut server = Process::at(Site::new(Port::reserve(), "").await.without("master_key")).await;
    let published = server.admin.get("/.well-known/jwks.json").await.json();
    server.terminate().await;
    let [current, next] = ["master.key", "master.key.next"].map(|name| server.site.data_dir().join(name));
    let old_key = fs::read_to_string(&current).unwrap();
    rotate(&server.site).await;
    // As if it had died just before its last step.
    fs::rename(&current, &next).unwrap();
    fs::write(&current, old_key).unwrap();
    let new_key = fs::read_to_string(&next).unwrap();

    server.restart().await;
    let tenant = server.admin.tenant().await;
    server.terminate().await;
    assert!(rotate(&server.site).await.contains("new key: 1."));

    assert!(fs::read_to_string(&current).unwrap() == new_key && !next.exists());
    server.restart().await;
    assert_eq!(server.admin.get("/.well-known/jwks.json").await.json(), published);
    assert_eq!(tenant.get("/.well-known/jwks.json").await.status, 200);
}

#[tokio::test]
async fn a_configured_key_is_replaced_by_way_of_a_spare_while_servers_run() {
    let partner = Partner::start().await;
    let mut world = World::with(&partner.configuration()).await;
    let sample = Sample::store_at(&world.admin, &partner).await;
    let (caller, agent) = (world.admin.member().await, world.admin.echo().await);
    // More webhooks than one batch takes, with its end in the middle of a task's.
    for _ in 0..15 {
        let task = caller.result(&agent, "SendMessage", json!({"message": message("hi")})).await["task"].take();
        for _ in 0..7 {
            let webhook = json!({"taskId": task["id"], "url": "https://partner.test/hook"});
            caller.result(&agent, "CreateTaskPushNotificationConfig", webhook).await;
        }
    }
    assert!(run(&mut local(&world.site, &["rotate-master-key"])).await.failure().contains("spare_master_key"));

    world.restart_with(&keys(MASTER_KEY, NEW_KEY)).await;
    let behind = if on_postgres() { Some(world.replica().await) } else { None };
    world.restart_with(&keys(NEW_KEY, MASTER_KEY)).await;
    let tenant = world.admin.tenant().await;
    if let Some(mut behind) = behind {
        let there = Admin::new(behind.url(), tenant.host.as_deref(), tenant.key.as_ref().unwrap());
        assert_eq!(there.get("/.well-known/jwks.json").await.status, 200);
        behind.crash().await;
    }
    assert_eq!(sealers(&world.site).await.len(), 2);
    world.crash().await;
    for key in [MASTER_KEY, NEW_KEY] {
        assert!(refusal_with_only(key, &world.site).await.contains("unfinished"));
    }

    world.restart().await;
    rotate(&world.site).await;
    assert_eq!(sealers(&world.site).await.len(), 1);
    assert_eq!(world.admin.read("/audit").await["items"][0]["action"], "master_key.create");

    world.restart_with(&keys(NEW_KEY, NEW_KEY)).await;
    world.clock.advance(Duration::from_secs(20));
    sample.is_whole_at(&world.admin, &partner).await;
}

#[tokio::test]
async fn a_remotes_fixed_headers_outlast_a_rotation_and_a_restore() {
    let (remote, mut server) = (Mock::start(completes).await, Process::start().await);
    let headers = json!({"X-Plan": "gold"});
    let agent = server.admin.agent(json!({"type": "a2a", "remote": {"url": remote.url, "headers": headers}})).await;
    server.terminate().await;
    server.site.configure(&keys(NEW_KEY, MASTER_KEY));
    rotate(&server.site).await;

    let site = Site::new(Port::reserve(), &format!("master_key = '{NEW_KEY}'")).await;
    Backup::of(&server.site).await.restore_at(&site).await.success();
    Process::at(site).await.admin.member().await.send(&agent, "hello").await;

    assert_eq!(remote.sends()[0].header("x-plan"), Some("gold"));
}

#[tokio::test]
async fn an_unchecked_answer_begun_under_a_former_key_is_asked_for_again() {
    let mut world = World::start().await;
    let check = Mock::start(|_| Reply::json(json!({"action": "allow"}))).await;
    world.admin.api("PUT", "/checks/filter", json!({"url": check.url, "stages": ["answer"]})).await;
    let agent = world.admin.mailbox_with(json!({"rules": [{"check": "filter"}]})).await;
    let caller = world.admin.member().await;
    let [resumed, given_up] = [caller.submit(&agent.name, "one").await, caller.submit(&agent.name, "two").await];
    agent.tool("read_messages", json!({"lease_seconds": 60})).await;
    for task in [&resumed, &given_up] {
        agent.tool("reply", json!({"message_id": task["id"], "message": "half ", "state": "working"})).await;
    }

    world.restart_with(&keys(NEW_KEY, MASTER_KEY)).await;
    rotate(&world.site).await;
    world.restart_with(&keys(NEW_KEY, NEW_KEY)).await;

    let refused = agent.tool_error("reply", json!({"message_id": resumed["id"], "message": "done"})).await;
    assert!(refused["code"] == "lease_lost" && refused.to_string().contains("former master key"), "{refused}");
    agent.tool("reply", json!({"message_id": given_up["id"], "message": "tired", "state": "failed"})).await;
    assert_eq!(status_text(&caller.reach(&agent.name, &given_up, "failed").await), "tired");

    world.clock.advance(Duration::from_secs(61));
    assert_eq!(agent.read_one().await["redelivered"], true);
    agent.tool("reply", json!({"message_id": resumed["id"], "message": "whole"})).await;
    assert_eq!(text(&caller.reach(&agent.name, &resumed, "completed").await), "whole");
}
