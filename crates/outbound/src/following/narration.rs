//! What an agent says on its way through a turn. Progress is superseded, but some agents' answer is in it.

use postern_protocol::{
    Artifact, ArtifactUpdate, Content, Measured, Message, Metadata, Part, Size, StatusUpdate, StreamEvent, Task,
    TaskState, TaskStatus, text_of,
};
use postern_rules::answers_only::{is_thought, is_trace};
use postern_tasks::MESSAGE_ARTIFACT;

use super::{pacing::restates, snapshot::is_mute};

/// A message that has begun with its own earlier text this often is being restated, and does not come in chunks.
const RESTATEMENTS_THAT_TELL: usize = 4;
/// How many other messages may come between two chunks of one.
const MESSAGES_BETWEEN_CHUNKS: usize = 16;
/// No model gives a longer answer as progress, so longer texts are not kept to be compared.
const LONGEST_TEXT_BYTES: usize = 512 * 1024;

#[derive(Default)]
pub(super) struct Narration {
    /// The caller may not see progress, so none stands in for the reason of a failure.
    hides_progress: bool,
    /// Those that came as events of their own, in the order of their latest chunks.
    messages: Vec<Said>,
    /// The one of them that is shown as an artifact.
    chunked_id: Option<String>,
    latest_progress: Option<Message>,
    /// The text of the progress, taken for pieces.
    progress_text: String,
    /// A piece of it has begun or ended with a space, as tokens do and whole messages do not.
    is_in_pieces: bool,
    /// The text of the artifacts, kept only where there is progress to compare it with.
    output_text: String,
    is_output_too_long: bool,
    has_output: bool,
    has_text_output: bool,
}

struct Said {
    message: Message,
    /// Its earlier texts, while they may have been chunks that only happened to begin the next.
    earlier: Vec<String>,
    comes_in_chunks: bool,
}

impl Narration {
    pub(super) fn new(hides_progress: bool) -> Self {
        Self { hides_progress, ..Self::default() }
    }

    /// Whether the agent has made an artifact in this turn.
    pub(super) fn has_output(&self) -> bool {
        self.has_output
    }

    /// The memory that it takes.
    pub(super) fn bytes(&self) -> usize {
        let messages: Size = self.messages.iter().map(|said| said.message.size() + said.earlier.size()).sum();
        (messages + self.latest_progress.size() + self.progress_text.size() + self.output_text.size()).in_memory()
    }

    pub(super) fn has_chunks(&self) -> bool {
        self.chunked_id.is_some()
    }

    /// The latest message, unless it is shown as an artifact.
    pub(super) fn latest_message(&self) -> Option<Message> {
        self.messages.last().filter(|said| !said.comes_in_chunks).map(|said| said.message.clone())
    }

    pub(super) fn note(&mut self, event: &StreamEvent) {
        match event {
            StreamEvent::Status(StatusUpdate { status: TaskStatus { state, message: Some(message), .. }, .. })
                if !state.is_settled() =>
            {
                let text = words_of(message);
                let latest = self.latest_progress.as_ref().map(words_of).unwrap_or_default();
                if restates(&latest, &text) || (self.progress_text == latest && is_extension(&latest, &text)) {
                    (self.progress_text, self.is_in_pieces) = (String::new(), false);
                }
                self.is_in_pieces |= is_cut_at_space(&self.progress_text, &text);
                self.progress_text.push_str(&text);
                if self.progress_text.len() > LONGEST_TEXT_BYTES {
                    (self.progress_text, self.is_in_pieces) = (String::new(), false);
                }
                if !text.trim().is_empty() {
                    self.latest_progress = Some(message.clone());
                }
            }
            StreamEvent::Artifact(update) => self.note_output(&update.artifact, update.append),
            StreamEvent::Task(task) if task.status.state.is_terminal() => {
                task.artifacts.iter().for_each(|artifact| self.note_output(artifact, false));
            }
            _ => {}
        }
    }

    fn note_output(&mut self, artifact: &Artifact, append: bool) {
        let mut texts = texts_in(&artifact.parts).filter(|text| !text.is_empty()).peekable();
        self.has_output |= !artifact.parts.is_empty();
        self.has_text_output |= texts.peek().is_some();
        if self.latest_progress.is_some() && texts.peek().is_some() {
            if !append {
                (self.output_text, self.is_output_too_long) = (String::new(), false);
            }
            for text in texts {
                self.is_output_too_long |= self.output_text.len() + text.len() > LONGEST_TEXT_BYTES;
                match self.is_output_too_long {
                    true => self.output_text = String::new(),
                    false => self.output_text.push_str(text),
                }
            }
        }
    }

    /// The event that shows a message from the middle of a stream: progress or, once a second message with the same id
    /// proves it to come in chunks, an artifact, which every client knows how to put together.
    pub(super) fn show(&mut self, message: Message, state: TaskState) -> Option<StreamEvent> {
        // Some close their chunks with the whole text.
        let whole = self.messages.iter().rev().take(MESSAGES_BETWEEN_CHUNKS).find(|said| said.comes_in_chunks);
        if whole.is_some_and(|said| {
            (&said.message.message_id, &said.message.parts) == (&message.message_id, &message.parts)
        }) {
            return None;
        }
        let (task_id, context_id) = (message.task_id.clone(), message.context_id.clone());
        let (task_id, context_id, metadata) =
            (task_id.unwrap_or_default(), context_id.unwrap_or_default(), Metadata::new());
        let latest_parts = message.parts.clone();
        let said = self.add(message);
        if !said.comes_in_chunks {
            let status = TaskStatus { state, message: Some(said.message.clone()), timestamp: None };
            return Some(StreamEvent::Status(StatusUpdate { task_id, context_id, status, metadata }));
        }
        let id = Some(said.message.message_id.clone());
        let append = self.chunked_id == id;
        self.chunked_id = id;
        let parts = if append { latest_parts } else { self.messages[self.messages.len() - 1].message.parts.clone() };
        let artifact = message_artifact(parts);
        Some(StreamEvent::Artifact(ArtifactUpdate {
            task_id,
            context_id,
            artifact,
            append,
            last_chunk: false,
            metadata,
        }))
    }

    fn add(&mut self, message: Message) -> &Said {
        let has_its_id = |said: &Said| !message.message_id.is_empty() && said.message.message_id == message.message_id;
        let distance = self.messages.iter().rev().take(MESSAGES_BETWEEN_CHUNKS).position(has_its_id);
        let said = match distance {
            Some(distance) => self.messages.remove(self.messages.len() - 1 - distance).continued(message),
            None => {
                self.messages.pop_if(|last| restates(&text_of(&last.message.parts), &text_of(&message.parts)));
                Said { message, earlier: Vec::new(), comes_in_chunks: false }
            }
        };
        self.messages.push(said);
        &self.messages[self.messages.len() - 1]
    }

    /// Gives the event that ends a turn what the agent said before it, where the ending has nothing better.
    pub(super) fn conclude(&mut self, ending: StreamEvent) -> StreamEvent {
        self.note(&ending);
        match ending {
            StreamEvent::Task(task) => StreamEvent::Task(self.conclude_task(task)),
            StreamEvent::Status(update) if self.messages.is_empty() && !self.is_answer_in_progress(&update.status) => {
                StreamEvent::Status(update)
            }
            // Only a whole task can carry history.
            StreamEvent::Status(StatusUpdate { task_id: id, context_id, status, metadata }) => {
                let task = Task { id, context_id, status, artifacts: Vec::new(), history: Vec::new(), metadata };
                StreamEvent::Task(self.conclude_task(task))
            }
            other => other,
        }
    }

    fn conclude_task(&self, mut task: Task) -> Task {
        let chunked = self.messages.iter().map(|said| &said.message).find(|said| self.is_chunked(said));
        if task.history.is_empty() {
            task.history = self.history(&task.status);
        }
        let is_asking = task.status.state.is_interrupted();
        if let Some(chunked) = chunked.filter(|_| !self.has_text_output) {
            let whole = task.history.iter().rfind(|message| self.is_chunked(message)).unwrap_or(chunked);
            task.artifacts.insert(0, message_artifact(whole.parts.clone()));
        }
        // Some agents leave their answer, their question or their reason only in the history.
        let may_borrow = !self.hides_progress || task.status.state == TaskState::Completed;
        if is_mute(&task.status) && (is_asking || (may_borrow && task.artifacts.is_empty() && !self.has_output)) {
            let has_words = |message: &&Message| !is_asking || !text_of(&message.parts).trim().is_empty();
            join_pieces(&mut task.history);
            task.status.message = task.history.last().filter(has_words).cloned().or(task.status.message);
        }
        task
    }

    /// What the agent's own history would hold of this turn, without the progress that led nowhere.
    fn history(&self, ending: &TaskStatus) -> Vec<Message> {
        let mut history = Vec::from_iter(self.messages.iter().map(|said| said.message.clone()));
        if history.is_empty() && self.is_answer_in_progress(ending) {
            history.extend(self.latest_progress.clone().map(|latest| match self.has_output {
                true => Message { parts: vec![Part::text(&*self.output_text)], ..latest },
                false if self.is_in_pieces => Message { parts: vec![Part::text(&*self.progress_text)], ..latest },
                false => latest,
            }));
        }
        history
    }

    /// The progress ends with the artifact's text, or says more than a task without artifacts does.
    fn is_answer_in_progress(&self, ending: &TaskStatus) -> bool {
        let output = self.output_text.trim();
        let repeats_output = !output.is_empty() && self.progress_text.trim_end().ends_with(output);
        let says_more = || {
            let latest = self.latest_progress.as_ref().map(words_of);
            let progress = if self.is_in_pieces { &self.progress_text } else { &latest.unwrap_or_default() };
            progress.trim().len() > ending.message.as_ref().map_or(0, |said| text_of(&said.parts).trim().len())
        };
        match ending.state {
            TaskState::Completed => repeats_output || (!self.has_output && says_more()),
            TaskState::Canceled => false,
            _ => !self.has_output && is_mute(ending) && says_more(),
        }
    }

    fn is_chunked(&self, message: &Message) -> bool {
        self.chunked_id.as_ref() == Some(&message.message_id)
    }
}

impl Said {
    /// Takes another message with the same id.
    fn continued(mut self, next: Message) -> Self {
        if !self.comes_in_chunks {
            let (text, next_text) = (text_of(&self.message.parts), text_of(&next.parts));
            let is_repeated = !self.earlier.is_empty() && text == next_text;
            if self.earlier.len() == RESTATEMENTS_THAT_TELL || is_repeated || restates(&text, &next_text) {
                return Self { message: next, ..self };
            }
            if is_extension(&text, &next_text) {
                self.earlier.push(text);
                return Self { message: next, ..self };
            }
            let chunks = self.earlier.drain(..).map(Part::text).chain(self.message.parts);
            self.message.parts = chunks.fold(Vec::new(), joined);
            self.comes_in_chunks = true;
        }
        self.message.parts = next.parts.into_iter().fold(self.message.parts, joined);
        self
    }
}

/// A message's text without its thoughts, which would lose their marks in an answer that is put together from texts.
fn words_of(message: &Message) -> String {
    if is_thought(message) { String::new() } else { texts_in(&message.parts).collect() }
}

fn texts_in(parts: &[Part]) -> impl Iterator<Item = &str> {
    parts.iter().filter(|part| !is_trace(part)).filter_map(Part::as_text)
}

fn is_extension(text: &str, next: &str) -> bool {
    !text.is_empty() && next.len() > text.len() && next.starts_with(text)
}

fn is_cut_at_space(text: &str, next: &str) -> bool {
    !text.is_empty() && (text.ends_with(' ') || next.starts_with(' '))
}

/// Makes one message of a history that holds each token of an answer.
fn join_pieces(history: &mut Vec<Message>) {
    let texts = Vec::from_iter(history.iter().map(|message| text_of(&message.parts)));
    let are_pieces = texts.windows(2).any(|pair| is_cut_at_space(&pair[0], &pair[1]));
    if are_pieces && let Some(last) = history.iter().rfind(|message| !is_thought(message)).cloned() {
        let parts = history
            .extract_if(.., |message| !is_thought(message))
            .flat_map(|message| message.parts)
            .fold(Vec::new(), joined);
        history.push(Message { parts, ..last });
    }
}

fn joined(mut parts: Vec<Part>, next: Part) -> Vec<Part> {
    let last = parts.last_mut().filter(|last| is_trace(last) == is_trace(&next));
    match (last.map(|last| &mut last.content), next.as_text()) {
        (Some(Content::Text(run)), Some(text)) => run.push_str(text),
        _ => parts.push(next),
    }
    parts
}

fn message_artifact(parts: Vec<Part>) -> Artifact {
    Artifact { artifact_id: MESSAGE_ARTIFACT.into(), parts, ..Artifact::default() }
}
