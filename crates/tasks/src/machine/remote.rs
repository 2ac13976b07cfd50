//! What a runner does to a task: marking its send, and turning the agent's replies into our events.

use std::{borrow::Cow, collections::HashSet, slice};

use indexmap::IndexMap;
use postern_domain::TargetKind;
use postern_protocol::{
    Artifact, ArtifactUpdate, Message, Metadata, Part, Role, StreamEvent, Task, TaskState, TaskStatus,
};

use super::Draft;
use crate::{
    event::{Event, StatusKind},
    progress::{Delivery, Progress},
    transcript::joined,
};

/// The id of the artifact that a runner makes of a message that comes in chunks. Its pieces of text are one part.
pub const MESSAGE_ARTIFACT: &str = "postern-message";
/// So many parts are a text in pieces, whatever they look like.
const PARTS_THAT_TELL: usize = 100;
/// A remote's ids stay in memory with the task, and some are written again with each change to it.
pub(crate) const REMOTE_ID_BYTES: usize = 4096;

/// What a runner that gives up knows about its latest send.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SendOutcome {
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

    /// Whether this change both gives the task to a new remote run and marks it, so that nothing has been sent yet.
    pub fn claims_for_remote_send(&self, before: &Progress) -> bool {
        let after = &self.change.progress;
        after.lease > before.lease
            && (before.delivery != Delivery::Sending && after.delivery == Delivery::Sending)
            && matches!(self.facts.target.kind, TargetKind::Remote | TargetKind::Endpoint)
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

    pub fn fail(&mut self, failure: SendOutcome, reason: &str) {
        match failure {
            SendOutcome::Undelivered => self.clear_mark(None),
            SendOutcome::Unconfirmed => {}
            SendOutcome::Delivered => self.progress().delivery = Delivery::Delivered,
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
        if longest_id_in(&event) > REMOTE_ID_BYTES {
            let reason = format!(
                "The agent's id for its task, its context or an artifact is longer than {REMOTE_ID_BYTES} bytes."
            );
            return self.fail(SendOutcome::Delivered, &reason);
        }
        // Some remotes answer a follow-up under a new id.
        if is_first_reply
            && let StreamEvent::Task(task) = &event
            && !task.id.is_empty()
        {
            self.progress().remote.task_id = Some(task.id.clone());
        }
        match event {
            StreamEvent::Task(task) => self.reconcile(task, is_first_reply),
            StreamEvent::Message(message) => self.report_message(message, is_first_reply),
            StreamEvent::Status(update) => {
                self.learn_ids(Some(update.task_id), Some(update.context_id));
                self.report_status(update.status, update.metadata, Vec::new());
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

    /// A message in place of a task is the whole answer. In mid-task it is a reply that leaves the task as it is.
    fn report_message(&mut self, mut message: Message, is_first_reply: bool) {
        self.learn_ids(None, message.context_id.take());
        self.progress().remote.bare_reply = is_first_reply && self.transcript.turns() == 1;
        if is_first_reply {
            let status = TaskStatus { state: TaskState::Completed, message: Some(message), timestamp: None };
            self.report_status(status, Metadata::new(), Vec::new());
        } else if !message.parts.is_empty() {
            self.set_status_of_kind(self.state(), Some(message), StatusKind::Remark);
        }
    }

    fn report_status(&mut self, status: TaskStatus, metadata: Metadata, history: Vec<Message>) {
        let state = self.state_after(status.state);
        if state.is_interrupted() {
            self.progress().remote.asked_at = status.timestamp;
        }
        let message = status.message.filter(|message| !message.parts.is_empty());
        if state != self.state() || message.is_some() || !metadata.is_empty() {
            self.set_status_with_history(state, message, metadata, history);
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

    /// Whether a chunk continues one text. Some servers keep each appended chunk as a part, and others the text whole.
    /// A client that reads only the first part works with the latter, so a model's tokens, which begin with their
    /// spaces, are shown whole.
    pub(super) fn is_piece_of_one_text(&self, chunk: &Artifact) -> bool {
        let is_token = || chunk.parts.first().and_then(Part::as_text).is_some_and(|text| text.starts_with(' '));
        let is_one_of_many = || self.transcript.parts_in(&chunk.artifact_id) >= PARTS_THAT_TELL;
        let is_ours = self.facts.target.kind == TargetKind::Mailbox || chunk.artifact_id == MESSAGE_ARTIFACT;
        is_ours || is_token() || is_one_of_many()
    }

    /// Stores only how the remote's whole task differs from ours, so that polling an unchanged task stores nothing.
    fn reconcile(&mut self, remote: Task, is_first_reply: bool) {
        let held = self.transcript;
        self.learn_ids(Some(remote.id), Some(remote.context_id));
        let is_over = remote.status.state.is_settled();
        let artifacts = by_id(remote.artifacts);
        // A task without any artifacts may only have left them out. But one that opens a later turn so has dropped them.
        let lists_all = is_first_reply || (is_over && artifacts.keys().any(|id| id != MESSAGE_ARTIFACT));
        let is_dropped =
            |id: &&String| !artifacts.contains_key(*id) && (lists_all || (is_over && *id == MESSAGE_ARTIFACT));
        let ours = held.artifact_ids().chain(&self.written_artifacts);
        self.withdraw(ours.filter(is_dropped).cloned().collect());
        for artifact in artifacts.into_values() {
            self.reconcile_artifact(artifact, is_over);
        }

        let mut metadata = remote.metadata;
        metadata.retain(|key, value| held.metadata().get(key) != Some(value));
        if !self.shows(&remote.status) {
            let history = if is_over { self.not_yet_in_history(remote.history) } else { Vec::new() };
            self.report_status(remote.status, metadata, history);
        } else if !metadata.is_empty() {
            self.push(Event::Metadata(metadata));
        }
    }

    /// Whether the task's status says the same, or only adds a remark to that question.
    fn shows(&self, status: &TaskStatus) -> bool {
        let says_the_same = |held: &TaskStatus| {
            held.message.as_ref().map(|message| &message.parts) == status.message.as_ref().map(|message| &message.parts)
        };
        let question = self.transcript.question().filter(|_| self.state().is_interrupted());
        self.state_after(status.state) == self.state()
            && (says_the_same(self.transcript.status()) || question.is_some_and(says_the_same))
    }

    /// The agent's messages among `messages`, less those of earlier turns.
    fn not_yet_in_history(&self, mut messages: Vec<Message>) -> Vec<Message> {
        messages.retain(|message| message.role == Role::Agent);
        if !messages.is_empty() {
            let known: HashSet<_> = self.transcript.task().history.iter().map(|held| &held.message_id).collect();
            let is_known = |message: &Message| {
                let mut history = self.transcript.task().history.iter();
                known.contains(&message.message_id) && history.any(|held| held.parts == message.parts)
            };
            messages.retain(|message| !is_known(message));
        }
        messages
    }

    fn reconcile_artifact(&mut self, mut artifact: Artifact, is_over: bool) {
        let held = self.artifact_as_drafted(&artifact.artifact_id);
        match held.as_deref() {
            Some(held) if say_the_same(&held.parts, &artifact.parts) && !(is_over && says_more(&artifact, held)) => {}
            // A caller's stream then carries only the new parts.
            Some(held) if !is_over && artifact.parts.starts_with(&held.parts) => {
                artifact.parts.drain(..held.parts.len());
                self.write_artifact(artifact, true, false, Metadata::new());
            }
            _ => self.write_artifact(artifact, false, is_over, Metadata::new()),
        }
    }
}

impl<'a> Draft<'a> {
    /// An artifact with the events of this change applied.
    fn artifact_as_drafted(&self, id: &str) -> Option<Cow<'a, Artifact>> {
        let mut held = self.transcript.artifact(id).map(Cow::Borrowed);
        if !self.written_artifacts.contains(id) {
            return held;
        }
        for event in &self.change.events {
            match (event, &mut held) {
                (Event::Withdrawn(ids), _) if ids.contains(id) => held = None,
                _ if event.artifact_id() != Some(id) => {}
                (Event::Artifact { artifact, append: true, .. }, Some(held)) => {
                    held.to_mut().parts.extend_from_slice(&artifact.parts);
                }
                (Event::Artifact { artifact, .. }, _) => held = Some(Cow::Owned(artifact.clone())),
                _ => {}
            }
        }
        held
    }
}

/// The length of the longest of the remote's ids for the task, its context and its artifacts.
fn longest_id_in(event: &StreamEvent) -> usize {
    let (ids, artifacts): ([&str; 2], &[Artifact]) = match event {
        StreamEvent::Task(task) => ([&task.id, &task.context_id], &task.artifacts),
        StreamEvent::Message(message) => (["", message.context_id.as_deref().unwrap_or_default()], &[]),
        StreamEvent::Status(update) => ([&update.task_id, &update.context_id], &[]),
        StreamEvent::Artifact(update) => ([&update.task_id, &update.context_id], slice::from_ref(&update.artifact)),
    };
    let of_artifacts = artifacts.iter().map(|artifact| artifact.artifact_id.len());
    ids.into_iter().map(str::len).chain(of_artifacts).max().unwrap_or_default()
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

/// Whether they differ at most in where their text is cut.
fn say_the_same(one: &[Part], other: &[Part]) -> bool {
    one == other || (one.len() != other.len() && joined(one) == joined(other))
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
