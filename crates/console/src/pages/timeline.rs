//! What happened in a task, ready to be shown, and the downloads of its files.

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

use super::content::file_name;
use crate::{
    failure::{PageError, PageResult},
    form::Form,
    visit::Visit,
    words,
};

/// Less than the minute after which proxies commonly give up.
pub const LONGEST_WAIT: Duration = Duration::from_secs(25);
/// A browser chokes on much more. The management API gives all of them.
const MAX_EVENTS: usize = 500;

/// What happened in a task, ready to be shown.
pub struct Timeline {
    pub task: TaskView,
    pub revision: i64,
    /// Where its files are, below the root. An `event` and a `part` complete the query.
    pub files: String,
    events: Vec<TaskEvent>,
}

impl Timeline {
    /// The page's script names the revision that it has `seen`, and is answered when there is more.
    pub async fn once_changed(visit: &Visit, id: TaskId) -> Result<Self, PageError> {
        let details = match visit.form.optional("seen")? {
            Some(seen) => visit.admin.task_after(&visit.member, id, seen, LONGEST_WAIT).await?,
            None => visit.admin.task(&visit.member, id).await?,
        };
        Ok(details.into())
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

    /// Why a task is still `submitted`, if an attempt to deliver it has failed.
    pub fn holdup(&self) -> Option<&str> {
        let note = self.events.last().filter(|event| event.kind == EventKind::Note);
        note.filter(|_| state(&self.task) == TaskState::Submitted).map(|note| note.text.as_str())
    }

    /// The `part` of the `event` that the form names, or without one its text. Always as a download of no particular
    /// type, whatever the sender says that it is.
    pub fn download(&self, form: &Form) -> PageResult {
        let event = self.events.get(form.required::<usize>("event")?).ok_or_else(PageError::not_found)?;
        let text = Part::text(event.text.as_str());
        let part = match form.optional::<usize>("part")? {
            Some(index) => event.attachments.get(index).ok_or_else(PageError::not_found)?,
            None => &text,
        };
        let bytes = match &part.content {
            Content::Bytes(encoded) => BASE64_STANDARD.decode(encoded).map_err(|_| {
                PageError::new(StatusCode::UNPROCESSABLE_ENTITY, "The file was not sent in valid base64.")
            })?,
            Content::Text(text) | Content::Url(text) => text.as_bytes().into(),
            Content::Data(json) => json.as_str().into(),
        };
        let disposition = format!("attachment; filename*=UTF-8''{}", words::segment(file_name(part)));
        Ok(([(CONTENT_TYPE, "application/octet-stream"), (CONTENT_DISPOSITION, &disposition)], bytes).into_response())
    }
}

impl From<TaskDetails> for Timeline {
    fn from(TaskDetails { task, timeline, revision }: TaskDetails) -> Self {
        Self { files: format!("/tasks/{}/file?", task.id), task, revision, events: timeline }
    }
}

fn state(task: &TaskView) -> TaskState {
    TaskState::ALL.into_iter().find(|state| state.as_str() == task.state).unwrap_or(TaskState::Unknown)
}

pub fn is_over(task: &TaskView) -> bool {
    state(task).is_terminal()
}

pub async fn download(visit: Visit) -> PageResult {
    Timeline::from(visit.admin.task(&visit.member, visit.name()?).await?).download(&visit.form)
}
