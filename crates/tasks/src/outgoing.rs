//! Putting a caller's message into the remote's ids.

use postern_protocol::Message;
use postern_store::{StoreError, ledger::TaskRow};

use crate::{
    Delivery, Failure, Released, Request, Run, TaskError,
    live::Persistence,
    progress::{Progress, RemoteSide},
};

/// How many of a context's earlier tasks are read at a time in search of its remote id.
const CONTEXT_PAGE: u32 = 16;
/// Each reference costs a read.
const MAX_REFERENCES: usize = 32;

/// The caller's latest message, in the remote's ids.
pub struct Outgoing {
    pub message: Message,
    pub request: Request,
    /// The message's context id is of our making: the remote has named none, and has never seen this one.
    pub opens_context: bool,
}

impl Run {
    /// The same each time, so that a remote can recognise a resend. May wait, unmarked, for an earlier task of the
    /// context to learn the remote's context id.
    pub async fn outgoing(&self) -> Result<Outgoing, Released> {
        let (mut message, request, turn, remote) = self.live.read(|state| {
            let (message, request) = state.transcript.latest();
            (message.clone(), request.clone(), state.transcript.turns(), state.progress.remote.clone())
        });
        message.message_id = format!("{}.{}-{turn}", message.message_id, self.facts().id);
        message.context_id = remote.context_id;
        let mut translate = async || {
            if message.context_id.is_none() && turn == 1 && request.names_context {
                let earlier = Box::pin(self.earlier_in_context()).await?;
                message.context_id = earlier.context_id;
                self.inherit_session(earlier.session);
            }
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
        let opens_context = message.context_id.is_none() && message.task_id.is_none();
        if opens_context {
            message.context_id = Some(self.context_key().to_string());
        }
        Ok(Outgoing { message, request, opens_context })
    }

    /// What the remote has told the latest task of this caller's context that reached it.
    async fn earlier_in_context(&self) -> Result<RemoteSide, TaskError> {
        let facts = self.facts();
        let (store, mut before) = (self.live.store(), facts.id);
        loop {
            let target = Some(facts.target.id);
            let earlier =
                store.context_tasks(&facts.caller, &facts.context_id, target, Some(before), CONTEXT_PAGE).await?;
            let Some(oldest) = earlier.last() else { return Ok(RemoteSide::default()) };
            before = oldest.facts.id;
            for row in &earlier {
                let remote = Progress::read(row)?.remote;
                if remote.context_id.is_some() {
                    return Ok(remote);
                }
            }
            for row in earlier {
                let progress = self.once_answered(row).await?;
                if progress.delivery == Delivery::Delivered || progress.remote.context_id.is_some() {
                    return Ok(progress.remote);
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
