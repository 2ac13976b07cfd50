//! Calling remote agents: one test for each way in which a remote can be odd, broken or unreachable.

mod answers;
mod cards;
mod credentials;
mod delivery;
mod dialects;
mod endpoints;
mod habits;
mod progress;
mod sessions;
mod states;
mod streams;
mod turns;

use std::{
    collections::VecDeque,
    ops::{Deref, DerefMut},
};

use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::support::{
    Caller, Mock, Reply, World,
    a2a::{state, status_text, text},
    mock::{Request, task},
};

/// A server with one `a2a` agent, and someone who may call it.
struct Front {
    world: World,
    agent: String,
    caller: Caller,
}

impl Front {
    async fn of(remote: &Mock) -> Self {
        Self::with("", json!({"url": remote.url})).await
    }

    async fn with(config: &str, remote: Value) -> Self {
        let world = World::with(config).await;
        let agent = world.admin.agent(json!({"type": "a2a", "remote": remote})).await;
        Self { caller: world.admin.member().await, agent, world }
    }

    async fn send(&self, words: &str) -> Value {
        self.caller.send(&self.agent, words).await
    }

    async fn answer(&self, task: &Value, words: &str) -> Value {
        self.caller.send_with(&self.agent, words, json!({"taskId": task["id"]})).await
    }

    async fn submit(&self) -> Value {
        self.caller.submit(&self.agent, "hello").await
    }

    async fn reach(&self, task: &Value, wanted: &str) -> Value {
        self.caller.reach(&self.agent, task, wanted).await
    }

    /// The agent as the management API shows it.
    async fn record(&self) -> Value {
        self.admin.read(&format!("/agents/{}", self.agent)).await
    }
}

impl Deref for Front {
    type Target = World;

    fn deref(&self) -> &World {
        &self.world
    }
}

impl DerefMut for Front {
    fn deref_mut(&mut self) -> &mut World {
        &mut self.world
    }
}

type Step = Box<dyn Fn(&Request) -> Reply + Send + Sync>;

/// A script that takes one step for each request, and repeats its last.
fn in_turn(steps: impl IntoIterator<Item = Step>) -> impl Fn(&Request) -> Reply + Send + Sync {
    let steps = Mutex::new(VecDeque::from_iter(steps));
    move |request| {
        let mut steps = steps.lock();
        if steps.len() > 1 { steps.pop_front().unwrap()(request) } else { steps[0](request) }
    }
}

fn reply(reply: Reply) -> Step {
    Box::new(move |_| reply.clone())
}

fn error(code: i32) -> Step {
    Box::new(move |request| request.error(code))
}

/// Answers a send, a get or a cancel with this task.
fn shows(task: Value) -> Step {
    Box::new(move |request| request.result(if request.is_send() { json!({"task": task}) } else { task.clone() }))
}

fn streams(events: impl IntoIterator<Item = Value>) -> Step {
    let events = Vec::from_iter(events);
    Box::new(move |request| request.events(events.clone()))
}

fn done() -> Step {
    shows(task("COMPLETED", Some("done")))
}

fn working() -> Value {
    task("WORKING", None)
}

fn methods(remote: &Mock) -> Vec<String> {
    remote.posts().iter().map(|request| request.rpc_method().to_owned()).collect()
}

#[track_caller]
fn assert_answered(task: &Value, answer: &str) {
    assert_eq!((state(task).as_str(), text(task).as_str()), ("completed", answer), "{task}");
}

#[track_caller]
fn assert_failed(task: &Value, reason: &str) {
    assert!(state(task) == "failed" && status_text(task).contains(reason), "{task}");
}

fn is_possibly_delivered(task: &Value) -> bool {
    task["metadata"]["possibly_delivered"] == true
}
