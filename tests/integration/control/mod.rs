//! Holding work: queues, rules, checks and approval.

mod alerts;
mod approval;
mod backends;
mod checks;
mod managing;
mod metrics;
mod output;
mod queue;
mod quotas;
mod usage;

use std::time::Duration;

use serde_json::{Value, json};

use crate::support::{
    Caller, Mock, Reply, World, merged,
    mock::{self, Held, Request},
    until,
};

const DAY: Duration = Duration::from_secs(86_400);

/// A caller, and an agent in front of a remote whose replies are the test's to give.
struct Scene {
    world: World,
    caller: Caller,
    remote: Mock,
    agent: String,
}

impl Scene {
    /// `fields` are the agent's.
    async fn with(fields: Value) -> Self {
        Self::around(Mock::start(|_| Reply::Hold).await, fields).await
    }

    async fn around(remote: Mock, fields: Value) -> Self {
        let world = World::start().await;
        let agent = world.admin.agent(merged(json!({"type": "a2a", "remote": {"url": remote.url}}), fields)).await;
        Self { caller: world.admin.member().await, world, remote, agent }
    }

    async fn change(&self, fields: Value) -> Value {
        self.world.admin.api("PATCH", &format!("/agents/{}", self.agent), fields).await
    }

    async fn submit(&self, words: &str) -> Value {
        self.caller.submit(&self.agent, words).await
    }

    async fn reach(&self, task: &Value, state: &str) -> Value {
        self.caller.reach(&self.agent, task, state).await
    }

    /// The remote's next request, which must carry these words.
    async fn arrives(&self, expected: &str) -> Held {
        let held = self.remote.held().await;
        assert_eq!(words(&held.request), expected);
        held
    }

    async fn completes(&self, expected: &str) {
        self.arrives(expected).await.answer(mock::completes);
    }

    /// How many tasks are at work, queued and awaiting approval.
    async fn queue(&self) -> [u64; 3] {
        let queue = self.world.admin.read(&format!("/agents/{}", self.agent)).await["queue"].take();
        ["at_work", "queued", "awaiting_approval"].map(|count| queue[count].as_u64().unwrap())
    }

    async fn empties(&self) {
        until(async || self.queue().await == [0; 3]).await;
    }

    /// On PostgreSQL a dead process keeps its tasks until its lease ends.
    async fn restart(&mut self) {
        self.world.crash().await;
        self.world.clock.advance(Duration::from_secs(16));
        self.world.restart().await;
    }
}

fn words(request: &Request) -> &str {
    request.body["params"]["message"]["parts"][0]["text"].as_str().unwrap_or(request.rpc_method())
}

fn sent(remote: &Mock) -> Vec<String> {
    remote.sends().iter().map(|send| words(send).to_owned()).collect()
}

fn asks(request: &Request) -> Reply {
    let task = mock::asking("q", "Which?");
    request.result(if request.is_send() { json!({"task": task}) } else { task })
}

fn path(task: &Value) -> String {
    format!("/tasks/{}", task["id"].as_str().unwrap())
}
