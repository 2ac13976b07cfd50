//! A quota counts each caller's new tasks, exactly.

use futures_util::future::join_all;
use serde_json::json;

use super::DAY;
use crate::support::{World, a2a::message, eventually, on_postgres};

#[tokio::test]
async fn a_quota_counts_no_retry_outlasts_a_crash_and_renews() {
    let mut world = World::at_start_of_day("").await;
    let (caller, exempt) = (world.admin.member().await, world.admin.member().await);
    let agent = world.admin.agent(json!({"rules": [{"except": [exempt.name], "tasks_per_day": 2}]})).await;
    let send = || caller.send_with(&agent, "hi", json!({"messageId": "m"}));
    let first = send().await;
    assert_eq!((&send().await["id"], caller.status(&agent).await), (&first["id"], 200));

    world.restart().await;
    let refused = caller.rpc(&agent, "SendMessage", json!({"message": message("hi")})).await;
    let wait: u64 = refused.header("retry-after").unwrap().parse().unwrap();
    assert!(refused.status == 429 && (1..=86_400).contains(&wait) && refused.text.contains("2 tasks a day"));
    assert_eq!(
        caller.tool_error("send_message", json!({"to": agent, "message": "hi"})).await["code"],
        "quota_exceeded"
    );
    assert_eq!(send().await["id"], first["id"]);
    assert_eq!(join_all((0..3).map(|_| exempt.status(&agent))).await, [200; 3]);
    let noted = eventually(async || world.admin.read("/refusals").await["items"].get(0).cloned()).await;
    assert!(noted["cause"].as_str().unwrap().contains("quota"));

    world.clock.advance(DAY);
    assert_eq!(caller.status(&agent).await, 200);
}

#[tokio::test]
async fn a_tenants_quota_is_exact_over_all_agents_and_servers() {
    let world = World::at_start_of_day("").await;
    world.admin.settings(json!({"rules": [{"tasks_per_month": 7}]})).await;
    let (caller, agents) = (world.admin.member().await, [world.admin.echo().await, world.admin.mailbox().await.name]);
    let second = if on_postgres() { Some(world.replica().await) } else { None };
    let callers = [caller.clone(), second.as_ref().unwrap_or(&world).serving(&caller)];

    let statuses = join_all((0..24).map(|number| callers[number % 2].status(&agents[number / 12]))).await;
    assert_eq!([200, 429].map(|wanted| statuses.iter().filter(|status| **status == wanted).count()), [7, 17]);
    assert_eq!(world.admin.member().await.status(&agents[0]).await, 200);
}

#[tokio::test]
async fn an_exemption_does_not_pass_to_a_later_holder_of_the_name() {
    let world = World::start().await;
    let (admin, exempt) = (&world.admin, world.admin.member().await);
    let rules = json!({"rules": [{"except": [exempt.name], "tasks_per_day": 1}]});
    let agent = admin.agent(rules.clone()).await;
    admin.settings(rules).await;

    admin.delete(&format!("/users/{}", exempt.name)).await;
    for path in [format!("/agents/{agent}"), "/settings".into()] {
        assert_eq!(admin.read(&path).await["rules"], json!([{"tasks_per_day": 1}]));
    }
}
