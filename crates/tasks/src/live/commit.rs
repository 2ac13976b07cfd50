//! The one way a task changes: draft the change, store it if nobody else came first, and only then show it.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use postern_budget::{Claim, MemoryStage, without_stalling};
use postern_domain::{TargetKind, Timestamp, WaitingFor};
use postern_protocol::{Measured, to_text};
use postern_store::{
    Condition, StoreError,
    ledger::{
        self, Commit, CommitOutcome, INLINE_BYTES, LimitReached, Origin, Outline, QueueRef, StageChange, TaskFacts,
    },
};
use postern_telemetry::meters;

use super::{Live, LiveState, NO_REVISION, state::StoredSize, uncancellable::Uncancellable};
use crate::{
    TaskError,
    capacity::LoadPurpose,
    event::Entry,
    machine::{Draft, TaskChange},
    progress::Progress,
    transcript::Needs,
};

/// What a part or another item counts for against a task's limit, if that is more than the task's bytes.
const ITEM_BYTES: usize = 64;
const STORE_RETRY: Duration = Duration::from_millis(500);
/// A conversation of so many turns, and no more bytes, stays in memory for so long after each question.
const LONG_CONVERSATION_TURNS: usize = 8;
const LONG_CONVERSATION_BYTES: usize = 4 * 1024 * 1024;
const NEXT_TURN_WAIT: Duration = Duration::from_secs(60);

/// What to do when the database fails.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Persistence {
    /// Someone is waiting, and can be told.
    Once,
    /// A runner holds what an agent said, and nobody will say it again.
    UntilStored,
}

/// Makes a change to a draft.
type Drafter<'a> = dyn FnMut(&mut Draft) -> Result<(), TaskError> + Send + 'a;

/// What came of a change.
pub(crate) enum Committed {
    Stored,
    /// The task is new, and was not stored: another holds one of its retry keys.
    RetryKeyTaken,
}

/// A change, ready to be stored and then shown.
struct PendingCommit {
    commit: Commit,
    progress: Progress,
    entry: Option<Entry>,
    /// With this change.
    stored: StoredSize,
}

/// Content that has been loaded for one change. Afterwards it stays only if there is room to spare.
struct Restored<'a> {
    live: &'a Live,
    claim: Claim,
}

impl Live {
    /// Runs `draft` on the latest revision, again after each lost race, and stores what it did.
    pub async fn change<T: Send + 'static>(
        self: &Arc<Self>,
        persistence: Persistence,
        mut draft: impl FnMut(&mut Draft) -> Result<T, TaskError> + Send + 'static,
    ) -> Result<T, TaskError> {
        let live = self.clone();
        let changing = async move {
            let mut result = None;
            let mut draft = |drafted: &mut Draft| draft(drafted).map(|latest| result = Some(latest));
            match live.commit(persistence, &mut draft).await? {
                Committed::Stored => Ok(result.expect("a change is drafted before it is stored")),
                Committed::RetryKeyTaken => Err(TaskError::NotFound),
            }
        };
        self.finish_regardless(persistence, changing).await
    }

    /// Stores a new task, as `draft` makes it.
    pub async fn create(
        self: &Arc<Self>,
        mut draft: impl FnMut(&mut Draft) -> Result<(), TaskError> + Send + 'static,
    ) -> Result<Committed, TaskError> {
        let live = self.clone();
        self.finish_regardless(Persistence::Once, async move { live.commit(Persistence::Once, &mut draft).await }).await
    }

    /// Awaits `changing`, which goes on even if this is dropped: a caller who hangs up must not leave a commit stored
    /// but neither shown nor run.
    async fn finish_regardless<T: Send + 'static>(
        &self,
        persistence: Persistence,
        changing: impl Future<Output = Result<T, TaskError>> + Send + 'static,
    ) -> Result<T, TaskError> {
        let changing = Uncancellable::new(changing);
        tokio::select! {
            biased;
            changed = changing => changed,
            // A connection that has fallen silent fails nothing by itself.
            () = self.ledger.store().until(Condition::Down), if persistence == Persistence::Once => {
                Err(StoreError::Silent.into())
            }
        }
    }

    /// Drafts, stores and shows one change. It is not generic, so that all changes share its code.
    async fn commit(
        self: &Arc<Self>,
        persistence: Persistence,
        draft: &mut Drafter<'_>,
    ) -> Result<Committed, TaskError> {
        let _guard = self.revision_lock.lock().await;
        let (mut restored, mut was_refused_a_slot) = (None, false);
        loop {
            let drafted = self.draft(draft, was_refused_a_slot);
            if self.read(|state| state.transcript.was_missed()) {
                drop((drafted, restored.take()));
                restored = Some(Box::pin(self.restore_content(persistence)).await?);
                continue;
            }
            let Some(pending) = drafted? else { return Ok(Committed::Stored) };
            let began = Instant::now();
            let outcome = match self.store().commit(pending.commit.clone()).await {
                Ok(outcome) => outcome,
                Err(error) => Box::pin(self.after_failure(&pending.commit, persistence, error)).await?,
            };
            meters::commit(began);
            match outcome {
                CommitOutcome::Stored => {
                    self.measure(&pending.progress);
                    without_stalling(pending.entry_bytes(), || self.show(pending));
                    return Ok(Committed::Stored);
                }
                CommitOutcome::MailboxFull => return Err(TaskError::MailboxFull(self.ledger.0.config.unread_messages)),
                CommitOutcome::MailboxShareUsed => {
                    return Err(TaskError::MailboxShareUsed(self.facts.caller_name.clone()));
                }
                CommitOutcome::OverLimit(LimitReached::Slots) => was_refused_a_slot = true,
                CommitOutcome::OverLimit(LimitReached::QueueLength(limit)) => return Err(TaskError::QueueFull(limit)),
                CommitOutcome::OverLimit(LimitReached::Quota(quota)) => {
                    return Err(TaskError::QuotaSpent {
                        quota,
                        retry_after: self.ledger.clock().until(quota.renews_at),
                    });
                }
                CommitOutcome::Conflict if pending.commit.revision == 0 => return Ok(Committed::RetryKeyTaken),
                CommitOutcome::Conflict => {
                    // Catching up claims memory too, and must not wait for this change's.
                    drop((pending, restored.take()));
                    match Box::pin(self.catch_up()).await {
                        Err(TaskError::Store(error)) => self.pause(persistence, error).await?,
                        caught_up => caught_up?,
                    }
                }
            }
        }
    }

    /// Loads all of the task, for a draft that has missed some of it.
    async fn restore_content(&self, persistence: Persistence) -> Result<Restored<'_>, TaskError> {
        let (revision, allowance) = (self.read(|state| state.revision), self.allowance(MemoryStage::Load));
        loop {
            match self.replay(revision, Needs::ALL, LoadPurpose::Work(&allowance)).await {
                Ok(whole) => {
                    self.change_cache(|state| state.restore(whole.value));
                    return Ok(Restored { live: self, claim: whole.claim });
                }
                Err(TaskError::Store(error)) => self.pause(persistence, error).await?,
                Err(error) => return Err(error),
            }
        }
    }

    /// `None` if `draft` changes nothing.
    fn draft(&self, draft: &mut Drafter<'_>, was_refused_a_slot: bool) -> Result<Option<PendingCommit>, TaskError> {
        let ledger = &self.ledger.0;
        let state = self.state.borrow();
        let now = if state.revision == NO_REVISION { self.facts.created_at } else { ledger.services.clock.now() };
        let timeouts = &ledger.config.timeouts;
        let mut drafted =
            Draft::new(&self.facts, &state.transcript, state.progress.clone(), now, timeouts, ledger.replica);
        drafted.compatibility = ledger.services.store.compatibility();
        drafted.was_refused_a_slot = was_refused_a_slot;
        draft(&mut drafted)?;
        if drafted.claims_for_remote_send(&state.progress)
            && !ledger.services.remote.can_send_at_once(&self.facts.target)
        {
            drafted.clear_mark(None);
        }
        let change = drafted.finish();
        let adds_nothing = change.events.is_empty() && change.new_webhook.is_none() && !change.reschedules;
        if adds_nothing && change.progress == state.progress {
            return Ok(None);
        }

        let (is_content, reschedules) = (change.is_content, change.reschedules);
        let stages = StageChange { from: state.progress.stage(), to: change.progress.stage(), limits: change.limits };
        let mut pending = self.prepare(self.facts.clone(), state.revision + 1, state.stored, change, now);
        pending.commit.stage_change = (stages.from != stages.to).then(|| Box::new(stages));
        // Only while a runner here has the task: its deadline is then far off, and was worked out under these timeouts.
        pending.commit.keeps_standing = state.progress.holder == Some(ledger.replica)
            && !reschedules
            && state.progress.standing(timeouts).will_do_for(&pending.commit.standing);
        if is_content && pending.stored.bytes.max(pending.stored.items * ITEM_BYTES) > ledger.config.task_bytes {
            return Err(TaskError::TooLarge(ledger.config.task_bytes));
        }
        Ok(Some(pending))
    }

    fn prepare(
        &self,
        facts: Arc<TaskFacts>,
        revision: i64,
        before: StoredSize,
        change: TaskChange,
        now: Timestamp,
    ) -> PendingCommit {
        let TaskChange { mut progress, events, keys, new_webhook, answer, usage, .. } = change;
        progress.has_webhooks |= new_webhook.is_some();
        let entry = (!events.is_empty()).then_some(Entry { at: now, events });
        let size = entry.size();
        let body = without_stalling(size.in_memory(), || entry.as_ref().map(|entry| Arc::<str>::from(to_text(entry))));
        let stored =
            StoredSize { bytes: before.bytes + body.as_deref().map_or(0, str::len), items: before.items + size.items };
        let mut outline = None;
        if stored.bytes > INLINE_BYTES {
            progress.items = stored.items;
            outline = entry.as_ref().and_then(Entry::outline);
        }
        // An answer is never turned away: its sender asked for it.
        let needs_room = revision == 0 && facts.target.kind == TargetKind::Mailbox && facts.origin != Origin::Answer;
        let commit = Commit {
            facts,
            revision,
            standing: progress.standing(self.ledger.timeouts()),
            keeps_standing: false,
            progress: progress.to_stored(),
            entry: body,
            outline: outline.map(|(omits, entry)| Box::new(Outline { omits, body: to_text(&entry) })),
            keys,
            mailbox_limit: needs_room.then_some(self.ledger.0.config.unread_messages),
            answer: answer.map(|answer| {
                Box::new(self.prepare(Arc::new(answer.facts), 0, StoredSize::default(), *answer.change, now).commit)
            }),
            new_webhook,
            notifies: progress.has_webhooks && entry.is_some(),
            stage_change: None,
            usage,
        };
        PendingCommit { commit, progress, entry, stored }
    }

    /// A commit that reported an error may be on disk all the same.
    async fn after_failure(
        &self,
        commit: &Commit,
        persistence: Persistence,
        mut error: StoreError,
    ) -> Result<CommitOutcome, TaskError> {
        loop {
            self.pause(persistence, error).await?;
            error = match self.commit_again(commit).await {
                Ok(outcome) => return Ok(outcome),
                Err(error) => error,
            };
        }
    }

    async fn commit_again(&self, commit: &Commit) -> Result<CommitOutcome, StoreError> {
        let outcome = self.store().commit(commit.clone()).await?;
        if outcome != CommitOutcome::Conflict {
            return Ok(outcome);
        }
        // Drafting again would repeat our events if the revision that came first is our own.
        let winner = self.store().entries(self.facts.id, commit.revision..=commit.revision, 1).await?;
        let is_ours = winner.first().is_some_and(|winner| Some(winner.body.as_str()) == commit.entry.as_deref());
        Ok(if is_ours { CommitOutcome::Stored } else { CommitOutcome::Conflict })
    }

    /// Waits before another attempt, or gives up.
    pub(crate) async fn pause(&self, persistence: Persistence, error: StoreError) -> Result<(), TaskError> {
        tracing::warn!(%error, task = %self.facts.id, agent = %self.facts.target.name, "a task could not be stored");
        self.ledger.store().report_failed_write();
        if persistence == Persistence::Once {
            return Err(error.into());
        }
        let rest = async {
            tokio::time::sleep(STORE_RETRY).await;
            self.ledger.store().until(Condition::Working).await;
        };
        self.ledger.0.stopped.run_until_cancelled(rest).await.ok_or(TaskError::ShuttingDown)
    }

    /// Shows a stored change, and sets off whatever it calls for.
    fn show(self: &Arc<Self>, pending: PendingCommit) {
        let bytes = pending.entry_bytes();
        let PendingCommit { commit, progress, entry, .. } = pending;
        let commits = || [Some(&commit), commit.answer.as_deref()].into_iter().flatten();
        // Before anyone is woken, whose next send must meet the new total.
        for stored in commits() {
            self.ledger.0.storage.add(stored.facts.tenant, stored.entry.as_deref().map_or(0, str::len));
        }
        self.advance(commit.revision, progress, entry.map(|entry| (commit.revision, entry)), bytes);

        self.dispatch();
        if self.read(LiveState::is_long_conversation_waiting) {
            self.clone().keep_until_changed(NEXT_TURN_WAIT);
        }
        for queued in commits().filter(|stored| stored.standing.queued_at.is_some()) {
            self.ledger.0.wakers.wake(queued.facts.target.id);
            self.ledger.tell_replicas(queued.facts.target.id);
        }
        if commit.stage_change.as_deref().is_some_and(may_move_queue) {
            self.ledger.0.queues.wake([QueueRef { tenant: self.facts.tenant, target: self.facts.target.id }]);
        }
        // Nobody can be watching a task that has only just been made.
        if commit.revision > 0 {
            self.ledger.tell_replicas(commit.facts.id);
        }
        if commit.notifies {
            self.ledger.0.webhooks_due.notify_one();
        }
    }
}

impl LiveState {
    fn is_long_conversation_waiting(&self) -> bool {
        self.progress.state.is_interrupted()
            && self.transcript.turns() >= LONG_CONVERSATION_TURNS
            && self.stored.bytes <= LONG_CONVERSATION_BYTES
    }
}

impl Drop for Restored<'_> {
    fn drop(&mut self) {
        self.claim.resize(0);
        self.live.change_cache(LiveState::fit_in_share);
    }
}

impl PendingCommit {
    fn entry_bytes(&self) -> usize {
        self.commit.entry.as_deref().map_or(0, str::len)
    }
}

/// A slot has been freed, or a task has joined the queue or left it.
fn may_move_queue(change: &StageChange) -> bool {
    change.from.is_some() || matches!(change.to, Some(ledger::Stage::Waiting { reason: WaitingFor::Queue, .. }))
}
