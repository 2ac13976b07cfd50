//! Lists that have no further page say when they leave something out.

use serde_json::json;

use super::{Browser, OPERATOR};
use crate::support::{World, until};

#[tokio::test]
async fn approvals_and_refusals_say_when_only_the_newest_are_shown() {
    let world = World::start().await;
    let (browser, caller) = (Browser::of(&world.admin, OPERATOR).await, world.admin.member().await);
    let careful = world.admin.agent(json!({"rules": [{"approval": true}]})).await;
    let closed = world.admin.agent(json!({"allow_list": ["owner"]})).await;
    let pages = [format!("/agents/{careful}/queue"), format!("/agents/{closed}/a2a")];

    for _ in 0..11 {
        for page in &pages {
            assert!(!browser.page(page).await.contains("Only the newest"), "{page}");
        }
        caller.submit(&careful, "may I?").await;
        assert_ne!(caller.status(&closed).await, 200);
    }

    for page in &pages {
        until(async || browser.page(page).await.contains("Only the newest 10 are shown")).await;
    }
    assert!(browser.page("").await.contains("Only the newest 6 are shown"));
    let all = browser.follow(&browser.page(&pages[1]).await, "All its refused calls").await;
    assert_eq!(all.matches(r#"<small class="mono">Request "#).count(), 11);
}

#[tokio::test]
async fn the_failing_agents_say_where_they_stop() {
    let world = World::start().await;
    let (browser, caller) = (Browser::of(&world.admin, OPERATOR).await, world.admin.member().await);

    for _ in 0..6 {
        assert!(!browser.page("").await.contains("The list stops"));
        let agent = world.admin.mailbox().await;
        caller.submit(&agent.name, "try").await;
        let id = agent.read_one().await["message_id"].take();
        agent.tool("reply", json!({"message_id": id, "state": "failed", "message": "no"})).await;
    }

    until(async || browser.page("").await.contains("The list stops at the 6 with the most failures")).await;
}

#[tokio::test]
async fn a_chain_says_when_it_does_not_reach_its_first_task() {
    let world = World::start().await;
    let (operator, (owner, email)) =
        (Browser::of(&world.admin, OPERATOR).await, Browser::of_member(&world.admin).await);
    let (first, last) = (world.admin.mailbox().await, world.admin.mailbox().await);
    let owned = world.admin.mailbox_with(json!({"owner": email})).await;

    let mut task = world.admin.member().await.submit(&first.name, "start").await["id"].take();
    for (from, to) in [(&first, &owned), (&owned, &last)] {
        let part = json!({"to": to.name, "message": "part", "parent_task_id": task, "wait_seconds": 0});
        from.tool("send_message", part).await;
        let mut read = to.tool("read_messages", json!({"wait_seconds": 50, "will_reply": true})).await;
        task = read["messages"][0]["message_id"].take();
    }

    let path = format!("/tasks/{}", task.as_str().unwrap());
    assert!(owner.page(&path).await.contains("Earlier tasks are left out"));
    assert!(!operator.page(&path).await.contains("Earlier tasks are left out"));
}
