//! The two accounts that the checker compares: the clients' and the agents'.

use std::{collections::HashMap, mem, ops::Range};

use parking_lot::Mutex;
use serde_json::Value;
use sha2::{Digest, Sha256};
use tokio::time::Instant;

use super::plan::{Job, Order, filler};

/// A longer text is remembered by its start and its digest.
const LONGEST_KEPT_TEXT: usize = 120;

/// What one client was told.
#[derive(Debug)]
pub struct Story {
    pub job: Job,
    pub told: Vec<View>,
    /// It was told that its answer to a question may have arrived, and so canceled the task.
    pub doubts_its_answer: bool,
    /// It was told that its quota is spent.
    pub is_over_quota: bool,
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
    /// One for each time that an agent did the work, abridged. No two are alike.
    pub answers: Vec<String>,
    /// When a remote was at work on each message.
    pub turns: Vec<Range<Instant>>,
    /// The number of the latest message that the approver has set out to approve.
    pub approved: u64,
}

/// A message that an agent acted on.
#[derive(Clone, Debug)]
pub struct Delivery {
    /// The name of its [`Order`].
    pub words: String,
    /// For a mailbox, whose delivery is at least once.
    pub letter: Option<Letter>,
    /// [`Work::approved`] at that time.
    pub approved: u64,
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
    pub fn delivered(&self, order: &Order, letter: Option<Letter>) {
        let mut jobs = self.0.lock();
        let work = jobs.entry(order.job).or_default();
        work.deliveries.push(Delivery { words: order.name(), letter, approved: work.approved });
    }

    pub fn worked(&self, job: usize, turn: Range<Instant>) {
        self.0.lock().entry(job).or_default().turns.push(turn);
    }

    pub fn approving(&self, job: usize, message_number: u64) {
        self.0.lock().entry(job).or_default().approved = message_number;
    }

    /// Makes up an answer in `chunks` pieces.
    pub fn produce(&self, &Order { job, padding, .. }: &Order, chunks: usize) -> Vec<String> {
        let (attempt, filler): (u32, _) = (rand::random(), filler(job, padding / chunks));
        let chunks: Vec<_> =
            (1..=chunks).map(|chunk| format!("[{job} {attempt:x} {chunk}/{chunks}]{filler}")).collect();
        let answer = abridged(&chunks.concat());
        self.0.lock().entry(job).or_default().answers.push(answer);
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

    /// As it is remembered.
    pub fn abridged(&self) -> Self {
        let Self { id, state, answer, reason, possibly_delivered } = self;
        let (id, state, reason) = (id.clone(), state.clone(), reason.clone());
        Self { id, state, answer: abridged(answer), reason, possibly_delivered: *possibly_delivered }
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

pub fn abridged(text: &str) -> String {
    if text.len() <= LONGEST_KEPT_TEXT {
        return text.into();
    }
    let digest = Sha256::digest(text).iter().take(8).fold(0, |digest, byte| digest << 8 | u64::from(*byte));
    format!("{text:.40}... ({} bytes, {digest:x})", text.len())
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
