//! A task's content: its entries, folded.

mod partial;

use std::{
    collections::{BTreeSet, HashMap},
    mem,
    sync::{Arc, LazyLock, atomic::AtomicBool},
};

use postern_domain::Timestamp;
use postern_protocol::{
    Artifact, Content, ErrorKind, Message, Metadata, Part, Role, Task, TaskState, TaskStatus, text_of,
};
use postern_rules::answers_only;
use postern_store::ledger::TaskFacts;
use uuid::Uuid;

pub(crate) use self::partial::Needs;
use self::partial::{Lacks, only_id};
use crate::{
    FollowUpRefusal,
    event::{Entry, Event, SendDetails, StatusKind},
    splice::{Splice, is_same_kind, is_worth_splicing},
};

/// A task's content, folded from its entries.
#[derive(Clone, Debug)]
pub(crate) struct Transcript {
    task: Task,
    status_kind: StatusKind,
    /// The status message is the agent's last in the history too.
    is_status_in_history: bool,
    /// The latest long progress message once it is superseded, since a later one may be a splice of it.
    long_progress: Vec<Part>,
    /// Where each artifact is, so that many artifacts cost no more each than one.
    artifact_positions: HashMap<String, usize>,
    /// How many pieces have been appended to each artifact whose parts are lacking.
    dropped_parts: HashMap<String, usize>,
    /// The ids of the artifacts whose latest version is stored only as a splice.
    spliced: BTreeSet<String>,
    /// The ids of the artifacts whose pieces of text a caller is shown as one part.
    joined: BTreeSet<String>,
    /// What came with each of the caller's messages, in order.
    requests: Vec<SendDetails>,
    /// The status with which the agent last asked for something.
    question: Option<Box<TaskStatus>>,
    /// Of the caller's latest message.
    refusal: Option<Box<FollowUpRefusal>>,
    /// The pieces of a mailbox's answer that the caller has not been shown.
    withheld: Vec<Part>,
    /// What came with the caller's latest request to cancel.
    pub cancel_metadata: Metadata,
    lacks: Lacks,
    /// Set by asking for what is lacking, here or in a clone.
    missed: Option<Arc<AtomicBool>>,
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
            status_kind: StatusKind::Lasting,
            is_status_in_history: false,
            long_progress: Vec::new(),
            artifact_positions: HashMap::new(),
            dropped_parts: HashMap::new(),
            spliced: BTreeSet::new(),
            joined: BTreeSet::new(),
            requests: Vec::new(),
            question: None,
            refusal: None,
            withheld: Vec::new(),
            cancel_metadata: Metadata::new(),
            lacks: Lacks::default(),
            missed: None,
        }
    }

    pub fn apply(&mut self, entry: Entry) {
        entry.events.into_iter().for_each(|event| self.apply_event(event, entry.at));
    }

    /// The same, and returns the entry as listeners get it: with whole parts in place of each splice, unless those
    /// are lacking.
    pub fn apply_and_expand(&mut self, mut entry: Entry) -> Entry {
        for event in &mut entry.events {
            self.apply_event(event.clone(), entry.at);
            match event {
                Event::Status { message, splice: splice @ Some(_), .. } if !self.lacks.status => {
                    (*message, *splice) = (self.task.status.message.clone(), None);
                }
                Event::Artifact { artifact, splice: splice @ Some(_), .. } if !self.lacks.artifacts => {
                    *artifact = self.task.artifacts[self.artifact_positions[&artifact.artifact_id]].clone();
                    *splice = None;
                }
                _ => {}
            }
        }
        entry
    }

    /// Returns this transcript's `entries` for someone who reads them afterwards: of restatements, only the latest.
    pub fn timeline(&self, mut entries: Vec<Entry>) -> Vec<Entry> {
        let mut statuses = entries.iter().flat_map(|entry| &entry.events).filter(|e| matches!(e, Event::Status { .. }));
        let TaskStatus { state, message, .. } = &self.task.status;
        let status = statuses.next_back().filter(|latest| latest.is_spliced());
        let status = status.map(|_| Event::status(*state, message.clone(), StatusKind::Progress));
        let latest = self.spliced_artifacts().cloned().map(Event::whole_artifact).chain(status);

        entries.iter_mut().for_each(|entry| entry.events.retain(|event| !event.is_spliced()));
        if let Some(last) = entries.last_mut() {
            last.events.extend(latest);
        }
        entries.retain(|entry| !entry.events.is_empty());
        entries
    }

    fn apply_event(&mut self, event: Event, at: Timestamp) {
        match event {
            Event::Received { message, mut request } => {
                // The question comes before its answer.
                self.supersede_status_message();
                self.add_to_history([message]);
                if self.lacks.history {
                    request.metadata = Metadata::new();
                }
                self.requests.push(request);
                self.refusal = None;
            }
            Event::Status { state, mut message, metadata, kind, history, splice } => {
                self.supersede_status_message();
                self.is_status_in_history =
                    history.last().zip(message.as_ref()).is_some_and(|(last, shown)| last.parts == shown.parts);
                self.add_to_history(history);
                self.task.metadata.extend(metadata);
                if let Some((message, splice)) = message.as_mut().zip(splice).filter(|_| !self.lacks.status) {
                    message.parts = mem::take(&mut self.long_progress);
                    splice.apply(&mut message.parts);
                    message.task_id = Some(self.task.id.clone());
                    message.context_id = Some(self.task.context_id.clone());
                }
                self.set_status(TaskStatus { state, message, timestamp: Some(at) }, kind);
            }
            Event::Artifact { artifact, append: true, joins, .. } if self.has_artifact(&artifact.artifact_id) => {
                self.append(artifact, joins);
            }
            Event::Artifact { artifact, splice, .. } => self.replace(artifact, splice),
            Event::Withdrawn(ids) => self.withdraw(&ids),
            Event::Metadata(metadata) => self.task.metadata.extend(metadata),
            Event::Withheld { .. } if self.lacks.artifacts => {}
            Event::Withheld { parts, append: true } => self.withheld.extend(parts),
            Event::Withheld { parts, append: false } => self.withheld = parts,
            Event::CancelMetadata(metadata) => self.cancel_metadata = metadata,
            Event::Note(_) => {}
        }
        if self.lacks.status {
            (self.task.status.message, self.task.metadata) = (None, Metadata::new());
        }
    }

    fn add_to_history(&mut self, messages: impl IntoIterator<Item = Message>) {
        if !self.lacks.history {
            self.task.history.extend(messages);
        }
    }

    fn supersede_status_message(&mut self) {
        let Some(message) = self.task.status.message.take() else { return };
        if self.status_kind == StatusKind::Progress {
            if is_worth_splicing(&message.parts) {
                self.long_progress = message.parts;
            }
        } else if !self.is_status_in_history && self.status_kind != StatusKind::Waiting {
            self.add_to_history([message]);
        }
    }

    fn set_status(&mut self, status: TaskStatus, kind: StatusKind) {
        match kind {
            StatusKind::Lasting if status.state.is_interrupted() => self.question = Some(Box::new(status.clone())),
            StatusKind::Refusal { code, may_have_arrived } => {
                // A repeat of a message that never arrived is no retry.
                if let Some(request) = self.requests.last_mut().filter(|_| !may_have_arrived) {
                    request.retry_key = None;
                }
                let reason = status.message.as_ref().and_then(|message| message.parts.first()?.as_text());
                self.refusal = Some(Box::new(FollowUpRefusal {
                    error: ErrorKind::from_code(code).unwrap_or(ErrorKind::Internal),
                    reason: reason.unwrap_or_default().trim_end().into(),
                    may_have_arrived,
                }));
            }
            _ => {}
        }
        (self.task.status, self.status_kind) = (status, kind);
    }

    fn append(&mut self, chunk: Artifact, joins: bool) {
        let held = &mut self.task.artifacts[self.artifact_positions[&chunk.artifact_id]];
        if self.lacks.artifacts {
            *self.dropped_parts.entry(chunk.artifact_id.clone()).or_default() += chunk.parts.len();
        } else {
            held.metadata.extend(chunk.metadata);
            held.parts.extend(chunk.parts);
        }
        if joins {
            self.joined.insert(chunk.artifact_id);
        }
    }

    fn replace(&mut self, mut artifact: Artifact, splice: Option<Box<Splice>>) {
        let artifacts = &mut self.task.artifacts;
        let position = *self.artifact_positions.entry(artifact.artifact_id.clone()).or_insert(artifacts.len());
        if position == artifacts.len() {
            artifacts.push(Artifact::default());
        }
        if self.lacks.artifacts {
            only_id(&mut artifact);
            self.dropped_parts.remove(&artifact.artifact_id);
        }
        if let Some(splice) = splice {
            if !self.lacks.artifacts {
                artifact.parts = mem::take(&mut artifacts[position].parts);
                splice.apply(&mut artifact.parts);
            }
            self.spliced.insert(artifact.artifact_id.clone());
        } else {
            self.spliced.remove(&artifact.artifact_id);
        }
        self.joined.remove(&artifact.artifact_id);
        artifacts[position] = artifact;
    }

    fn withdraw(&mut self, ids: &BTreeSet<String>) {
        self.task.artifacts.retain(|artifact| !ids.contains(&artifact.artifact_id));
        let kept = self.task.artifacts.iter().map(|artifact| artifact.artifact_id.clone());
        self.artifact_positions = kept.zip(0..).collect();
    }

    pub fn task(&self) -> &Task {
        self.miss_if(!self.is_whole());
        &self.task
    }

    pub fn state(&self) -> TaskState {
        self.task.status.state
    }

    pub fn status(&self) -> &TaskStatus {
        self.miss_if(self.lacks.status);
        &self.task.status
    }

    pub fn metadata(&self) -> &Metadata {
        self.miss_if(self.lacks.status);
        &self.task.metadata
    }

    pub fn artifact(&self, id: &str) -> Option<&Artifact> {
        let position = *self.artifact_positions.get(id)?;
        self.miss_if(self.lacks.artifacts);
        Some(&self.task.artifacts[position])
    }

    pub fn has_artifact(&self, id: &str) -> bool {
        self.artifact_positions.contains_key(id)
    }

    pub fn artifact_ids(&self) -> impl Iterator<Item = &String> {
        self.task.artifacts.iter().map(|artifact| &artifact.artifact_id)
    }

    /// How many parts an artifact has at least.
    pub fn parts_in(&self, id: &str) -> usize {
        let held = self.artifact_positions.get(id).map_or(0, |&position| self.task.artifacts[position].parts.len());
        held + self.dropped_parts.get(id).copied().unwrap_or_default()
    }

    pub fn withheld(&self) -> &[Part] {
        self.miss_if(self.lacks.artifacts);
        &self.withheld
    }

    pub fn spliced_artifacts(&self) -> impl Iterator<Item = &Artifact> {
        self.spliced.iter().filter_map(|id| self.artifact(id))
    }

    /// What the next progress message may be a splice of.
    pub fn long_progress(&self) -> &[Part] {
        let shown = self.status().message.as_ref().filter(|_| self.status_kind == StatusKind::Progress);
        shown.map(|message| &message.parts).filter(|parts| is_worth_splicing(parts)).unwrap_or(&self.long_progress)
    }

    /// A copy of the task as its caller may see it, with no more than `needs`.
    pub fn snapshot(&self, needs: Needs) -> Task {
        if !self.requests.last().is_some_and(|request| request.answers_only) {
            return self.unfiltered(needs);
        }
        let whole =
            self.unfiltered(Needs { history_length: needs.history_length.filter(|length| *length == 0), ..needs });
        let mut task = answers_only::task(whole, self.status_kind == StatusKind::Progress);
        task.history.drain(..task.history.len().saturating_sub(needs.history_length.unwrap_or(usize::MAX)));
        task
    }

    /// The same with all that the agent said, for its owner.
    pub fn unfiltered(&self, needs: Needs) -> Task {
        let Needs { history_length, artifacts: with_artifacts } = needs;
        let Task { id, context_id, status, artifacts, metadata, .. } = &self.task;
        self.miss_if(self.missed.is_some() && self.size_of(needs).is_none());
        Task {
            id: id.clone(),
            context_id: context_id.clone(),
            status: status.clone(),
            artifacts: artifacts.iter().filter(|_| with_artifacts).map(|artifact| self.as_shown(artifact)).collect(),
            history: self.newest_messages(history_length).to_vec(),
            metadata: metadata.clone(),
        }
    }

    fn newest_messages(&self, count: Option<usize>) -> &[Message] {
        let history = &self.task.history;
        &history[history.len().saturating_sub(count.unwrap_or(usize::MAX))..]
    }

    fn as_shown(&self, artifact: &Artifact) -> Artifact {
        let Artifact { artifact_id, parts, name, description, metadata, extensions } = artifact;
        Artifact {
            parts: if self.joined.contains(artifact_id) { joined(parts) } else { parts.clone() },
            artifact_id: artifact_id.clone(),
            name: name.clone(),
            description: description.clone(),
            metadata: metadata.clone(),
            extensions: extensions.clone(),
        }
    }

    /// How many messages the caller has sent.
    pub fn turns(&self) -> usize {
        self.requests.len()
    }

    /// The caller's latest message.
    pub fn latest(&self) -> (&Message, &SendDetails) {
        static LACKING: LazyLock<Message> = LazyLock::new(Message::default);
        self.miss_if(self.lacks.history);
        let message = self.task.history.iter().rfind(|message| message.role == Role::User);
        (message.unwrap_or(&LACKING), self.latest_request())
    }

    /// Lacks its metadata whenever the history is lacking.
    pub fn latest_request(&self) -> &SendDetails {
        self.requests.last().expect("a stored task begins with its caller's message")
    }

    pub fn question(&self) -> Option<&TaskStatus> {
        self.question.as_deref()
    }

    pub fn refusal(&self) -> Option<&FollowUpRefusal> {
        self.refusal.as_deref()
    }

    /// Whether the message with this key has, or may have, reached the agent.
    pub fn has_received(&self, retry_key: Uuid) -> bool {
        self.requests.iter().any(|request| request.retry_key == Some(retry_key))
    }

    /// Whether this is the key of the latest message, and that was refused without proof that it did not arrive.
    pub fn is_in_doubt(&self, retry_key: Uuid) -> bool {
        self.refusal.is_some() && self.requests.last().is_some_and(|request| request.retry_key == Some(retry_key))
    }
}

/// Makes one part of each run of texts that differ in nothing else.
pub(crate) fn joined(parts: &[Part]) -> Vec<Part> {
    let runs = parts
        .chunk_by(|one, other| one.as_text().is_some() && is_same_kind(one, other) && one.metadata == other.metadata);
    let join = |run: &[Part]| match run {
        [only] => only.clone(),
        _ => Part { content: Content::Text(text_of(run)), ..run[0].clone() },
    };
    runs.map(join).collect()
}
