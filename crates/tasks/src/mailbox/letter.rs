//! A task's latest message, as a mailbox's reader gets it.

use postern_domain::{TaskId, Timestamp};
use postern_protocol::{Metadata, Part, TaskState};
use postern_store::ledger::{Origin, TaskFacts};

use crate::{TaskError, live::Live, progress::Progress, retry::context_at_agent, transcript::Transcript};

/// Each costs a read.
const MAX_REFERENCES: usize = 32;
const MAX_REFERENCE_BYTES: usize = 128;

#[derive(Clone, Debug)]
pub struct Letter {
    /// The task's id.
    pub id: TaskId,
    pub from: String,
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

impl Letter {
    /// Of its metadata and references.
    pub fn bytes_beside_parts(&self) -> usize {
        bytes_of([&self.metadata, &self.cancel_metadata], &self.reference_task_ids)
    }

    /// Without its lease, which may be another reader's. Nothing if the task's latest message has never been read.
    pub(super) async fn read_before(live: &Live) -> Result<Option<Self>, TaskError> {
        let references = references(live).await?;
        Ok(live.read(|state| {
            let was_read = state.progress.mail.deliveries > 0;
            was_read
                .then(|| Self { lease: None, ..Self::of(&live.facts, &state.progress, &state.transcript, references) })
        }))
    }

    pub(super) fn of(facts: &TaskFacts, progress: &Progress, transcript: &Transcript, references: Vec<String>) -> Self {
        let (message, request) = transcript.latest();
        Self {
            id: facts.id,
            from: facts.caller_name.clone(),
            parts: message.parts.clone(),
            metadata: request.metadata.clone().into_iter().chain(message.metadata.clone()).collect(),
            reference_task_ids: references,
            cancel_metadata: transcript.cancel_metadata.clone(),
            context_id: match facts.origin {
                // A thread's id is of our making, and both of its agents know it.
                Origin::Mcp | Origin::Answer => facts.context_id.clone(),
                _ => context_at_agent(facts),
            },
            expects_reply: progress.mail.expects_reply && !progress.state.is_settled(),
            lease: progress.lease_ends().map(|_| progress.lease),
            in_reply_to: facts.in_reply_to,
            outcome: request.outcome,
            redelivered: progress.mail.deliveries > 1,
            sent_at: progress.turn_at,
        }
    }
}

/// Asks `fitting` about the letter that `transcript` would make, without making it.
pub(super) fn fits(transcript: &Transcript, fitting: impl FnOnce(&[Part], usize) -> bool) -> bool {
    let (message, request) = transcript.latest();
    fitting(&message.parts, bytes_of([&request.metadata, &message.metadata], &message.reference_task_ids))
}

/// The tasks that the latest message refers to, less those of other callers, which the agent would take for this one's.
pub(super) async fn references(live: &Live) -> Result<Vec<String>, TaskError> {
    let named: Vec<_> = live.read(|state| {
        let all = state.transcript.latest().0.reference_task_ids.iter();
        all.filter(|id| looks_like_id(id)).take(MAX_REFERENCES).cloned().collect()
    });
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
