//! What came of a task, for a reader who wants one text and not a task's structure.

use crate::{Content, Part, Role, Task, TaskState, text_of};

/// What came of a task, as text and attachments.
pub struct Outcome<'a> {
    /// The answer, or else the question or the reason for a failure. A question that is only data is its JSON.
    pub text: String,
    /// Output that came before a question or a failure.
    pub earlier_text: Option<String>,
    /// Data and files.
    pub attachments: Vec<&'a Part>,
}

impl Task {
    pub fn outcome(&self) -> Outcome<'_> {
        let output = on_lines(self.artifacts.iter().map(|artifact| text_of(&artifact.parts)));
        let said = self.last_words(output.is_empty());
        let made = self.artifacts.iter().flat_map(|artifact| &artifact.parts);
        let attachments = made.chain(said).filter(|part| part.as_text().is_none()).collect();

        let mut status = text_of(said);
        if status.is_empty() && self.status.state.is_interrupted() {
            status = self.question_in_data(said);
        }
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

    /// The status message. An agent that answers or asks without one, and without output, may have left its words
    /// at the end of the history.
    fn last_words(&self, has_no_output: bool) -> &[Part] {
        let has_spoken = self.status.state == TaskState::Completed || self.status.state.is_interrupted();
        let in_history = self.history.last().filter(|last| last.role == Role::Agent && has_spoken && has_no_output);
        self.status.message.as_ref().or(in_history).map_or(&[], |message| &message.parts)
    }

    /// The JSON of a question that has no text: in what the agent `said`, or else in its latest artifact.
    fn question_in_data(&self, said: &[Part]) -> String {
        let latest = self.artifacts.last().filter(|latest| said.is_empty() && text_of(&latest.parts).is_empty());
        on_lines(latest.map_or(said, |latest| &latest.parts).iter().filter_map(|part| match &part.content {
            Content::Data(data) => Some(data.as_str()),
            _ => None,
        }))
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

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use crate::Task;

    #[test]
    fn an_answer_or_a_question_is_found_wherever_the_agent_put_it() {
        let message = |role, part: &Value| json!({"messageId": "m", "role": role, "parts": [part]});
        let (words, data) = (json!({"text": "words"}), json!({"data": {"ask": "Which?"}}));
        let (draft, json) = (json!({"text": "draft"}), r#"{"ask":"Which?"}"#);
        for (state, status, artifacts, last_in_history, expected) in [
            ("completed", Some(&words), vec![], None, "words"),
            ("completed", None, vec![], Some("agent"), "words"),
            ("completed", None, vec![&draft], Some("agent"), "draft"),
            ("completed", None, vec![], Some("user"), ""),
            ("completed", None, vec![&data], None, ""),
            ("failed", None, vec![], Some("agent"), ""),
            ("input-required", None, vec![], Some("agent"), "words"),
            ("input-required", None, vec![&words], None, "words"),
            ("input-required", None, vec![&draft, &data], None, json),
            ("input-required", Some(&data), vec![&draft], None, json),
            ("input-required", Some(&words), vec![&data], None, "words"),
        ] {
            let artifacts: Vec<_> = artifacts.iter().map(|part| json!({"artifactId": "a", "parts": [part]})).collect();
            let task = json!({
                "id": "t",
                "status": {"state": state, "message": status.map(|part| message("agent", part))},
                "artifacts": artifacts,
                "history": Vec::from_iter(last_in_history.map(|role| message(role, &words))),
            });
            let read: Task = crate::read(task.to_string().as_bytes()).unwrap();
            assert_eq!(read.outcome().text, expected, "{task}");
        }
    }
}
