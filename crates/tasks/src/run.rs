//! A task in the hands of its runner. The runner does the talking; every decision about the task stays in the ledger.

use std::sync::{Arc, OnceLock};

use async_trait::async_trait;
use parking_lot::Mutex;
use postern_budget::{Allowance, MemoryStage};
use postern_domain::{BackendId, Purpose, Target, Timestamp};
use postern_inbound::Permit;
use postern_protocol::{Message, Metadata, StreamEvent, TaskState};
use postern_store::ledger::TaskFacts;
use secrecy::SecretSlice;
use uuid::Uuid;

use crate::{
    Delivery, FollowUpRefusal, SendDetails, SendOutcome, TaskError, Timeouts,
    checks::HeldAnswer,
    live::{Live, LiveState, Persistence},
    machine::{Draft, REMOTE_ID_BYTES},
    progress::Progress,
    retry,
};

/// What does the work of tasks for one kind of target.
#[async_trait]
pub trait Runner: Send + Sync {
    /// Works until the task has ended or waits for input, which releases the run. The future is dropped soon after a
    /// release, and a task that it returns from unreleased fails.
    async fn run(&self, run: &Run) -> Result<(), Released>;

    /// False if something must first be fetched, such as a token. The commit that gives a task to this runner then
    /// leaves it unmarked. Asked for each message, so it must be cheap.
    fn can_send_at_once(&self, _target: &Target) -> bool {
        true
    }

    /// Says why a message under `permit` would not be sent, if that is known before there is a task.
    async fn check(&self, _permit: &Permit) -> Result<(), TaskError> {
        Ok(())
    }
}

/// The error for a task that is no longer this run's: it ended, waits for input, or changed hands. Stop.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Released;

/// One runner's lease on one task. Each method that stores keeps trying while the database is down.
pub struct Run {
    pub(crate) live: Arc<Live>,
    lease: u32,
    context_key: Uuid,
    unstored: Mutex<Option<Handshake>>,
    /// Sealed, and perhaps newer than the stored one.
    session: Mutex<Option<String>>,
    /// Perhaps newer than the stored one.
    backend: Mutex<Option<BackendId>>,
    /// One for the whole run, so that its claims never wait for each other.
    allowance: OnceLock<Allowance>,
    pub(crate) held_answer: Mutex<Option<Box<HeldAnswer>>>,
}

/// What a send has settled with the remote.
pub struct Handshake {
    /// The one that was sent. It stands unless the remote names another.
    pub context_id: Option<String>,
    pub activated_extensions: Vec<String>,
}

impl Run {
    pub(crate) fn new(live: Arc<Live>, lease: u32) -> Self {
        let backend = Mutex::new(live.read(|state| state.progress.remote.backend));
        let (unstored, session, allowance, held_answer) = Default::default();
        Self {
            context_key: retry::context_key(&live.facts),
            live,
            lease,
            unstored,
            session,
            backend,
            allowance,
            held_answer,
        }
    }

    pub fn facts(&self) -> &TaskFacts {
        &self.live.facts
    }

    pub fn timeouts(&self) -> &Timeouts {
        self.live.ledger.timeouts()
    }

    pub fn state(&self) -> TaskState {
        self.progress(|progress| progress.state)
    }

    /// Whether the caller's latest message has been delivered. A run that starts at [`Delivery::Sending`] has not sent
    /// it yet.
    pub fn delivery(&self) -> Delivery {
        self.progress(|progress| progress.delivery)
    }

    /// When the caller's latest message was accepted or, if it had to wait, let through.
    pub fn accepted_at(&self) -> Timestamp {
        self.progress(|progress| progress.let_through_at.unwrap_or(progress.turn_at))
    }

    /// The first caller of the task's chain, if it has a parent.
    pub fn on_behalf_of(&self) -> Option<String> {
        self.live.read(|state| state.progress.chain.as_ref().map(|chain| chain.on_behalf_of.clone()))
    }

    /// What came with the caller's latest message. Its metadata is sure to be there only in `outgoing`.
    pub fn request(&self) -> SendDetails {
        self.live.read(|state| state.latest_request().clone())
    }

    /// Makes the claims for what the agent says. Hold each until that has been reported.
    pub fn allowance_for_replies(&self) -> Allowance {
        self.allowance.get_or_init(|| self.live.allowance(MemoryStage::Reply)).clone()
    }

    /// The remote's id for the task, known from its first reply on. With an undelivered message, that message answers a
    /// question.
    pub fn remote_task_id(&self) -> Option<String> {
        self.progress(|progress| progress.remote.task_id.clone())
    }

    pub fn remote_context_id(&self) -> Option<String> {
        self.progress(|progress| progress.remote.context_id.clone())
    }

    /// Whether the task has waited for input or authorisation, now or earlier.
    pub fn has_asked(&self) -> bool {
        self.live.read(|state| state.question().is_some())
    }

    /// The remote's latest question: a snapshot that still shows it has not taken in the answer yet.
    pub fn answered_question(&self) -> Option<Message> {
        self.live.read(|state| state.question()?.message.clone())
    }

    /// The remote's own timestamp on that question, if it gave one.
    pub fn asked_at(&self) -> Option<Timestamp> {
        self.progress(|progress| progress.remote.asked_at)
    }

    /// A rule keeps the agent's progress from the caller.
    pub fn shows_only_answers(&self) -> bool {
        self.progress(|progress| progress.answers_only)
    }

    pub fn has_artifacts(&self) -> bool {
        self.live.read(LiveState::has_artifacts)
    }

    /// Waits until cancellation is requested. Forward it once the remote's task id is known, then `report` the reply or
    /// call `cancel_refused`.
    pub async fn cancel_requested(&self) {
        self.live.until(|state| state.progress.cancel_by.is_some()).await;
    }

    /// What came with the request to cancel.
    pub fn cancel_metadata(&self) -> Metadata {
        self.live.read(|state| state.cancel_metadata().clone())
    }

    pub async fn remote_task_known(&self) {
        self.live.until(|state| state.progress.remote.task_id.is_some()).await;
    }

    /// Waits for a message to the working task. Take it from `outgoing`, mark it, and then settle or refuse it.
    pub async fn interjection_received(&self) {
        let is_waiting = |progress: &Progress| progress.remote.interjection == Some(Delivery::Unsent);
        self.live.until(|state| is_waiting(&state.progress) && !state.progress.state.ends_stream()).await;
    }

    /// Stands for the task's context at its agent. No two callers share one.
    pub fn context_key(&self) -> Uuid {
        self.context_key
    }

    /// What was last given to `note_session` in this context. Call it after `outgoing`, if that is called.
    pub fn session(&self) -> Option<SecretSlice<u8>> {
        let sealed = self.session.lock().clone().or_else(|| self.progress(|progress| progress.remote.session.clone()));
        self.live.open(Purpose::RemoteSession, &sealed?)
    }

    /// Notes the remote's session. Stored with the next change that is worth a commit, since some load balancers renew
    /// a cookie in every reply.
    pub fn note_session(&self, session: &[u8]) {
        *self.session.lock() = Some(self.live.seal(Purpose::RemoteSession, session));
    }

    pub(crate) fn inherit_session(&self, sealed: Option<String>) {
        *self.session.lock() = sealed;
    }

    /// The backend that has the task or, after `outgoing`, its context.
    pub fn backend(&self) -> Option<BackendId> {
        *self.backend.lock()
    }

    /// Notes the task's backend, which is stored with the next mark or reply.
    pub fn note_backend(&self, backend: Option<BackendId>) {
        *self.backend.lock() = backend;
    }

    /// Marks the message as being sent; call it just before each send. Costs nothing while the mark is there. A server
    /// that is stopping gives the task away instead, since it would have to wait for the reply.
    pub async fn mark_sending(&self) -> Result<(), Released> {
        if self.is_held() && self.delivery() != Delivery::Unsent {
            return Ok(());
        }
        let handing_over = self.live.ledger.0.handing_over.clone();
        self.change(move |draft| if handing_over.is_cancelled() { draft.hand_over() } else { draft.mark_sending() })
            .await
    }

    /// Clears the mark, when nothing was sent or the latest send provably did not arrive. Call it before any wait that
    /// precedes a send, so that a crash during the wait casts no doubt. A reason is shown to the agent's owner as a
    /// failed attempt.
    pub async fn clear_mark(&self, reason: Option<&str>) -> Result<(), Released> {
        let reason = reason.map(str::to_owned);
        self.change(move |draft| draft.clear_mark(reason.as_deref())).await
    }

    /// Records that contact broke, and that the runner will try again. Before the first reply, this puts the delivery
    /// in doubt.
    pub async fn lose_contact(&self, reason: &str) -> Result<(), Released> {
        let reason = reason.to_owned();
        self.change(move |draft| draft.lose_contact(&reason)).await
    }

    /// Notes what a send has settled, which is stored with the next report.
    pub fn note_handshake(&self, mut handshake: Handshake) {
        let mut bytes = 0;
        handshake.activated_extensions.retain(|uri| {
            bytes += uri.len();
            bytes <= REMOTE_ID_BYTES
        });
        *self.unstored.lock() = Some(handshake);
    }

    /// Stores what the agent said, in one commit. A whole task replaces what differs from ours; a message that is the
    /// first reply completes the task.
    pub async fn report(&self, events: Vec<StreamEvent>) -> Result<(), Released> {
        let handshake = self.unstored.lock().take();
        let (events, checked) = match self.has_answer_checks() {
            true => (Vec::new(), Some(Box::new(Box::pin(self.check_report(events)).await?))),
            false => (events, None),
        };
        self.change(move |draft| {
            checked.iter().for_each(|checked| checked.store_in(draft));
            events.iter().cloned().for_each(|event| draft.report(event));
            if let Some(Handshake { context_id, activated_extensions }) = &handshake {
                let remote = &mut draft.progress().remote;
                remote.extensions.clone_from(activated_extensions);
                remote.context_id = remote.context_id.take().or_else(|| context_id.clone());
            }
        })
        .await
    }

    /// Fails the task, with a reason that is shown to the caller.
    pub async fn fail(&self, failure: SendOutcome, reason: &str) -> Result<(), Released> {
        let reason = reason.to_owned();
        self.change(move |draft| draft.fail(failure, &reason)).await
    }

    /// Records that the remote has not taken an answer, and its task still waits for one.
    pub async fn refuse_answer(&self, refused: FollowUpRefusal) -> Result<(), Released> {
        self.change(move |draft| draft.refuse_answer(&refused)).await
    }

    /// Records that the remote has replied to an answer with a message, and its task still waits.
    pub async fn remark(&self, mut message: Message) -> Result<(), Released> {
        if self.has_answer_checks()
            && let Some(parts) = self.check_answer(&message.parts, &message.metadata).await?
        {
            message = Message { parts, metadata: Metadata::new(), ..message };
        }
        self.change(move |draft| draft.remark(message.clone())).await
    }

    pub async fn mark_interjection(&self) -> Result<(), Released> {
        self.change(|draft| draft.mark_interjection()).await
    }

    pub async fn settle_interjection(&self) -> Result<(), Released> {
        self.change(|draft| draft.settle_interjection()).await
    }

    /// Records that the remote has not taken the latest message, and its task is not waiting for another.
    pub async fn refuse_message(&self, refused: FollowUpRefusal) -> Result<(), Released> {
        self.change(move |draft| draft.refuse_message(&refused)).await
    }

    /// The task waits for input as before. That releases the run, unless a cancellation is under way.
    pub async fn still_waiting(&self) -> Result<(), Released> {
        self.change(|_| {}).await
    }

    /// The remote has closed its stream on a task that waits for authorisation, so the caller's streams close too.
    pub async fn hung_up(&self) -> Result<(), Released> {
        self.change(|draft| draft.progress().remote.hung_up_at = Some(draft.now)).await
    }

    /// Records that the remote has taken the request to cancel, and its task has not ended yet.
    pub async fn cancel_pending(&self) -> Result<(), Released> {
        self.change(|draft| draft.progress().remote.is_canceling = true).await
    }

    pub async fn cancel_refused(&self) -> Result<(), Released> {
        self.change(|draft| draft.refuse_cancel()).await
    }

    pub fn is_held(&self) -> bool {
        self.progress(|progress| progress.is_held_under(self.lease))
    }

    pub(crate) async fn released(&self) {
        self.live.until(|state| !state.progress.is_held_under(self.lease)).await;
    }

    /// Commits a change to the task. Fails if the run is released before the change, or by it: either way there is
    /// nothing more to do.
    pub(crate) async fn change(&self, mut change: impl FnMut(&mut Draft) + Send + 'static) -> Result<(), Released> {
        let (lease, session, backend) = (self.lease, self.session.lock().clone(), self.backend());
        let fenced = self.live.change(Persistence::UntilStored, move |draft| {
            if draft.progress().is_held_under(lease) {
                let delivery = draft.progress().delivery;
                change(draft);
                if delivery != draft.progress().delivery || !draft.change.events.is_empty() {
                    let remote = &mut draft.progress().remote;
                    remote.backend = backend;
                    if session.is_some() {
                        remote.session.clone_from(&session);
                    }
                }
            }
            Ok(())
        });
        match fenced.await {
            Ok(()) if self.is_held() => Ok(()),
            Err(error @ TaskError::TooLarge(_)) => {
                Box::pin(self.fail(SendOutcome::Delivered, &format!("The agent sent too much: {error}."))).await
            }
            Ok(()) | Err(_) => Err(Released),
        }
    }

    fn progress<T>(&self, read: impl FnOnce(&Progress) -> T) -> T {
        self.live.read(|state| read(&state.progress))
    }
}
