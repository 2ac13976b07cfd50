//! Following a task at its remote, as a state machine without I/O or timers. It is told what was heard and when, and says
//! what to store and what to do next. `tests.rs` has a row for each habit of real agents.
//!
//! The send's own stream is read while it lasts; then the task is subscribed to, or polled. A2A has no replay, so
//! whatever a broken stream lost is recovered from a snapshot of the whole task. Times count from the first reply.

mod asking;
mod last_word;
mod narration;
mod pacing;
mod reading;
mod snapshot;
#[cfg(test)]
mod tests;

use std::{mem, time::Duration};

use postern_protocol::{Measured, Message, StatusUpdate, StreamEvent, Task, TaskState, TaskStatus};
use postern_tasks::FollowUpRefusal;

pub(crate) use self::{
    asking::{MISSING_PATIENCE, MISSING_PAUSE},
    last_word::reason,
    reading::ids_of,
    snapshot::Question,
};
use self::{last_word::LastWord, narration::Narration, pacing::Pacer, snapshot::keep_this_turn};
use crate::{client::RemoteTask, fault::RemoteFault};

const SHORTEST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);

/// The state machine that follows one task at its remote, without I/O.
pub(crate) struct Follower {
    terms: FollowingTerms,
    phase: Phase,
    /// When the phase's step is due: its request, or the end of its wait for an event.
    due: Duration,
    now: Duration,
    /// Without an id if the remote has named no task, which is fine as long as it need not be asked about it.
    task: RemoteTask,
    /// As last stored.
    state: TaskState,
    /// The question that this turn answers, or that the task still waits on.
    question: Option<Box<Question>>,
    /// Until the remote shows that it has taken in the answer.
    may_show_old_question: bool,
    /// The stream has carried all of this turn, and nothing twice. If not, its ending is checked against the task.
    is_stream_whole: bool,
    /// A message has gone to the task beside the stream, which may never show what comes of it.
    is_interjected: bool,
    ended_on_message: bool,
    /// When the caller's streams are to close, as the remote's has, unless the task resumes first.
    hang_up_at: Option<Duration>,
    has_hung_up: bool,
    /// The remote has shown the task when asked for it.
    has_shown_task: bool,
    failing_since: Option<Duration>,
    last_word: Option<Box<LastWord>>,
    narration: Narration,
    pacer: Pacer,
    records: Vec<Record>,
}

/// What is known of the remote and of this server before the following begins.
#[derive(Clone, Copy, Debug)]
pub(crate) struct FollowingTerms {
    /// The reply to the message is a stream.
    pub(crate) is_streamed: bool,
    pub(crate) may_subscribe: bool,
    /// Its servers fail a task whose agent raises an error. Older ones leave it `working`.
    pub(crate) ends_failed_tasks: bool,
    pub(crate) is_signed: bool,
    /// Earlier turns have left artifacts.
    pub(crate) has_artifacts: bool,
    /// A rule lets the caller see only answers.
    pub(crate) hides_progress: bool,
    /// `timeouts.deliver_seconds` and `timeouts.first_reply_seconds`.
    pub(crate) deliver: Duration,
    pub(crate) first_reply: Duration,
}

/// Where the following begins.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Start {
    /// The reply to a message is about to be heard.
    Reply,
    /// The remote has had the message for some time, and the task is stored in this state.
    Stored(TaskState),
}

/// What the runner has got from the remote, for the follower to take in.
#[derive(Debug)]
pub(crate) enum FollowerInput {
    /// A reply, or an event of a stream.
    Event(StreamEvent),
    /// The reply or stream is over, or a subscription has been refused.
    End(Option<RemoteFault>),
    /// No event has come by the time that [`NextStep::Read`] gave.
    Silence,
    /// The outcome of [`NextStep::Get`].
    Task(Result<Task, RemoteFault>),
    /// Another of the caller's messages is being sent to the task.
    Interjection,
}

/// Something to store.
#[derive(Debug)]
pub(crate) enum Record {
    Events(Vec<StreamEvent>),
    /// The start of an outage.
    LostContact(String),
    /// The agent's reply to an answer, after which the task still waits.
    Remark(Box<Message>),
    /// The agent has turned the answer down in mid-stream, and its task still waits.
    Refusal(FollowUpRefusal),
    StillWaiting,
    /// The remote has closed its stream on a task that waits for authorisation.
    HungUp,
    /// The task cannot be followed any further.
    LostTrack {
        fault: RemoteFault,
        was_ever_shown: bool,
    },
}

/// What to do next, and when.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum NextStep {
    Read { until: Duration },
    Get { at: Duration, keeps_stream: bool },
    Subscribe { at: Duration },
}

enum Phase {
    /// Awaits the first reply.
    Opening,
    /// The first reply is a message, which is the whole answer unless its stream goes on.
    Greeted(Box<Message>),
    Streaming,
    /// The stream is silent, so the remote is asked whether the task has ended behind its back.
    CheckingSilence,
    /// It has, and the stream gets a moment to say so itself.
    Overtaken,
    /// The turn has ended without a word, which may still follow on the stream.
    Trailing(Box<StatusUpdate>),
    /// The stream has ended the turn, and the task is read once for what the stream lacked.
    Confirming(Box<StreamEvent>),
    /// An answer got a message in reply, and the task is read once to see whether it still waits.
    Replied(Box<Message>),
    Subscribing,
    Polling,
    /// The task waits for input, and is read to see whether it still does.
    Waiting,
}

impl Follower {
    /// Starts following a task. `task` is empty for a first message, and `question` absent.
    pub(crate) fn new(start: Start, task: RemoteTask, question: Option<Question>, terms: FollowingTerms) -> Self {
        let mut follower = Self {
            terms,
            phase: Phase::Opening,
            due: Duration::ZERO,
            now: Duration::ZERO,
            task,
            state: TaskState::Working,
            may_show_old_question: question.is_some()
                && matches!(start, Start::Reply | Start::Stored(TaskState::Working)),
            question: question.map(Box::new),
            is_stream_whole: true,
            is_interjected: false,
            ended_on_message: false,
            hang_up_at: None,
            has_hung_up: false,
            has_shown_task: false,
            failing_since: None,
            last_word: None,
            narration: Narration::new(terms.hides_progress),
            pacer: Pacer::default(),
            records: Vec::new(),
        };
        match start {
            Start::Reply => {}
            Start::Stored(TaskState::InputRequired) => follower.phase = Phase::Waiting,
            Start::Stored(state) => {
                follower.state = state;
                follower.ask_again();
            }
        }
        follower
    }

    pub(crate) fn hear(&mut self, heard: FollowerInput, now: Duration) {
        self.now = now;
        if !matches!(heard, FollowerInput::Event(_))
            && let Some(held) = self.pacer.release()
        {
            self.record_event(held);
        }
        match (mem::replace(&mut self.phase, Phase::Polling), heard) {
            (phase, FollowerInput::Silence) if now < self.due => self.phase = phase,
            (phase, FollowerInput::Interjection) => {
                (self.phase, self.is_interjected, self.is_stream_whole) = (phase, true, false);
                self.due = self.due.min(now + self.pause());
            }

            (Phase::Opening, FollowerInput::Event(event)) => self.open(event),
            (Phase::Greeted(greeting), FollowerInput::Event(event)) => self.go_past(*greeting, event),
            (Phase::Greeted(message), FollowerInput::End(_) | FollowerInput::Silence) => {
                self.take_sole_message(*message)
            }
            (Phase::Streaming | Phase::Overtaken, FollowerInput::Event(event)) => self.take_event(event),
            (Phase::Streaming | Phase::Overtaken, FollowerInput::End(fault)) => self.end_stream(fault),
            (Phase::Streaming, FollowerInput::Silence) => self.doubt_silence(),
            (Phase::Overtaken, FollowerInput::Silence) => self.enter(Phase::Polling, Duration::ZERO),
            (Phase::Trailing(ending), FollowerInput::Event(event)) => self.take_trailing_event(ending, event),
            (Phase::Trailing(ending), FollowerInput::End(fault)) => self.end_trail(*ending, fault),
            (Phase::Trailing(ending), FollowerInput::Silence) => self.end_trail(*ending, None),

            (Phase::CheckingSilence, FollowerInput::Task(shown)) => self.judge_silence(shown),
            (Phase::Confirming(ending), FollowerInput::Task(shown)) => self.confirm(*ending, shown),
            (Phase::Replied(message), FollowerInput::Task(shown)) => self.place_reply(*message, shown),
            (Phase::Subscribing, FollowerInput::Event(event)) => self.open_subscription(event),
            (Phase::Subscribing, FollowerInput::End(fault)) => self.miss_subscription(fault),
            (Phase::Polling, FollowerInput::Task(Ok(task))) => self.take_poll(task),
            (Phase::Polling, FollowerInput::Task(Err(fault))) => self.miss_poll(fault),
            (Phase::Waiting, FollowerInput::Task(shown)) => self.check_waiting(shown),

            // The rest of a stream that is no longer read.
            (phase, _) => self.phase = phase,
        }
    }

    /// The memory that it keeps of what the agent has said.
    pub(crate) fn kept_bytes(&self) -> usize {
        self.narration.bytes() + self.question.as_ref().map_or(0, |question| question.message.size().in_memory())
    }

    /// What is to be stored before the next step, in order.
    pub(crate) fn take_records(&mut self) -> Vec<Record> {
        mem::take(&mut self.records)
    }

    /// The next step, of which there always is one. The following ends when something that is stored releases its run.
    pub(crate) fn step(&self) -> NextStep {
        let at = self.due;
        match self.phase {
            Phase::Opening | Phase::Greeted(_) | Phase::Streaming | Phase::Overtaken | Phase::Trailing(_) => {
                NextStep::Read { until: self.pacer.due().map_or(at, |due| due.min(at)) }
            }
            Phase::CheckingSilence => NextStep::Get { at, keeps_stream: true },
            Phase::Confirming(_) | Phase::Replied(_) | Phase::Polling | Phase::Waiting => {
                NextStep::Get { at, keeps_stream: false }
            }
            Phase::Subscribing => NextStep::Subscribe { at },
        }
    }

    pub(crate) fn task(&self) -> &RemoteTask {
        &self.task
    }

    fn enter(&mut self, phase: Phase, wait: Duration) {
        (self.phase, self.due) = (phase, self.now + wait);
    }

    /// The news is then late by no more than an eighth of the time that the task has taken.
    fn pause(&self) -> Duration {
        (self.now / 8).clamp(SHORTEST_PAUSE, LONGEST_PAUSE)
    }

    /// Stores an event that does not end the turn.
    fn store(&mut self, event: StreamEvent) {
        self.state = status_of(&event).map_or(self.state, |status| status.state);
        if self.state != TaskState::AuthRequired {
            (self.hang_up_at, self.has_hung_up) = (None, false);
        }
        self.pacer.pass(event, self.now).for_each(|event| self.record_event(event));
    }

    /// Stores the event that ends the turn.
    fn finish(&mut self, ending: StreamEvent) {
        let ending = self.narration.conclude(ending);
        if let Some(TaskStatus { message, timestamp, .. }) =
            status_of(&ending).filter(|status| status.state.is_interrupted())
        {
            let question = Question { message: message.clone(), asked_at: *timestamp, may_be_reworded: false };
            self.question = Some(Box::new(question));
        }
        self.store(ending);
        // A run outlasts its turn only while a cancellation is under way.
        self.enter(Phase::Waiting, self.pause());
    }

    fn record_event(&mut self, event: StreamEvent) {
        match self.records.last_mut() {
            Some(Record::Events(events)) => events.push(event),
            _ => self.records.push(Record::Events(vec![event])),
        }
    }

    /// What a snapshot says of this turn.
    fn interpret(&mut self, mut task: Task) -> Task {
        let question = self.question.as_deref();
        self.may_show_old_question &=
            question.is_some_and(|question| question.is_stale_in(&task.status, self.now, self.terms.first_reply));
        if self.may_show_old_question {
            task.status = TaskStatus { state: TaskState::Working, message: None, timestamp: None };
        }
        if task.status.state.is_settled() {
            keep_this_turn(&mut task, question);
        } else {
            task.history.clear();
        }
        if task.status.state == TaskState::AuthRequired && task.status.message.is_none() {
            task.status.message = task.history.pop();
        }
        task
    }
}

/// The event that stores a finished task of which nothing was streamed.
pub(crate) fn ending_of(mut task: Task, question: Option<&Question>, hides_progress: bool) -> StreamEvent {
    keep_this_turn(&mut task, question);
    Narration::new(hides_progress).conclude(StreamEvent::Task(task))
}

fn status_of(event: &StreamEvent) -> Option<&TaskStatus> {
    match event {
        StreamEvent::Task(task) => Some(&task.status),
        StreamEvent::Status(update) => Some(&update.status),
        StreamEvent::Message(_) | StreamEvent::Artifact(_) => None,
    }
}

fn ends_turn(event: &StreamEvent) -> bool {
    status_of(event).is_some_and(|status| status.state.ends_stream())
}
