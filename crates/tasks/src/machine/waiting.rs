//! A message that is stored, and held by nobody, until it is let through to its agent.

use std::time::Duration;

use postern_domain::{TargetKind, WaitingFor};
use postern_protocol::{ErrorKind, Message, TaskState};
use postern_store::ledger::QueueLimits;

use super::{Draft, FollowUpRefusal};
use crate::{
    TaskError,
    event::StatusKind,
    progress::{Delivery, Waiting},
};

const APPROVAL_TIME: Duration = Duration::from_secs(24 * 3600);
const AWAY: &str = "Waiting in the queue: the agent is not connected.";

/// What a message must get past on its way to its agent.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Conditions {
    pub limits: QueueLimits,
    pub needs_approval: bool,
    pub is_paused: bool,
    /// It is a `connected` agent with no connector.
    pub is_away: bool,
    pub queue_time: Duration,
}

impl Draft<'_> {
    /// Lets the message that has just been received through, or has it wait. The store has the last word on a slot.
    pub(super) fn let_through_or_hold(&mut self, conditions: Option<&Conditions>) {
        let number = self.transcript.turns() as u32 + 1;
        self.progress().is_counted = conditions.is_some();
        self.progress().let_through_at = None;
        self.change.limits = conditions.map(|conditions| conditions.limits);
        match conditions {
            Some(Conditions { needs_approval: true, .. }) => {
                self.wait(WaitingFor::Approval, number, APPROVAL_TIME, "Waiting for approval.");
            }
            Some(&Conditions { is_paused: true, queue_time, .. }) if number == 1 => {
                self.wait(WaitingFor::Queue, number, queue_time, "Waiting in the queue: the agent was paused.");
            }
            Some(&Conditions { is_away: true, queue_time, .. }) => {
                self.wait(WaitingFor::Queue, number, queue_time, AWAY)
            }
            Some(&Conditions { queue_time, .. }) if self.was_refused_a_slot => {
                self.wait(WaitingFor::Queue, number, queue_time, "Waiting in the queue for a free slot.");
            }
            _ => self.hand_to_agent(),
        }
    }

    /// Takes the task out of its queue, into a slot. Does nothing if the task is no longer in the queue, or the slot
    /// has been taken.
    pub fn leave_queue(&mut self, limits: QueueLimits) {
        if self.waiting_for() != Some(WaitingFor::Queue) || self.was_refused_a_slot {
            return;
        }
        self.change.limits = Some(limits);
        self.progress().waiting = None;
        self.progress().let_through_at = Some(self.now);
        // A mailbox's task stays as it is until it is read.
        let is_mail = self.facts.target.kind == TargetKind::Mailbox;
        self.set_state(if is_mail { self.state() } else { TaskState::Working }, None);
        self.hand_to_agent();
    }

    /// Queues a message again whose agent went away after it was let through. One that may have arrived never waits
    /// again.
    pub fn return_to_queue(&mut self, queue_time: Duration) {
        if self.progress().delivery == Delivery::Unsent && self.progress().cancel_by.is_none() {
            self.progress().is_counted = true;
            self.wait(WaitingFor::Queue, self.transcript.turns() as u32, queue_time, AWAY);
        }
    }

    /// Approves the waiting message. `message_number` is that of the message that `approver` has seen.
    pub fn approve(&mut self, approver: &str, message_number: u32, queue_time: Duration) -> Result<(), TaskError> {
        self.require_awaiting_approval(message_number)?;
        self.note(format!("approved by {approver}"));
        self.wait(WaitingFor::Queue, message_number, queue_time, "Approved, and waiting in the queue.");
        Ok(())
    }

    pub fn reject(&mut self, approver: &str, message_number: u32, reason: Option<&str>) -> Result<(), TaskError> {
        self.require_awaiting_approval(message_number)?;
        self.note(format!("rejected by {approver}"));
        let reason = reason.map_or_else(|| ".".into(), |reason| format!(": {reason}"));
        self.end(TaskState::Rejected, Some(&format!("The message was not approved{reason}")));
        Ok(())
    }

    /// Cancels the task if it waits, and says whether it did.
    pub fn cancel_if_waiting(&mut self, reason: &str) -> bool {
        self.waiting_for().is_some() && self.request_cancel(Some(reason)).is_ok()
    }

    /// Counts a task that was at work before its agent had a limit.
    pub fn count_as_at_work(&mut self) {
        self.change.progress.is_counted |= !self.state().is_settled();
    }

    pub(super) fn waiting_for(&self) -> Option<WaitingFor> {
        self.change.progress.waiting.map(|waiting| waiting.reason)
    }

    pub(super) fn end_wait_as_expired(&mut self, waiting: Waiting) {
        let waited = (waiting.until - self.change.progress.status_at).num_seconds();
        let (state, reason) = match waiting.reason {
            WaitingFor::Approval => (TaskState::Rejected, "Nobody approved the message within a day.".into()),
            WaitingFor::Queue => (
                TaskState::Failed,
                format!(
                    "The message waited in the agent's queue for {waited} seconds (queue_seconds), and was not delivered."
                ),
            ),
        };
        self.end(state, Some(&reason));
    }

    /// Withdraws a waiting answer when a task that its remote has is canceled: the runner that forwards the
    /// cancellation must find nothing to send.
    pub(super) fn withdraw_waiting_answer(&mut self) {
        if self.progress().waiting.take().is_some() {
            self.progress().let_through_at = Some(self.now);
            let reason = "The answer was not delivered, because the task was being canceled.".into();
            self.refuse_answer(&FollowUpRefusal {
                error: ErrorKind::UnsupportedOperation,
                reason,
                may_have_arrived: false,
            });
        }
    }

    fn require_awaiting_approval(&self, message_number: u32) -> Result<(), TaskError> {
        let awaited = self.change.progress.waiting.map(|waiting| (waiting.reason, waiting.message_number));
        (awaited == Some((WaitingFor::Approval, message_number))).then_some(()).ok_or(TaskError::NotAwaitingApproval)
    }

    fn wait(&mut self, reason: WaitingFor, message_number: u32, longest: Duration, status: &str) {
        let progress = &mut self.change.progress;
        progress.waiting = Some(Waiting { reason, message_number, until: self.now + longest });
        (progress.delivery, progress.holder, progress.mail.unread) = (Delivery::Unsent, None, false);
        self.set_status_of_kind(self.state(), Some(Message::agent_text("", status)), StatusKind::Waiting);
    }
}
