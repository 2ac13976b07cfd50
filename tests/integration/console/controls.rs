//! Queues, rules and approvals in the console.

use serde_json::json;

use super::{Browser, between, error_at, rows, task_path, unescaped};
use crate::support::{World, a2a::status_text};

#[tokio::test]
async fn an_owner_sets_limits_and_rules_and_decides_on_what_waits() {
    let world = World::start().await;
    let ((owner, email), caller) = (Browser::of_member(&world.admin).await, world.admin.member().await);
    let agent = world.admin.agent(json!({"owner": email})).await;
    let (queue, stored) =
        (format!("/agents/{agent}/queue"), async || world.admin.read(&format!("/agents/{agent}")).await);

    let page = owner.page(&queue).await;
    assert!(error_at(&owner.submit(&page, &queue, &[("at_most", "0")]).await, "at_most").contains("from 1"));
    owner.submit(&page, &queue, &[("at_most", "2")]).await;
    owner.post(&format!("{queue}/pause"), &[("paused", "true")]).await;
    assert!(owner.post(&format!("{queue}/add-rule"), &[("except", "owner")]).await.text.contains("does nothing"));
    owner.post(&format!("{queue}/add-rule"), &[("except", "owner"), ("approval", "true")]).await;
    let now = stored().await;
    let expected = json!([2, true, [{"except": ["owner"], "approval": true}]]);
    assert_eq!(json!([now["max_concurrent"], now["paused"], now["rules"]]), expected);

    let (good, bad) = (caller.submit(&agent, "good").await, caller.submit(&agent, "bad").await);
    assert_eq!(rows(&owner.page(&queue).await), 2);
    assert!(
        owner.page("").await.contains("Awaiting approval") && owner.page(&task_path(&good)).await.contains(">Approve<")
    );
    let approve =
        async || owner.post(&format!("{}/approve", task_path(&good)), &[("message_number", "1")]).await.status;
    assert_eq!([approve().await, approve().await], [303, 422]);
    owner.post(&format!("{}/reject", task_path(&bad)), &[("reason", "too dear")]).await;
    assert!(status_text(&caller.reach(&agent, &bad, "rejected").await).contains("too dear"));
    assert_eq!(rows(&owner.page("/tasks?waiting=queue").await), 1);
    owner.post(&format!("{queue}/cancel"), &[("caller", &caller.name)]).await;
    caller.reach(&agent, &good, "canceled").await;

    let rule = unescaped(between(&owner.page(&queue).await, r#"name="rule" value=""#, "\""));
    owner.post(&format!("{queue}/remove-rule"), &[("rule", &rule)]).await;
    assert_eq!(stored().await["rules"], json!([]));
}
