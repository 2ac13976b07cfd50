//! Usage is exact after a crash, and outlasts the tasks.

use std::time::Duration;

use serde_json::{Value, json};

use super::{DAY, Scene, asks};
use crate::support::{Admin, Mock, World, mock, run, until};

async fn usage(admin: &Admin, query: &str) -> Value {
    admin.read(&format!("/usage?{query}")).await["items"].take()
}

#[tokio::test]
async fn each_task_counts_once_through_a_crash_and_its_retention() {
    let mut world = World::at_start_of_day("retention.task_days = 40").await;
    let (caller, mailbox, echo) = (world.admin.member().await, world.admin.mailbox().await, world.admin.echo().await);
    for _ in 0..2 {
        caller.send_with(&echo, "héllo", json!({"messageId": "m"})).await;
    }
    caller.send(&echo, "hi").await;
    let failed = caller.submit(&mailbox.name, "fail").await;
    mailbox.read_one().await;
    mailbox.tool("reply", json!({"message_id": failed["id"], "state": "failed", "message": "no"})).await;
    caller.submit(&mailbox.name, "open").await;
    world.restart().await;

    let sums = async |admin: &Admin, agent: &str| {
        let row = usage(admin, &format!("by=caller,agent&agent={agent}")).await[0].take();
        json!(["caller", "agent", "tasks", "completed", "failed", "bytes_in", "bytes_out"].map(|field| &row[field]))
    };
    let at_echo = json!([caller.name, echo, 2, 2, 0, 8, 20]);
    assert_eq!(sums(&world.admin, &echo).await, at_echo);
    assert_eq!(sums(&world.admin, &mailbox.name).await, json!([caller.name, mailbox.name, 2, 0, 1, 4, 2]));

    let first_day = world.clock.now().date_naive();
    world.clock.advance(DAY * 41);
    world.restart().await;
    until(async || world.admin.read(&format!("/tasks?agent={echo}")).await["items"] == json!([])).await;
    assert_eq!(sums(&world.admin, &echo).await, at_echo);
    caller.send(&echo, "later").await;
    let today = world.clock.now().date_naive();
    let tasks = async |query: &str| {
        Value::from_iter(usage(&world.admin, query).await.as_array().unwrap().iter().map(|row| row["tasks"].clone()))
    };
    assert_eq!([tasks("by=month").await, tasks("by=day").await], [json!([4, 1]), json!([4, 1])]);
    assert_eq!(
        [tasks(&format!("by=&since={today}")).await, tasks(&format!("by=&until={today}")).await],
        [json!([1]), json!([4])]
    );
    assert_eq!(usage(&world.admin, "by=day").await[0]["day"], first_day.to_string());
}

#[tokio::test]
async fn working_time_leaves_out_the_queue_and_the_callers_own_time() {
    let scene = Scene::with(json!({"paused": true})).await;
    let pass = |seconds| scene.world.clock.advance(Duration::from_secs(seconds));
    let task = scene.submit("ask").await;
    pass(1000);
    scene.change(json!({"paused": false})).await;
    let held = scene.arrives("ask").await;
    pass(10);
    held.answer(asks);
    until(async || scene.queue().await == [0; 3]).await;
    pass(1000);
    scene.caller.submit_with(&scene.agent, "blue", json!({"taskId": task["id"]})).await;
    scene.arrives("blue").await.answer(mock::completes);
    scene.reach(&task, "completed").await;

    let seconds = usage(&scene.world.admin, "by=agent").await[0]["working_seconds"].as_f64().unwrap();
    assert!((10.0..500.0).contains(&seconds), "{seconds}");
}

#[tokio::test]
async fn an_owner_sees_only_their_agents_and_names_stay_text_in_csv() {
    let (world, partner) = (World::start().await, Mock::start(mock::completes).await);
    let (admin, owner) = (&world.admin, Admin(world.admin.person("member", "manage").await));
    admin.settings(json!({"outbound_enabled": true})).await;
    admin.api("PUT", "/endpoints/crm", json!({"url": partner.url})).await;
    admin.agent(json!({"name": "mine", "owner": owner.name})).await;
    let buyer = admin.mailbox_with(json!({"name": "buyer"})).await;
    for door in ["mine", "v1/endpoints/crm"] {
        buyer.send(door, "hi").await;
    }

    assert_eq!(usage(&owner, "by=agent").await.as_array().unwrap().len(), 1);
    let csv = run(&mut admin.command(&["usage", "--csv"])).await.success();
    let starts = Vec::from_iter(csv.lines().map(|line| Vec::from_iter(line.split(',').take(4)).join(",")));
    assert_eq!(starts, ["caller,agent,endpoint,tasks", "'@buyer,,crm,1", "'@buyer,mine,,1"]);
    assert!(run(&mut owner.command(&["usage", "--by", "month"])).await.success().contains("MONTH"));
    assert_eq!(admin.get("/api/v1/usage?by=colour").await.json()["field"], "by");
}
