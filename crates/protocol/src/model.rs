//! Tasks, messages and events, free of either generation's spelling.
//!
//! With serde they are written as A2A 1.0 (`encode`) and read from either generation (`decode`).

use chrono::{DateTime, Utc};

use crate::{Json, Metadata};

/// An A2A task: its status, its artifacts and its history.
#[derive(Clone, Debug, PartialEq)]
pub struct Task {
    pub id: String,
    pub context_id: String,
    pub status: TaskStatus,
    pub artifacts: Vec<Artifact>,
    pub history: Vec<Message>,
    pub metadata: Metadata,
}

impl Task {
    /// What the agent answered: its artifacts or, if it made none, its status message.
    pub fn answer_parts(&self) -> impl Iterator<Item = &Part> {
        let status = self.status.message.iter().filter(|_| self.artifacts.is_empty());
        self.artifacts.iter().flat_map(|artifact| &artifact.parts).chain(status.flat_map(|message| &message.parts))
    }

    pub fn answer(&self) -> String {
        text_of(self.answer_parts())
    }

    /// Adds a chunk to the artifact of the same id, or else replaces or creates that artifact.
    pub fn apply_artifact(&mut self, artifact: Artifact, append: bool) {
        match self.artifacts.iter_mut().rfind(|held| held.artifact_id == artifact.artifact_id) {
            Some(held) if append => {
                held.parts.extend(artifact.parts);
                held.metadata.extend(artifact.metadata);
            }
            Some(held) => *held = artifact,
            None => self.artifacts.push(artifact),
        }
    }
}

/// Joins with nothing between, because a streamed answer is cut into parts anywhere, even inside a word.
pub fn text_of<'a>(parts: impl IntoIterator<Item = &'a Part>) -> String {
    parts.into_iter().filter_map(Part::as_text).collect()
}

/// A task's state, with its message and its time.
#[derive(Clone, Debug, PartialEq)]
pub struct TaskStatus {
    pub state: TaskState,
    pub message: Option<Message>,
    pub timestamp: Option<DateTime<Utc>>,
}

/// Where a task is in its life.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum TaskState {
    Submitted,
    Working,
    InputRequired,
    AuthRequired,
    Completed,
    Failed,
    Canceled,
    Rejected,
    Unknown,
}

impl TaskState {
    pub const ALL: [Self; 9] = [
        Self::Submitted,
        Self::Working,
        Self::InputRequired,
        Self::AuthRequired,
        Self::Completed,
        Self::Failed,
        Self::Canceled,
        Self::Rejected,
        Self::Unknown,
    ];

    pub fn is_terminal(self) -> bool {
        matches!(self, Self::Completed | Self::Failed | Self::Canceled | Self::Rejected)
    }

    pub fn is_interrupted(self) -> bool {
        matches!(self, Self::InputRequired | Self::AuthRequired)
    }

    /// Whether the agent's turn is over, so that a blocking send returns.
    pub fn is_settled(self) -> bool {
        self.is_terminal() || self.is_interrupted()
    }

    /// A task that waits for authorisation may resume with no new message, so its streams stay open.
    pub fn ends_stream(self) -> bool {
        self.is_terminal() || self == Self::InputRequired
    }

    /// The 0.3 spelling, which is also the one shown to people.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Submitted => "submitted",
            Self::Working => "working",
            Self::InputRequired => "input-required",
            Self::AuthRequired => "auth-required",
            Self::Completed => "completed",
            Self::Failed => "failed",
            Self::Canceled => "canceled",
            Self::Rejected => "rejected",
            Self::Unknown => "unknown",
        }
    }

    /// The 1.0 spelling.
    pub(crate) fn proto_name(self) -> &'static str {
        match self {
            Self::Submitted => "TASK_STATE_SUBMITTED",
            Self::Working => "TASK_STATE_WORKING",
            Self::InputRequired => "TASK_STATE_INPUT_REQUIRED",
            Self::AuthRequired => "TASK_STATE_AUTH_REQUIRED",
            Self::Completed => "TASK_STATE_COMPLETED",
            Self::Failed => "TASK_STATE_FAILED",
            Self::Canceled => "TASK_STATE_CANCELED",
            Self::Rejected => "TASK_STATE_REJECTED",
            Self::Unknown => "TASK_STATE_UNSPECIFIED",
        }
    }
}

/// Which side sent a message.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Role {
    #[default]
    User,
    Agent,
}

/// One message between a caller and an agent.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Message {
    /// Empty if the sender gave none.
    pub message_id: String,
    pub role: Role,
    pub parts: Vec<Part>,
    pub context_id: Option<String>,
    pub task_id: Option<String>,
    pub metadata: Metadata,
    pub extensions: Vec<String>,
    pub reference_task_ids: Vec<String>,
}

impl Message {
    pub fn agent_text(message_id: impl Into<String>, text: impl Into<String>) -> Self {
        Self { message_id: message_id.into(), role: Role::Agent, parts: vec![Part::text(text)], ..Self::default() }
    }
}

/// One piece of a message or an artifact.
#[derive(Clone, Debug, PartialEq)]
pub struct Part {
    pub content: Content,
    pub filename: Option<String>,
    pub media_type: Option<String>,
    pub metadata: Metadata,
}

/// What a part holds.
#[derive(Clone, Debug, PartialEq)]
pub enum Content {
    Text(String),
    /// Still in base64: Postern relays bytes and never needs them decoded.
    Bytes(String),
    Url(String),
    Data(Json),
}

impl From<Content> for Part {
    fn from(content: Content) -> Self {
        Self { content, filename: None, media_type: None, metadata: Metadata::new() }
    }
}

impl Part {
    pub fn text(text: impl Into<String>) -> Self {
        Content::Text(text.into()).into()
    }

    pub fn as_text(&self) -> Option<&str> {
        match &self.content {
            Content::Text(text) => Some(text),
            _ => None,
        }
    }
}

/// An output of a task.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Artifact {
    pub artifact_id: String,
    pub parts: Vec<Part>,
    pub name: Option<String>,
    pub description: Option<String>,
    pub metadata: Metadata,
    pub extensions: Vec<String>,
}

/// The event of a task's new status.
#[derive(Clone, Debug, PartialEq)]
pub struct StatusUpdate {
    pub task_id: String,
    pub context_id: String,
    pub status: TaskStatus,
    pub metadata: Metadata,
}

/// The event of a new artifact, or of a chunk of one.
#[derive(Clone, Debug, PartialEq)]
pub struct ArtifactUpdate {
    pub task_id: String,
    pub context_id: String,
    pub artifact: Artifact,
    pub append: bool,
    pub last_chunk: bool,
    pub metadata: Metadata,
}

/// One item of a stream. A send's result is one of the first two.
#[derive(Clone, Debug, PartialEq)]
pub enum StreamEvent {
    Task(Task),
    Message(Message),
    Status(StatusUpdate),
    Artifact(ArtifactUpdate),
}

/// Where, and with what credentials, a caller wants a task's events posted.
#[derive(Clone, Debug, PartialEq)]
pub struct PushConfig {
    pub id: Option<String>,
    pub url: String,
    pub token: Option<String>,
    pub authentication: Option<PushAuthentication>,
}

/// The credentials that push notifications are posted with.
#[derive(Clone, Debug, PartialEq)]
pub struct PushAuthentication {
    pub scheme: String,
    pub credentials: Option<String>,
}
