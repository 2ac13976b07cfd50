//! What came of a task, for a reader who wants one text and not a task's structure.

use crate::{Part, Task, TaskState, text_of};

pub struct Outcome<'a> {
    /// The answer, or else the question or the reason for a failure.
    pub text: String,
    /// Output that came before a question or a failure.
    pub earlier_text: Option<String>,
    /// Data and files.
    pub attachments: Vec<&'a Part>,
}

impl Task {
    pub fn outcome(&self) -> Outcome<'_> {
        let said = || self.status.message.iter().flat_map(|message| &message.parts);
        let made = self.artifacts.iter().flat_map(|artifact| &artifact.parts);
        let attachments = made.chain(said()).filter(|part| part.as_text().is_none()).collect();

        let output = on_lines(self.artifacts.iter().map(|artifact| text_of(&artifact.parts)));
        let status = text_of(said());
        let was_stopped = self.status.state.is_settled() && self.status.state != TaskState::Completed;
        let (text, earlier_text) = if output.is_empty() || output == status {
            (status, None)
        } else if was_stopped && !status.is_empty() {
            (status, Some(output))
        } else {
            (output, None)
        };
        Outcome { text, earlier_text, attachments }
    }
}

/// Joins texts that are each whole, unlike the chunks of a stream, so that each starts a line.
pub fn on_lines(texts: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let mut joined = String::new();
    for text in texts.into_iter().filter(|text| !text.as_ref().is_empty()) {
        if !joined.is_empty() && !joined.ends_with('\n') {
            joined.push('\n');
        }
        joined.push_str(text.as_ref());
    }
    joined
}
