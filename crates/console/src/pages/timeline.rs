//! What happened in a task, ready to be shown as plain text, and the files among it.

use std::time::Duration;

use axum::{
    http::{
        StatusCode,
        header::{CONTENT_DISPOSITION, CONTENT_TYPE},
    },
    response::IntoResponse,
};
use base64::{Engine, prelude::BASE64_STANDARD};
use postern_admin::{EventKind, TaskDetails, TaskEvent, TaskView};
use postern_domain::TaskId;
use postern_protocol::{Content, Part, TaskState};

use crate::{
    failure::{Failure, Reply},
    visit::Visit,
    words,
};

/// Less than the minute after which proxies commonly give up.
const LONGEST_WAIT: Duration = Duration::from_secs(25);
/// A browser chokes on much more. The management API gives all of it.
const MAX_EVENTS: usize = 500;
const MAX_TEXT_BYTES: usize = 100_000;

pub struct Timeline {
    pub task: TaskView,
    pub revision: i64,
    events: Vec<TaskEvent>,
}

pub enum Attachment<'a> {
    Data(&'a str),
    /// Only an `https` URL becomes a link.
    Link(&'a str),
    Address(&'a str),
    File,
}

impl Timeline {
    pub async fn now(visit: &Visit, id: TaskId) -> Result<Self, Failure> {
        Ok(visit.admin.task(&visit.member, id).await?.into())
    }

    /// The page's script names the revision that it has `seen`, and is answered when there is more.
    pub async fn once_changed(visit: &Visit, id: TaskId) -> Result<Self, Failure> {
        match visit.form.optional("seen")? {
            Some(seen) => Ok(visit.admin.task_after(&visit.member, id, seen, LONGEST_WAIT).await?.into()),
            None => Self::now(visit, id).await,
        }
    }

    /// The latest, each with its place among all.
    pub fn events(&self) -> impl Iterator<Item = (usize, &TaskEvent)> {
        self.events.iter().enumerate().skip(self.left_out())
    }

    pub fn left_out(&self) -> usize {
        self.events.len().saturating_sub(MAX_EVENTS)
    }

    pub fn is_open(&self) -> bool {
        !is_over(&self.task)
    }

    pub fn awaits_input(&self) -> bool {
        state(&self.task).is_interrupted()
    }

    /// The last words of a task that failed or was rejected.
    pub fn failure(&self) -> Option<&str> {
        let has_failed = matches!(state(&self.task), TaskState::Failed | TaskState::Rejected);
        let ending = self.events.iter().rfind(|event| event.kind == EventKind::Status).filter(|_| has_failed)?;
        Some(shown(&ending.text)).filter(|text| !text.is_empty())
    }
}

impl From<TaskDetails> for Timeline {
    fn from(TaskDetails { task, timeline, revision }: TaskDetails) -> Self {
        Self { task, revision, events: timeline }
    }
}

fn state(task: &TaskView) -> TaskState {
    TaskState::ALL.into_iter().find(|state| state.as_str() == task.state).unwrap_or(TaskState::Unknown)
}

pub fn is_over(task: &TaskView) -> bool {
    state(task).is_terminal()
}

pub fn shown(text: &str) -> &str {
    &text[..text.floor_char_boundary(MAX_TEXT_BYTES)]
}

pub fn attachment(part: &Part) -> Attachment<'_> {
    match &part.content {
        Content::Text(text) => Attachment::Data(text),
        Content::Data(json) => Attachment::Data(json.as_str()),
        Content::Url(url) if url.starts_with("https://") => Attachment::Link(url),
        Content::Url(url) => Attachment::Address(url),
        Content::Bytes(_) => Attachment::File,
    }
}

pub fn file_name(part: &Part) -> String {
    format!("{:.200}", part.filename.as_deref().unwrap_or("file"))
}

/// Always as a download of no particular type, whatever the sender says that it is.
pub async fn download(visit: Visit) -> Reply {
    let timeline = Timeline::now(&visit, visit.name()?).await?;
    let (event, part): (usize, usize) = (visit.form.required("event")?, visit.form.required("part")?);
    let Some(file @ Part { content: Content::Bytes(encoded), .. }) =
        timeline.events.get(event).and_then(|event| event.attachments.get(part))
    else {
        return Err(Failure::not_found());
    };
    let bytes = BASE64_STANDARD
        .decode(encoded)
        .map_err(|_| Failure::new(StatusCode::UNPROCESSABLE_ENTITY, "The file was not sent in valid base64."))?;
    let disposition = format!("attachment; filename*=UTF-8''{}", words::segment(file_name(file)));
    Ok(([(CONTENT_TYPE, "application/octet-stream"), (CONTENT_DISPOSITION, &disposition)], bytes).into_response())
}
