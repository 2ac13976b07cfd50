//! What the follower makes of a reply or a stream.

use std::time::Duration;

use postern_protocol::{Message, Metadata, StatusUpdate, StreamEvent, TaskState, TaskStatus};

use super::{
    Follower, FollowerInput, Phase, ends_turn,
    last_word::{LastWord, reason},
    snapshot::is_mute,
};
use crate::{
    client::RemoteTask,
    fault::{FaultKind, RemoteFault},
};

/// How long an agent has, after a message, to show that it is still at work.
const AFTER_A_MESSAGE: Duration = Duration::from_secs(3);
/// The same after an error, where the task would not show it.
const AFTER_AN_ERROR: Duration = Duration::from_secs(10);
/// How long a stream is read on after its turn has ended without a word.
const AFTERWORD: Duration = Duration::from_secs(1);
/// After this long without an event, a stream may be stuck.
const SUSPICIOUS_SILENCE: Duration = Duration::from_secs(30);

impl Follower {
    pub(super) fn open(&mut self, first: StreamEvent) {
        if let StreamEvent::Message(message) = first {
            return self.enter(Phase::Greeted(Box::new(message)), AFTER_A_MESSAGE);
        }
        // Some remotes answer a follow-up under a new id.
        if let Some(task) = task_of(&first) {
            self.task = task;
        }
        // It has dropped the earlier artifacts, or only left them out, which the task will tell in the end.
        let lists_none = matches!(&first, StreamEvent::Task(task) if task.artifacts.is_empty()) && !ends_turn(&first);
        self.is_stream_whole = !(self.terms.has_artifacts && lists_none);
        self.take_event(first);
    }

    pub(super) fn go_past(&mut self, greeting: Message, next: StreamEvent) {
        self.take_event(StreamEvent::Message(greeting));
        self.hear(FollowerInput::Event(next), self.now);
    }

    pub(super) fn take_sole_message(&mut self, message: Message) {
        if self.task.id.is_empty() {
            self.finish(StreamEvent::Message(message));
        } else {
            self.enter(Phase::Replied(Box::new(message)), Duration::ZERO);
        }
    }

    pub(super) fn take_event(&mut self, event: StreamEvent) {
        self.read_on();
        if !self.is_ours(&event) {
            return;
        }
        self.ended_on_message = matches!(event, StreamEvent::Message(_));
        self.may_show_old_question &= !matches!(event, StreamEvent::Status(_));
        let event = match event {
            StreamEvent::Message(message) => {
                let state = if self.state.is_interrupted() { self.state } else { TaskState::Working };
                return self.narration.show(message, state).into_iter().for_each(|shown| self.store(shown));
            }
            StreamEvent::Task(task) => StreamEvent::Task(self.interpret(task)),
            event => event,
        };
        match event {
            event if !ends_turn(&event) => {
                self.narration.note(&event);
                self.store(event);
            }
            ending if !self.is_stream_whole => self.enter(Phase::Confirming(Box::new(ending)), Duration::ZERO),
            StreamEvent::Status(ending) if self.lacks_words(&ending.status) => {
                self.enter(Phase::Trailing(Box::new(ending)), AFTERWORD);
            }
            ending => self.finish(ending),
        }
    }

    pub(super) fn read_on(&mut self) {
        let silence = if self.is_interjected { self.pause().max(AFTERWORD) } else { SUSPICIOUS_SILENCE };
        self.enter(Phase::Streaming, silence);
    }

    pub(super) fn doubt_silence(&mut self) {
        if self.task.id.is_empty() { self.read_on() } else { self.enter(Phase::CheckingSilence, Duration::ZERO) }
    }

    pub(super) fn overtake_stream(&mut self) {
        self.enter(Phase::Overtaken, AFTERWORD);
    }

    /// Handles a stream that is over while its task is not.
    pub(super) fn end_stream(&mut self, fault: Option<RemoteFault>) {
        self.last_word = match &fault {
            Some(fault) if fault.is_from_the_agent() => {
                let patience = if self.terms.ends_failed_tasks { Duration::MAX } else { AFTER_AN_ERROR };
                Some(LastWord::error(fault, patience.min(self.terms.deliver)))
            }
            None if self.ended_on_message => Some(LastWord::answer(self.narration.latest_message(), AFTER_A_MESSAGE)),
            _ => None,
        };
        if fault.is_none() && self.state == TaskState::AuthRequired && self.terms.is_streamed && self.is_stream_whole {
            self.hang_up_at = Some(self.now + AFTER_A_MESSAGE);
        }
        match fault {
            Some(fault) if fault.kind == FaultKind::Garbled => self.lose_track(fault),
            fault if self.task.id.is_empty() => {
                let nameless =
                    || RemoteFault::new(FaultKind::Garbled, "the remote's reply is not valid A2A: its task has no id");
                self.end_on_last_word(fault.unwrap_or_else(nameless));
            }
            fault => {
                fault.inspect(|fault| self.lose_contact(fault));
                self.ask_again();
            }
        }
    }

    /// Takes an event that follows a wordless ending.
    pub(super) fn take_trailing_event(&mut self, mut ending: Box<StatusUpdate>, event: StreamEvent) {
        match event {
            _ if !self.is_ours(&event) => {}
            StreamEvent::Task(task) if task.status.state == ending.status.state => {
                let mut task = self.interpret(task);
                ending.metadata.extend(task.metadata);
                task.metadata = ending.metadata;
                return self.finish(StreamEvent::Task(task));
            }
            StreamEvent::Message(message) => {
                ending.status.message = Some(message);
                return self.finish(StreamEvent::Status(*ending));
            }
            StreamEvent::Status(update) if update.status.state == ending.status.state && !is_mute(&update.status) => {
                return self.finish(StreamEvent::Status(update));
            }
            StreamEvent::Artifact(_) => {
                self.narration.note(&event);
                self.store(event);
                return self.enter(Phase::Trailing(ending), AFTERWORD);
            }
            StreamEvent::Task(_) | StreamEvent::Status(_) => {}
        }
        self.phase = Phase::Trailing(ending);
    }

    pub(super) fn end_trail(&mut self, mut ending: StatusUpdate, fault: Option<RemoteFault>) {
        let state = ending.status.state;
        if let Some(fault) = fault.filter(|fault| fault.is_from_the_agent() && state.is_terminal()) {
            ending.status.message = Some(reason(&fault));
        }
        let is_told = match state {
            TaskState::Canceled => true,
            TaskState::Completed if self.narration.has_chunks() => true,
            _ => !self.lacks_words(&ending.status),
        };
        if is_told || self.task.id.is_empty() {
            self.finish(StreamEvent::Status(ending));
        } else {
            self.enter(Phase::Confirming(Box::new(StreamEvent::Status(ending))), Duration::ZERO);
        }
    }

    /// Ends the task as its stream ended, for a remote that cannot be asked about it.
    pub(super) fn end_on_last_word(&mut self, fault: RemoteFault) {
        if self.may_show_old_question && self.refuse_answer() {
            return;
        }
        let Some(word) = self.last_word.take() else { return self.lose_track(fault) };
        let RemoteTask { id: task_id, context_id } = self.task.clone();
        let ending = StatusUpdate { task_id, context_id, status: word.ending, metadata: Metadata::new() };
        self.finish(StreamEvent::Status(ending));
    }

    /// Whether a turn that ends so would leave its caller with no answer, question or reason.
    fn lacks_words(&self, ending: &TaskStatus) -> bool {
        is_mute(ending) && !(ending.state == TaskState::Completed && self.narration.has_output())
    }

    /// An agent that delegates may pass on the events of other tasks.
    fn is_ours(&mut self, event: &StreamEvent) -> bool {
        if self.task.id.is_empty() {
            self.task = task_of(event).unwrap_or_default();
        }
        matches!(event, StreamEvent::Message(_)) || ids_of(event).0.is_empty() || ids_of(event).0 == self.task.id
    }
}

/// The ids of the task and the context that an event names, which may be empty.
pub(crate) fn ids_of(event: &StreamEvent) -> (&str, &str) {
    match event {
        StreamEvent::Task(task) => (&task.id, &task.context_id),
        StreamEvent::Status(update) => (&update.task_id, &update.context_id),
        StreamEvent::Artifact(update) => (&update.task_id, &update.context_id),
        StreamEvent::Message(message) => {
            (message.task_id.as_deref().unwrap_or_default(), message.context_id.as_deref().unwrap_or_default())
        }
    }
}

fn task_of(event: &StreamEvent) -> Option<RemoteTask> {
    let (id, context_id) = ids_of(event);
    (!id.is_empty()).then(|| RemoteTask { id: id.into(), context_id: context_id.into() })
}
