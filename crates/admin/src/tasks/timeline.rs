//! A task's entries as a person reads them: the chunks of an artifact are one event, and those of a file one file.

use std::collections::{HashMap, HashSet};

use base64::{Engine, prelude::BASE64_STANDARD};
use postern_domain::Timestamp;
use postern_protocol::{Artifact, Content, Metadata, Part, text_of};
use postern_tasks::{Entry, Event};
use serde::Serialize;
use utoipa::ToSchema;

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct TaskEvent {
    #[schema(value_type = String, format = DateTime)]
    pub time: Timestamp,
    pub kind: EventKind,
    /// Of a `status`.
    pub state: Option<&'static str>,
    /// Of an `artifact`.
    pub artifact_id: Option<String>,
    /// Of an `artifact`, if its agent gave it one.
    pub artifact_name: Option<String>,
    pub text: String,
    /// Its file and data parts, as A2A 1.0 writes them. A file that came in chunks is one part.
    #[schema(value_type = Vec<Object>)]
    pub attachments: Vec<Part>,
    /// Of a `message`: its request's and its own, which reach the agent too.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schema(value_type = Vec<Object>, required = false)]
    pub metadata: Vec<Metadata>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum EventKind {
    /// From the caller.
    Message,
    Status,
    Artifact,
    /// About a delivery attempt or a cancellation. The caller never sees it.
    Note,
}

#[derive(Default)]
struct TimelineBuilder {
    events: Vec<TaskEvent>,
    /// Where among the events this turn's artifacts are, by id.
    artifacts: HashMap<String, usize>,
    /// The places of the artifacts that the agent has taken back, or has turned into its question.
    withdrawn: HashSet<usize>,
}

pub(super) fn of(entries: Vec<Entry>) -> Vec<TaskEvent> {
    let mut timeline = TimelineBuilder::default();
    for Entry { at, events } in entries {
        events.into_iter().for_each(|event| timeline.add(at, event));
    }
    let kept = timeline.events.into_iter().enumerate().filter(|(place, _)| !timeline.withdrawn.contains(place));
    kept.map(|(_, event)| event).collect()
}

impl TimelineBuilder {
    fn add(&mut self, time: Timestamp, event: Event) {
        match event {
            Event::Received { message, request } => {
                self.artifacts.clear();
                let metadata = [request.metadata, message.metadata].into_iter().filter(|it| !it.is_empty()).collect();
                self.events.push(TaskEvent { metadata, ..TaskEvent::new(time, EventKind::Message, message.parts) });
            }
            Event::Status { state, message, .. } => {
                let parts = message.map(|message| message.parts).unwrap_or_default();
                let status = TaskEvent::new(time, EventKind::Status, parts);
                if state.is_interrupted() {
                    let is_the_question =
                        |held: &TaskEvent| held.text == status.text && held.attachments == status.attachments;
                    self.withdrawn.extend(
                        self.artifacts
                            .extract_if(|_, place| is_the_question(&self.events[*place]))
                            .map(|(_, place)| place),
                    );
                }
                self.events.push(TaskEvent { state: Some(state.as_str()), ..status });
            }
            Event::Artifact { artifact, append, .. } => self.add_artifact(time, artifact, append),
            Event::Note(note) => self.events.push(TaskEvent::new(time, EventKind::Note, vec![Part::text(note)])),
            Event::Withdrawn(ids) => self.withdrawn.extend(ids.iter().filter_map(|id| self.artifacts.remove(id))),
            Event::Withheld { .. } | Event::CancelMetadata(_) | Event::Metadata(_) => {}
        }
    }

    fn add_artifact(&mut self, time: Timestamp, Artifact { artifact_id, name, parts, .. }: Artifact, append: bool) {
        let place = *self.artifacts.entry(artifact_id.clone()).or_insert(self.events.len());
        if place == self.events.len() {
            let empty = TaskEvent::new(time, EventKind::Artifact, Vec::new());
            self.events.push(TaskEvent { artifact_id: Some(artifact_id), ..empty });
        }
        let held = &mut self.events[place];
        if !append {
            (held.text, held.attachments) = Default::default();
        }
        held.artifact_name = name.or(held.artifact_name.take());
        held.text += &text_of(&parts);
        for (index, part) in attachments(parts).enumerate() {
            let opens_chunk = append && index == 0;
            if !(opens_chunk && held.attachments.last_mut().is_some_and(|file| continue_file(file, &part))) {
                held.attachments.push(part);
            }
        }
    }
}

impl TaskEvent {
    fn new(time: Timestamp, kind: EventKind, parts: Vec<Part>) -> Self {
        let (text, attachments) = (text_of(&parts), attachments(parts).collect());
        Self {
            time,
            kind,
            state: None,
            artifact_id: None,
            artifact_name: None,
            text,
            attachments,
            metadata: Vec::new(),
        }
    }
}

fn attachments(parts: Vec<Part>) -> impl Iterator<Item = Part> {
    parts.into_iter().filter(|part| part.as_text().is_none())
}

/// Adds `next`, which opens an appended chunk, to `file` if it is more of it: it repeats the file's name, or has none.
fn continue_file(file: &mut Part, next: &Part) -> bool {
    let has_same_name = next.filename.is_none() || next.filename == file.filename;
    let has_same_type = next.media_type.is_none() || next.media_type == file.media_type;
    match (&mut file.content, &next.content) {
        (Content::Bytes(held), Content::Bytes(more)) if has_same_name && has_same_type => {
            append_base64(held, more).is_some()
        }
        _ => false,
    }
}

/// Only the last group of four digits can be padded, so only that is encoded again. `None` if either is not base64.
fn append_base64(held: &mut String, more: &str) -> Option<()> {
    let last_group = held.len().saturating_sub(4);
    let mut bytes = BASE64_STANDARD.decode(held.get(last_group..)?).ok()?;
    BASE64_STANDARD.decode_vec(more, &mut bytes).ok()?;
    held.truncate(last_group);
    BASE64_STANDARD.encode_string(bytes, held);
    Some(())
}
