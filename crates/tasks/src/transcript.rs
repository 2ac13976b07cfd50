//! A task's content: its entries, folded.

use std::{
    collections::{BTreeSet, HashMap},
    mem,
};

use postern_protocol::{Artifact, Message, Metadata, Part, Role, Task, TaskState, TaskStatus};
use postern_store::ledger::TaskFacts;
use uuid::Uuid;

use crate::event::{Entry, Event, Request};

#[derive(Clone, Debug)]
pub(crate) struct Transcript {
    task: Task,
    /// Where each artifact is, so that many artifacts cost no more each than one.
    artifact_positions: HashMap<String, usize>,
    /// What came with each of the caller's messages, in order.
    requests: Vec<Request>,
    /// The pieces of a mailbox's answer that the caller has not been shown.
    pub withheld: Vec<Part>,
    /// What came with the caller's latest request to cancel.
    pub cancel_metadata: Metadata,
}

impl Transcript {
    pub fn new(facts: &TaskFacts) -> Self {
        let task = Task {
            id: facts.id.to_string(),
            context_id: facts.context_id.clone(),
            status: TaskStatus { state: TaskState::Submitted, message: None, timestamp: Some(facts.created_at) },
            artifacts: Vec::new(),
            history: Vec::new(),
            metadata: Metadata::new(),
        };
        Self {
            task,
            artifact_positions: HashMap::new(),
            requests: Vec::new(),
            withheld: Vec::new(),
            cancel_metadata: Metadata::new(),
        }
    }

    pub fn apply(&mut self, entry: Entry) {
        for event in entry.events {
            match event {
                Event::Received { message, request } => {
                    // The question comes before its answer.
                    self.task.history.extend(self.task.status.message.take());
                    self.task.history.push(message);
                    self.requests.push(request);
                }
                Event::Status { state, message, metadata } => {
                    self.task.metadata.extend(metadata);
                    let status = TaskStatus { state, message, timestamp: Some(entry.at) };
                    self.task.history.extend(mem::replace(&mut self.task.status, status).message);
                }
                Event::Artifact { artifact, append, .. } => self.apply_artifact(artifact, append),
                Event::Withdrawn(ids) => self.withdraw(&ids),
                Event::Metadata(metadata) => self.task.metadata.extend(metadata),
                Event::Withheld { parts, append: true } => self.withheld.extend(parts),
                Event::Withheld { parts, append: false } => self.withheld = parts,
                Event::CancelMetadata(metadata) => self.cancel_metadata = metadata,
                Event::Note(_) => {}
            }
        }
    }

    fn apply_artifact(&mut self, artifact: Artifact, append: bool) {
        let artifacts = &mut self.task.artifacts;
        match self.artifact_positions.get(&artifact.artifact_id) {
            Some(&position) if append => {
                artifacts[position].parts.extend(artifact.parts);
                artifacts[position].metadata.extend(artifact.metadata);
            }
            Some(&position) => artifacts[position] = artifact,
            None => {
                self.artifact_positions.insert(artifact.artifact_id.clone(), artifacts.len());
                artifacts.push(artifact);
            }
        }
    }

    fn withdraw(&mut self, ids: &BTreeSet<String>) {
        self.task.artifacts.retain(|artifact| !ids.contains(&artifact.artifact_id));
        let kept = self.task.artifacts.iter().map(|artifact| artifact.artifact_id.clone());
        self.artifact_positions = kept.zip(0..).collect();
    }

    pub fn task(&self) -> &Task {
        &self.task
    }

    pub fn artifact(&self, id: &str) -> Option<&Artifact> {
        self.artifact_positions.get(id).map(|&position| &self.task.artifacts[position])
    }

    /// A copy with the newest `history_length` messages, or all of them.
    pub fn snapshot(&self, history_length: Option<usize>, with_artifacts: bool) -> Task {
        let Task { id, context_id, status, artifacts, history, metadata } = &self.task;
        let skipped = history.len().saturating_sub(history_length.unwrap_or(usize::MAX));
        Task {
            id: id.clone(),
            context_id: context_id.clone(),
            status: status.clone(),
            artifacts: if with_artifacts { artifacts.clone() } else { Vec::new() },
            history: history[skipped..].to_vec(),
            metadata: metadata.clone(),
        }
    }

    /// How many messages the caller has sent.
    pub fn turns(&self) -> usize {
        self.requests.len()
    }

    /// The caller's latest message.
    pub fn latest(&self) -> (&Message, &Request) {
        let message = self.task.history.iter().rfind(|message| message.role == Role::User);
        message.zip(self.requests.last()).expect("a stored task begins with its caller's message")
    }

    /// What the agent said just before the caller's latest message.
    pub fn answered_question(&self) -> Option<&Message> {
        let mut earlier = self.task.history.iter().rev().skip_while(|message| message.role != Role::User).skip(1);
        earlier.next().filter(|message| message.role == Role::Agent)
    }

    pub fn has_received(&self, retry_key: Uuid) -> bool {
        self.requests.iter().any(|request| request.retry_key == Some(retry_key))
    }
}
