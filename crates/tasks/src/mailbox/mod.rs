//! The runner of `mcp` agents, turned inside out: such an agent cannot be called, so it comes to read and to reply.

mod bells;
mod thread;

use std::{sync::Arc, time::Duration};

pub(crate) use bells::Bells;
use futures_util::future;
use postern_domain::{AgentId, Caller, Principal, Target, TargetId, TargetKind, TaskId, TenantId, Timestamp};
use postern_protocol::{Part, TaskState};
use postern_store::ledger::{Origin, TaskFacts, TaskRef};
pub use thread::{Note, Thread};
use tokio::time::Instant;

use crate::{
    Ledger, Reply, TaskError,
    live::{Live, Persistence},
    progress::Progress,
    retry::digest,
    transcript::Transcript,
};

/// An agent that has fallen this far behind is gone, and its callers should hear so.
pub(crate) const MAX_UNREAD: u64 = 10_000;

/// One agent's mailbox.
pub struct Mailbox {
    ledger: Ledger,
    tenant: TenantId,
    agent: AgentId,
}

#[derive(Clone, Copy, Debug)]
pub struct ReadOptions {
    pub limit: u32,
    /// How long to wait if there is nothing to read.
    pub wait: Duration,
    pub lease_seconds: u32,
    /// Leases even the messages that would be done once read, answers aside: the reader replies to everything.
    pub will_reply: bool,
}

/// A message as its reader gets it.
#[derive(Clone, Debug)]
pub struct Letter {
    /// The task's id.
    pub id: TaskId,
    pub from: String,
    pub parts: Vec<Part>,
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

pub enum Replied {
    /// The task's state after the reply.
    Stored(TaskState),
    /// The message was done once read, so nothing was stored: admit the reader to its `sender`, and `converse` in `thread`.
    NeedsNewMessage { sender: Target, thread: Thread },
}

impl Ledger {
    /// Only an agent has one.
    pub fn mailbox(&self, owner: &Caller) -> Option<Mailbox> {
        let Principal::Agent { id: agent, .. } = owner.principal else { return None };
        Some(Mailbox { ledger: self.clone(), tenant: owner.tenant, agent })
    }
}

impl Mailbox {
    /// Takes the oldest unread messages. No two readers get the same one while its lease lasts.
    pub async fn read(&self, options: ReadOptions) -> Result<Vec<Letter>, TaskError> {
        let deadline = Instant::now() + options.wait;
        let bell = self.ledger.0.bells.of(self.id());
        loop {
            // Listening before looking, so that a message stored in between is not missed.
            let rung = bell.rung.notified();
            let letters = {
                let _one_reader_at_a_time = bell.readers.lock().await;
                self.take_unread(options).await?
            };
            if !letters.is_empty() {
                return Ok(letters);
            }
            let woken = self.ledger.0.draining.run_until_cancelled(tokio::time::timeout_at(deadline, rung)).await;
            if !matches!(woken, Some(Ok(()))) {
                return Ok(letters);
            }
        }
    }

    /// The latest messages that have been read, oldest first.
    pub async fn already_read(&self, limit: u32) -> Result<Vec<Letter>, TaskError> {
        let mut letters = Vec::new();
        for id in self.ledger.store().tenant(self.tenant).no_longer_unread(self.id(), limit).await?.into_iter().rev() {
            let live = self.load(id).await?;
            letters.extend(live.read(|state| {
                let was_read = state.progress.mail.read_at.is_some();
                // The lease may be another reader's.
                was_read.then(|| Letter { lease: None, ..Letter::of(&live.facts, &state.progress, &state.transcript) })
            }));
        }
        Ok(letters)
    }

    pub async fn reply(&self, message_id: &str, reply: Reply) -> Result<Replied, TaskError> {
        let live = self.load(message_id.parse().map_err(|_| TaskError::NotFound)?).await?;
        if !live.read(|state| state.progress.mail.expects_reply) {
            let facts = &live.facts;
            let sender = Target {
                id: facts.caller.as_str().parse().map_err(|_| TaskError::NotFound)?,
                name: facts.caller_name.trim_start_matches('@').into(),
                kind: TargetKind::Mailbox,
            };
            return Ok(Replied::NeedsNewMessage { sender, thread: Thread::replying_to(facts) });
        }
        let stored = live.change(Persistence::Once, move |draft| draft.reply(reply.clone()).map(|()| draft.state()));
        stored.await.map(Replied::Stored)
    }

    async fn take_unread(&self, options: ReadOptions) -> Result<Vec<Letter>, TaskError> {
        loop {
            let unread = self.ledger.store().tenant(self.tenant).unread(self.id(), options.limit).await?;
            let mut outcomes = future::join_all(unread.iter().map(|id| self.take(*id, options))).await;
            // What has been leased must reach the reader, even if the rest failed.
            let letters: Vec<_> = outcomes.iter_mut().filter_map(|outcome| outcome.as_mut().ok()?.take()).collect();
            if !letters.is_empty() || unread.is_empty() {
                return Ok(letters);
            }
            // Otherwise a reader on another replica took them all, and there may be more.
            outcomes.into_iter().try_for_each(|outcome| outcome.map(drop))?;
        }
    }

    async fn take(&self, id: TaskId, options: ReadOptions) -> Result<Option<Letter>, TaskError> {
        let live = self.load(id).await?;
        let taken = live.change(Persistence::Once, move |draft| {
            let is_mine = draft.read(options.lease_seconds, options.will_reply);
            Ok(is_mine.then(|| Letter::of(draft.facts, &draft.change.progress, draft.transcript)))
        });
        taken.await
    }

    async fn load(&self, id: TaskId) -> Result<Arc<Live>, TaskError> {
        let live = self.ledger.load(TaskRef { tenant: self.tenant, id }).await?;
        let target = &live.facts.target;
        if target.id == self.id() && target.kind == TargetKind::Mailbox { Ok(live) } else { Err(TaskError::NotFound) }
    }

    fn id(&self) -> TargetId {
        self.agent.into()
    }
}

impl Letter {
    fn of(facts: &TaskFacts, progress: &Progress, transcript: &Transcript) -> Self {
        let (message, request) = transcript.latest();
        Self {
            id: facts.id,
            from: facts.caller_name.clone(),
            parts: message.parts.clone(),
            context_id: match facts.origin {
                // A thread's id is of our making, and both of its agents know it.
                Origin::Mcp | Origin::Answer => facts.context_id.clone(),
                _ => digest(&(&facts.caller, facts.target.id, &facts.context_id)).to_string(),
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
