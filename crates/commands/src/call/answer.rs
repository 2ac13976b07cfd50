//! Putting a task together from its events, and showing its text as it grows.

use std::io::{self, IsTerminal, Write};

use anyhow::{Context, bail};
use postern_protocol::{
    Content, Message, Metadata, Outcome, Part, StreamEvent, Task, TaskState, TaskStatus, on_lines, text_of,
};

use crate::terminal::plain;

/// Prints an answer as it arrives. Holds the task as far as we know it, and the text already shown.
pub struct AnswerPrinter {
    task: Option<Task>,
    shown: String,
    /// The task that comes first still holds an earlier turn's output.
    is_follow_up: bool,
    /// What was shown as output has turned out to be the question, as a command's does.
    has_shown_question: bool,
}

impl AnswerPrinter {
    pub fn to(message: &Message) -> Self {
        Self { task: None, shown: String::new(), is_follow_up: message.task_id.is_some(), has_shown_question: false }
    }

    pub fn apply(&mut self, event: StreamEvent) -> anyhow::Result<()> {
        let may_add_text = match &event {
            StreamEvent::Task(task) if self.is_follow_up && self.task.is_none() => task.status.state.is_settled(),
            StreamEvent::Status(update) => update.status.state.is_settled(),
            // What follows says why an artifact was emptied.
            StreamEvent::Artifact(update) => update.artifact.parts != [Part::text("")],
            _ => true,
        };
        match event {
            StreamEvent::Task(task) => self.task = Some(task),
            StreamEvent::Message(message) => {
                let status = TaskStatus { state: TaskState::Completed, message: Some(message), timestamp: None };
                self.task(String::new()).status = status;
            }
            StreamEvent::Status(update) => self.task(update.task_id).status = update.status,
            StreamEvent::Artifact(update) => {
                let chunk = (update.append && !self.shown.is_empty()).then(|| text_of(&update.artifact.parts));
                self.task(update.task_id).apply_artifact(update.artifact, update.append);
                if let Some(chunk) = chunk {
                    return self.show(&chunk);
                }
            }
        }
        if may_add_text { self.catch_up() } else { Ok(()) }
    }

    /// Some agents open their stream with an update instead of the task.
    fn task(&mut self, id: String) -> &mut Task {
        self.task.get_or_insert_with(|| Task {
            id,
            context_id: String::new(),
            status: TaskStatus { state: TaskState::Working, message: None, timestamp: None },
            artifacts: Vec::new(),
            history: Vec::new(),
            metadata: Metadata::new(),
        })
    }

    pub fn has_not_begun(&self) -> bool {
        self.task.is_none()
    }

    pub fn open_task(&self) -> Option<String> {
        self.task.as_ref().filter(|task| !task.status.state.is_settled()).map(|task| task.id.clone())
    }

    /// Shows what the artifacts hold beyond the text so far, or all of it if the agent has replaced that text.
    fn catch_up(&mut self) -> anyhow::Result<()> {
        let Some(task) = &self.task else { return Ok(()) };
        let whole = output(task);
        if task.status.state.is_interrupted() && self.shown.strip_prefix(&whole) == Some(&task.outcome().text) {
            self.has_shown_question = true;
            return Ok(());
        }
        if !whole.starts_with(&self.shown) {
            self.end_line()?;
            eprintln!("(the agent has replaced its answer)");
        }
        self.show(&whole[self.shown.len()..])
    }

    fn show(&mut self, text: &str) -> anyhow::Result<()> {
        self.shown.push_str(text);
        let mut stdout = io::stdout();
        let text = if stdout.is_terminal() { &plain(text) } else { text };
        stdout.write_all(text.as_bytes())?;
        Ok(stdout.flush()?)
    }

    pub fn end_line(&mut self) -> anyhow::Result<()> {
        if !self.shown.is_empty() && !self.shown.ends_with('\n') {
            self.show("\n")?;
        }
        self.shown.clear();
        Ok(())
    }

    /// Shows what only the end can tell: an answer outside the artifacts, parts that are not text, and a question or a
    /// failure.
    pub fn conclude(mut self) -> anyhow::Result<()> {
        let task = self.task.take().context("the agent hung up without an answer")?;
        let state = task.status.state;
        if state.is_terminal() && state != TaskState::Completed {
            let remark = text_of(task.status.message.iter().flat_map(|message| &message.parts));
            bail!("task {} ended as {}: {}", plain(&task.id), state.as_str(), plain(&remark));
        }
        let Outcome { text, attachments, .. } = task.outcome();
        let is_output = on_lines(task.artifacts.iter().map(|artifact| text_of(&artifact.parts))).ends_with(&text);
        if !is_output && !self.has_shown_question {
            self.show(&text)?;
            self.end_line()?;
        }
        let is_question = |part: &Part| matches!(&part.content, Content::Data(data) if data.as_str() == text);
        for part in attachments.iter().filter(|part| !is_question(part)) {
            self.show(&serde_json::to_string(part)?)?;
            self.end_line()?;
        }
        if state == TaskState::Completed && text.is_empty() && attachments.is_empty() {
            eprintln!("(the task completed with no answer)");
        }
        if state.is_interrupted() {
            eprintln!("({}: to answer, call again with --task {})", state.as_str(), plain(&task.id));
        }
        Ok(())
    }
}

fn output(task: &Task) -> String {
    text_of(task.artifacts.iter().flat_map(|artifact| &artifact.parts))
}
