//! What a mailbox's readers do to a task. Delivery here is at least once: a silent reader loses the message to the next.

mod pieces;

use postern_domain::Answers;
use postern_protocol::{Message, Part, TaskState};
use uuid::Uuid;

use super::Draft;
use crate::{
    TaskError,
    progress::{Delivery, Mail},
    retry::digest,
};

/// A message that has outlasted this many readers is probably what stops them.
const MAX_DELIVERIES: u32 = 5;

/// A reader's reply to a message in its mailbox.
#[derive(Clone, Debug)]
pub struct MailboxReply {
    pub state: ReplyState,
    /// A piece of the answer for `Working` and `Completed`; for the other states, the status message.
    pub parts: Vec<Part>,
    /// If given, it must be the latest.
    pub lease: Option<u32>,
    /// Numbers one reader's replies in rising order, so that a repeated one changes nothing. Models fill in 0 for
    /// what they mean to leave out, so that number makes a repeat only of a reply that says the same.
    pub seq: Option<u64>,
}

/// The state that a reader's reply gives its task.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ReplyState {
    Working,
    Completed,
    /// Without parts, the chunks of this delivery are the question.
    InputRequired,
    Failed,
    Rejected,
}

impl MailboxReply {
    /// The digest by which a repeat is known, if the reply's number is 0.
    pub(crate) fn digest_if_zero(&self) -> Option<Uuid> {
        (self.seq == Some(0)).then(|| digest(&(TaskState::from(self.state), &self.parts)))
    }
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
        progress.mail = Mail { expects_reply, unread: true, ..progress.mail.for_next_reader() };
        progress.delivery = Delivery::Unsent;
        progress.lease += 1;
    }

    /// Takes the agent's setting, unless the task has been read before: one answer has one form.
    pub fn answer_in(&mut self, answers: Answers) {
        let mail = &mut self.progress().mail;
        if mail.unread && mail.read_at.is_none() {
            mail.answers = Some(answers);
        }
    }

    /// Marks the message as read. False if another reader was faster. `will_reply` leases even a message that would be
    /// done once read.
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
            ..progress.mail.for_next_reader()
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

    pub fn reply(&mut self, reply: MailboxReply) -> Result<(), TaskError> {
        self.reply_known_by(reply.digest_if_zero(), reply)
    }

    /// The same for a reply whose parts are no longer those that its reader sent.
    pub fn reply_known_by(&mut self, reply_zero: Option<Uuid>, reply: MailboxReply) -> Result<(), TaskError> {
        let (now, progress) = (self.now, &mut self.change.progress);
        if progress.state == TaskState::Canceled {
            return Err(TaskError::Ended(progress.state));
        }
        if progress.mail.deliveries == 0 || reply.lease.is_some_and(|lease| lease != progress.lease) {
            return Err(TaskError::LeaseLost);
        }
        let is_repeat = match reply.seq {
            None => false,
            // 0.1.0 keeps no digest.
            Some(0) if progress.mail.reply_zero.is_none() => progress.mail.seq == Some(0),
            Some(0) => reply_zero == progress.mail.reply_zero,
            seq => seq <= progress.mail.seq,
        };
        if is_repeat {
            return Ok(());
        }
        match progress.state {
            state if state.is_terminal() => return Err(TaskError::Ended(state)),
            state if state.is_interrupted() => return Err(TaskError::AwaitingCaller),
            _ => {}
        }
        progress.mail.seq = reply.seq.max(progress.mail.seq);
        progress.mail.reply_zero = reply_zero.or(progress.mail.reply_zero);
        // A reader whose lease has lapsed keeps the message as long as nobody else has taken it.
        progress.mail.unread = false;
        progress.active_at = now;
        self.change.is_content = true;

        let remark = match reply.state {
            ReplyState::Working => {
                self.add_piece(reply.parts);
                return Ok(());
            }
            ReplyState::Completed => {
                self.add_last_piece(reply.parts);
                Vec::new()
            }
            ReplyState::InputRequired => self.pause_answer(reply.parts),
            ReplyState::Failed | ReplyState::Rejected => {
                self.break_off_answer();
                reply.parts
            }
        };
        let message = (!remark.is_empty()).then(|| Message { parts: remark, ..Message::default() });
        self.set_state(reply.state.into(), message);
        Ok(())
    }
}

impl Mail {
    /// What belongs to the task, and not to one delivery.
    fn for_next_reader(&self) -> Self {
        let Self { read_at, kept_parts, answers, questions, .. } = *self;
        Self { read_at, kept_parts, answers, questions, ..Self::default() }
    }
}
