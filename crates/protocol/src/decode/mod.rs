//! Reads the model from either generation's spelling, and from the looser forms met in the field.
//!
//! Each wire struct has every member that any spelling uses, all optional, so one pass reads it with no buffering.
//! The snake-case aliases are ProtoJSON's: a parser must accept a field's original name.

mod filled;
mod part;
mod push;
pub(crate) mod scalars;

use serde::{Deserialize, Deserializer, de};

use self::{
    filled::{Filled, HasParts},
    scalars::{non_empty, timestamp},
};
use crate::{
    Artifact, ArtifactUpdate, Json, Message, Metadata, Part, PushConfig, Role, StatusUpdate, StreamEvent, Task,
    TaskState, TaskStatus,
};
pub(crate) use push::WirePushConfig;

/// What is wrong with a value, which becomes the error of the field being read.
type DecodeProblem = &'static str;

macro_rules! deserialize_through {
    ($($model:ty: $wire:ty => $convert:expr;)*) => {$(
        impl<'de> Deserialize<'de> for $model {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                let converted: Result<Self, DecodeProblem> = $convert(<$wire>::deserialize(deserializer)?);
                converted.map_err(de::Error::custom)
            }
        }
    )*};
}

deserialize_through! {
    StreamEvent: WireObject => WireObject::into_event;
    Task: WireObject => WireObject::into_task;
    Message: WireMessage => |wire: WireMessage| Ok(wire.into());
    StatusUpdate: WireObject => WireObject::into_status_update;
    ArtifactUpdate: WireObject => WireObject::into_artifact_update;
    TaskStatus: WireStatus => |wire: WireStatus| Ok(wire.into());
    Artifact: WireArtifact => |wire: WireArtifact| Ok(wire.into_artifact(0));
    Part: part::WirePart => part::WirePart::into_part;
    PushConfig: WirePushConfig => WirePushConfig::into_config;
}

/// A task, a message or an event, flat as in 0.3 or under its name as in 1.0.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase", expecting = "an object")]
struct WireObject {
    task: Option<Box<Task>>,
    message: Option<Box<Message>>,
    #[serde(alias = "status_update")]
    status_update: Option<Box<StatusUpdate>>,
    #[serde(alias = "artifact_update")]
    artifact_update: Option<Box<ArtifactUpdate>>,

    kind: Option<String>,
    id: Option<String>,
    #[serde(alias = "task_id")]
    task_id: Option<String>,
    #[serde(alias = "context_id")]
    context_id: Option<String>,
    metadata: Option<Metadata>,

    status: Option<TaskStatus>,
    artifacts: Option<Filled<WireArtifact>>,
    history: Option<Filled<Message>>,

    artifact: Option<WireArtifact>,
    append: Option<bool>,
    #[serde(alias = "last_chunk")]
    last_chunk: Option<bool>,

    #[serde(alias = "message_id")]
    message_id: Option<String>,
    role: Option<Role>,
    parts: Option<Vec<Part>>,
    extensions: Option<Vec<String>>,
    #[serde(alias = "reference_task_ids")]
    reference_task_ids: Option<Vec<String>>,
}

impl WireObject {
    fn into_event(self) -> Result<StreamEvent, DecodeProblem> {
        match self {
            Self { task: Some(task), .. } => Ok(StreamEvent::Task(*task)),
            Self { status_update: Some(update), .. } => Ok(StreamEvent::Status(*update)),
            Self { artifact_update: Some(update), .. } => Ok(StreamEvent::Artifact(*update)),
            Self { artifact: Some(_), .. } => self.into_artifact_update().map(StreamEvent::Artifact),
            Self { status: Some(_), .. } if self.is_status_update() => {
                self.into_status_update().map(StreamEvent::Status)
            }
            Self { status: Some(_), .. } => self.into_task().map(StreamEvent::Task),
            Self { message: Some(message), .. } => Ok(StreamEvent::Message(*message)),
            Self { parts: Some(_), .. } => Ok(StreamEvent::Message(self.into_message())),
            _ => Err("expected a task, a message, a status update or an artifact update"),
        }
    }

    fn is_status_update(&self) -> bool {
        self.kind.as_deref().map_or(self.id.is_none(), |kind| kind == "status-update")
    }

    fn into_task(self) -> Result<Task, DecodeProblem> {
        let artifacts = self.artifacts.map_or_else(Vec::new, Filled::into_vec).into_iter().enumerate();
        Ok(Task {
            id: self.id.ok_or("a task needs `id`")?,
            context_id: self.context_id.unwrap_or_default(),
            status: self.status.ok_or("a task needs `status`")?,
            artifacts: artifacts.map(|(position, artifact)| artifact.into_artifact(position)).collect(),
            history: self.history.map_or_else(Vec::new, Filled::into_vec),
            metadata: self.metadata.unwrap_or_default(),
        })
    }

    fn into_message(self) -> Message {
        let Self {
            kind, message_id, role, parts, context_id, task_id, metadata, extensions, reference_task_ids, ..
        } = self;
        WireMessage { kind, message_id, role, parts, context_id, task_id, metadata, extensions, reference_task_ids }
            .into()
    }

    fn into_status_update(self) -> Result<StatusUpdate, DecodeProblem> {
        Ok(StatusUpdate {
            task_id: self.task_id.or(self.id).unwrap_or_default(),
            context_id: self.context_id.unwrap_or_default(),
            status: self.status.ok_or("a status update needs `status`")?,
            metadata: self.metadata.unwrap_or_default(),
        })
    }

    fn into_artifact_update(self) -> Result<ArtifactUpdate, DecodeProblem> {
        let artifact = self.artifact.ok_or("an artifact update needs `artifact`")?;
        Ok(ArtifactUpdate {
            task_id: self.task_id.or(self.id).unwrap_or_default(),
            context_id: self.context_id.unwrap_or_default(),
            append: self.append.or(artifact.append).unwrap_or(false),
            last_chunk: self.last_chunk.or(artifact.last_chunk).unwrap_or(false),
            artifact: artifact.into_artifact(0),
            metadata: self.metadata.unwrap_or_default(),
        })
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", expecting = "a message object")]
pub(crate) struct WireMessage {
    pub kind: Option<String>,
    #[serde(alias = "message_id")]
    message_id: Option<String>,
    pub role: Option<Role>,
    parts: Option<Vec<Part>>,
    #[serde(alias = "context_id")]
    context_id: Option<String>,
    #[serde(alias = "task_id")]
    task_id: Option<String>,
    metadata: Option<Metadata>,
    extensions: Option<Vec<String>>,
    #[serde(alias = "reference_task_ids")]
    reference_task_ids: Option<Vec<String>>,
}

impl From<WireMessage> for Message {
    fn from(wire: WireMessage) -> Self {
        Self {
            message_id: wire.message_id.unwrap_or_default(),
            role: wire.role.unwrap_or(Role::Agent),
            parts: wire.parts.unwrap_or_default(),
            context_id: non_empty(wire.context_id),
            task_id: non_empty(wire.task_id),
            metadata: wire.metadata.unwrap_or_default(),
            extensions: wire.extensions.unwrap_or_default(),
            reference_task_ids: wire.reference_task_ids.unwrap_or_default(),
        }
    }
}

#[derive(Deserialize)]
#[serde(expecting = "a status object")]
struct WireStatus {
    state: Option<TaskState>,
    message: Option<Message>,
    /// One that is not a text is as good as none.
    timestamp: Option<Json>,
}

impl From<WireStatus> for TaskStatus {
    fn from(wire: WireStatus) -> Self {
        Self {
            state: wire.state.unwrap_or(TaskState::Unknown),
            message: wire.message.filter(Message::has_parts),
            timestamp: wire.timestamp.and_then(|time| timestamp(&serde_json::from_str::<String>(time.as_str()).ok()?)),
        }
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", expecting = "an artifact object")]
struct WireArtifact {
    #[serde(alias = "artifact_id")]
    artifact_id: Option<String>,
    parts: Option<Vec<Part>>,
    name: Option<String>,
    description: Option<String>,
    metadata: Option<Metadata>,
    extensions: Option<Vec<String>>,
    // A2A 0.1 kept these three on the artifact, and some servers still do.
    index: Option<usize>,
    append: Option<bool>,
    last_chunk: Option<bool>,
}

impl WireArtifact {
    fn into_artifact(self, position: usize) -> Artifact {
        Artifact {
            artifact_id: self.artifact_id.unwrap_or_else(|| self.index.unwrap_or(position).to_string()),
            parts: self.parts.unwrap_or_default(),
            name: self.name,
            description: self.description,
            metadata: self.metadata.unwrap_or_default(),
            extensions: self.extensions.unwrap_or_default(),
        }
    }
}

impl HasParts for WireArtifact {
    fn has_parts(&self) -> bool {
        self.parts.as_ref().is_some_and(|parts| !parts.is_empty())
    }
}
