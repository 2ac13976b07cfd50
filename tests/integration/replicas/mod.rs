//! Several servers on one PostgreSQL. On SQLite these tests have nothing to do.

mod cable;
mod outages;
mod sharing;
mod starts;
mod upgrades;

use std::time::Duration;

use serde_json::{Value, json};

use self::cable::Cable;
use crate::support::{
    Caller, Events, Mock, Reply, World,
    a2a::{assemble, message},
    mock::{self, Feed},
};

const PAST_THE_LEASE: Duration = Duration::from_secs(16);

/// Two replicas, and one caller who can ask either for an agent whose remote is the test's to script.
struct Pair {
    a: World,
    b: World,
    /// From `a` to the database.
    cable: Cable,
    on_a: Caller,
    on_b: Caller,
    remote: Mock,
    agent: String,
}

impl Pair {
    async fn start() -> Self {
        let b = World::start().await;
        let cable = Cable::to(b.site.database_url().unwrap()).await;
        let a = b.replica_with(&format!("database_url = '{}'\npublic_url = '{}'", cable.url, b.url())).await;
        let remote = Mock::start(|_| Reply::Hold).await.streaming();
        let (on_b, agent) = (b.admin.member().await, b.admin.front(&remote.url).await);
        Self { on_a: a.serving(&on_b), on_b, a, b, cable, remote, agent }
    }

    /// Starts a task on `a`, and returns once the remote's first chunk, `1`, has been stored.
    async fn working(&self) -> (Value, Feed) {
        let mut events = self.on_a.stream(&self.agent, "SendStreamingMessage", json!({"message": message("go")})).await;
        let feed = self.remote.held().await.stream();
        feed.event(json!({"task": mock::task("WORKING", None)}));
        feed.event(mock::chunk("1", false));
        let mut seen = Vec::new();
        while assemble(&seen) != "1" {
            seen.push(events.next().await.unwrap());
        }
        (seen[0]["task"].take(), feed)
    }

    async fn subscribe(&self, caller: &Caller, task: &Value) -> Events {
        caller.stream(&self.agent, "SubscribeToTask", json!({"id": task["id"]})).await
    }

    /// Tells whoever asks next that the task has completed.
    async fn complete_with(&self, answer: &str) {
        let done = mock::task("COMPLETED", Some(answer));
        self.remote.held().await.answer(|request| request.events([json!({"task": done})]));
        self.remote.held().await.answer(|request| request.result(done));
    }
}
