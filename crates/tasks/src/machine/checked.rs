//! What a check's decision does to a task.

use postern_protocol::{Message, Part, Role, TaskState};
use uuid::Uuid;

use super::{Draft, MailboxReply, ReplyState};
use crate::{
    TaskError,
    event::{Event, SendDetails},
    progress::Delivery,
};

impl Draft<'_> {
    /// Takes a message that a check has stopped, which ends the task. One that is at work goes on without the message.
    pub fn receive_stopped(&mut self, message: Message, request: SendDetails, reason: &str) -> Result<(), TaskError> {
        if self.state().is_terminal() {
            return Err(TaskError::Ended(self.state()));
        }
        if self.transcript.turns() > 0 && !self.state().is_interrupted() {
            return Err(TaskError::invalid("message", reason));
        }
        self.push(Event::Received { message: self.adopt_message(message, Role::User), request });
        let progress = &mut self.change.progress;
        (progress.delivery, progress.turn_at, progress.mail.deliveries) = (Delivery::Unsent, self.now, 0);
        self.end(TaskState::Rejected, Some(reason));
        Ok(())
    }

    pub fn stop_answer(&mut self, reason: &str) {
        self.progress().delivery = Delivery::Delivered;
        self.end(TaskState::Rejected, Some(reason));
    }

    /// Ends a reader's turn with a reply that holds, as checked, the `pieces` that it had sent; or with the `denial`.
    pub fn reply_in_place_of_pieces(
        &mut self,
        reply_zero: Option<Uuid>,
        mut reply: MailboxReply,
        pieces: usize,
        denial: Option<&str>,
    ) -> Result<(), TaskError> {
        if self.progress().mail.answering && self.transcript.withheld().len() != pieces {
            return Err(TaskError::PiecesChanged);
        }
        if let Some(reason) = denial {
            (reply.state, reply.parts) = (ReplyState::Rejected, vec![Part::text(reason)]);
        }
        self.progress().mail.answering = false;
        self.reply_known_by(reply_zero, reply)
    }
}
