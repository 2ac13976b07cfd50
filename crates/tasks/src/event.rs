//! What happens to a task. These are stored as JSON, so their shape is part of the data format.

use std::collections::BTreeSet;

use postern_domain::{CheckName, Groups, Timestamp};
use postern_protocol::{
    Artifact, ArtifactUpdate, Message, Metadata, Part, StatusUpdate, StreamEvent, TaskState, TaskStatus,
};
use postern_rules::answers_only;
use postern_store::{StoreError, json::known_or_default, ledger::TaskFacts};
use postern_telemetry::TraceParent;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::{later_events, splice::Splice};

/// The events of one commit.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    #[serde(with = "chrono::serde::ts_milliseconds")]
    pub at: Timestamp,
    pub events: Vec<Event>,
}

/// One thing that happened to a task.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Event {
    Received {
        message: Message,
        #[serde(default, skip_serializing_if = "is_default")]
        request: SendDetails,
    },
    Status {
        state: TaskState,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        message: Option<Message>,
        #[serde(default, skip_serializing_if = "is_default")]
        metadata: Metadata,
        #[serde(default, skip_serializing_if = "is_default", deserialize_with = "known_or_default")]
        kind: StatusKind,
        /// The agent's messages that enter the task's history with this status, and are not streamed.
        #[serde(default, skip_serializing_if = "is_default")]
        history: Vec<Message>,
        /// Stands for the message's parts, as a change to the latest long progress message.
        #[serde(default, skip_serializing_if = "is_default")]
        splice: Option<Box<Splice>>,
    },
    Artifact {
        artifact: Artifact,
        #[serde(default, skip_serializing_if = "is_default")]
        append: bool,
        #[serde(default, skip_serializing_if = "is_default")]
        last_chunk: bool,
        #[serde(default, skip_serializing_if = "is_default")]
        metadata: Metadata,
        /// The artifact's pieces of text are shown as one part.
        #[serde(default, skip_serializing_if = "is_default")]
        joins: bool,
        /// Stands for the artifact's parts, as a change to those that they replace.
        #[serde(default, skip_serializing_if = "is_default")]
        splice: Option<Box<Splice>>,
    },
    /// The ids of artifacts that the agent no longer has.
    Withdrawn(BTreeSet<String>),
    /// A piece of a mailbox's answer, which the caller gets only once it is whole.
    Withheld {
        parts: Vec<Part>,
        #[serde(default, skip_serializing_if = "is_default")]
        append: bool,
    },
    /// What came with the caller's request to cancel.
    CancelMetadata(Metadata),
    /// Keys added to the task's own metadata.
    Metadata(Metadata),
    /// A delivery attempt or a takeover. Shown to the agent's owner, never to the caller.
    Note(String),
}

/// What a status's message is to its task.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StatusKind {
    /// A question or an outcome. It enters the history when it is superseded.
    #[default]
    Lasting,
    /// News for whoever is listening. It is gone when it is superseded.
    Progress,
    /// Postern's own word on what the caller's message waits for. It too is gone when it is superseded.
    Waiting,
    /// The agent's reply to a later message, which leaves the task as it was. A question that was open still is.
    Remark,
    /// Why the agent has not taken the caller's latest message, or may not have, with the code of an A2A error.
    Refusal { code: i64, may_have_arrived: bool },
}

/// What came with a message in the request that sent it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct SendDetails {
    #[serde(skip_serializing_if = "is_default")]
    pub metadata: Metadata,
    #[serde(skip_serializing_if = "is_default")]
    pub accepted_output_modes: Vec<String>,
    /// Those that the caller asked for by header.
    #[serde(skip_serializing_if = "is_default")]
    pub extensions: Vec<String>,
    /// The caller's headers that the remote's `forward_headers` names.
    #[serde(skip_serializing_if = "is_default")]
    pub headers: Vec<(String, String)>,
    /// How many gateways the message had already passed.
    #[serde(skip_serializing_if = "is_default")]
    pub hops: u32,
    /// Only an agent's own key may cause a call signed as that agent.
    #[serde(skip_serializing_if = "is_default")]
    pub by_agent_key: bool,
    /// The context may have earlier tasks. If not, nothing need be looked up.
    #[serde(skip_serializing_if = "is_default")]
    pub names_context: bool,
    /// Recognises a retry of a follow-up. A task's first message is found by the task's own key.
    #[serde(skip_serializing_if = "is_default")]
    pub retry_key: Option<Uuid>,
    /// In an answer: the state that the answered task had reached.
    #[serde(skip_serializing_if = "is_default")]
    pub outcome: Option<TaskState>,
    #[serde(skip_serializing_if = "is_default")]
    pub trace: Option<TraceParent>,
    /// A rule lets its sender see only states, questions and answers.
    #[serde(skip_serializing_if = "is_default")]
    pub answers_only: bool,
    /// The checks that are to see the answer to it.
    #[serde(skip_serializing_if = "is_default")]
    pub answer_checks: Vec<CheckName>,
    /// Its sender's, if the remote is told them in a caller token.
    #[serde(skip_serializing_if = "is_default")]
    pub groups: Groups,
}

pub(crate) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

impl Event {
    pub(crate) fn status(state: TaskState, message: Option<Message>, kind: StatusKind) -> Self {
        Self::Status { state, message, metadata: Metadata::new(), kind, history: Vec::new(), splice: None }
    }

    pub(crate) fn whole_artifact(artifact: Artifact) -> Self {
        let metadata = Metadata::new();
        Self::Artifact { artifact, append: false, last_chunk: false, metadata, joins: false, splice: None }
    }

    pub(crate) fn artifact_id(&self) -> Option<&str> {
        if let Self::Artifact { artifact, .. } = self { Some(&artifact.artifact_id) } else { None }
    }

    pub(crate) fn is_spliced(&self) -> bool {
        matches!(self, Self::Status { splice: Some(_), .. } | Self::Artifact { splice: Some(_), .. })
    }
}

impl Event {
    /// What is left of it in a timeline under `output: "answers"`.
    pub(crate) fn answers_only(self) -> Option<Self> {
        match self {
            Self::Status { state, message, kind, .. } => {
                let status = TaskStatus { state, message, timestamp: None };
                Some(Self::status(state, answers_only::status(status, kind == StatusKind::Progress).message, kind))
            }
            Self::Artifact { artifact, append, last_chunk, joins, .. } => {
                let (artifact, metadata) = (answers_only::artifact(artifact), Metadata::new());
                Some(Self::Artifact { artifact, append, last_chunk, joins, metadata, splice: None })
            }
            Self::Received { .. } | Self::Withdrawn(_) => Some(self),
            Self::Metadata(_) | Self::Note(_) | Self::Withheld { .. } | Self::CancelMetadata(_) => None,
        }
    }
}

impl Entry {
    pub(crate) fn read(stored: &postern_store::ledger::EntryRow) -> Result<Self, StoreError> {
        serde_json::from_str(&stored.body).or_else(|_| later_events::read(&stored.body)).map_err(StoreError::corrupt)
    }

    /// The events that the caller is told of. A later event supersedes one that is still spliced.
    pub(crate) fn into_updates(self, task: &TaskFacts, is_answers_only: bool) -> impl Iterator<Item = StreamEvent> {
        self.events.into_iter().filter(|event| !event.is_spliced()).filter_map(move |event| {
            let (task_id, context_id) = (task.id.to_string(), task.context_id.clone());
            match event {
                Event::Status { state, message, metadata, kind, .. } => {
                    let status = TaskStatus { state, message, timestamp: Some(self.at) };
                    let update = StatusUpdate { task_id, context_id, status, metadata };
                    Some(StreamEvent::Status(match is_answers_only {
                        true => answers_only::status_update(update, kind == StatusKind::Progress),
                        false => update,
                    }))
                }
                Event::Artifact { artifact, append, last_chunk, metadata, .. } => {
                    let update = ArtifactUpdate { task_id, context_id, artifact, append, last_chunk, metadata };
                    let shown = if is_answers_only { answers_only::artifact_update(update) } else { Some(update) };
                    shown.map(StreamEvent::Artifact)
                }
                Event::Received { .. } | Event::Withdrawn(_) | Event::Metadata(_) | Event::Note(_) => None,
                Event::Withheld { .. } | Event::CancelMetadata(_) => None,
            }
        })
    }
}
