//! Every figure opens exactly the tasks that it counts.

use std::time::Duration;

use chrono::Timelike;
use serde_json::json;

use super::{Browser, OPERATOR, between, ended_by, rows};
use crate::support::{Mock, Reply, World};

const MINUTE: Duration = Duration::from_secs(60);

#[tokio::test]
async fn a_figure_opens_its_tasks_and_no_older_or_outbound_ones() {
    let (world, partner) = (World::start().await, Mock::start(|_| Reply::status(403, json!({}))).await);
    let (admin, (member, email)) = (&world.admin, Browser::of_member(&world.admin).await);
    let (operator, caller) = (Browser::of(admin, OPERATOR).await, admin.member().await);
    let agent = admin.mailbox_with(json!({"owner": email})).await;
    admin.settings(json!({"outbound_enabled": true})).await;
    let endpoint = admin.endpoint(json!({"url": partner.url})).await;

    ended_by(&agent, &caller, "failed", "long ago").await;
    let slow = caller.submit(&agent.name, "slow").await;
    agent.read_one().await;
    world.clock.advance(MINUTE * 4);
    ended_by(&agent, &caller, "completed", "long ago").await;
    world.clock.advance(MINUTE * 59);
    agent.tool("reply", json!({"message_id": slow["id"], "state": "failed", "message": "began before the hour"})).await;
    ended_by(&agent, &caller, "rejected", "not my job").await;
    agent.tool("call_a2a_agent", json!({"endpoint": endpoint, "message": "price?"})).await;

    let activity = format!("/agents/{}?period=hour", agent.name);
    for (browser, path, ended, failed) in [
        (&operator, "?period=hour", 4, 3),
        (&member, "?period=hour", 3, 2),
        (&operator, &*activity, 3, 2),
        (&member, &*activity, 3, 2),
    ] {
        let page = browser.page(path).await;
        assert_eq!(rows(&browser.follow(&page, &format!("{ended}<")).await), ended, "{path}");
        assert_eq!(rows(&browser.follow(&page, &format!("{failed} failed")).await), failed, "{path}");
    }
    for (browser, outbound) in [(&operator, "1 of 1 failed"), (&member, "1 from your agents failed")] {
        let page = browser.page("?period=hour").await;
        let ranking = between(&page, r#"class="ranking""#, "</ul>");
        assert!(ranking.contains("2 of 3 failed") && ranking.contains(outbound), "{ranking}");
        assert!(ranking.contains("just now</time>: not my job"), "{ranking}");
        assert_eq!(rows(&browser.follow(ranking, &format!("@{}", agent.name)).await), 2);
        assert_eq!(rows(&browser.follow(ranking, &endpoint).await), 1);
        assert_eq!(rows(&browser.follow(&browser.page("/agents").await, "3 failed").await), 3);
    }
}

#[tokio::test]
async fn a_deleted_agents_failures_are_shown_apart_from_its_namesakes() {
    let world = World::start().await;
    let (browser, caller) = (Browser::of(&world.admin, OPERATOR).await, world.admin.member().await);
    let first = world.admin.mailbox_with(json!({"name": "scout"})).await;
    for _ in 0..2 {
        ended_by(&first, &caller, "failed", "broken").await;
    }
    world.admin.delete("/agents/scout").await;
    ended_by(&world.admin.mailbox_with(json!({"name": "scout"})).await, &caller, "failed", "still broken").await;

    let page = browser.page("").await;
    let ranking = between(&page, r#"class="ranking""#, "</ul>");
    assert_eq!((rows(ranking), ranking.matches(">deleted<").count()), (2, 1));
    assert_eq!(rows(&browser.follow(ranking, "@scout").await), 2);
}

#[tokio::test]
async fn a_period_holds_a_task_until_it_is_that_old() {
    let world = World::start().await;
    // Late in a step of every period, which is when counting whole steps falls furthest short.
    let now = world.clock.now();
    world.clock.advance(Duration::from_secs((2 * 86_400 - 30 - now.num_seconds_from_midnight()).into()));
    world.admin.member().await.send(&world.admin.echo().await, "hello").await;

    let mut age = 0;
    for (period, minutes) in [("hour", 59), ("day", 23 * 60 + 30), ("week", 7 * 1440 - 30), ("month", 30 * 1440 - 30)] {
        world.clock.advance(MINUTE * (minutes - age));
        age = minutes;
        let browser = Browser::of(&world.admin, OPERATOR).await;
        assert_eq!(rows(&browser.follow(&browser.page(&format!("?period={period}")).await, "1<").await), 1, "{period}");
    }
}
