//! What the follower makes of the remote's answers when it asks about the task.

use std::time::Duration;

use http::StatusCode;
use postern_protocol::{Message, StreamEvent, Task, TaskState};

use super::{Follower, Phase, Record, ends_turn, snapshot::is_mute, status_of};
use crate::fault::RemoteFault;

/// For this long a task may be missing: a store may show it late, a load balancer may pick a server that never had it,
/// and a proxy may answer 404 while the agent behind it restarts.
pub(crate) const MISSING_PATIENCE: Duration = Duration::from_secs(10);
/// Meanwhile it is asked for this often, so that each of several servers has its turn.
pub(crate) const MISSING_PAUSE: Duration = Duration::from_millis(250);

impl Follower {
    pub(super) fn ask_again(&mut self) {
        // What a subscription might never tell is only seen in the task.
        let must_poll = self.last_word.is_some() || self.hang_up_at.is_some();
        self.enter(
            if self.terms.may_subscribe && !must_poll { Phase::Subscribing } else { Phase::Polling },
            self.pause(),
        );
    }

    pub(super) fn open_subscription(&mut self, first: StreamEvent) {
        // Without a snapshot, nothing says where its chunks belong.
        if !matches!(first, StreamEvent::Task(_)) {
            return self.miss_subscription(None);
        }
        // The official servers may repeat a chunk that the snapshot already holds.
        (self.is_stream_whole, self.has_shown_task) = (false, true);
        self.take_event(first);
    }

    pub(super) fn miss_subscription(&mut self, fault: Option<RemoteFault>) {
        self.terms.may_subscribe = fault.is_some_and(|fault| fault.may_pass() || self.is_signature_refused(&fault));
        self.enter(Phase::Polling, Duration::ZERO);
    }

    pub(super) fn take_poll(&mut self, mut task: Task) {
        (self.failing_since, self.has_shown_task) = (None, true);
        if self.question.as_ref().is_some_and(|question| question.is_shown_by(&task.status)) && self.refuse_answer() {
            return;
        }
        let now = self.now;
        self.last_word.take_if(|word| !word.settle(&mut task, now));
        let snapshot = StreamEvent::Task(self.interpret(task));
        if ends_turn(&snapshot) {
            return self.finish(snapshot);
        }
        self.store(snapshot);
        self.hang_up_if_due();
        self.ask_again();
    }

    /// Handles a refused answer, for a task that waits on its old question. True if the stream ended on an error, which
    /// was then about the answer.
    pub(super) fn refuse_answer(&mut self) -> bool {
        let Some(refused) = self.last_word.as_mut().and_then(|word| word.refusal.take()) else { return false };
        self.last_word = None;
        self.records.push(Record::Refusal(refused));
        self.enter(Phase::Waiting, self.pause());
        true
    }

    fn hang_up_if_due(&mut self) {
        if self.hang_up_at.take_if(|at| *at <= self.now).is_some() && !self.has_hung_up {
            self.has_hung_up = true;
            self.records.push(Record::HungUp);
        }
    }

    pub(super) fn miss_poll(&mut self, fault: RemoteFault) {
        // Like any task that waits, it may be one that its remote knows only by the caller's next message.
        if self.state == TaskState::AuthRequired && !fault.may_pass() {
            self.hang_up_at.get_or_insert(self.now + MISSING_PATIENCE);
            self.hang_up_if_due();
            return self.enter(Phase::Polling, self.pause().max(MISSING_PAUSE));
        }
        let is_missing = fault.is_unknown_task() || fault.is_wrong_path();
        let patience = if self.is_signature_refused(&fault) || (fault.may_pass() && fault.is_from_the_agent()) {
            // An outage may end at any time, but an agent that keeps answering with an error means it.
            self.terms.deliver
        } else if fault.may_pass() {
            Duration::MAX
        } else if is_missing && self.last_word.is_none() {
            MISSING_PATIENCE
        } else {
            Duration::ZERO
        };
        if self.now - self.failing_since.unwrap_or(self.now) >= patience {
            return self.end_on_last_word(fault);
        }
        if fault.is_unknown_task() {
            self.failing_since.get_or_insert(self.now);
        } else {
            self.lose_contact(&fault);
        }
        if is_missing {
            self.enter(Phase::Polling, MISSING_PAUSE);
        } else {
            self.ask_again();
            self.due += fault.retry_after.unwrap_or_default();
        }
    }

    pub(super) fn judge_silence(&mut self, shown: Result<Task, RemoteFault>) {
        // A stream that is open is better proof of its task than a server that does not know it.
        match shown.map(|task| self.interpret(task)) {
            Ok(task) if task.status.state.ends_stream() => self.overtake_stream(),
            Ok(_) => {
                (self.failing_since, self.has_shown_task) = (None, true);
                self.read_on();
            }
            Err(fault) if fault.is_unknown_task() && self.has_shown_task && self.failing_since.is_some() => {
                self.overtake_stream();
            }
            Err(fault) => {
                self.failing_since = fault.is_unknown_task().then_some(self.now);
                self.read_on();
            }
        }
    }

    /// The task stands in for the stream's `ending` if it has come at least as far.
    pub(super) fn confirm(&mut self, ending: StreamEvent, shown: Result<Task, RemoteFault>) {
        let said = status_of(&ending).expect("an ending has a status");
        let agrees = |task: &Task| {
            let state = task.status.state;
            state == said.state || (state.is_terminal() && !said.state.is_terminal())
        };
        let Some(mut task) = shown.ok().map(|task| self.interpret(task)).filter(agrees) else {
            return self.finish(ending);
        };
        if task.status.state == said.state && !is_mute(said) {
            task.status = said.clone();
        }
        if let StreamEvent::Status(update) = ending {
            task.metadata.extend(update.metadata);
        }
        self.finish(StreamEvent::Task(task));
    }

    /// Handles `message`, which is all that the remote has replied to an answer.
    pub(super) fn place_reply(&mut self, message: Message, shown: Result<Task, RemoteFault>) {
        let Ok(mut task) = shown else { return self.finish(StreamEvent::Message(message)) };
        self.may_show_old_question = false;
        if task.status.state.is_interrupted() {
            self.state = task.status.state;
            self.records.push(Record::Remark(Box::new(message)));
            return self.enter(Phase::Waiting, self.pause());
        }
        if task.status.state.is_terminal() {
            task.status.message = Some(message);
            return self.take_poll(task);
        }
        self.take_event(StreamEvent::Message(message));
        self.end_stream(None);
    }

    pub(super) fn check_waiting(&mut self, shown: Result<Task, RemoteFault>) {
        let question = self.question.as_deref().cloned().unwrap_or_default();
        match shown {
            Ok(task) if self.state == TaskState::AuthRequired || question.is_overtaken_by(&task.status) => {
                self.take_poll(task);
            }
            // Only an answer can show that a remote has forgotten the task: some know it by nothing else.
            _ => {
                self.records.push(Record::StillWaiting);
                self.enter(Phase::Waiting, self.pause());
            }
        }
    }

    /// Notes that contact is lost, once for each outage, since a note is a commit.
    pub(super) fn lose_contact(&mut self, fault: &RemoteFault) {
        if self.failing_since.is_none() {
            self.failing_since = Some(self.now);
            self.records.push(Record::LostContact(fault.reason.clone()));
        }
    }

    pub(super) fn lose_track(&mut self, fault: RemoteFault) {
        self.records.push(Record::LostTrack { fault, was_ever_shown: self.has_shown_task });
        self.enter(Phase::Polling, self.pause());
    }

    /// It took the same identity for the send, so it probably cannot fetch our keys just now.
    fn is_signature_refused(&self, fault: &RemoteFault) -> bool {
        self.terms.is_signed && fault.status == Some(StatusCode::UNAUTHORIZED)
    }
}
