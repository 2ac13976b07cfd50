//! A task in the hands of its runner. The runner does the talking; every decision about the task stays in the ledger.

use std::sync::Arc;

use async_trait::async_trait;
use parking_lot::Mutex;
use postern_domain::Timestamp;
use postern_protocol::{Message, StreamEvent, TaskState};
use postern_store::{
    StoreError,
    ledger::{TaskFacts, TaskRow},
};

use crate::{
    Delivery, Failure, Request, TaskError, Timeouts,
    live::{Live, Persistence},
    machine::Draft,
    progress::Progress,
    retry,
};

/// How many of a context's earlier tasks are read at a time in search of its remote id.
const CONTEXT_PAGE: u32 = 16;
/// Each reference costs a read.
const MAX_REFERENCES: usize = 32;

#[async_trait]
pub trait Runner: Send + Sync {
    /// Works until the task has ended or waits for input, which releases the run. The future is dropped soon after a
    /// release, and a task that it returns from unreleased fails.
    async fn run(&self, run: &Run) -> Result<(), Released>;
}

/// The task is no longer this run's: it ended, waits for input, or changed hands. Stop.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Released;

/// One runner's lease on one task. Each method that stores keeps trying while the database is down.
pub struct Run {
    live: Arc<Live>,
    lease: u32,
    unstored: Mutex<Option<Handshake>>,
}

/// What a send has settled with the remote.
pub struct Handshake {
    /// The one that was sent. It stands unless the remote names another.
    pub context_id: Option<String>,
    pub activated_extensions: Vec<String>,
}

/// The caller's latest message, in the remote's ids.
pub struct Outgoing {
    pub message: Message,
    pub request: Request,
    /// The message's context id is of our making, and the remote has never seen it.
    pub opens_context: bool,
}

impl Run {
    pub(crate) fn new(live: Arc<Live>, lease: u32) -> Self {
        Self { live, lease, unstored: Mutex::new(None) }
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

    /// Of the caller's latest message. A run that starts at [`Delivery::Sending`] has not sent it yet.
    pub fn delivery(&self) -> Delivery {
        self.progress(|progress| progress.delivery)
    }

    /// When the caller's latest message was accepted.
    pub fn accepted_at(&self) -> Timestamp {
        self.progress(|progress| progress.turn_at)
    }

    /// What came with the caller's latest message.
    pub fn request(&self) -> Request {
        self.live.read(|state| state.transcript.latest().1.clone())
    }

    /// The caller's latest message, as stored.
    pub(crate) fn message(&self) -> Message {
        self.live.read(|state| state.transcript.latest().0.clone())
    }

    /// Known from the remote's first reply on. With an undelivered message, that message answers a question.
    pub fn remote_task_id(&self) -> Option<String> {
        self.progress(|progress| progress.remote.task_id.clone())
    }

    /// The remote's latest question: a snapshot that still shows it has not taken in the answer yet.
    pub fn answered_question(&self) -> Option<Message> {
        self.live.read(|state| state.transcript.answered_question().cloned())
    }

    /// The remote's own timestamp on that question, if it gave one.
    pub fn asked_at(&self) -> Option<Timestamp> {
        self.progress(|progress| progress.remote.asked_at)
    }

    pub fn has_artifacts(&self) -> bool {
        self.live.read(|state| !state.transcript.task().artifacts.is_empty())
    }

    /// Forward it once the remote's task id is known, then `report` the reply or call `cancel_refused`.
    pub async fn cancel_requested(&self) {
        self.live.until(|state| state.progress.cancel_by.is_some()).await;
    }

    /// The same each time, so that a remote can recognise a resend. May wait, unmarked, for an earlier task of the
    /// context to learn the remote's context id.
    pub async fn outgoing(&self) -> Result<Outgoing, Released> {
        let (mut message, request, turn, remote) = self.live.read(|state| {
            let (message, request) = state.transcript.latest();
            (message.clone(), request.clone(), state.transcript.turns(), state.progress.remote.clone())
        });
        message.message_id = format!("{}.{}-{turn}", message.message_id, self.facts().id);
        let mut translate = async || {
            message.context_id = match remote.context_id.clone() {
                None if turn == 1 && request.names_context => Box::pin(self.remote_context()).await?,
                known => known,
            };
            if !message.reference_task_ids.is_empty() {
                message.reference_task_ids = Box::pin(self.remote_references(&message.reference_task_ids)).await?;
            }
            Ok::<_, TaskError>(())
        };
        while let Err(error) = translate().await {
            let TaskError::Store(cause @ StoreError::Database(_)) = error else {
                self.fail(Failure::Undelivered, &format!("The message could not be prepared: {error}.")).await?;
                return Err(Released);
            };
            self.live.pause(Persistence::UntilStored, cause).await.map_err(|_| Released)?;
        }
        message.task_id = remote.task_id;
        // Many agents keep a conversation under the id that they are given, and never say which it is.
        let opens_context = message.context_id.is_none() && message.task_id.is_none();
        if opens_context {
            message.context_id = Some(retry::context_at_agent(self.facts()));
        }
        Ok(Outgoing { message, request, opens_context })
    }

    /// Call just before each send. Costs nothing while the mark is there.
    pub async fn mark_sending(&self) -> Result<(), Released> {
        if self.is_held() && self.delivery() != Delivery::Unsent {
            return Ok(());
        }
        self.change(|draft| draft.mark_sending()).await
    }

    /// Nothing was sent, or the latest send provably did not arrive. Call it before any wait that precedes a send,
    /// so that a crash during the wait casts no doubt. A reason is shown to the agent's owner as a failed attempt.
    pub async fn clear_mark(&self, reason: Option<&str>) -> Result<(), Released> {
        let reason = reason.map(str::to_owned);
        self.change(move |draft| draft.clear_mark(reason.as_deref())).await
    }

    /// Contact broke, and the runner will try again. Before the first reply, this puts the delivery in doubt.
    pub async fn lose_contact(&self, reason: &str) -> Result<(), Released> {
        let reason = reason.to_owned();
        self.change(move |draft| draft.lose_contact(&reason)).await
    }

    /// Stored with the next report.
    pub fn note_handshake(&self, handshake: Handshake) {
        *self.unstored.lock() = Some(handshake);
    }

    /// Stores what the agent said, in one commit. A whole task replaces what differs from ours; a message that is the
    /// first reply completes the task.
    pub async fn report(&self, events: Vec<StreamEvent>) -> Result<(), Released> {
        let handshake = self.unstored.lock().take();
        self.change(move |draft| {
            events.iter().cloned().for_each(|event| draft.report(event));
            if let Some(Handshake { context_id, activated_extensions }) = &handshake {
                let remote = &mut draft.progress().remote;
                remote.extensions.clone_from(activated_extensions);
                remote.context_id = remote.context_id.take().or_else(|| context_id.clone());
            }
        })
        .await
    }

    /// The reason is shown to the caller.
    pub async fn fail(&self, failure: Failure, reason: &str) -> Result<(), Released> {
        let reason = reason.to_owned();
        self.change(move |draft| draft.fail(failure, &reason)).await
    }

    /// The remote has taken the request, and its task has not ended yet.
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

    /// Fails if the run is released before the change, or by it: either way there is nothing more to do.
    async fn change(&self, mut change: impl FnMut(&mut Draft) + Send + 'static) -> Result<(), Released> {
        let lease = self.lease;
        let fenced = self.live.change(Persistence::UntilStored, move |draft| {
            if draft.progress().is_held_under(lease) {
                change(draft);
            }
            Ok(())
        });
        match fenced.await {
            Ok(()) if self.is_held() => Ok(()),
            Err(error @ TaskError::TooLarge(_)) => {
                Box::pin(self.fail(Failure::Delivered, &format!("The agent sent too much: {error}."))).await
            }
            Ok(()) | Err(_) => Err(Released),
        }
    }

    fn progress<T>(&self, read: impl FnOnce(&Progress) -> T) -> T {
        self.live.read(|state| read(&state.progress))
    }

    /// The id under which the remote knows this caller's context, if an earlier task has reached it.
    async fn remote_context(&self) -> Result<Option<String>, TaskError> {
        let facts = self.facts();
        let (store, mut before) = (self.live.store(), facts.id);
        loop {
            let target = Some(facts.target.id);
            let earlier =
                store.context_tasks(&facts.caller, &facts.context_id, target, Some(before), CONTEXT_PAGE).await?;
            let Some(oldest) = earlier.last() else { return Ok(None) };
            before = oldest.facts.id;
            for row in &earlier {
                if let Some(known) = Progress::read(row)?.remote.context_id {
                    return Ok(Some(known));
                }
            }
            for row in earlier {
                let progress = self.once_answered(row).await?;
                if progress.delivery == Delivery::Delivered || progress.remote.context_id.is_some() {
                    return Ok(progress.remote.context_id);
                }
            }
        }
    }

    /// Another task's progress, once its remote has replied or never will.
    async fn once_answered(&self, row: TaskRow) -> Result<Progress, TaskError> {
        let is_decided = |progress: &Progress| {
            progress.delivery == Delivery::Delivered
                || progress.remote.context_id.is_some()
                || progress.state.is_terminal()
        };
        let progress = Progress::read(&row)?;
        if is_decided(&progress) {
            return Ok(progress);
        }
        self.clear_mark(None).await.map_err(|Released| TaskError::LeaseLost)?;
        let earlier = self.live.ledger.load_row(row).await?;
        earlier.until(|state| is_decided(&state.progress)).await;
        Ok(earlier.read(|state| state.progress.clone()))
    }

    /// References to anything but this caller's own tasks at this remote would mean nothing there, or too much.
    async fn remote_references(&self, references: &[String]) -> Result<Vec<String>, TaskError> {
        let (facts, mut translated) = (self.facts(), Vec::new());
        for id in references.iter().filter_map(|id| id.parse().ok()).take(MAX_REFERENCES) {
            let row = self.live.store().task(id).await?;
            if let Some(row) =
                row.filter(|row| row.facts.caller == facts.caller && row.facts.target.id == facts.target.id)
            {
                translated.extend(Progress::read(&row)?.remote.task_id);
            }
        }
        Ok(translated)
    }
}
