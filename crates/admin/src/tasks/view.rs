//! A task in a list, and a task with its timeline.

use postern_domain::{TargetId, TargetKind, TaskId, Timestamp, WaitingFor};
use postern_protocol::TaskState;
use postern_tasks::{Inspection, Summary};
use serde::Serialize;
use utoipa::ToSchema;

use super::{EventKind, TaskEvent, timeline};

const MAX_CAUSE_CHARACTERS: usize = 500;

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct TaskView {
    #[schema(value_type = Uuid)]
    pub id: TaskId,
    pub context_id: String,
    /// An email address, `@alias`, `aauth:` identity or `app:` name.
    pub caller: String,
    /// The caller's own task that this one was sent for.
    #[schema(value_type = Option<Uuid>)]
    pub parent_task_id: Option<TaskId>,
    /// With a parent: the first caller of the chain.
    pub on_behalf_of: Option<String>,
    /// The agent that it was sent to; null for a call to an endpoint.
    pub agent: Option<String>,
    pub endpoint: Option<String>,
    /// The id of that agent or endpoint.
    #[schema(value_type = Uuid)]
    pub target_id: TargetId,
    /// Spelled as in A2A 0.3.
    pub state: &'static str,
    /// What its latest message waits for: `approval`, or its turn in the `queue`.
    #[schema(value_type = Option<String>)]
    pub waiting: Option<WaitingFor>,
    /// When it ends if it is still waiting.
    #[schema(value_type = Option<String>, format = DateTime)]
    pub waiting_until: Option<Timestamp>,
    /// Which of its caller's messages waits, from 1.
    pub message_number: Option<u32>,
    /// Why it failed or was rejected: the first 500 characters of its last status.
    pub cause: Option<String>,
    /// Its agent has been asked to cancel it, and has neither ended it nor refused.
    pub cancel_requested: bool,
    /// A send may have reached the remote, and nothing confirms it.
    pub possibly_delivered: bool,
    /// Retention has deleted its messages and artifacts, so its timeline is empty.
    pub content_expired: bool,
    #[schema(value_type = String, format = DateTime)]
    pub created_at: Timestamp,
    /// When its status last changed.
    #[schema(value_type = String, format = DateTime)]
    pub updated_at: Timestamp,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct TaskDetails {
    #[serde(flatten)]
    pub task: TaskView,
    /// Oldest first. An artifact appears once in each of the agent's turns, as that turn left it.
    pub timeline: Vec<TaskEvent>,
    #[serde(skip)]
    pub revision: i64,
}

pub(super) fn has_failed(state: TaskState) -> bool {
    matches!(state, TaskState::Failed | TaskState::Rejected)
}

impl TaskView {
    pub(super) fn failed_with(self, last_words: &str) -> Self {
        let cause: String = last_words.trim().chars().take(MAX_CAUSE_CHARACTERS).collect();
        Self { cause: Some(cause).filter(|cause| !cause.is_empty()), ..self }
    }
}

impl From<Summary> for TaskView {
    fn from(summary: Summary) -> Self {
        let (parent_task_id, on_behalf_of) =
            summary.chain.clone().map(|chain| (chain.parent, chain.on_behalf_of)).unzip();
        let Summary { facts, state, status_at, possibly_delivered, cancel_requested, content_expired, waiting, .. } =
            summary;
        let name = Some(facts.target.name.to_string());
        let (agent, endpoint) = if facts.target.kind == TargetKind::Endpoint { (None, name) } else { (name, None) };
        Self {
            id: facts.id,
            context_id: facts.context_id,
            caller: facts.caller_name,
            parent_task_id,
            on_behalf_of,
            agent,
            endpoint,
            target_id: facts.target.id,
            state: state.as_str(),
            waiting: waiting.map(|waiting| waiting.reason),
            waiting_until: waiting.map(|waiting| waiting.until),
            message_number: waiting.map(|waiting| waiting.message_number),
            cause: None,
            cancel_requested,
            possibly_delivered,
            content_expired,
            created_at: facts.created_at,
            updated_at: status_at,
        }
    }
}

impl From<Inspection> for TaskDetails {
    fn from(Inspection { summary, timeline: entries, revision, .. }: Inspection) -> Self {
        let timeline = timeline::of(entries);
        let failure = timeline.iter().rfind(|event| event.kind == EventKind::Status && has_failed(summary.state));
        let task = TaskView::from(summary).failed_with(failure.map_or("", |event| &event.text));
        Self { task, timeline, revision }
    }
}
