//! What a runner does to a task: marking its send, and turning the agent's replies into our events.

use indexmap::IndexMap;
use postern_protocol::{Artifact, ArtifactUpdate, Message, Metadata, Part, StreamEvent, Task, TaskState, TaskStatus};

use super::Draft;
use crate::{event::Event, progress::Delivery};

/// What a runner that gives up knows about its latest send.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Failure {
    /// It was never made, or was turned away before the agent ran. The caller may safely retry.
    Undelivered,
    /// Nothing says whether it arrived.
    Unconfirmed,
    /// The agent got it.
    Delivered,
}

impl Draft<'_> {
    pub fn mark_sending(&mut self) {
        if self.progress().delivery == Delivery::Unsent {
            self.progress().delivery = Delivery::Sending;
        }
    }

    /// The latest send certainly did not arrive. Doubt about an earlier one remains.
    pub fn clear_mark(&mut self, reason: Option<&str>) {
        if self.progress().delivery == Delivery::Sending {
            self.progress().delivery = Delivery::Unsent;
        }
        if let Some(reason) = reason {
            self.note(reason);
        }
        if self.progress().cancel_by.is_some() && !self.remote_may_know() {
            self.end(TaskState::Canceled, None);
        }
    }

    pub fn lose_contact(&mut self, reason: &str) {
        if self.progress().delivery == Delivery::Sending {
            self.progress().delivery = Delivery::InDoubt;
        }
        self.note(reason);
    }

    pub fn fail(&mut self, failure: Failure, reason: &str) {
        match failure {
            Failure::Undelivered => self.clear_mark(None),
            Failure::Unconfirmed => {}
            Failure::Delivered => self.progress().delivery = Delivery::Delivered,
        }
        self.end(TaskState::Failed, Some(reason));
    }

    pub fn refuse_cancel(&mut self) {
        if self.progress().cancel_by.take().is_some() {
            self.note("the remote agent refused to cancel");
        }
    }

    /// Takes in one reply or stream event. Whatever comes after a final state is dropped.
    pub fn report(&mut self, event: StreamEvent) {
        if self.state().is_terminal() {
            return;
        }
        let is_first_reply = self.progress().delivery != Delivery::Delivered;
        self.progress().delivery = Delivery::Delivered;
        self.change.is_content = true;
        // Some remotes answer a follow-up under a new id.
        if is_first_reply
            && let StreamEvent::Task(task) = &event
            && !task.id.is_empty()
        {
            self.progress().remote.task_id = Some(task.id.clone());
        }
        match event {
            StreamEvent::Task(task) => self.reconcile(task),
            StreamEvent::Message(message) => self.report_message(message, is_first_reply),
            StreamEvent::Status(update) => {
                self.learn_ids(Some(update.task_id), Some(update.context_id));
                self.report_status(update.status, update.metadata);
            }
            StreamEvent::Artifact(update) => self.report_artifact(update),
        }
    }

    fn learn_ids(&mut self, task_id: Option<String>, context_id: Option<String>) {
        let remote = &mut self.progress().remote;
        for (known, seen) in [(&mut remote.task_id, task_id), (&mut remote.context_id, context_id)] {
            if known.is_none() {
                *known = seen.filter(|id| !id.is_empty());
            }
        }
    }

    /// A message in place of a task is the whole answer. In mid-task it is only news.
    fn report_message(&mut self, mut message: Message, is_first_reply: bool) {
        self.learn_ids(None, message.context_id.take());
        let state = if is_first_reply { TaskState::Completed } else { self.state() };
        self.progress().remote.bare_reply = is_first_reply && self.transcript.turns() == 1;
        self.report_status(TaskStatus { state, message: Some(message), timestamp: None }, Metadata::new());
    }

    fn report_status(&mut self, status: TaskStatus, metadata: Metadata) {
        let state = self.state_after(status.state);
        if state.is_interrupted() {
            self.progress().remote.asked_at = status.timestamp;
        }
        let message = status.message.filter(|message| !message.parts.is_empty());
        if state != self.state() || message.is_some() || !metadata.is_empty() {
            self.set_status(state, message, metadata);
        }
    }

    /// A task never goes back to `submitted`, and callers are never shown `unknown`.
    fn state_after(&self, reported: TaskState) -> TaskState {
        match reported {
            TaskState::Submitted if self.state() == TaskState::Submitted => TaskState::Submitted,
            TaskState::Submitted | TaskState::Unknown => TaskState::Working,
            state => state,
        }
    }

    fn report_artifact(&mut self, update: ArtifactUpdate) {
        let ArtifactUpdate { task_id, context_id, mut artifact, append, last_chunk, metadata } = update;
        self.learn_ids(Some(task_id), Some(context_id));
        name_if_unnamed(&mut artifact, 0);
        if artifact.parts.is_empty() {
            if !(append && last_chunk) {
                return;
            }
            // It only closes the artifact, but one without parts is not valid A2A.
            artifact.parts.push(Part::text(""));
        }
        self.write_artifact(artifact, append, last_chunk, metadata);
    }

    /// Stores only how the remote's whole task differs from ours, so that polling an unchanged task stores nothing.
    fn reconcile(&mut self, remote: Task) {
        let held = self.transcript.task();
        self.learn_ids(Some(remote.id), Some(remote.context_id));
        let is_over = remote.status.state.is_settled();
        let artifacts = by_id(remote.artifacts);
        // A final task without any artifacts has only left them out, and so may one that knows only its own turn.
        if remote.status.state.is_terminal() && !artifacts.is_empty() && self.transcript.turns() == 1 {
            let ours = held.artifacts.iter().map(|artifact| &artifact.artifact_id).chain(&self.written_artifacts);
            self.withdraw(ours.filter(|id| !artifacts.contains_key(*id)).cloned().collect());
        }
        for artifact in artifacts.into_values() {
            self.reconcile_artifact(artifact, is_over);
        }

        let mut metadata = remote.metadata;
        metadata.retain(|key, value| held.metadata.get(key) != Some(value));
        let same_words = held.status.message.as_ref().map(|message| &message.parts)
            == remote.status.message.as_ref().map(|message| &message.parts);
        if !(same_words && self.state_after(remote.status.state) == self.state()) {
            self.report_status(remote.status, metadata);
        } else if !metadata.is_empty() {
            self.push(Event::Metadata(metadata));
        }
    }

    fn reconcile_artifact(&mut self, mut artifact: Artifact, is_over: bool) {
        let is_current = !self.written_artifacts.contains(&artifact.artifact_id);
        match self.transcript.artifact(&artifact.artifact_id).filter(|_| is_current) {
            Some(held) if held.parts == artifact.parts && !(is_over && says_more(&artifact, held)) => {}
            // Restating a growing artifact at every poll would take quadratic space.
            Some(held) if !is_over && artifact.parts.starts_with(&held.parts) => {
                artifact.parts.drain(..held.parts.len());
                self.write_artifact(artifact, true, false, Metadata::new());
            }
            _ => self.write_artifact(artifact, false, is_over, Metadata::new()),
        }
    }
}

/// One artifact for each id, with no part lost, and none without parts.
fn by_id(artifacts: Vec<Artifact>) -> IndexMap<String, Artifact> {
    let mut merged = IndexMap::<String, Artifact>::new();
    for (position, mut artifact) in artifacts.into_iter().enumerate() {
        name_if_unnamed(&mut artifact, position);
        match merged.get_mut(&artifact.artifact_id) {
            Some(earlier) => earlier.parts.append(&mut artifact.parts),
            None => _ = merged.insert(artifact.artifact_id.clone(), artifact),
        }
    }
    merged.retain(|_, artifact| !artifact.parts.is_empty());
    merged
}

fn says_more(artifact: &Artifact, held: &Artifact) -> bool {
    (artifact.name.is_some() && held.name.is_none())
        || (artifact.description.is_some() && held.description.is_none())
        || artifact.metadata.keys().any(|key| !held.metadata.contains_key(key))
}

fn name_if_unnamed(artifact: &mut Artifact, position: usize) {
    if artifact.artifact_id.is_empty() {
        artifact.artifact_id = format!("artifact-{position}");
    }
}
