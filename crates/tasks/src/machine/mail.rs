//! What a mailbox's readers do to a task. Delivery here is at least once: a silent reader loses the message to the next.

use postern_protocol::{Artifact, Content, Message, Metadata, Part, TaskState};

use super::Draft;
use crate::{
    TaskError,
    progress::{Delivery, Mail},
};

/// A message that has outlasted this many readers is probably what stops them.
const MAX_DELIVERIES: u32 = 5;
const ANSWER_ID: &str = "answer";

#[derive(Clone, Debug)]
pub struct Reply {
    pub state: ReplyState,
    /// A piece of the answer for `Working` and `Completed`; for the other states, the status message.
    pub parts: Vec<Part>,
    /// If given, it must be the latest.
    pub lease: Option<u32>,
    /// Numbers one reader's replies in rising order, so that a repeated one changes nothing.
    pub seq: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ReplyState {
    Working,
    Completed,
    /// Without parts, the chunks of this delivery are the question.
    InputRequired,
    Failed,
    Rejected,
}

impl From<ReplyState> for TaskState {
    fn from(state: ReplyState) -> Self {
        match state {
            ReplyState::Working => Self::Working,
            ReplyState::Completed => Self::Completed,
            ReplyState::InputRequired => Self::InputRequired,
            ReplyState::Failed => Self::Failed,
            ReplyState::Rejected => Self::Rejected,
        }
    }
}

impl Draft<'_> {
    pub(super) fn enqueue(&mut self, expects_reply: bool) {
        let progress = self.progress();
        let Mail { read_at, kept_parts, .. } = progress.mail;
        progress.mail = Mail { expects_reply, unread: true, read_at, kept_parts, ..Mail::default() };
        progress.delivery = Delivery::Unsent;
        progress.lease += 1;
    }

    /// False if another reader was faster. `will_reply` leases even a message that would be done once read.
    pub fn read(&mut self, lease_seconds: u32, will_reply: bool) -> bool {
        let now = self.now;
        let progress = self.progress();
        if !progress.mail.unread {
            return false;
        }
        progress.mail = Mail {
            expects_reply: progress.mail.expects_reply || will_reply,
            read_at: Some(now),
            deliveries: progress.mail.deliveries + 1,
            lease_seconds,
            kept_parts: progress.mail.kept_parts,
            ..Mail::default()
        };
        progress.delivery = Delivery::Delivered;
        progress.active_at = now;
        progress.lease += 1;
        if progress.mail.expects_reply {
            self.show_as_working();
            self.note("read from the mailbox");
        } else {
            progress.answer = None;
            self.set_state(TaskState::Completed, None);
        }
        true
    }

    pub(super) fn offer_again(&mut self) {
        if self.progress().mail.deliveries >= MAX_DELIVERIES {
            let reason = format!("The agent read the message {MAX_DELIVERIES} times and never answered.");
            self.end(TaskState::Failed, Some(&reason));
        } else {
            self.progress().mail.unread = true;
            self.note("the reader's lease ended; offered again");
        }
    }

    pub fn reply(&mut self, reply: Reply) -> Result<(), TaskError> {
        let (now, progress) = (self.now, &mut self.change.progress);
        if progress.state == TaskState::Canceled {
            return Err(TaskError::Ended(progress.state));
        }
        if progress.mail.deliveries == 0 || reply.lease.is_some_and(|lease| lease != progress.lease) {
            return Err(TaskError::LeaseLost);
        }
        if reply.seq.is_some() && reply.seq <= progress.mail.seq {
            return Ok(());
        }
        match progress.state {
            state if state.is_terminal() => return Err(TaskError::Ended(state)),
            state if state.is_interrupted() => return Err(TaskError::AwaitingCaller),
            _ => {}
        }
        progress.mail.seq = reply.seq.or(progress.mail.seq);
        // A reader whose lease has lapsed keeps the message as long as nobody else has taken it.
        progress.mail.unread = false;
        progress.active_at = now;
        self.change.is_content = true;

        match reply.state {
            ReplyState::Working => self.add_chunk(reply.parts),
            ReplyState::Completed => self.complete(reply.parts),
            ReplyState::InputRequired => self.ask(reply.parts),
            ReplyState::Failed | ReplyState::Rejected => self.give_up(reply.state.into(), reply.parts),
        }
        Ok(())
    }

    fn add_chunk(&mut self, parts: Vec<Part>) {
        if parts.is_empty() {
            return;
        }
        if self.progress().mail.answering {
            self.write_answer(parts, true, false);
        } else {
            // Replaces whatever an earlier reader left unfinished.
            let restated = [self.answer_so_far(), &parts].concat();
            self.write_answer(restated, false, false);
            self.progress().mail.answering = true;
        }
    }

    /// The last update holds the whole answer, since some clients keep only that one.
    fn complete(&mut self, parts: Vec<Part>) {
        let mut whole = join_texts(self.answer_so_far().iter().cloned().chain(parts));
        if whole.is_empty() {
            whole.push(Part::text(""));
        }
        self.write_answer(whole, false, true);
        self.set_state(TaskState::Completed, None);
    }

    /// What an earlier reader left unfinished is no part of this outcome.
    fn give_up(&mut self, state: TaskState, reason: Vec<Part>) {
        let stored = self.transcript.artifact(ANSWER_ID).map_or(0, |answer| answer.parts.len());
        match self.answer_so_far() {
            own if own.len() == stored => {}
            [] => self.withdraw([ANSWER_ID.into()].into()),
            own => self.write_answer(own.into(), false, true),
        }
        self.set_state(state, message_of(reason));
    }

    fn ask(&mut self, mut question: Vec<Part>) {
        let kept_parts = self.progress().mail.kept_parts;
        if question.is_empty() {
            question = join_texts(self.answer_so_far()[kept_parts..].iter().cloned());
        } else {
            self.change.progress.mail.kept_parts = self.answer_so_far().len();
        }
        self.set_state(TaskState::InputRequired, message_of(question));
    }

    /// Earlier turns' parts, and the present reader's.
    fn answer_so_far(&self) -> &[Part] {
        let mail = &self.change.progress.mail;
        let parts = self.transcript.artifact(ANSWER_ID).map_or(&[][..], |answer| &answer.parts);
        if mail.answering { parts } else { &parts[..mail.kept_parts] }
    }

    fn write_answer(&mut self, parts: Vec<Part>, append: bool, last_chunk: bool) {
        let artifact = Artifact { artifact_id: ANSWER_ID.into(), parts, ..Artifact::default() };
        self.write_artifact(artifact, append, last_chunk, Metadata::new());
    }
}

fn message_of(parts: Vec<Part>) -> Option<Message> {
    (!parts.is_empty()).then(|| Message { parts, ..Message::default() })
}

/// Makes one part of each run of text chunks.
fn join_texts(parts: impl Iterator<Item = Part>) -> Vec<Part> {
    let mut joined: Vec<Part> = Vec::new();
    for part in parts {
        match (joined.last_mut().map(|last| &mut last.content), part.as_text()) {
            (Some(Content::Text(run)), Some(text)) => run.push_str(text),
            _ => joined.push(part),
        }
    }
    joined
}
