//! What a webhook is told next: in 1.0 each event, and in 0.3 the task as it is by now.

use std::sync::Arc;

use postern_protocol::{StreamEvent, TaskState, Version};
use postern_store::ledger::{Cursor, TaskFacts, TaskRow, Webhook};

use crate::{
    Ledger, TaskError,
    event::{Entry, Event},
    live::Live,
    progress::Progress,
    transcript::Transcript,
};

const ENTRIES_PER_READ: u32 = 64;

/// One request's body.
pub(super) struct Notification {
    pub body: Vec<u8>,
    /// Where the webhook stands once it has taken this.
    pub next: Cursor,
}

/// Some of what a webhook has not had yet.
pub(super) struct Backlog {
    pub notifications: Vec<Notification>,
    /// Where the webhook stands once it has taken them all.
    pub end: Cursor,
    /// Present if the notification is a whole task that is still at work.
    pub working: Option<WorkingTask>,
}

pub(super) struct WorkingTask {
    pub live: Arc<Live>,
    /// As the notification shows it.
    pub state: TaskState,
    pub body_bytes: usize,
}

impl Backlog {
    pub async fn read(ledger: &Ledger, row: &TaskRow, webhook: &Webhook, version: Version) -> Result<Self, TaskError> {
        let (task, unsent) = (&row.facts, webhook.next.revision..=row.revision);
        let stored = ledger.store().tenant(task.tenant).entries(task.id, unsent, ENTRIES_PER_READ).await?;
        // The webhook has been added to a task that had ended.
        if stored.is_empty() && Progress::read(row)?.state.is_terminal() {
            return Self::whole_task(ledger, task, version).await;
        }
        let end = after(stored.last().map_or(row.revision, |last| last.revision));
        let mut backlog = Self { notifications: Vec::new(), end, working: None };
        for stored in stored {
            let entry = Entry::read(&stored)?;
            match version {
                Version::V1 => backlog.add_events(task, stored.revision, entry),
                // A whole task for each chunk would take quadratic time.
                Version::V03 if !entry.events.iter().any(|event| matches!(event, Event::Status { .. })) => {}
                Version::V03 => return Self::whole_task(ledger, task, version).await,
            }
        }
        backlog.notifications.retain(|notification| notification.next > webhook.next);
        Ok(backlog)
    }

    /// The task's latest revision, which stands for all before it.
    async fn whole_task(ledger: &Ledger, task: &TaskFacts, version: Version) -> Result<Self, TaskError> {
        let live = ledger.load(task.reference()).await?;
        let (end, task) = live.read(|state| (after(state.revision), state.transcript.snapshot(None, true)));
        let state = task.status.state;
        let body = to_body(&version.spell(&StreamEvent::Task(task)));
        let working = (!state.is_settled()).then_some(WorkingTask { live, state, body_bytes: body.len() });
        Ok(Self { notifications: vec![Notification { body, next: end }], end, working })
    }

    fn add_events(&mut self, task: &TaskFacts, revision: i64, entry: Entry) {
        let events = if revision == 0 { vec![opening(task, entry)] } else { entry.into_updates(task).collect() };
        let notification =
            |(event, sent)| Notification { body: to_body(&event), next: Cursor { revision, event: sent } };
        self.notifications.extend(events.into_iter().zip(1..).map(notification));
    }
}

/// The task as its first entry left it.
fn opening(task: &TaskFacts, first: Entry) -> StreamEvent {
    let mut transcript = Transcript::new(task);
    transcript.apply(first);
    StreamEvent::Task(transcript.snapshot(None, true))
}

fn after(revision: i64) -> Cursor {
    Cursor { revision: revision + 1, event: 0 }
}

fn to_body(value: &impl serde::Serialize) -> Vec<u8> {
    serde_json::to_vec(value).expect("the model always serialises")
}
