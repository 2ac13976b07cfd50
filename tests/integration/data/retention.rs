//! What is deleted when, and what callers and admins see afterwards. A start makes a pass, so tests move the clock
//! and start again.

use std::fs;

use futures_util::future::join_all;
use serde_json::{Value, json};

use super::{Backup, DAY, local};
use crate::support::{Admin, Mock, Port, Reply, Site, World, a2a::text, merged, on_postgres, run, until};

/// Keeps open tasks from failing while the clock jumps.
const PATIENT: &str = "timeouts.task_seconds = 400000000\n";

async fn after_days(world: &mut World, days: u32) {
    world.clock.advance(DAY * days);
    world.restart().await;
}

fn path(task: &Value) -> String {
    format!("/tasks/{}", task["id"].as_str().unwrap())
}

async fn content_expires(admin: &Admin, task: &Value) {
    until(async || admin.read(&path(task)).await["content_expired"] == true).await;
}

async fn is_deleted(admin: &Admin, task: &Value) {
    until(async || admin.get(&format!("/api/v1{}", path(task))).await.status == 404).await;
}

#[tokio::test]
async fn content_goes_30_days_after_a_task_ends_and_the_rest_after_365() {
    let mut world = World::with(PATIENT).await;
    let (admin, caller) = (world.admin.clone(), world.admin.member().await);
    let (echo, mailbox) = (admin.echo().await, admin.mailbox().await);
    let slow = caller.submit(&mailbox.name, "takes two days").await;
    let open = caller.submit(&admin.mailbox_with(json!({"name": "away"})).await.name, "never read").await;
    let old = caller.send(&echo, "old").await;
    let record = admin.read(&path(&old)).await;
    world.clock.advance(DAY * 2);
    mailbox.tool("reply", json!({"message_id": mailbox.read_one().await["message_id"], "message": "at last"})).await;
    let young = caller.send(&echo, "young").await;

    after_days(&mut world, 29).await;
    content_expires(&admin, &old).await;
    let expected = merged(record, json!({"content_expired": true, "timeline": []}));
    assert_eq!(admin.read(&path(&old)).await, expected);
    assert_eq!(text(&caller.get_task(&echo, &young).await), "echo: young");
    assert_eq!(text(&caller.get_task(&mailbox.name, &slow).await), "at last");

    after_days(&mut world, 2).await;
    content_expires(&admin, &slow).await;

    after_days(&mut world, 333).await;
    is_deleted(&admin, &old).await;
    let left = admin.read("/tasks").await["items"].take();
    assert_eq!(Vec::from_iter(left.as_array().unwrap().iter().map(path)), [&young, &open, &slow].map(path));
    assert_eq!(caller.get_task("away", &open).await["history"][0]["parts"][0]["text"], "never read");
}

#[tokio::test]
async fn to_its_caller_and_its_agent_an_expired_task_is_a_missing_one() {
    let (mut world, webhook) = (World::start().await, Mock::start(|_| Reply::json(json!({}))).await);
    let (caller, agent) = (world.admin.member().await, world.admin.mailbox().await);
    let task = caller.submit_with(&agent.name, "the confidential question", json!({"messageId": "m1"})).await;
    agent.read_one().await;
    agent.tool("reply", json!({"message_id": task["id"], "message": "the confidential answer"})).await;
    let config = json!({"taskId": task["id"], "url": webhook.url});
    caller.result(&agent.name, "CreateTaskPushNotificationConfig", config).await;

    after_days(&mut world, 31).await;
    content_expires(&world.admin, &task).await;

    for method in ["GetTask", "CancelTask", "SubscribeToTask", "tasks/get"] {
        assert_eq!(caller.error(&agent.name, method, json!({"id": task["id"]})).await["code"], -32001, "{method}");
    }
    assert_eq!(caller.result(&agent.name, "ListTasks", json!({})).await["totalSize"], 0);
    assert_eq!(agent.tool("read_messages", json!({"include_read": true})).await["messages"], json!([]));
    let reply = json!({"message_id": task["id"], "message": "more"});
    assert_eq!(agent.tool_error("reply", reply).await["code"], "message_not_found");

    let shown = run(&mut world.admin.command(&["task", "show", task["id"].as_str().unwrap()])).await.success();
    assert!(shown.contains(&caller.name) && shown.contains("content was deleted"), "{shown}");
    assert_eq!(world.admin.http("POST", &format!("/api/v1{}/cancel", path(&task)), json!({})).await.status, 409);

    let backup = Backup::of(&world.site).await;
    assert!(!fs::read(&backup.0).unwrap().windows(12).any(|bytes| bytes == b"confidential"));
    assert_eq!(backup.count("webhook").await + backup.count("task WHERE message_key NOT NULL").await, 0);
}

#[tokio::test]
async fn replicas_clear_more_than_a_batch_of_tasks_and_of_one_tasks_chunks() {
    let mut world = World::with("limits.agent_sends_per_minute = 0").await;
    let (caller, echo, mailbox) = (world.admin.member().await, world.admin.echo().await, world.admin.mailbox().await);
    let long = caller.submit(&mailbox.name, "tell me everything").await;
    mailbox.read_one().await;
    for state in ["working"; 210].into_iter().chain(["completed"]) {
        mailbox.tool("reply", json!({"message_id": long["id"], "message": "and", "state": state})).await;
    }
    for _ in 0..10 {
        join_all((0..21).map(|_| caller.send(&echo, "hi"))).await;
    }
    let last = caller.send(&echo, "last").await;
    assert!(Backup::of(&world.site).await.count("task_entry").await > 600);

    world.clock.advance(DAY * 31);
    let _replicas = join_all((0..if on_postgres() { 2 } else { 0 }).map(|_| world.replica())).await;
    world.restart().await;
    content_expires(&world.admin, &last).await;
    let backup = Backup::of(&world.site).await;
    assert_eq!((backup.count("task_entry").await, backup.count("task WHERE content_expired").await), (0, 212));

    after_days(&mut world, 335).await;
    is_deleted(&world.admin, &last).await;
    assert_eq!(Backup::of(&world.site).await.count("task").await, 0);
}

#[tokio::test]
async fn each_period_can_be_set_and_forever_keeps() {
    let mut world = World::with("[retention]\ncontent_days = 1\ntask_days = 'forever'\naudit_days = 3").await;
    let (caller, agent) = (world.admin.member().await, world.admin.echo().await);
    let task = caller.send(&agent, "hi").await;
    assert_eq!(caller.status("nobody").await, 404);
    assert_eq!(world.admin.read("/refusals").await["items"].as_array().unwrap().len(), 1);
    world.admin.api("PATCH", &format!("/users/{}", caller.name), json!({"disabled": true})).await;
    assert_eq!(Backup::of(&world.site).await.count("revoked_key").await, 1);
    world.clock.advance(DAY * 1000);
    let recent = world.admin.echo().await;

    after_days(&mut world, 2).await;
    until(async || world.admin.read("/refusals").await["items"] == json!([])).await;
    until(async || Backup::of(&world.site).await.count("revoked_key").await == 0).await;

    let audit = world.admin.read("/audit").await["items"].take();
    assert_eq!((audit.as_array().unwrap().len(), &audit[0]["target"]), (1, &json!(recent)));
    assert_eq!(world.admin.read(&path(&task)).await["content_expired"], true);
}

#[tokio::test]
async fn a_deleted_tenants_tasks_go_whatever_the_periods_are() {
    let mut world = World::with("[retention]\ncontent_days = 'forever'\ntask_days = 'forever'").await;
    let kept = world.admin.member().await.send(&world.admin.echo().await, "kept").await;
    let tenant = world.admin.tenant().await;
    let caller = tenant.member().await;
    caller.send(&tenant.echo().await, "finished").await;
    caller.submit(&tenant.mailbox().await.name, "open").await;
    let counted = "tally WHERE tenant_id NOT IN (SELECT id FROM tenant WHERE name = 'default')";
    until(async || Backup::of(&world.site).await.count(counted).await > 0).await;
    world.admin.delete(&format!("/tenants/{}", tenant.host.as_ref().unwrap().trim_end_matches(".test"))).await;

    world.restart().await;
    until(async || Backup::of(&world.site).await.count("task").await == 1).await;

    let backup = Backup::of(&world.site).await;
    let tables = "SELECT t.name FROM sqlite_schema t, pragma_table_info(t.name) c \
        WHERE c.name = 'tenant_id' AND t.name NOT IN ('deleted_tenant', 'deletion')";
    for table in backup.query(tables).await {
        assert_eq!(
            backup.count(&format!("{table} WHERE tenant_id NOT IN (SELECT id FROM tenant)")).await,
            0,
            "{table}"
        );
    }
    assert_eq!(backup.count("task_entry WHERE task_id NOT IN (SELECT id FROM task)").await, 0);
    assert_eq!(world.admin.read(&path(&kept)).await["timeline"][0]["text"], "kept");
}

#[tokio::test]
async fn a_period_that_could_be_misread_stops_the_start() {
    let site = Site::new(Port::reserve(), "").await;
    for (key, value, complaint) in [
        ("CONTENT_DAYS", "0", "from 1 to 65535"),
        ("AUDIT_DAYS", "-1", "from 1 to 65535"),
        ("TASK_DAYS", "never", "\"forever\""),
        ("CONTENT_DAYS", "forever", "cannot outlast"),
        ("TASK_DAYS", "7", "cannot outlast"),
    ] {
        let refusal = run(local(&site, &["serve"]).env(format!("POSTERN_RETENTION__{key}"), value)).await.failure();
        assert!(refusal.contains("POSTERN_RETENTION") && refusal.contains(complaint), "{refusal}");
    }
}
