//! The promises of the task ledger.

mod cancel;
mod contexts;
mod deadlines;
mod deletions;
mod durability;
mod push;
mod retries;
mod streams;

use serde_json::{Value, json};

use crate::support::{
    Caller, Events, Mock, Reply, World,
    a2a::message,
    mock::{self, Feed},
};

/// A caller, and an exposed agent in front of a mock remote.
struct Scene {
    world: World,
    caller: Caller,
    remote: Mock,
    agent: String,
}

impl Scene {
    async fn around(remote: Mock) -> Self {
        Self::with("", remote).await
    }

    async fn with(configuration: &str, remote: Mock) -> Self {
        let world = World::with(configuration).await;
        let (caller, agent) = (world.admin.member().await, world.admin.front(&remote.url).await);
        Self { world, caller, remote, agent }
    }

    /// The remote streams, and each of its replies is the test's to give.
    async fn scripted() -> Self {
        Self::around(Mock::start(|_| Reply::Hold).await.streaming()).await
    }

    /// Starts a task, and returns once the remote has said that it is working.
    async fn working(&self) -> (Value, Events, Feed) {
        let mut events =
            self.caller.stream(&self.agent, "SendStreamingMessage", json!({"message": message("go")})).await;
        let task = events.next().await.unwrap()["task"].take();
        let feed = self.remote.held().await.stream();
        feed.event(json!({"task": mock::task("WORKING", None)}));
        assert!(events.next().await.unwrap().get("statusUpdate").is_some());
        (task, events, feed)
    }
}
