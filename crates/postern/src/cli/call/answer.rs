//! Putting a task together from its events, and showing its text as it grows.

use std::io::{self, IsTerminal, Write};

use anyhow::{Context, bail};
use postern_protocol::{Message, Metadata, StreamEvent, Task, TaskState, TaskStatus, text_of};

use crate::cli::terminal::plain;

/// The task as far as we know it, and the text already shown.
pub struct Answer {
    task: Option<Task>,
    shown: String,
    /// The task that comes first still holds an earlier turn's output.
    is_follow_up: bool,
}

impl Answer {
    pub fn to(message: &Message) -> Self {
        Self { task: None, shown: String::new(), is_follow_up: message.task_id.is_some() }
    }

    pub fn apply(&mut self, event: StreamEvent) -> anyhow::Result<()> {
        let may_add_text = match &event {
            StreamEvent::Task(task) if self.is_follow_up && self.task.is_none() => task.status.state.is_settled(),
            StreamEvent::Status(update) => update.status.state.is_settled(),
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

    pub fn open_task(&self) -> Option<String> {
        self.task.as_ref().filter(|task| !task.status.state.is_settled()).map(|task| task.id.clone())
    }

    /// Shows what the artifacts hold beyond the text so far, or all of it if the agent has replaced that text.
    fn catch_up(&mut self) -> anyhow::Result<()> {
        let whole = self.task.as_ref().map(output).unwrap_or_default();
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

    /// Shows what only the end can tell: parts that are not text, and a question or a failure.
    pub fn conclude(mut self) -> anyhow::Result<()> {
        let task = self.task.take().context("the agent hung up without an answer")?;
        let remark = text_of(task.status.message.iter().flat_map(|message| &message.parts));
        let state = task.status.state;
        if state.is_terminal() && state != TaskState::Completed {
            bail!("task {} ended as {}: {}", plain(&task.id), state.as_str(), plain(&remark));
        }
        // A command's question is the output that has just been shown.
        if (state.is_interrupted() && !output(&task).ends_with(&remark)) || task.artifacts.is_empty() {
            self.show(&remark)?;
            self.end_line()?;
        }
        for part in task.answer_parts().filter(|part| part.as_text().is_none()) {
            self.show(&serde_json::to_string(part)?)?;
            self.end_line()?;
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
