//! The runner of `mcp` agents, turned inside out: such an agent cannot be called, so it comes to read and to reply.

mod letter;
mod thread;
mod wakers;

use std::{sync::Arc, time::Duration};

use futures_util::future;
use letter::LatestLetter;
pub use letter::Letter;
use postern_budget::{Claimant, Held};
use postern_domain::{AgentId, Answers, Caller, CallerKind, Principal, TargetId, TargetKind, TaskId, TenantId};
use postern_protocol::{Part, TaskState};
use postern_store::{TenantStore, ledger::TaskRef};
pub use thread::{Thread, ThreadMessage};
use tokio::time::Instant;
pub(crate) use wakers::MailboxWakers;

use crate::{
    Ledger, MailboxReply, TaskError,
    capacity::LoadPurpose,
    live::{Live, Persistence},
};

/// How long a task that is being answered in pieces stays in memory after each.
const NEXT_PIECE_WAIT: Duration = Duration::from_secs(30);

/// One agent's mailbox.
pub struct Mailbox {
    ledger: Ledger,
    tenant: TenantId,
    agent: AgentId,
    /// The agent, whose memory its letters take.
    reader: Claimant,
}

/// How much one read may bring.
#[derive(Clone, Copy, Debug)]
pub struct Batch {
    pub limit: u32,
    /// For all its messages together, as `size_of` measures their parts, with the bytes of what came beside those.
    pub room: usize,
    pub size_of: fn(&[Part]) -> usize,
}

impl Batch {
    /// Says of each message in turn, given its parts and the bytes beside them, whether it still fits. The first
    /// always does.
    pub fn fitting(self) -> impl FnMut(&[Part], usize) -> bool {
        let (mut count, mut size) = (0, 0);
        move |parts, beside| {
            (count, size) = (count + 1, size + (self.size_of)(parts) + beside);
            count == 1 || (count <= self.limit && size <= self.room)
        }
    }

    #[deprecated(note = "use `fitting`, which counts metadata too")]
    pub fn filler(self) -> impl FnMut(&[Part]) -> bool {
        let mut fits = self.fitting();
        move |parts| fits(parts, 0)
    }
}

/// How a mailbox is read: how much, how long to wait, and under what lease.
#[derive(Clone, Copy, Debug)]
pub struct ReadOptions {
    pub batch: Batch,
    /// How long to wait if there is nothing to read.
    pub wait: Duration,
    pub lease_seconds: u32,
    /// Leases even the messages that would be done once read: the reader replies to everything.
    pub will_reply: bool,
}

/// The messages that one read has taken.
pub struct TakenLetters {
    pub letters: Vec<Letter>,
    /// Whether unread messages were left behind, because the batch was full.
    pub has_more: bool,
}

/// What came of a reader's reply.
pub enum Replied {
    /// The task's state after the reply.
    Stored(TaskState),
    /// The message was done once read, so nothing was stored: admit the reader to its `sender`, and call
    /// [`Ledger::send_in_thread`] with `thread`.
    NeedsNewMessage { sender: AgentId, thread: Thread },
}

impl Ledger {
    /// The mailbox of `owner`, if that is an agent.
    pub fn mailbox(&self, owner: &Caller) -> Option<Mailbox> {
        let Principal::Agent { id: agent, .. } = owner.principal else { return None };
        Some(Mailbox { ledger: self.clone(), tenant: owner.tenant, agent, reader: owner.into() })
    }
}

impl Mailbox {
    /// The letters of [`Self::read_batch`].
    pub async fn read(&self, options: ReadOptions) -> Result<Vec<Letter>, TaskError> {
        Ok(self.read_batch(options).await?.letters)
    }

    /// Takes the oldest unread messages. No two readers get the same one while its lease lasts.
    pub async fn read_batch(&self, options: ReadOptions) -> Result<TakenLetters, TaskError> {
        let deadline = Instant::now() + options.wait;
        let waker = self.ledger.0.wakers.of(self.id());
        let mut place_in_line = None;
        loop {
            // Listening before looking, so that a message stored in between is not missed.
            let new_mail = waker.new_mail.notified();
            let taken = {
                let _one_reader_at_a_time = waker.readers.lock().await;
                self.take_unread(options).await?
            };
            if !taken.letters.is_empty() || options.wait.is_zero() {
                return Ok(taken);
            }
            let called = async {
                if place_in_line.is_none() {
                    place_in_line = Some(waker.line.lock().await);
                }
                new_mail.await;
            };
            let woken = self.ledger.0.draining.run_until_cancelled(tokio::time::timeout_at(deadline, called)).await;
            if !matches!(woken, Some(Ok(()))) {
                return Ok(taken);
            }
        }
    }

    /// The latest messages that have been read, oldest first.
    pub async fn already_read(&self, batch: Batch) -> Result<Vec<Letter>, TaskError> {
        let read = self.store().no_longer_unread(self.id(), batch.limit).await?;
        let letters = self.load_batch(read, batch, |latest| latest.was_read).await?;
        Ok(letters.into_iter().rev().map(|(_, latest)| latest.value.letter).collect())
    }

    /// Returns one message that has been read.
    pub async fn letter(&self, message_id: &str) -> Result<Letter, TaskError> {
        let latest = Letter::load(&*self.find(message_id).await?, LoadPurpose::Read(&self.reader)).await?.value;
        if latest.was_read { Ok(latest.letter) } else { Err(TaskError::NotFound) }
    }

    pub async fn reply(&self, message_id: &str, reply: MailboxReply) -> Result<Replied, TaskError> {
        let live = self.find(message_id).await?;
        if !live.read(|state| state.progress.mail.expects_reply) {
            let Some(CallerKind::Local(sender)) = live.facts.caller.kind() else { return Err(TaskError::NotFound) };
            return Ok(Replied::NeedsNewMessage {
                sender: sender.into(),
                thread: Thread::replying_to(&live.facts, reply.state.into()),
            });
        }
        let state = if live.has_answer_checks() {
            Box::pin(live.reply_checked(reply)).await?
        } else {
            live.change(Persistence::Once, move |draft| draft.reply(reply.clone()).map(|()| draft.state())).await?
        };
        if !state.is_settled() {
            // With no caller waiting on the task, each piece of an answer would otherwise load all those before it.
            live.keep_until_changed(NEXT_PIECE_WAIT);
        }
        Ok(Replied::Stored(state))
    }

    async fn take_unread(&self, options: ReadOptions) -> Result<TakenLetters, TaskError> {
        loop {
            // One more than may be taken shows whether any are left.
            let mut unread = self.store().unread(self.id(), options.batch.limit.saturating_add(1)).await?;
            let found = unread.len();
            unread.truncate(options.batch.limit as usize);
            let (unread, answers) = (self.load_batch(unread, options.batch, |_| true).await?, self.answers().await?);
            let taking = unread.into_iter().map(|(live, latest)| take(live, latest, options, answers));
            let mut outcomes = future::join_all(taking).await;
            // What has been leased must reach the reader, even if the rest failed.
            let letters: Vec<_> = outcomes.iter_mut().filter_map(|outcome| outcome.as_mut().ok()?.take()).collect();
            if !letters.is_empty() || outcomes.is_empty() {
                return Ok(TakenLetters { letters, has_more: found > outcomes.len() });
            }
            // Otherwise a reader on another replica took them all, and there may be more.
            outcomes.into_iter().try_for_each(|outcome| outcome.map(drop))?;
        }
    }

    /// Loads the wanted messages of `tasks` one at a time, since each may be many megabytes, until no more fit.
    async fn load_batch(
        &self,
        tasks: Vec<TaskId>,
        batch: Batch,
        is_wanted: fn(&LatestLetter) -> bool,
    ) -> Result<Vec<(Arc<Live>, Held<LatestLetter>)>, TaskError> {
        let (mut loaded, mut fits) = (Vec::new(), batch.fitting());
        for id in tasks {
            let live = self.load(id).await?;
            let purpose = match loaded.is_empty() {
                true => LoadPurpose::Read(&self.reader),
                false => LoadPurpose::Addition(&self.reader, usize::MAX),
            };
            match Letter::load(&live, purpose).await {
                Ok(latest) if !is_wanted(&latest) => {}
                Ok(latest) if fits(&latest.letter.parts, latest.letter.bytes_beside_parts()) => {
                    loaded.push((live, latest))
                }
                Ok(_) => break,
                Err(TaskError::Overloaded(_)) if !loaded.is_empty() => break,
                Err(error) => return Err(error),
            }
        }
        Ok(loaded)
    }

    async fn answers(&self) -> Result<Answers, TaskError> {
        let agent = self.ledger.0.services.directory.agent_by_id(self.tenant, self.agent).await?;
        Ok(agent.and_then(|agent| agent.answers).unwrap_or_default())
    }

    async fn find(&self, message_id: &str) -> Result<Arc<Live>, TaskError> {
        self.load(message_id.parse().map_err(|_| TaskError::NotFound)?).await
    }

    async fn load(&self, id: TaskId) -> Result<Arc<Live>, TaskError> {
        let live = self.ledger.load(TaskRef { tenant: self.tenant, id }).await?;
        let target = &live.facts.target;
        if target.id == self.id() && target.kind == TargetKind::Mailbox { Ok(live) } else { Err(TaskError::NotFound) }
    }

    fn store(&self) -> TenantStore {
        self.ledger.store().tenant(self.tenant)
    }

    fn id(&self) -> TargetId {
        self.agent.into()
    }
}

/// Nothing if another reader was faster, or the caller has sent more since the letter was loaded.
async fn take(
    live: Arc<Live>,
    latest: Held<LatestLetter>,
    options: ReadOptions,
    answers: Answers,
) -> Result<Option<Letter>, TaskError> {
    let turn = latest.turn;
    let taken = live.change(Persistence::Once, move |draft| {
        if draft.transcript.turns() != turn {
            return Ok(None);
        }
        draft.answer_in(answers);
        Ok(draft.read(options.lease_seconds, options.will_reply).then(|| draft.change.progress.clone()))
    });
    Ok(taken.await?.map(|progress| latest.value.letter.delivered_as(&progress)))
}
