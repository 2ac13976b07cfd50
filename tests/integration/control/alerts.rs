//! A tenant's `alert_url` hears of what needs a person.

use std::{
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    time::Duration,
};

use serde_json::{Value, json};

use super::Scene;
use crate::support::{Admin, Mock, Reply, World, eventually, mock};

/// The alert that comes after `earlier` others.
async fn alert(channel: &Mock, earlier: usize) -> Value {
    eventually(async || channel.posts().get(earlier).map(|post| post.body.clone())).await
}

async fn channel(admin: &Admin, script: impl Fn(&mock::Request) -> Reply + Send + Sync + 'static) -> Mock {
    let channel = Mock::start(script).await;
    admin.settings(json!({"alert_url": format!("{}/hooks/hunter2", channel.url)})).await;
    channel
}

#[tokio::test]
async fn an_approval_and_a_spent_quota_are_announced_until_they_are_taken() {
    let (mut world, is_up) = (World::at_start_of_day("").await, AtomicBool::new(false));
    let channel =
        channel(&world.admin, move |_| Reply::status(if is_up.swap(true, Relaxed) { 200 } else { 500 }, json!({})))
            .await;
    let caller = world.admin.member().await;
    let agent = world.admin.agent(json!({"rules": [{"approval": true}]})).await;
    let task = caller.submit(&agent, "private words").await;
    let refused = alert(&channel, 0).await;
    world.crash().await;
    world.clock.advance(Duration::from_secs(31));
    world.restart().await;

    let url = format!("{}/console/tasks/{}", world.url(), task["id"].as_str().unwrap());
    let text = format!("A message from `{}` to the agent `{agent}` waits for approval. {url}", caller.name);
    let expected = json!({"text": text, "event": "approval_waiting", "agent": agent, "url": url});
    assert_eq!([refused, alert(&channel, 1).await], [expected.clone(), expected]);

    let limited = world.admin.agent(json!({"rules": [{"tasks_per_day": 1}]})).await;
    assert_eq!([caller.status(&limited).await, caller.status(&limited).await], [200, 429]);
    assert_eq!(alert(&channel, 2).await["event"], "quota_spent");
}

#[tokio::test]
async fn an_agent_that_starts_and_stops_failing_is_announced_once_each() {
    let scene = Scene::with(json!({})).await;
    let channel = channel(&scene.world.admin, |_| Reply::json(json!({}))).await;
    for _ in 0..2 {
        let task = scene.submit("go").await;
        let error =
            json!({"jsonrpc": "2.0", "id": 1, "error": {"code": -32603, "message": "cannot read: private words"}});
        scene.arrives("go").await.answer(|_| Reply::json(error));
        scene.reach(&task, "failed").await;
    }
    let failing = alert(&channel, 0).await;
    let text = failing["text"].as_str().unwrap();
    assert!(failing["event"] == "agent_failing" && text.contains("an error") && !text.contains("private"), "{failing}");

    scene.submit("again").await;
    scene.completes("again").await;
    assert_eq!(alert(&channel, 1).await["event"], "agent_recovered");
}

#[tokio::test]
async fn only_an_admin_sees_the_whole_url_and_it_must_pass_the_guard() {
    let world = World::start().await;
    let _channel = channel(&world.admin, mock::completes).await;
    let member = Admin(world.admin.person("member", "manage").await);
    let shows_it = async |who: &Admin, path| who.read(path).await.to_string().contains("hunter2");
    let shown = [
        shows_it(&world.admin, "/settings").await,
        shows_it(&member, "/settings").await,
        shows_it(&world.admin, "/audit").await,
    ];
    assert_eq!(shown, [true, false, false]);

    let closed = World::with("egress.allow_networks = []").await;
    let refused = closed.admin.http("PATCH", "/api/v1/settings", json!({"alert_url": world.url()})).await.json();
    assert_eq!(json!([refused["code"], refused["field"]]), json!(["forbidden_url", "alert_url"]));
}
