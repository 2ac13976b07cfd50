//! A task in the hands of its caller.

use std::{sync::Arc, time::Duration};

use postern_budget::{Claimant, Held};
use postern_domain::Timestamp;
use postern_protocol::{Measured, Message, Metadata, Task, TaskState};
use postern_store::ledger::TaskFacts;
use tokio::{runtime::Handle, task::block_in_place};

use crate::{
    Subscription, TaskError,
    capacity::LoadPurpose,
    error::check_small,
    event::Event,
    live::{Live, LoadedTask, Persistence},
    replicas::upgrade::CANCEL_METADATA,
    subscription::Listener,
    transcript::Needs,
};

/// How long a read waits for the remote to say whether a task still waits.
const CHECK_WAIT: Duration = Duration::from_secs(1);

/// A caller's handle to one task. Follows the task for as long as it is held: each reading is of the latest stored
/// state.
#[derive(Clone)]
pub struct TaskHandle {
    pub(crate) live: Arc<Live>,
    /// Whose memory its content takes, if not its caller's.
    reader: Option<Claimant>,
}

/// A copy of a task, whose memory is counted until this is dropped.
pub type Snapshot = Held<Task>;

impl TaskHandle {
    pub(crate) fn new(live: Arc<Live>) -> Self {
        Self { live, reader: None }
    }

    /// Counts readings against someone other than the task's caller, whose share they must not use.
    pub fn read_by(self, reader: Claimant) -> Self {
        Self { reader: Some(reader), ..self }
    }

    pub(crate) fn reader(&self) -> &Claimant {
        self.reader.as_ref().unwrap_or(&self.live.claimant)
    }

    pub fn facts(&self) -> &TaskFacts {
        &self.live.facts
    }

    pub fn state(&self) -> TaskState {
        self.live.read(|state| state.progress.state)
    }

    /// Copies the task, with the newest `history_length` messages or all of them. Waits for memory, and is never
    /// refused for lack of it.
    pub async fn show(&self, history_length: Option<usize>) -> Result<Snapshot, TaskError> {
        let needs = Needs { history_length, artifacts: true };
        self.live.with_content(needs, LoadPurpose::Outcome(self.reader()), |task| task.transcript.snapshot(needs)).await
    }

    /// The same for a caller who polls, and may be refused. Some frameworks take the first that they see of an artifact
    /// for all of it, so a mailbox's unfinished answer is left out for a caller whose send named output modes, as
    /// theirs do.
    pub async fn poll(&self, history_length: Option<usize>) -> Result<Snapshot, TaskError> {
        let needs = Needs { history_length, artifacts: true };
        let copy = |LoadedTask { progress, transcript, .. }: LoadedTask| {
            let mut task = transcript.snapshot(needs);
            if let Some(growing) = progress.mail.growing_artifact()
                && !progress.state.is_settled()
                && !transcript.latest_request().accepted_output_modes.is_empty()
            {
                task.artifacts.retain(|artifact| artifact.artifact_id != growing);
            }
            task
        };
        self.live.with_content(needs, LoadPurpose::Read(self.reader()), copy).await
    }

    /// The agent gave a message and made no task. That message is the task's status.
    pub fn is_bare_reply(&self) -> bool {
        self.live.read(|state| state.progress.remote.bare_reply)
    }

    #[deprecated(note = "use `show`. This counts no memory, and blocks its thread if the content has to be loaded")]
    pub fn snapshot(&self, history_length: Option<usize>) -> Task {
        let needs = Needs { history_length, artifacts: true };
        self.live.read(|state| state.cached_snapshot(needs)).unwrap_or_else(|| {
            let loaded = block_in_place(|| Handle::current().block_on(self.show(history_length)));
            loaded.expect("the task's content can be loaded").value
        })
    }

    #[deprecated(note = "use `is_bare_reply` and `show`")]
    #[allow(deprecated, reason = "the two go together")]
    pub fn bare_reply(&self) -> Option<Message> {
        let message = self.is_bare_reply().then(|| self.snapshot(Some(0)).status.message)??;
        Some(Message { task_id: None, ..message })
    }

    /// Fails if the remote has not taken the caller's latest message, or may not have and the task is still open.
    pub fn require_taken(&self) -> Result<(), TaskError> {
        self.live.read(|state| match state.refusal() {
            Some(refused) if !(refused.may_have_arrived && state.progress.state.is_terminal()) => {
                Err(TaskError::Refused(refused.clone()))
            }
            _ => Ok(()),
        })
    }

    /// Brings a task that waits for input up to date; call it before showing the task to its caller. Nobody follows a
    /// task that waits for input, so its remote is asked now whether it has ended the task by itself.
    pub async fn check_at_remote(&self) {
        if self.live.start_check().await {
            let checked = self.live.until(|state| state.progress.holder.is_none());
            _ = tokio::time::timeout(CHECK_WAIT, checked).await;
        }
    }

    /// Whether a send may have reached the remote, with nothing to confirm it.
    pub fn possibly_delivered(&self) -> bool {
        self.live.read(|state| state.progress.possibly_delivered())
    }

    /// When a mailbox's reader last took it.
    pub fn read_at(&self) -> Option<Timestamp> {
        self.live.read(|state| state.progress.mail.read_at)
    }

    pub fn activated_extensions(&self) -> Vec<String> {
        self.live.read(|state| state.progress.remote.extensions.clone())
    }

    /// Waits until the task ends or asks for something. False if the time ran out, or the server stops, first.
    pub async fn wait(&self, limit: Duration) -> bool {
        let settled = self.live.until(|state| state.progress.state.is_settled());
        _ = self.live.ledger.0.stopped.run_until_cancelled(tokio::time::timeout(limit, settled)).await;
        self.state().is_settled()
    }

    /// Stores a `submitted` task as `working`, for a send that returns before the agent's turn is over.
    pub async fn stop_waiting(&self) -> Result<(), TaskError> {
        let working = self.live.change(Persistence::Once, |draft| {
            draft.show_as_working();
            Ok(())
        });
        match working.await {
            // The message is stored, and an error would say otherwise.
            Err(TaskError::Store(_)) => Ok(()),
            outcome => outcome,
        }
    }

    /// Opens with the task. One that is waiting for input stays open through the agent's next turn.
    pub fn subscribe(&self) -> Result<Subscription, TaskError> {
        Listener::new(self.live.clone()).next_turn()
    }

    /// Stores the request, then waits for the remote's answer, for which it has `timeouts.deliver`.
    pub async fn cancel(&self) -> Result<(), TaskError> {
        self.cancel_with(Metadata::new()).await
    }

    /// The same, with `metadata` for the agent.
    pub async fn cancel_with(&self, metadata: Metadata) -> Result<(), TaskError> {
        check_small("metadata", metadata.size())?;
        let requested = self.live.change(Persistence::Once, move |draft| {
            if draft.transcript.cancel_metadata != metadata && draft.compatibility.allows(CANCEL_METADATA) {
                draft.change.is_content = !metadata.is_empty();
                draft.change.events.push(Event::CancelMetadata(metadata.clone()));
            }
            draft.request_cancel(None)
        });
        requested.await?;
        let decided = self.live.until(|state| state.progress.cancel_by.is_none() || state.progress.remote.is_canceling);
        self.live.ledger.0.stopped.run_until_cancelled(decided).await.ok_or(TaskError::ShuttingDown)?;
        match self.state() {
            TaskState::Canceled => Ok(()),
            state if state.is_terminal() => Err(TaskError::NotCancelable(state)),
            _ if self.live.read(|state| state.progress.cancel_by.is_some()) => Ok(()),
            _ => Err(TaskError::CancelRefused),
        }
    }
}
