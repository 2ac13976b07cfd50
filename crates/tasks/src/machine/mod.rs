//! The state machine. A [`Draft`] is one change in the making: it sees the task as stored, and gathers what the change
//! does to it. Nothing here waits or stores, so a change that loses a race is simply drafted again.

mod answer;
mod checked;
mod compact;
mod follow_up;
mod mail;
mod remote;
#[cfg(test)]
mod tests;
mod usage;
mod waiting;

use std::{
    collections::{BTreeSet, HashSet},
    mem,
};

pub(crate) use answer::Answer;
pub use follow_up::FollowUpRefusal;
pub use mail::{MailboxReply, ReplyState};
use postern_domain::{BackendId, ReplicaId, TargetId, TargetKind, Timestamp};
use postern_protocol::{Artifact, Message, Metadata, Part, Role, TaskState};
use postern_store::{
    Compatibility,
    ledger::{NewWebhook, QueueLimits, RetryKeys, TaskFacts, TaskUsage},
};
pub(crate) use remote::REMOTE_ID_BYTES;
pub use remote::{MESSAGE_ARTIFACT, SendOutcome};
use uuid::Uuid;
pub(crate) use waiting::Conditions;

use crate::{
    TaskError, Timeouts,
    event::{Event, SendDetails, StatusKind},
    progress::{Delivery, Progress},
    replicas::upgrade::SPLICES,
    transcript::Transcript,
};

/// The next revision of a task, while the state machine makes it.
pub(crate) struct Draft<'a> {
    pub facts: &'a TaskFacts,
    /// As stored: without `events`.
    pub transcript: &'a Transcript,
    pub now: Timestamp,
    timeouts: &'a Timeouts,
    /// The process that makes this change, and would run the task.
    replica: ReplicaId,
    /// What the other replicas can read.
    pub compatibility: Compatibility,
    written_artifacts: HashSet<String>,
    /// This change gives a waiting task to a runner, for one look at its remote.
    is_checking: bool,
    /// The store has just refused this same change for want of a free slot.
    pub was_refused_a_slot: bool,
    pub change: TaskChange,
}

/// All that one commit stores.
pub(crate) struct TaskChange {
    pub progress: Progress,
    pub events: Vec<Event>,
    /// The events hold a caller's or an agent's content, which the size limit may refuse. Our own never is.
    pub is_content: bool,
    /// Stored even if nothing differs, so that the task's next deadline is worked out again.
    pub reschedules: bool,
    pub keys: RetryKeys,
    pub new_webhook: Option<NewWebhook>,
    pub answer: Option<Answer>,
    /// The store is to refuse the change if it would pass one of these.
    pub limits: Option<QueueLimits>,
    /// Present if the change ends the task.
    pub usage: Option<TaskUsage>,
}

impl<'a> Draft<'a> {
    pub fn new(
        facts: &'a TaskFacts,
        transcript: &'a Transcript,
        progress: Progress,
        now: Timestamp,
        timeouts: &'a Timeouts,
        replica: ReplicaId,
    ) -> Self {
        let change = TaskChange {
            progress,
            events: Vec::new(),
            is_content: false,
            reschedules: false,
            keys: RetryKeys::default(),
            new_webhook: None,
            answer: None,
            limits: None,
            usage: None,
        };
        Self {
            facts,
            transcript,
            now,
            timeouts,
            replica,
            compatibility: Compatibility::default(),
            written_artifacts: HashSet::new(),
            is_checking: false,
            was_refused_a_slot: false,
            change,
        }
    }

    pub fn progress(&mut self) -> &mut Progress {
        &mut self.change.progress
    }

    pub fn state(&self) -> TaskState {
        self.change.progress.state
    }

    /// Takes one of the caller's messages, and hands it to whoever does the work.
    pub fn receive(&mut self, message: Message, request: SendDetails, expects_reply: bool) -> Result<(), TaskError> {
        self.receive_under(None, message, request, expects_reply)
    }

    /// The same, unless `conditions` make it wait.
    pub fn receive_under(
        &mut self,
        conditions: Option<&Conditions>,
        message: Message,
        request: SendDetails,
        expects_reply: bool,
    ) -> Result<(), TaskError> {
        let is_follow_up = self.transcript.turns() > 0;
        if self.state().is_terminal() {
            return Err(TaskError::Ended(self.state()));
        }
        if self.progress().cancel_by.is_some() {
            return Err(TaskError::Busy);
        }
        let message = self.adopt_message(message, Role::User);
        self.change.is_content = true;
        self.progress().answers_only = request.answers_only;
        if is_follow_up && !self.state().is_interrupted() {
            // A task that is at work cannot wait.
            if conditions.is_some_and(|conditions| conditions.needs_approval) {
                return Err(TaskError::Busy);
            }
            return self.receive_interjection(message, request);
        }
        self.settle_interjection();
        self.push(Event::Received { message, request });
        if is_follow_up {
            self.set_state(TaskState::Working, None);
        }
        self.change.progress.turn_at = self.now;
        if self.facts.target.kind == TargetKind::Mailbox {
            self.enqueue(expects_reply || is_follow_up);
        }
        self.let_through_or_hold(conditions);
        Ok(())
    }

    fn hand_to_agent(&mut self) {
        if self.facts.target.kind == TargetKind::Mailbox {
            self.progress().mail.unread = true;
        } else {
            // Claimed and marked in this same commit, so that the common case needs no other before the send.
            self.progress().delivery = Delivery::Sending;
            self.take_hold();
        }
    }

    /// Shows the task as `working` to a caller that stops waiting: `submitted` would tell it that nothing is happening.
    pub fn show_as_working(&mut self) {
        if self.state() == TaskState::Submitted && self.waiting_for().is_none() {
            self.set_state(TaskState::Working, None);
        }
    }

    pub fn request_cancel(&mut self, reason: Option<&str>) -> Result<(), TaskError> {
        if self.state().is_terminal() {
            return Err(TaskError::NotCancelable(self.state()));
        }
        if self.remote_may_know() {
            self.withdraw_waiting_answer();
            let deadline = self.now + self.timeouts.deliver;
            if self.progress().cancel_by.is_none() {
                self.progress().cancel_by = Some(deadline);
                self.note("cancellation requested");
            }
            if self.progress().holder.is_none() {
                self.take_hold();
            }
        } else {
            self.end(TaskState::Canceled, reason);
        }
        Ok(())
    }

    pub fn cancel_for_deletion(&mut self, deleted: TargetId, reason: &str) {
        if self.facts.target.id != deleted {
            self.progress().answer = None;
            _ = self.request_cancel(Some(reason));
        } else if self.remote_may_know() {
            self.end(
                TaskState::Canceled,
                Some(&format!("{reason} Its remote was not told, and may still be working.")),
            );
        } else {
            self.end(TaskState::Canceled, Some(reason));
        }
    }

    /// Continues the work of a process that is gone.
    pub fn take_over(&mut self) {
        if self.progress().delivery == Delivery::Sending {
            self.progress().delivery = Delivery::InDoubt;
        }
        self.doubt_interjection();
        self.take_hold();
        self.note("resumed after the server that was running it stopped");
    }

    /// Leaves the task to be taken over: a holder that has no lease is one that is gone.
    pub fn hand_over(&mut self) {
        self.change.progress.holder = Some(ReplicaId::generate());
        self.change.progress.lease += 1;
    }

    /// Gives the task to the replica that has its backend's connector.
    pub fn move_to(&mut self, replica: ReplicaId, backend: BackendId) {
        self.doubt_interjection();
        let progress = &mut self.change.progress;
        (progress.holder, progress.remote.backend) = (Some(replica), Some(backend));
        progress.lease += 1;
        // If it waits for input, the look at its remote is still to be had.
        self.is_checking = true;
    }

    /// Does whatever has fallen due.
    pub fn expire(&mut self) {
        let (now, progress) = (self.now, &self.change.progress);
        let has_passed = |deadline: Option<Timestamp>| deadline.is_some_and(|deadline| deadline <= now);
        if has_passed(progress.cancel_by) {
            self.end(TaskState::Canceled, Some("The remote agent did not confirm the cancellation."));
        } else if let Some(waiting) = progress.waiting.filter(|waiting| waiting.until <= now) {
            self.end_wait_as_expired(waiting);
        } else if has_passed(progress.gives_up(self.timeouts)) {
            let reason = format!("Nothing happened to the task for {} seconds.", self.timeouts.task.as_secs());
            self.end(TaskState::Failed, Some(&reason));
        } else if has_passed(progress.lease_ends()) {
            self.offer_again();
        } else if has_passed(progress.check_due()) {
            self.check_at_remote();
        } else {
            // The timeouts may have been raised since the deadline was stored.
            self.change.reschedules = !self.state().is_terminal();
        }
    }

    /// Ends the task by Postern's own decision.
    pub fn end(&mut self, state: TaskState, reason: Option<&str>) {
        if self.state().is_terminal() {
            return;
        }
        if self.facts.target.kind == TargetKind::Echo && self.progress().possibly_delivered() {
            self.progress().delivery = Delivery::Unsent;
        }
        let mut metadata = Metadata::new();
        if self.progress().possibly_delivered() {
            metadata.insert("possibly_delivered".into(), serde_json::Value::Bool(true).into());
        }
        self.set_status(state, reason.map(|reason| Message::agent_text("", reason)), metadata);
    }

    /// Adds what follows from the state that the change has reached.
    pub fn finish(mut self) -> TaskChange {
        let progress = &mut self.change.progress;
        if progress.state.is_terminal() {
            (progress.holder, progress.cancel_by, progress.mail.unread) = (None, None, false);
            progress.waiting = None;
        }
        // A task that waits for authorisation may resume unasked, so its runner stays with it.
        if progress.state == TaskState::InputRequired && progress.cancel_by.is_none() && !self.is_checking {
            progress.holder = None;
        }
        self.count_usage();
        self.post_answer_if_due();
        let may_splice = self.compatibility.allows(SPLICES);
        self.change.events = compact::compact(mem::take(&mut self.change.events), self.transcript, may_splice);
        self.change
    }

    fn remote_may_know(&self) -> bool {
        let progress = &self.change.progress;
        matches!(self.facts.target.kind, TargetKind::Remote | TargetKind::Endpoint)
            && (progress.delivery != Delivery::Unsent || progress.remote.task_id.is_some())
    }

    fn take_hold(&mut self) {
        self.change.progress.holder = Some(self.replica);
        self.change.progress.lease += 1;
    }

    fn set_state(&mut self, state: TaskState, message: Option<Message>) {
        self.set_status(state, message, Metadata::new());
    }

    fn set_status(&mut self, state: TaskState, message: Option<Message>, metadata: Metadata) {
        self.set_status_with_history(state, message, metadata, Vec::new());
    }

    fn set_status_with_history(
        &mut self,
        state: TaskState,
        message: Option<Message>,
        metadata: Metadata,
        history: Vec<Message>,
    ) {
        let kind = if state.is_settled() || message.is_none() { StatusKind::Lasting } else { StatusKind::Progress };
        self.push_status(Event::Status { state, message, metadata, kind, history, splice: None });
    }

    fn set_status_of_kind(&mut self, state: TaskState, message: Option<Message>, kind: StatusKind) {
        self.push_status(Event::status(state, message, kind));
    }

    fn push_status(&mut self, mut status: Event) {
        if let Event::Status { state, message, history, .. } = &mut status {
            for message in message.iter_mut().chain(history) {
                *message = self.adopt_message(mem::take(message), Role::Agent);
            }
            (self.change.progress.state, self.change.progress.status_at) = (*state, self.now);
        }
        self.push(status);
    }

    fn write_artifact(&mut self, artifact: Artifact, append: bool, last_chunk: bool, metadata: Metadata) {
        let is_new = self.written_artifacts.insert(artifact.artifact_id.clone())
            && !self.transcript.has_artifact(&artifact.artifact_id);
        // Clients drop or refuse a chunk for an artifact that they have not seen.
        let append = append && !is_new;
        let joins = append && self.is_piece_of_one_text(&artifact);
        self.push(Event::Artifact { artifact, append, last_chunk, metadata, joins, splice: None });
    }

    /// A2A has no event that removes an artifact, so streams see each one emptied.
    fn withdraw(&mut self, artifacts: BTreeSet<String>) {
        for id in &artifacts {
            let emptied = Artifact { artifact_id: id.clone(), parts: vec![Part::text("")], ..Artifact::default() };
            self.write_artifact(emptied, false, true, Metadata::new());
        }
        if !artifacts.is_empty() {
            self.push(Event::Withdrawn(artifacts));
        }
    }

    fn note(&mut self, text: impl Into<String>) {
        self.change.events.push(Event::Note(text.into()));
    }

    fn push(&mut self, event: Event) {
        self.change.progress.active_at = self.now;
        self.change.events.push(event);
    }

    /// Gives a message this task's ids in place of whatever its sender used.
    fn adopt_message(&self, mut message: Message, role: Role) -> Message {
        if message.message_id.is_empty() {
            message.message_id = Uuid::new_v4().to_string();
        }
        if role == Role::Agent {
            message.reference_task_ids.clear();
        }
        Message {
            role,
            task_id: Some(self.facts.id.to_string()),
            context_id: Some(self.facts.context_id.clone()),
            ..message
        }
    }
}
