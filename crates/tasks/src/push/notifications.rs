//! What a webhook is told next: in 1.0 each event, and in 0.3 the task as it is by now.

use std::sync::Arc;

use postern_budget::{Claim, Held};
use postern_protocol::{StreamEvent, TaskState, Version};
use postern_store::ledger::{Cursor, EntryRange, Omissions, TaskFacts, TaskRow, Webhook};

use crate::{
    Ledger, TaskError,
    capacity::{LoadPurpose, claimant_of},
    event::{Entry, Event},
    live::{Live, LoadedTask, StoredEntries},
    progress::Progress,
    transcript::{Needs, Transcript},
};

/// One request's body.
pub(super) struct Notification {
    pub body: Vec<u8>,
    /// Where the webhook stands once it has taken this.
    pub next: Cursor,
}

/// Some of what a webhook has not had yet.
pub(super) struct WebhookBacklog {
    pub notifications: Vec<Notification>,
    /// Where the webhook stands once it has taken them all.
    pub end: Cursor,
    /// Present if the notification is a whole task that is still at work.
    pub working: Option<WorkingTask>,
    /// For the notifications, in the share of the task's caller.
    pub claim: Claim,
}

pub(super) struct WorkingTask {
    pub live: Arc<Live>,
    /// As the notification shows it.
    pub state: TaskState,
    pub body_bytes: usize,
}

impl WebhookBacklog {
    pub async fn read(ledger: &Ledger, row: &TaskRow, webhook: &Webhook, version: Version) -> Result<Self, TaskError> {
        let (task, revisions) = (&row.facts, webhook.next.revision..=row.revision);
        let unsent =
            EntryRange { task, revisions, may_omit: Omissions { artifacts: version == Version::V03, history: false } };
        let (page, last) = StoredEntries::first_page(ledger.store().tenant(task.tenant), unsent).await?;
        let (bytes, progress) = (page.read_bytes(), Progress::read(row)?);
        // The webhook has been added to a task that had ended.
        if bytes == 0 && progress.state.is_terminal() {
            return Self::whole_task(ledger, task, version).await;
        }
        let claim = ledger.0.capacity.claim(LoadPurpose::Read(&claimant_of(task)), bytes).await?;
        let mut backlog = Self { notifications: Vec::new(), end: after(last), working: None, claim };
        let mut has_status = false;
        let add = |revision, entry: Entry| match version {
            Version::V1 => backlog.add_events(task, revision, entry, progress.answers_only),
            // A whole task for each chunk would take quadratic time.
            Version::V03 => has_status |= entry.events.iter().any(|event| matches!(event, Event::Status { .. })),
        };
        page.read(add).await?;
        if has_status {
            drop(backlog);
            return Self::whole_task(ledger, task, version).await;
        }
        backlog.notifications.retain(|notification| notification.next > webhook.next);
        Ok(backlog)
    }

    /// The task's latest revision, which stands for all before it.
    async fn whole_task(ledger: &Ledger, task: &TaskFacts, version: Version) -> Result<Self, TaskError> {
        let live = ledger.load(task.reference()).await?;
        let write = |task: LoadedTask| {
            let body = to_body(&version.encode(&StreamEvent::Task(task.transcript.snapshot(Needs::ALL))));
            (after(task.revision), task.progress.state, body)
        };
        let Held { value: (end, state, body), claim } =
            live.with_content(Needs::ALL, LoadPurpose::Read(&live.claimant), write).await?;
        let working = (!state.is_settled()).then_some(WorkingTask { live, state, body_bytes: body.len() });
        Ok(Self { notifications: vec![Notification { body, next: end }], end, working, claim })
    }

    fn add_events(&mut self, task: &TaskFacts, revision: i64, entry: Entry, answers_only: bool) {
        let events =
            if revision == 0 { vec![opening(task, entry)] } else { entry.into_updates(task, answers_only).collect() };
        let notification =
            |(event, sent)| Notification { body: to_body(&event), next: Cursor { revision, event: sent } };
        self.notifications.extend(events.into_iter().zip(1..).map(notification));
    }
}

/// The task as its first entry left it.
fn opening(task: &TaskFacts, first: Entry) -> StreamEvent {
    let mut transcript = Transcript::new(task);
    transcript.apply(first);
    StreamEvent::Task(transcript.snapshot(Needs::ALL))
}

fn after(revision: i64) -> Cursor {
    Cursor { revision: revision + 1, event: 0 }
}

fn to_body(value: &impl serde::Serialize) -> Vec<u8> {
    serde_json::to_vec(value).expect("the model always serialises")
}
