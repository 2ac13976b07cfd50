//! Putting a caller's message into the remote's ids.

use postern_budget::{Claim, Held, MemoryStage, WORKING_COPIES};
use postern_domain::TaskId;
use postern_protocol::{Measured, Message};
use postern_store::{StoreError, ledger::TaskRow};

use crate::{
    Delivery, Released, Run, SendDetails, SendOutcome, TaskError,
    capacity::LoadPurpose,
    live::{LoadedTask, Persistence},
    progress::{Progress, RemoteSide},
    transcript::Needs,
};

/// How many of a context's earlier tasks are read at a time in search of its remote id.
const CONTEXT_PAGE: u32 = 16;
/// Each reference costs a read.
const MAX_REFERENCES: usize = 32;

/// The caller's latest message, in the remote's ids.
pub struct Outgoing {
    pub message: Message,
    pub request: SendDetails,
    /// The message's context id is of our making: the remote has named none, and has never seen this one.
    pub opens_context: bool,
    /// An earlier task of the context has reached a backend, though that may have named no context.
    pub has_backend: bool,
    /// Also for the request that is made of it.
    _claim: Claim,
}

impl Run {
    /// The same each time, so that a remote can recognise a resend. May wait, unmarked, for an earlier task of the
    /// context to learn the remote's context id.
    pub async fn outgoing(&self) -> Result<Outgoing, Released> {
        let (turn, names_context, mut remote) = self
            .live
            .read(|state| (state.turns(), state.latest_request().names_context, state.progress.remote.clone()));
        let mut has_backend = false;
        // Before any memory is claimed, since the earlier task may be waiting for that.
        if remote.context_id.is_none() && turn == 1 && names_context {
            let earlier = Box::pin(self.earlier_in_context()).await?;
            remote.context_id = earlier.context_id;
            self.inherit_session(earlier.session);
            has_backend = earlier.backend.is_some();
            self.note_backend(self.backend().or(earlier.backend));
        }
        let Held { value: (mut message, request), claim } = self.latest_message().await?;
        if !message.reference_task_ids.is_empty() {
            let translated = Box::pin(self.until_read(|| self.remote_references(&message.reference_task_ids))).await?;
            message.reference_task_ids = translated;
        }
        message.message_id = format!("{}.{}-{turn}", message.message_id, self.facts().id);
        (message.context_id, message.task_id) = (remote.context_id, remote.task_id);
        let opens_context = message.context_id.is_none() && message.task_id.is_none();
        if opens_context {
            message.context_id = Some(self.context_key().to_string());
        }
        Ok(Outgoing { message, request, opens_context, has_backend, _claim: claim })
    }

    /// The caller's latest message, as stored, and what came with it. May wait, unmarked, for memory.
    pub(crate) async fn latest_message(&self) -> Result<Held<(Message, SendDetails)>, Released> {
        let copy = |task: LoadedTask| {
            let (message, request) = task.transcript.latest();
            (message.clone(), request.clone())
        };
        let at_once = self.live.with_content(Needs::MESSAGES, LoadPurpose::WorkAtOnce(&self.live.claimant), copy).await;
        let in_turn = async {
            self.clear_mark(None).await?;
            let allowance = self.live.allowance(MemoryStage::Send);
            self.until_read(|| self.live.with_content(Needs::MESSAGES, LoadPurpose::Work(&allowance), copy)).await
        };
        let mut latest = match at_once {
            Ok(latest) => latest,
            Err(_) => Box::pin(in_turn).await?,
        };
        let bytes = (latest.0.size() + latest.1.size()).in_memory() * WORKING_COPIES;
        latest.claim.resize(bytes);
        Ok(latest)
    }

    /// Keeps trying while the database is down. Any other error fails the task.
    pub(crate) async fn until_read<T, F>(&self, read: impl Fn() -> F) -> Result<T, Released>
    where
        F: Future<Output = Result<T, TaskError>>,
    {
        loop {
            match read().await {
                Ok(value) => return Ok(value),
                Err(TaskError::Store(cause @ StoreError::Database(_))) => {
                    self.live.pause(Persistence::UntilStored, cause).await.map_err(|_| Released)?;
                }
                Err(error) => {
                    self.fail(SendOutcome::Undelivered, &format!("The message could not be prepared: {error}."))
                        .await?;
                    return Err(Released);
                }
            }
        }
    }

    /// What the remote has told the latest task of this caller's context that reached it.
    async fn earlier_in_context(&self) -> Result<RemoteSide, Released> {
        let mut before = self.facts().id;
        loop {
            let earlier = self.until_read(|| self.page_of_context(before)).await?;
            let Some((oldest, _)) = earlier.last() else { return Ok(RemoteSide::default()) };
            before = oldest.facts.id;
            if let Some((_, progress)) = earlier.iter().find(|(_, progress)| progress.remote.context_id.is_some()) {
                return Ok(progress.remote.clone());
            }
            for (row, mut progress) in earlier {
                if !is_decided(&progress) {
                    progress = self.once_decided(row).await?;
                }
                if progress.delivery == Delivery::Delivered || progress.remote.context_id.is_some() {
                    return Ok(progress.remote);
                }
            }
        }
    }

    /// The latest tasks of this context that came before the task `before`.
    async fn page_of_context(&self, before: TaskId) -> Result<Vec<(TaskRow, Progress)>, TaskError> {
        let (facts, store) = (self.facts(), self.live.store());
        let target = Some(facts.target.id);
        let rows = store.context_tasks(&facts.caller, &facts.context_id, target, Some(before), CONTEXT_PAGE).await?;
        rows.into_iter().map(|row| Ok(Progress::read(&row).map(|progress| (row, progress))?)).collect()
    }

    /// Waits, unmarked, until another task [`is_decided`], and returns its progress.
    async fn once_decided(&self, row: TaskRow) -> Result<Progress, Released> {
        self.clear_mark(None).await?;
        let earlier = self.until_read(|| self.live.ledger.load_row(row.clone())).await?;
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

/// Whether a task's remote has replied, or is not about to.
fn is_decided(progress: &Progress) -> bool {
    progress.delivery == Delivery::Delivered
        || progress.remote.context_id.is_some()
        || progress.state.is_terminal()
        // It may be waiting for the slot that the asking task holds.
        || progress.waiting.is_some()
}
