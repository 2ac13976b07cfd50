//! A remote task's later messages. Whatever becomes of one, the task stays as it is at the remote.

use std::iter;

use postern_protocol::{ErrorKind, Message, Part, TaskState};

use super::Draft;
use crate::{
    TaskError,
    event::{Event, SendDetails, StatusKind},
    progress::Delivery,
    replicas::upgrade::{ANSWERS_IN_DOUBT, INTERJECTIONS},
};

/// Why a remote has not taken a message to a task that goes on.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{reason}")]
pub struct FollowUpRefusal {
    /// What its caller is given.
    pub error: ErrorKind,
    pub reason: String,
    pub may_have_arrived: bool,
}

impl FollowUpRefusal {
    fn kind(&self) -> StatusKind {
        StatusKind::Refusal { code: self.error.code(), may_have_arrived: self.may_have_arrived }
    }
}

impl Draft<'_> {
    /// Takes a message that answers no question. The task's runner forwards it, and goes on following the task.
    pub(super) fn receive_interjection(&mut self, message: Message, request: SendDetails) -> Result<(), TaskError> {
        if !self.change.progress.takes_interjection() || !self.compatibility.allows(INTERJECTIONS) {
            return Err(TaskError::Busy);
        }
        self.progress().remote.interjection = Some(Delivery::Unsent);
        self.push(Event::Received { message, request });
        Ok(())
    }

    pub fn mark_interjection(&mut self) {
        if let Some(delivery) = &mut self.progress().remote.interjection {
            *delivery = Delivery::Sending;
        }
    }

    pub fn settle_interjection(&mut self) {
        self.progress().remote.interjection = None;
    }

    /// The process that was sending it is gone.
    pub(super) fn doubt_interjection(&mut self) {
        if self.progress().remote.interjection == Some(Delivery::Sending) && !self.state().ends_stream() {
            let reason = "The message may have reached the agent: the gateway stopped before the agent replied.";
            self.refuse_message(&FollowUpRefusal {
                error: ErrorKind::Internal,
                reason: reason.into(),
                may_have_arrived: true,
            });
        }
    }

    pub fn refuse_message(&mut self, refused: &FollowUpRefusal) {
        self.settle_interjection();
        self.progress().delivery = Delivery::Delivered;
        let message = Message::agent_text("", &*refused.reason);
        self.set_status_of_kind(self.state(), Some(message), refused.kind());
    }

    /// Records that the remote has not taken the answer to its question, so the question stands, after the reason.
    pub fn refuse_answer(&mut self, refused: &FollowUpRefusal) {
        if refused.may_have_arrived && !self.compatibility.allows(ANSWERS_IN_DOUBT) {
            self.progress().delivery = Delivery::InDoubt;
            return self.end(TaskState::Failed, Some(&refused.reason));
        }
        let asked = self.transcript.question().and_then(|question| question.message.clone()).unwrap_or_default();
        let parts = iter::once(Part::text(format!("{refused}\n\n"))).chain(asked.parts).collect();
        let message = Message { message_id: String::new(), parts, ..asked };
        self.wait_again(message, refused.kind());
    }

    /// Records that the remote has replied to an answer with `message`, and its task still waits.
    pub fn remark(&mut self, message: Message) {
        self.change.is_content = true;
        self.wait_again(message, StatusKind::Remark);
    }

    fn wait_again(&mut self, message: Message, kind: StatusKind) {
        let state = self.transcript.question().map_or(TaskState::InputRequired, |question| question.state);
        // Nothing is left to send.
        self.progress().delivery = Delivery::Delivered;
        self.set_status_of_kind(state, Some(message), kind);
    }

    /// Has a runner look once at a task that waits for input, which its remote may have ended by itself.
    pub fn check_at_remote(&mut self) {
        if self.change.progress.may_check_at_remote(self.now) {
            self.progress().remote.checked_at = Some(self.now);
            // One that the question overtook has been refused, and must not go if the task resumes.
            self.settle_interjection();
            self.take_hold();
            self.is_checking = true;
        }
    }
}
