//! Tasks as admins and owners see them. Whoever calls these has checked the person's role.

use std::{mem, time::Duration};

use postern_budget::{ShareGroup, without_stalling};
use postern_domain::{TargetId, TaskId, TenantId, Timestamp};
use postern_protocol::{Message, Task, TaskState};
use postern_store::ledger::{Found, Omissions, TaskFacts, TaskFilter, TaskRef, TaskRow};

use crate::{
    Chain, Delivery, Entry, Event, Ledger, TaskError, TaskHandle, Waiting,
    capacity::LoadPurpose,
    progress::Progress,
    transcript::{Needs, Transcript},
};

/// How far from its last entry a task's ending is looked for. Only a note can follow it.
const ENTRIES_AFTER_ENDING: u32 = 2;

/// A task without its content.
#[derive(Clone, Debug)]
pub struct Summary {
    pub facts: TaskFacts,
    pub state: TaskState,
    pub status_at: Timestamp,
    pub delivery: Delivery,
    /// A send may have arrived, and its reply is no longer awaited.
    pub possibly_delivered: bool,
    /// Its agent has been asked to cancel it, and has neither ended it nor refused.
    pub cancel_requested: bool,
    pub waiting: Option<Waiting>,
    pub chain: Option<Chain>,
    /// This summary is all that is left of the task.
    pub content_expired: bool,
}

/// A task with its content and its timeline, as an admin or an owner sees it.
#[derive(Clone, Debug)]
pub struct Inspection {
    pub summary: Summary,
    pub task: Task,
    /// All that happened, oldest first.
    pub timeline: Vec<Entry>,
    /// For [`TaskHandle::wait_for_change`].
    pub revision: i64,
}

impl Summary {
    fn new(facts: TaskFacts, progress: &Progress) -> Self {
        let Progress { state, status_at, delivery, .. } = *progress;
        let awaits_first_reply = delivery == Delivery::Sending && !state.is_terminal();
        Self {
            facts,
            state,
            status_at,
            delivery,
            possibly_delivered: progress.possibly_delivered() && !awaits_first_reply,
            cancel_requested: progress.cancel_by.is_some(),
            waiting: progress.waiting,
            chain: progress.chain.as_deref().cloned(),
            content_expired: false,
        }
    }

    fn read(row: TaskRow) -> Result<Self, TaskError> {
        let progress = Progress::read(&row)?;
        Ok(Self { content_expired: row.content_expired, ..Self::new(row.facts, &progress) })
    }
}

impl Ledger {
    pub async fn summaries(
        &self,
        tenant: TenantId,
        filter: &TaskFilter,
        limit: u32,
    ) -> Result<Found<Summary>, TaskError> {
        let Found { tasks, stopped_at } = self.store().tenant(tenant).search_tasks(filter, limit).await?;
        Ok(Found { tasks: tasks.into_iter().map(Summary::read).collect::<Result<_, _>>()?, stopped_at })
    }

    pub async fn summary(&self, tenant: TenantId, id: TaskId) -> Result<Summary, TaskError> {
        Summary::read(self.store().tenant(tenant).task(id).await?.ok_or(TaskError::NotFound)?)
    }

    /// What came with the last status of a task that has ended, less its traces, unless that is very large. Reads none of
    /// the rest.
    pub async fn last_words(&self, task: &TaskFacts) -> Result<Option<Message>, TaskError> {
        for stored in self.store().tenant(task.tenant).last_entries(task, ENTRIES_AFTER_ENDING).await? {
            for event in Entry::read(&stored)?.events.into_iter().rev().filter_map(Event::answers_only) {
                if let Event::Status { message, .. } = event {
                    return Ok(message);
                }
            }
        }
        Ok(None)
    }

    /// Opens any of the tenant's tasks, whoever its caller is.
    pub async fn oversee(&self, tenant: TenantId, id: TaskId) -> Result<TaskHandle, TaskError> {
        Ok(TaskHandle::new(self.load(TaskRef { tenant, id }).await?).read_by(ShareGroup::Managers(tenant).into()))
    }

    /// For an agent or endpoint that has been deleted: the tasks sent to it, and by it.
    #[deprecated(note = "use `finish_deletion`")]
    pub async fn cancel_all(&self, tenant: TenantId, deleted: TargetId, reason: &'static str) -> Result<(), TaskError> {
        let open = self.store().tenant(tenant).open_tasks(deleted).await?;
        let open = open.into_iter().map(|id| TaskRef { tenant, id }).collect();
        self.change_each(open, move |draft| draft.cancel_for_deletion(deleted, reason)).await
    }
}

impl TaskHandle {
    pub async fn inspect(&self) -> Result<Inspection, TaskError> {
        self.inspect_with(Transcript::unfiltered).await
    }

    /// The same, with no more of the agent's words than a rule lets the caller see.
    pub async fn inspect_as_caller(&self) -> Result<Inspection, TaskError> {
        let mut inspection = self.inspect_with(Transcript::snapshot).await?;
        if self.live.read(|state| state.progress.answers_only) {
            for Entry { events, .. } in &mut inspection.timeline {
                *events = mem::take(events).into_iter().filter_map(Event::answers_only).collect();
            }
        }
        Ok(inspection)
    }

    async fn inspect_with(&self, show: fn(&Transcript, Needs) -> Task) -> Result<Inspection, TaskError> {
        // The entries, the task that they make, and either of these once more as it is shown.
        const COPIES_OF_A_REPLY: usize = 2;
        let (revision, summary) =
            self.live.read(|state| (state.revision, Summary::new(self.facts().clone(), &state.progress)));
        let stored = self.live.stored_entries(0..=revision, Omissions::default()).await?;
        let _claim = self.live.claim(LoadPurpose::Read(self.reader()), stored.read_bytes() * COPIES_OF_A_REPLY).await?;
        let (mut transcript, mut entries) = (Transcript::new(self.facts()), Vec::new());
        let bytes = stored.read_bytes();
        let fold = |_, entry: Entry| {
            transcript.apply(entry.clone());
            entries.push(entry);
        };
        stored.read(fold).await?;
        let (task, timeline) =
            without_stalling(bytes, || (show(&transcript, Needs::ALL), transcript.timeline(entries)));
        Ok(Inspection { summary, task, revision, timeline })
    }

    /// The former name of [`Self::wait_for_change`].
    #[deprecated(note = "use `wait_for_change`")]
    pub async fn outdates(&self, revision: i64, limit: Duration) {
        self.wait_for_change(revision, limit).await;
    }

    /// Waits until the task has changed since an inspection's `revision`, the time runs out, or the server stops.
    pub async fn wait_for_change(&self, revision: i64, limit: Duration) {
        let changed = self.live.until(|state| state.revision > revision);
        _ = self.live.ledger.0.stopped.run_until_cancelled(tokio::time::timeout(limit, changed)).await;
    }
}
