//! Checking what a runner reports. The task is played out in memory, and only its state is stored until the agent's turn
//! ends. After a crash the runner gets the whole task from its remote again, so nothing is lost by that.

use std::time::Duration;

use postern_budget::{Held, MemoryStage, Meter};
use postern_domain::{Backoff, CheckStage};
use postern_protocol::{Artifact, Measured, Message, Metadata, Part, StreamEvent, Task, TaskState, TaskStatus};

use super::{Content, Findings};
use crate::{
    Released, Run, SendOutcome, TaskError,
    capacity::LoadPurpose,
    event::Entry,
    live::{Live, LoadedTask},
    machine::Draft,
    progress::{Progress, RemoteSide},
    transcript::{Needs, Transcript, joined},
};

/// The agent has done its work, so a check that gives no decision gets more chances than it does for a message.
const RETRIES: u32 = 3;
const BACKOFF: Backoff = Backoff { first: Duration::from_millis(750), longest: Duration::from_secs(3) };

/// The task as it would be stored without a check.
pub(crate) struct HeldAnswer {
    transcript: Transcript,
    progress: Progress,
    /// As it would be stored.
    bytes: usize,
    memory: Meter,
}

/// What may be stored of a report.
#[derive(Clone)]
pub(crate) struct CheckedReport {
    task: Task,
    remote: RemoteSide,
    /// The held answer's, which is counted until its last report has been stored.
    memory: Meter,
}

/// What a report has made of a held answer.
struct Growth {
    stored_bytes: usize,
    added_in_memory: usize,
}

impl Run {
    /// Whether the task's answers are checked. If so, a stored question may not be in the agent's own words.
    pub fn has_answer_checks(&self) -> bool {
        self.live.has_answer_checks()
    }

    pub(crate) async fn check_report(&self, events: Vec<StreamEvent>) -> Result<CheckedReport, Released> {
        if self.held_answer.lock().is_none() {
            let held = self.begin_to_hold().await?;
            self.held_answer.lock().get_or_insert(held);
        }
        let (mut report, growth) = self.hold(events)?;
        let limit = self.live.ledger.0.config.task_bytes;
        if growth.stored_bytes > limit {
            return Err(self.stop(&format!("The agent sent too much: {}.", TaskError::TooLarge(limit))).await);
        }
        report.memory.count(growth.added_in_memory).await;
        let task = &mut report.task;
        if !task.status.state.is_settled() {
            return Ok(report);
        }
        let said = task.status.message.iter().map(|message| &message.parts);
        let made = task.artifacts.iter().map(|artifact| &artifact.parts);
        // Many agents end by repeating their output.
        let said = said.filter(|said| !made.clone().any(|made| made == *said));
        let parts: Vec<_> = made.clone().chain(said).flatten().cloned().collect();
        if let Some(replacement) = self.check_answer(&parts, &task.metadata).await? {
            replace_content(task, replacement);
        }
        Ok(report)
    }

    /// Gives the replacement, if there is one. A denial ends the task, and so does a check that gives no decision.
    pub(crate) async fn check_answer(
        &self,
        parts: &[Part],
        metadata: &Metadata,
    ) -> Result<Option<Vec<Part>>, Released> {
        let mut pauses = (0..RETRIES).map(|earlier| BACKOFF.pause(earlier));
        loop {
            match (self.live.check_answer(parts, metadata).await, pauses.next()) {
                (Ok(Findings { denial: Some(reason), .. }), _) => {
                    _ = self.change(move |draft| draft.stop_answer(&reason)).await;
                    return Err(Released);
                }
                (Ok(findings), _) => return Ok(findings.replacement),
                (Err(_), Some(pause)) => tokio::time::sleep(pause).await,
                (Err(error), None) => {
                    return Err(self.stop(&format!("The agent's answer is withheld: {error}.")).await);
                }
            }
        }
    }

    async fn stop(&self, reason: &str) -> Released {
        _ = self.fail(SendOutcome::Delivered, reason).await;
        Released
    }

    async fn begin_to_hold(&self) -> Result<Box<HeldAnswer>, Released> {
        let memory = self.allowance_for_replies().meter();
        let copy = |task: LoadedTask| {
            let mut progress = task.progress.clone();
            progress.answer = None;
            Box::new(HeldAnswer { transcript: task.transcript.clone(), progress, bytes: 0, memory: memory.clone() })
        };
        let allowance = self.live.allowance(MemoryStage::Load);
        let Held { value: held, claim } =
            self.until_read(|| self.live.with_content(Needs::ALL, LoadPurpose::Work(&allowance), copy)).await?;
        // A claim for loading may not be held while one for replies is waited for.
        drop(claim);
        memory.count(held.transcript.size().in_memory()).await;
        Ok(held)
    }

    /// Takes `events` in. Gives the task without content or, at the end of its turn, with all that is to be checked.
    fn hold(&self, events: Vec<StreamEvent>) -> Result<(CheckedReport, Growth), Released> {
        let mut slot = self.held_answer.lock();
        let held = slot.as_mut().ok_or(Released)?;
        let growth = held.take_in(&self.live, events);
        let (remote, state, memory) = (held.progress.remote.clone(), held.progress.state, held.memory.clone());
        let status = TaskStatus { state, message: None, timestamp: remote.asked_at };
        let (id, context_id) = Default::default();
        let mut task =
            Task { id, context_id, status, artifacts: Vec::new(), history: Vec::new(), metadata: Metadata::new() };
        if let Some(whole) = slot.take_if(|_| state.is_settled()) {
            let whole = whole.transcript.snapshot(Needs::ANSWER);
            task.artifacts = whole.artifacts.into_iter().map(bare_artifact).collect();
            task.status.message = whole.status.message.map(bare_message);
            task.metadata = whole.metadata;
        }
        Ok((CheckedReport { task, remote, memory }, growth))
    }
}

impl HeldAnswer {
    fn take_in(&mut self, live: &Live, events: Vec<StreamEvent>) -> Growth {
        let (ledger, now) = (&live.ledger, live.ledger.clock().now());
        let mut draft =
            Draft::new(&live.facts, &self.transcript, self.progress.clone(), now, ledger.timeouts(), ledger.0.replica);
        events.into_iter().for_each(|event| draft.report(event));
        let change = draft.finish();
        let entry = Entry { at: now, events: change.events };
        if !entry.events.is_empty() {
            self.bytes += serde_json::to_vec(&entry).map_or(0, |json| json.len());
        }
        let growth = Growth { stored_bytes: self.bytes, added_in_memory: entry.size().in_memory() };
        self.progress = change.progress;
        self.transcript.apply(entry);
        growth
    }
}

impl CheckedReport {
    pub fn store_in(&self, draft: &mut Draft) {
        let Task { status, metadata, .. } = &self.task;
        // A whole task without its artifacts would withdraw those of earlier turns.
        draft.report(if status.state.is_settled() {
            StreamEvent::Task(self.task.clone())
        } else {
            let (task_id, context_id) = Default::default();
            let (status, metadata) = (status.clone(), metadata.clone());
            StreamEvent::Status(postern_protocol::StatusUpdate { task_id, context_id, status, metadata })
        });
        let (stored, RemoteSide { task_id, context_id, bare_reply, .. }) =
            (&mut draft.progress().remote, self.remote.clone());
        stored.context_id = context_id.or(stored.context_id.take());
        (stored.task_id, stored.bare_reply) = (task_id, bare_reply);
    }
}

impl Live {
    pub(crate) fn has_answer_checks(&self) -> bool {
        self.read(|state| !state.latest_request().answer_checks.is_empty())
    }

    pub(super) async fn check_answer(&self, parts: &[Part], metadata: &Metadata) -> Result<Findings, TaskError> {
        if parts.is_empty() && metadata.is_empty() {
            return Ok(Findings::default());
        }
        let (names, facts) = (self.read(|state| state.latest_request().answer_checks.clone()), &self.facts);
        let (stage, tenant, caller, target) = (CheckStage::Answer, facts.tenant, &*facts.caller_name, &facts.target);
        self.ledger.run_checks(&names, Content { stage, tenant, caller, target, parts, metadata }).await
    }
}

/// Only what a check is shown, with text that came in chunks made whole.
fn bare_artifact(artifact: Artifact) -> Artifact {
    let Artifact { artifact_id, name, parts, .. } = artifact;
    Artifact { artifact_id, name, parts: joined(&parts), ..Artifact::default() }
}

fn bare_message(message: Message) -> Message {
    Message { parts: joined(&message.parts), metadata: Metadata::new(), ..message }
}

/// `parts` become the one artifact of an answer that had any, and otherwise the status message.
fn replace_content(task: &mut Task, parts: Vec<Part>) {
    let (message, first) = (task.status.message.take(), task.artifacts.drain(..).next());
    task.metadata.clear();
    match first.filter(|_| task.status.state == TaskState::Completed) {
        Some(first) => task.artifacts.push(Artifact { parts, name: None, ..first }),
        None => task.status.message = Some(Message { parts, ..message.unwrap_or_default() }),
    }
}
