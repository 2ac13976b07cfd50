//! Where a task stands: all that changes about it besides its content. Stored as JSON, so its shape is part of the
//! data format.

use std::{sync::Arc, time::Duration};

use chrono::serde::{ts_milliseconds, ts_milliseconds_option};
use postern_domain::{Answers, BackendId, ReplicaId, TargetId, Timestamp, WaitingFor};
use postern_protocol::{TaskState, to_text};
use postern_store::{
    StoreError,
    json::{Original, known_or_default},
    ledger::{IndexedProgress, Stage, TaskRow},
};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Map, Value};
use uuid::Uuid;

use crate::{Chain, Timeouts, event::is_default};

/// How long after a task has ended a retry still joins it.
pub const RETRY_WINDOW: Duration = Duration::from_secs(3600);
/// However often a waiting task is read, its remote is asked no more often than this.
const LEAST_CHECK_PAUSE: Duration = Duration::from_secs(1);
/// For a waiting task that is only listed, or whose webhooks want its ending.
const UNREAD_CHECK_PAUSES: (Duration, Duration) = (Duration::from_secs(5), Duration::from_secs(3600));

/// The part of a task's row that changes: its state, who runs it, and whether its message has been delivered.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Progress {
    pub state: TaskState,
    #[serde(with = "ts_milliseconds")]
    pub status_at: Timestamp,
    /// The last sign of life.
    #[serde(with = "ts_milliseconds")]
    pub active_at: Timestamp,
    /// When the caller's latest message was accepted.
    #[serde(with = "ts_milliseconds")]
    pub turn_at: Timestamp,
    /// Of the caller's latest message.
    #[serde(deserialize_with = "known_or_in_doubt")]
    pub delivery: Delivery,
    /// Grows each time the work changes hands. Whoever has an older number may no longer write.
    pub lease: u32,
    #[serde(default, skip_serializing_if = "is_default")]
    pub holder: Option<ReplicaId>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub remote: RemoteSide,
    /// Cancellation was asked for, and holds from this time whatever the remote says.
    #[serde(default, skip_serializing_if = "is_default", with = "ts_milliseconds_option")]
    pub cancel_by: Option<Timestamp>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub mail: Mail,
    #[serde(default, skip_serializing_if = "is_default")]
    pub answer: Option<OwedAnswer>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub has_webhooks: bool,
    /// Of all its entries, once those are too large to be read with the row.
    #[serde(default, skip_serializing_if = "is_default")]
    pub items: usize,
    /// The caller's latest message is stored, and has not been let through to the agent.
    #[serde(default, skip_serializing_if = "is_default")]
    pub waiting: Option<Waiting>,
    /// When that message stopped waiting, or the agent resumed without one.
    #[serde(default, skip_serializing_if = "is_default", with = "ts_milliseconds_option")]
    pub let_through_at: Option<Timestamp>,
    /// It falls under a limit or a rule, so it holds a slot while it is at work.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_counted: bool,
    /// As in the latest message's request, for those who read single entries.
    #[serde(default, skip_serializing_if = "is_default")]
    pub answers_only: bool,
    /// The agent's time on the turns that ended in a question.
    #[serde(default, skip_serializing_if = "is_default")]
    pub worked_ms: i64,
    /// Of the caller's messages, which need not be loaded to count them.
    #[serde(default, skip_serializing_if = "is_default")]
    pub bytes_in: i64,
    #[serde(default, skip_serializing_if = "is_default")]
    pub chain: Option<Box<Chain>>,
    /// Of the artifacts as they stand, for the same reason.
    #[serde(default, skip_serializing_if = "is_default")]
    pub artifact_bytes: i64,
    /// As it was stored, if that has fields or variants of a later release.
    #[serde(skip)]
    original: Option<Arc<Original>>,
}

/// What a message waits for.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Waiting {
    pub reason: WaitingFor,
    /// Among the caller's messages to the task, from 1. Any but the first answers a question.
    pub message_number: u32,
    /// When the task ends if it is still waiting.
    #[serde(with = "ts_milliseconds")]
    pub until: Timestamp,
}

/// Whether a message has reached its agent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Delivery {
    /// It certainly has not.
    Unsent,
    /// The present run is about to send it, or is waiting for the first reply.
    Sending,
    /// An earlier send may have arrived. Only a remote that deduplicates may be sent it again.
    InDoubt,
    Delivered,
}

/// Doubt is the safe reading of a later release's variant: nothing is sent twice for it.
fn known_or_in_doubt<'de, D: Deserializer<'de>>(from: D) -> Result<Delivery, D::Error> {
    Ok(known_or_default::<D, Option<_>>(from)?.unwrap_or(Delivery::InDoubt))
}

/// The task as its remote knows it. These ids never reach the caller.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct RemoteSide {
    #[serde(skip_serializing_if = "is_default")]
    pub task_id: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub context_id: Option<String>,
    /// Its own timestamp on its latest question, to the digit.
    #[serde(skip_serializing_if = "is_default")]
    pub asked_at: Option<Timestamp>,
    /// It answered with a message and made no task.
    #[serde(skip_serializing_if = "is_default")]
    pub bare_reply: bool,
    /// It has taken a request to cancel, and not ended its task yet.
    #[serde(skip_serializing_if = "is_default")]
    pub is_canceling: bool,
    /// The extensions that it said it had activated.
    #[serde(skip_serializing_if = "is_default")]
    pub extensions: Vec<String>,
    /// Sealed.
    #[serde(skip_serializing_if = "is_default")]
    pub session: Option<String>,
    /// Where the latest message was sent.
    #[serde(skip_serializing_if = "is_default")]
    pub backend: Option<BackendId>,
    /// Of a message to the working task, until the remote has taken or refused it.
    #[serde(skip_serializing_if = "is_default", deserialize_with = "known_or_default")]
    pub interjection: Option<Delivery>,
    /// When it was last asked whether the task still waits for input.
    #[serde(skip_serializing_if = "is_default", with = "ts_milliseconds_option")]
    pub checked_at: Option<Timestamp>,
    /// When it last closed its stream on a task that waits for authorisation.
    #[serde(skip_serializing_if = "is_default", with = "ts_milliseconds_option")]
    pub hung_up_at: Option<Timestamp>,
}

/// The task as a message in a mailbox.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Mail {
    /// If not, it is done once read.
    #[serde(skip_serializing_if = "is_default")]
    pub expects_reply: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub unread: bool,
    #[serde(skip_serializing_if = "is_default", with = "ts_milliseconds_option")]
    pub read_at: Option<Timestamp>,
    /// Of the caller's latest message.
    #[serde(skip_serializing_if = "is_default")]
    pub deliveries: u32,
    #[serde(skip_serializing_if = "is_default")]
    pub lease_seconds: u32,
    /// The highest that the present reader has used.
    #[serde(skip_serializing_if = "is_default")]
    pub seq: Option<u64>,
    /// How many of the answer's parts come from earlier turns, and so outlast a redelivery.
    #[serde(skip_serializing_if = "is_default")]
    pub kept_parts: usize,
    /// The present reader has added to the answer.
    #[serde(skip_serializing_if = "is_default")]
    pub answering: bool,
    /// The agent's setting when it first read the task. Without it, chunks and then the whole.
    #[serde(skip_serializing_if = "is_default", deserialize_with = "known_or_default")]
    pub answers: Option<Answers>,
    /// How many the agent has asked.
    #[serde(skip_serializing_if = "is_default")]
    pub questions: u32,
    /// A digest of the present reader's latest reply with the number 0.
    #[serde(skip_serializing_if = "is_default")]
    pub reply_zero: Option<Uuid>,
}

/// This turn's outcome is to be posted to the sender's mailbox.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct OwedAnswer {
    pub mailbox: TargetId,
    /// Until then the sender is waiting, and may take the outcome itself.
    #[serde(with = "ts_milliseconds")]
    pub not_before: Timestamp,
}

impl Progress {
    pub fn new(now: Timestamp) -> Self {
        Self {
            state: TaskState::Submitted,
            status_at: now,
            active_at: now,
            turn_at: now,
            delivery: Delivery::Unsent,
            lease: 0,
            holder: None,
            remote: RemoteSide::default(),
            cancel_by: None,
            mail: Mail::default(),
            answer: None,
            has_webhooks: false,
            items: 0,
            waiting: None,
            let_through_at: None,
            is_counted: false,
            answers_only: false,
            worked_ms: 0,
            bytes_in: 0,
            chain: None,
            artifact_bytes: 0,
            original: None,
        }
    }

    pub fn read(row: &TaskRow) -> Result<Self, StoreError> {
        let progress: Self = serde_json::from_str(&row.progress).map_err(StoreError::corrupt)?;
        Ok(Self { original: Original::of(&row.progress, &progress)?.map(Arc::new), ..progress })
    }

    /// The JSON to store, which keeps what a later release had added.
    pub fn to_stored(&self) -> String {
        let Some(original) = &self.original else { return to_text(self) };
        let mut new = serde_json::to_value(self).expect("progress always serialises");
        // These two are left out when they are empty, which removes nothing.
        for part in ["remote", "mail"] {
            if new.get(part).is_none() {
                new[part] = Value::Object(Map::new());
            }
        }
        original.changed_to(new).to_string()
    }

    pub fn standing(&self, timeouts: &Timeouts) -> IndexedProgress {
        let deadlines =
            [self.cancel_by, self.lease_ends(), self.answer_due(), self.check_due(), self.gives_up(timeouts)];
        IndexedProgress {
            state: self.state,
            status_at: self.status_at,
            due_at: deadlines.into_iter().flatten().min(),
            holder: self.holder,
            queued_at: self.mail.unread.then_some(self.turn_at),
        }
    }

    /// When a reader that stays silent loses the message.
    pub fn lease_ends(&self) -> Option<Timestamp> {
        let is_leased = self.mail.deliveries > 0 && !self.mail.unread && !self.state.is_settled();
        is_leased.then(|| self.active_at + Duration::from_secs(self.mail.lease_seconds.into()))
    }

    pub fn answer_due(&self) -> Option<Timestamp> {
        self.answer.filter(|_| self.state.is_settled()).map(|answer| answer.not_before)
    }

    pub fn gives_up(&self, timeouts: &Timeouts) -> Option<Timestamp> {
        let after_silence = || (!self.state.is_terminal()).then(|| self.active_at + timeouts.task);
        self.waiting.map(|waiting| waiting.until).or_else(after_silence)
    }

    /// What the queues count it as. It follows from the rest, so that no change can forget to free a slot.
    pub fn stage(&self) -> Option<Stage> {
        match self.waiting {
            Some(Waiting { reason, message_number, .. }) => {
                Some(Stage::Waiting { reason, is_answer: message_number > 1 })
            }
            None => (self.is_counted && !self.state.is_settled()).then_some(Stage::AtWork),
        }
    }

    /// Whether the remote has the task, and has no earlier message still to take.
    pub fn takes_interjection(&self) -> bool {
        self.delivery == Delivery::Delivered && self.remote.task_id.is_some() && self.remote.interjection.is_none()
    }

    /// Waits for input at a remote, and nobody is following it there.
    pub fn waits_unfollowed(&self) -> bool {
        self.state == TaskState::InputRequired && self.holder.is_none() && self.remote.task_id.is_some()
    }

    pub fn may_check_at_remote(&self, now: Timestamp) -> bool {
        self.waits_unfollowed() && now >= self.last_heard() + LEAST_CHECK_PAUSE
    }

    pub fn check_due(&self) -> Option<Timestamp> {
        self.stale_at().filter(|_| self.has_webhooks)
    }

    /// When to look again for those who do not ask for this task itself. The news is then late by no more than a
    /// quarter of the time that the task has waited.
    pub fn stale_at(&self) -> Option<Timestamp> {
        let waited = (self.last_heard() - self.status_at).to_std().unwrap_or_default();
        let pause = (waited / 4).clamp(UNREAD_CHECK_PAUSES.0, UNREAD_CHECK_PAUSES.1);
        self.waits_unfollowed().then(|| self.last_heard() + pause)
    }

    fn last_heard(&self) -> Timestamp {
        self.remote.checked_at.map_or(self.status_at, |checked_at| checked_at.max(self.status_at))
    }

    pub fn is_held_under(&self, lease: u32) -> bool {
        self.holder.is_some() && self.lease == lease
    }

    /// Whether a send may have arrived, with nothing to confirm it.
    pub fn possibly_delivered(&self) -> bool {
        matches!(self.delivery, Delivery::Sending | Delivery::InDoubt)
    }

    /// Whether a repeat of the task's first message is a retry of it, and not new work.
    pub fn accepts_retries(&self, now: Timestamp) -> bool {
        let never_arrived =
            self.delivery == Delivery::Unsent && self.remote.task_id.is_none() && self.mail.read_at.is_none();
        match self.state {
            TaskState::Failed if never_arrived => false,
            state => !state.is_terminal() || now < self.status_at + RETRY_WINDOW,
        }
    }
}
