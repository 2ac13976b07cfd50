//! A task in a list, and a task with its timeline.

use std::collections::HashMap;

use postern_domain::{TargetKind, TaskId, Timestamp};
use postern_protocol::{Part, text_of};
use postern_tasks::{Entry, Event, Inspection, Summary};
use serde::Serialize;
use utoipa::ToSchema;

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct TaskView {
    #[schema(value_type = Uuid)]
    pub id: TaskId,
    pub context_id: String,
    /// An email address, `@alias` or `aauth:` identity.
    pub caller: String,
    /// The agent that it was sent to; null for a call to an endpoint.
    pub agent: Option<String>,
    pub endpoint: Option<String>,
    /// Spelled as in A2A 0.3.
    pub state: &'static str,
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

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct TaskEvent {
    #[schema(value_type = String, format = DateTime)]
    pub time: Timestamp,
    pub kind: EventKind,
    /// Of a `status`.
    pub state: Option<&'static str>,
    /// Of an `artifact`.
    pub artifact_id: Option<String>,
    pub text: String,
    /// Its file and data parts, as A2A 1.0 writes them.
    #[schema(value_type = Vec<Object>)]
    pub attachments: Vec<Part>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum EventKind {
    /// From the caller.
    Message,
    Status,
    Artifact,
    /// About a delivery attempt. The caller never sees it.
    Note,
}

impl From<Summary> for TaskView {
    fn from(Summary { facts, state, status_at, possibly_delivered, content_expired, .. }: Summary) -> Self {
        let name = Some(facts.target.name.to_string());
        let (agent, endpoint) = if facts.target.kind == TargetKind::Endpoint { (None, name) } else { (name, None) };
        Self {
            id: facts.id,
            context_id: facts.context_id,
            caller: facts.caller_name,
            agent,
            endpoint,
            state: state.as_str(),
            possibly_delivered,
            content_expired,
            created_at: facts.created_at,
            updated_at: status_at,
        }
    }
}

impl From<Inspection> for TaskDetails {
    fn from(inspection: Inspection) -> Self {
        let (mut timeline, mut artifacts) = Default::default();
        for Entry { at, events } in inspection.timeline {
            events.into_iter().for_each(|event| append(&mut timeline, &mut artifacts, at, event));
        }
        Self { task: inspection.summary.into(), timeline, revision: inspection.revision }
    }
}

/// `artifacts` holds where in the timeline this turn's artifacts are.
fn append(timeline: &mut Vec<TaskEvent>, artifacts: &mut HashMap<String, usize>, time: Timestamp, event: Event) {
    let shown = |kind, parts: Vec<Part>| {
        let text = text_of(&parts);
        let attachments = parts.into_iter().filter(|part| part.as_text().is_none()).collect();
        TaskEvent { time, kind, state: None, artifact_id: None, text, attachments }
    };
    match event {
        Event::Received { message, .. } => {
            artifacts.clear();
            timeline.push(shown(EventKind::Message, message.parts));
        }
        Event::Status { state, message, .. } => {
            let parts = message.map(|message| message.parts).unwrap_or_default();
            timeline.push(TaskEvent { state: Some(state.as_str()), ..shown(EventKind::Status, parts) });
        }
        Event::Artifact { artifact, append, .. } => {
            let place = *artifacts.entry(artifact.artifact_id.clone()).or_insert(timeline.len());
            let chunk =
                TaskEvent { artifact_id: Some(artifact.artifact_id), ..shown(EventKind::Artifact, artifact.parts) };
            match timeline.get_mut(place) {
                Some(held) if append => {
                    held.text += &chunk.text;
                    held.attachments.extend(chunk.attachments);
                }
                Some(held) => *held = TaskEvent { time: held.time, ..chunk },
                None => timeline.push(chunk),
            }
        }
        Event::Note(note) => timeline.push(shown(EventKind::Note, vec![Part::text(note)])),
        Event::Withdrawn(_) | Event::Withheld { .. } | Event::CancelMetadata(_) | Event::Metadata(_) => {}
    }
}
