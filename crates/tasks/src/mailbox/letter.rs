//! A task's latest message, as a mailbox's reader gets it.

use std::mem;

use postern_budget::Held;
use postern_domain::{TaskId, Timestamp};
use postern_protocol::{Metadata, Part, TaskState};
use postern_store::ledger::{Origin, TaskFacts};

use crate::{
    TaskError,
    capacity::LoadPurpose,
    live::{Live, LoadedTask},
    progress::Progress,
    retry::context_at_agent,
    transcript::{Needs, Transcript},
};

/// Each costs a read.
const MAX_REFERENCES: usize = 32;
const MAX_REFERENCE_BYTES: usize = 128;

/// A task's latest message, as a mailbox's reader gets it.
#[derive(Clone, Debug)]
pub struct Letter {
    /// The task's id.
    pub id: TaskId,
    pub from: String,
    /// The first caller of the task's chain, if it has a parent.
    pub on_behalf_of: Option<String>,
    pub parts: Vec<Part>,
    /// The request's, with the message's laid over it.
    pub metadata: Metadata,
    pub reference_task_ids: Vec<String>,
    /// What came with its sender's request to cancel.
    pub cancel_metadata: Metadata,
    /// Never shared by two callers.
    pub context_id: String,
    pub expects_reply: bool,
    /// While a reply is awaited.
    pub lease: Option<u32>,
    pub in_reply_to: Option<TaskId>,
    /// In an answer: the state of the task that it answers.
    pub outcome: Option<TaskState>,
    pub redelivered: bool,
    pub sent_at: Timestamp,
}

/// A task's latest message.
pub(super) struct LatestLetter {
    pub letter: Letter,
    /// Which of its caller's messages that is.
    pub turn: usize,
    pub was_read: bool,
}

impl Letter {
    /// The size of its metadata and references.
    pub fn bytes_beside_parts(&self) -> usize {
        bytes_of([&self.metadata, &self.cancel_metadata], &self.reference_task_ids)
    }

    /// The letter of the task's latest message, without its lease, which may be another reader's.
    pub(super) async fn load(live: &Live, purpose: LoadPurpose<'_>) -> Result<Held<LatestLetter>, TaskError> {
        let copy = |LoadedTask { progress, transcript, .. }: LoadedTask| LatestLetter {
            letter: Self::of(&live.facts, progress, transcript),
            turn: transcript.turns(),
            was_read: progress.mail.deliveries > 0,
        };
        let mut loaded = live.with_content(Needs::MESSAGES, purpose, copy).await?;
        loaded.letter.reference_task_ids =
            own_references(live, mem::take(&mut loaded.letter.reference_task_ids)).await?;
        Ok(loaded)
    }

    /// Brings what it says of its delivery up to `progress`.
    pub(super) fn delivered_as(self, progress: &Progress) -> Self {
        Self {
            expects_reply: progress.mail.expects_reply && !progress.state.is_settled(),
            lease: progress.lease_ends().map(|_| progress.lease),
            redelivered: progress.mail.deliveries > 1,
            ..self
        }
    }

    fn of(facts: &TaskFacts, progress: &Progress, transcript: &Transcript) -> Self {
        let (message, request) = transcript.latest();
        let references = message.reference_task_ids.iter().filter(|id| looks_like_id(id)).take(MAX_REFERENCES);
        Self {
            id: facts.id,
            from: facts.caller_name.clone(),
            on_behalf_of: progress.chain.as_ref().map(|chain| chain.on_behalf_of.clone()),
            parts: message.parts.clone(),
            metadata: request.metadata.clone().into_iter().chain(message.metadata.clone()).collect(),
            reference_task_ids: references.cloned().collect(),
            cancel_metadata: transcript.cancel_metadata.clone(),
            context_id: match facts.origin {
                // A thread's id is of our making, and both of its agents know it.
                Origin::Mcp | Origin::Answer => facts.context_id.clone(),
                _ => context_at_agent(facts),
            },
            expects_reply: progress.mail.expects_reply && !progress.state.is_settled(),
            lease: None,
            in_reply_to: facts.in_reply_to,
            outcome: request.outcome,
            redelivered: progress.mail.deliveries > 1,
            sent_at: progress.turn_at,
        }
    }
}

/// `named`, less the tasks of other callers, which the agent would take for this one's.
async fn own_references(live: &Live, named: Vec<String>) -> Result<Vec<String>, TaskError> {
    let mut references = Vec::new();
    for id in named {
        let task = match id.parse() {
            Ok(id) => live.store().task(id).await?,
            Err(_) => None,
        };
        if task.is_none_or(|task| task.facts.caller == live.facts.caller) {
            references.push(id);
        }
    }
    Ok(references)
}

/// A command gets these in a variable.
fn looks_like_id(text: &str) -> bool {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.:".contains(&byte);
    (1..=MAX_REFERENCE_BYTES).contains(&text.len()) && text.bytes().all(is_plain)
}

/// As JSON, with its quotes and commas.
fn bytes_of(metadata: [&Metadata; 2], references: &[String]) -> usize {
    let members = metadata.into_iter().flatten().map(|(name, value)| name.len() + value.as_str().len() + 4);
    members.chain(references.iter().map(|id| id.len() + 3)).sum()
}
