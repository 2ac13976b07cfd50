//! `postern work` when something stops: the task, the server, or the worker itself.

use std::{fs, process::Stdio, time::Duration};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, BufReader},
    process::{Child, ChildStderr},
};

use super::{scene, start, worker};
use crate::support::{
    Caller, World,
    a2a::{state, status_text, text},
    patiently, until,
};

/// Says `one`, and `two` once it is let go. A child that ignores SIGTERM does the waiting.
const SCRIPT: &str = r#"printf one
    (trap '' TERM; until [ -e go ] || [ ! -d "$PWD" ]; do sleep 0.05; done) & wait
    printf two"#;

/// A worker in the middle of a task.
struct Busy {
    world: World,
    caller: Caller,
    agent: Caller,
    task: Value,
    worker: Child,
    /// Shared by the worker and all that it starts, so it closes only when they have all gone.
    stderr: BufReader<ChildStderr>,
    folder: TempDir,
}

impl Busy {
    async fn start() -> Self {
        let ((world, caller, agent), folder) = (scene().await, TempDir::new().unwrap());
        let mut command = worker(&agent, &[], SCRIPT);
        let mut worker = command.current_dir(&folder).stderr(Stdio::piped()).spawn().unwrap();
        let task = caller.submit(&agent.name, "go").await;
        until(async || text(&caller.get_task(&agent.name, &task).await) == "one").await;
        Self { stderr: BufReader::new(worker.stderr.take().unwrap()), world, caller, agent, task, worker, folder }
    }

    fn let_go(&self) {
        fs::write(self.folder.path().join("go"), "").unwrap();
    }

    fn interrupt(&self) {
        kill_process(Pid::from_raw(self.worker.id().unwrap().cast_signed()).unwrap(), Signal::INT).unwrap();
    }

    async fn reach(&self, wanted: &str) -> Value {
        self.caller.reach(&self.agent.name, &self.task, wanted).await
    }

    async fn hear(&mut self, words: &str) {
        let mut said = String::new();
        while !said.contains(words) {
            assert_ne!(patiently(self.stderr.read_line(&mut said)).await.unwrap(), 0, "no {words:?} in {said}");
        }
    }

    /// Whether the worker exits with success. Returns only once it has left no process behind.
    async fn exit(&mut self) -> bool {
        patiently(self.stderr.read_to_end(&mut Vec::new())).await.unwrap();
        self.worker.wait().await.unwrap().success()
    }
}

#[tokio::test]
async fn a_cancel_kills_the_whole_process_group() {
    let mut busy = Busy::start().await;
    busy.caller.result(&busy.agent.name, "CancelTask", json!({"id": busy.task["id"]})).await;
    busy.hear("canceled").await;
    busy.interrupt();
    assert!(busy.exit().await);
}

#[tokio::test]
async fn deleting_the_agent_stops_the_command_and_the_worker() {
    let mut busy = Busy::start().await;
    busy.world.admin.delete(&format!("/agents/{}", busy.agent.name)).await;
    assert!(!busy.exit().await);
}

#[tokio::test]
async fn output_past_the_limit_fails_the_task_and_says_so() {
    let world = World::with("limits.task_bytes = 300_000").await;
    let (caller, agent) = (world.admin.member().await, world.admin.mailbox().await);
    let _worker = start(&mut worker(&agent, &[], "exec yes"));
    let task = caller.send(&agent.name, "go").await;
    assert!(state(&task) == "failed" && status_text(&task).contains("300000"), "{}", task["status"]);
}

#[tokio::test]
async fn a_timeout_fails_the_task_and_the_worker_goes_on() {
    let (_world, caller, agent) = scene().await;
    let _worker = start(&mut worker(&agent, &["--timeout", "0.1"], "exec sleep 60"));
    for _ in 0..2 {
        let task = caller.send(&agent.name, "go").await;
        assert_eq!([state(&task), status_text(&task)], ["failed", "The command timed out after 0.1 seconds."]);
    }
}

#[tokio::test]
async fn the_command_outlasts_a_server_that_is_down_for_longer_than_the_lease() {
    let mut busy = Busy::start().await;
    busy.world.crash().await;
    busy.let_go();
    busy.hear("still trying").await;
    busy.world.clock.advance(Duration::from_secs(60));
    busy.world.restart().await;

    assert_eq!(text(&busy.reach("completed").await), "onetwo");
    assert_eq!(text(&busy.caller.send(&busy.agent.name, "again").await), "onetwo");
}

#[tokio::test]
async fn ctrl_c_finishes_the_running_work_and_takes_no_more() {
    let mut busy = Busy::start().await;
    let next = busy.caller.submit(&busy.agent.name, "next").await;
    busy.interrupt();
    busy.hear("finishing").await;
    busy.let_go();

    assert!(busy.exit().await);
    assert_eq!(text(&busy.reach("completed").await), "onetwo");
    assert_eq!(state(&busy.caller.get_task(&busy.agent.name, &next).await), "submitted");
}

#[tokio::test]
async fn a_second_ctrl_c_stops_the_command_and_leaves_the_task_open() {
    let mut busy = Busy::start().await;
    busy.interrupt();
    busy.hear("finishing").await;
    busy.interrupt();

    assert!(!busy.exit().await);
    assert_eq!(text(&busy.reach("working").await), "one");
}

#[tokio::test]
async fn a_killed_workers_task_goes_to_the_next_whose_answer_replaces_the_partial_one() {
    let mut busy = Busy::start().await;
    busy.worker.kill().await.unwrap();
    busy.world.clock.advance(Duration::from_secs(60));

    let _next = start(&mut worker(&busy.agent, &[], "printf fresh"));
    assert_eq!(text(&busy.reach("completed").await), "fresh");
}

#[tokio::test]
async fn the_timeout_does_not_count_the_time_that_the_server_is_away() {
    let ((mut world, caller, agent), folder) = (scene().await, TempDir::new().unwrap());
    let _worker =
        start(worker(&agent, &["--timeout", "8"], "printf one; sleep 1; printf two; sleep 1").current_dir(&folder));
    let task = caller.submit(&agent.name, "go").await;
    until(async || text(&caller.get_task(&agent.name, &task).await).starts_with("one")).await;

    world.crash().await;
    // The worker is another process, so there is no clock to move.
    tokio::time::sleep(Duration::from_secs(8)).await;
    world.restart().await;

    assert_eq!(text(&caller.reach(&agent.name, &task, "completed").await), "onetwo");
}
