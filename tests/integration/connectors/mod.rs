//! `postern connect`, and the `connected` agents that it serves.

mod calling;
mod failures;
mod managing;
mod refusals;
mod replicas;

use std::{
    fs::{self, File},
    process::ExitStatus,
};

use rustix::process::{Pid, Signal, WaitOptions, kill_process, waitpid};
use serde_json::{Value, json};
use tempfile::NamedTempFile;
use tokio::process::{Child, Command};

use crate::support::{
    Admin, Caller, Mock, Reply, World,
    a2a::{assemble, message, text},
    merged,
    mock::{self, Feed},
    patiently, until,
};

/// The server may dial nothing, so whatever reaches an agent has come through its connector.
const NO_NETWORKS: &str = "egress.allow_networks = []";

/// A server with a `connected` agent, and someone who may call that.
struct Scene {
    world: World,
    /// Holds the agent's key.
    agent: Caller,
    caller: Caller,
}

/// One `postern connect`. It dies with its handle.
pub struct Connector {
    process: Child,
    output: NamedTempFile,
}

async fn connected_agent(admin: &Admin, fields: Value) -> Caller {
    admin.mailbox_with(merged(json!({"type": "connected"}), fields)).await
}

impl Scene {
    async fn start() -> Self {
        Self::with("", json!({})).await
    }

    async fn with(config: &str, fields: Value) -> Self {
        let world = World::with(&format!("{NO_NETWORKS}\n{config}")).await;
        Self { agent: connected_agent(&world.admin, fields).await, caller: world.admin.member().await, world }
    }

    fn name(&self) -> &str {
        &self.agent.name
    }

    async fn connect(&self, local: &Mock) -> Connector {
        Connector::start(self.agent.command(&["connect", &local.url])).await
    }

    async fn shown(&self) -> Value {
        self.world.admin.read(&format!("/agents/{}", self.name())).await
    }

    /// For a task of [`slow_agent`]'s.
    async fn assert_completes_after_one_send(&self, task: &Value, local: &Mock) {
        assert_eq!(text(&self.caller.reach(self.name(), task, "completed").await), "12");
        assert_eq!(local.sends().len(), 1);
    }

    async fn until_connected(&self, count: usize) {
        until(async || self.shown().await["connectors"].as_array().unwrap().len() == count).await;
    }

    /// Starts a task at a `local` that holds its requests, and returns once its first chunk, `1`, has been stored.
    async fn working(&self, local: &Mock) -> (Value, Feed) {
        let mut events =
            self.caller.stream(self.name(), "SendStreamingMessage", json!({"message": message("go")})).await;
        let feed = local.held().await.stream();
        feed.event(json!({"task": mock::task("WORKING", None)}));
        feed.event(mock::chunk("1", false));
        let mut seen = Vec::new();
        while assemble(&seen) != "1" {
            seen.push(events.next().await.unwrap());
        }
        (seen[0]["task"].take(), feed)
    }
}

/// An agent that streams to the test's order, and whose task is complete whenever it is asked about.
async fn slow_agent() -> Mock {
    let script = |request: &mock::Request| match request.rpc_method() {
        "SendStreamingMessage" => Reply::Hold,
        "SubscribeToTask" => request.events([json!({"task": mock::task("COMPLETED", Some("12"))})]),
        "CancelTask" => request.result(mock::task("CANCELED", None)),
        _ => request.result(mock::task("COMPLETED", Some("12"))),
    };
    Mock::start(script).await.streaming()
}

impl Connector {
    fn spawn(mut command: Command) -> Self {
        let output = NamedTempFile::new().unwrap();
        let file = File::options().append(true).open(output.path()).unwrap();
        Self { process: command.stdout(file.try_clone().unwrap()).stderr(file).spawn().unwrap(), output }
    }

    /// Returns once it is connected.
    pub async fn start(command: Command) -> Self {
        let mut connector = Self::spawn(command);
        connector.until_it_says("Connected").await;
        connector
    }

    fn output(&self) -> String {
        fs::read_to_string(self.output.path()).unwrap()
    }

    async fn until_it_says(&mut self, words: &str) {
        until(async || {
            assert!(self.process.try_wait().unwrap().is_none(), "{}", self.output());
            self.output().contains(words)
        })
        .await;
    }

    fn pid(&self) -> Pid {
        Pid::from_raw(self.process.id().unwrap().cast_signed()).unwrap()
    }

    fn signal(&self, signal: Signal) {
        kill_process(self.pid(), signal).unwrap();
    }

    /// Sends SIGSTOP, and returns once every thread has stopped.
    fn freeze(&self) {
        self.signal(Signal::STOP);
        let (_, status) = waitpid(Some(self.pid()), WaitOptions::UNTRACED).unwrap().unwrap();
        assert!(status.stopped());
    }

    async fn kill(mut self) {
        self.process.kill().await.unwrap();
    }

    async fn exit(&mut self) -> ExitStatus {
        patiently(self.process.wait()).await.unwrap()
    }
}
