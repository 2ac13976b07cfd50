//! Rate limits, which count callers and not keys.

use futures_util::future::join_all;
use serde_json::json;

use super::another_key;
use crate::support::World;

#[tokio::test]
async fn a_caller_who_is_too_fast_is_told_when_to_return_and_slows_nobody_else() {
    let world = World::with("limits.requests_per_second = 1").await;
    let (agent, ada, bob) = (world.admin.echo().await, world.admin.member().await, world.admin.member().await);
    let mut keys = Vec::new();
    for _ in 0..10 {
        keys.push(another_key(&world.admin, &ada).await.0);
    }

    let replies = join_all(keys.iter().map(|key| key.rpc(&agent, "GetTask", json!({"id": "x"})))).await;
    let refused = replies.iter().find(|reply| reply.status == 429).unwrap();
    assert_eq!(refused.header("retry-after"), Some("1"));
    assert_eq!((ada.status("nobody").await, bob.status(&agent).await), (404, 200));
}

#[tokio::test]
async fn an_agent_that_sends_too_much_can_still_read() {
    let world = World::with("limits.agent_sends_per_minute = 1").await;
    let (ping, pong) = (world.admin.mailbox().await, world.admin.mailbox().await);

    ping.tool("send_message", json!({"to": pong.name, "message": "one"})).await;
    assert_eq!(
        ping.tool_error("send_message", json!({"to": pong.name, "message": "two"})).await["code"],
        "rate_limited"
    );
    pong.tool("send_message", json!({"to": ping.name, "message": "three"})).await;
    assert_eq!(ping.read_one().await["message"], "three");
}
