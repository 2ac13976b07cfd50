//! The two accounts that the checker compares: the clients' and the agents'.

use std::{collections::HashMap, mem};

use parking_lot::Mutex;
use serde_json::Value;

use super::plan::Job;

/// What one client was told.
#[derive(Debug)]
pub struct Story {
    pub job: Job,
    pub told: Vec<View>,
    /// Why it gave up, if it did.
    pub complaint: Option<String>,
    /// Those of its tasks that exist when the run is over.
    pub stored: Vec<View>,
}

/// A task, as a client holds it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct View {
    pub id: String,
    /// Without its prefix: `COMPLETED`.
    pub state: String,
    pub answer: String,
    pub reason: String,
    pub possibly_delivered: bool,
}

/// What the agents saw of one job.
#[derive(Debug, Default)]
pub struct Work {
    pub deliveries: Vec<Delivery>,
    /// One for each time that an agent did the work. No two are alike.
    pub answers: Vec<String>,
}

/// A message that an agent acted on.
#[derive(Clone, Debug)]
pub struct Delivery {
    pub words: String,
    /// For a mailbox, whose delivery is at least once.
    pub letter: Option<Letter>,
}

#[derive(Clone, Debug)]
pub struct Letter {
    pub task: String,
    pub lease: u64,
    pub redelivered: bool,
}

/// The work of all agents, by job number.
#[derive(Default)]
pub struct Witness(Mutex<HashMap<usize, Work>>);

impl Witness {
    pub fn delivered(&self, job: usize, delivery: Delivery) {
        self.0.lock().entry(job).or_default().deliveries.push(delivery);
    }

    /// Makes up an answer in `chunks` pieces.
    pub fn produce(&self, job: usize, chunks: usize) -> Vec<String> {
        let attempt: u32 = rand::random();
        let chunks: Vec<_> = (1..=chunks).map(|chunk| format!("[{job} {attempt:x} {chunk}/{chunks}]")).collect();
        self.0.lock().entry(job).or_default().answers.push(chunks.concat());
        chunks
    }

    pub fn take(&self) -> HashMap<usize, Work> {
        mem::take(&mut self.0.lock())
    }
}

impl View {
    pub fn of(task: &Value) -> Self {
        let mut view =
            Self { id: text(&task["id"]), answer: items(&task["artifacts"]).map(words).collect(), ..Self::default() };
        view.take_status(task);
        view
    }

    /// Takes in one event of a stream. Every agent here writes one artifact.
    pub fn apply(&mut self, event: &Value) {
        if let Some(task) = event.get("task") {
            *self = Self::of(task);
        } else if let Some(update) = event.get("statusUpdate") {
            self.take_status(update);
        } else if let Some(update) = event.get("artifactUpdate") {
            if update["append"] != true {
                self.answer.clear();
            }
            self.answer += &words(&update["artifact"]);
        }
    }

    pub fn has_ended(&self) -> bool {
        matches!(self.state.as_str(), "COMPLETED" | "FAILED" | "CANCELED" | "REJECTED")
    }

    pub fn is_settled(&self) -> bool {
        self.has_ended() || self.state == "INPUT_REQUIRED"
    }

    fn take_status(&mut self, holder: &Value) {
        self.state = text(&holder["status"]["state"]).replace("TASK_STATE_", "");
        self.reason = words(&holder["status"]["message"]);
        self.possibly_delivered = holder["metadata"]["possibly_delivered"] == true;
    }
}

/// Of a message or an artifact.
pub fn words(holder: &Value) -> String {
    items(&holder["parts"]).map(|part| text(&part["text"])).collect()
}

pub fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().into()
}

pub fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}
