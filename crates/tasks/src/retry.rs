//! Recognising a retry, so that it joins the first attempt instead of running the work again.

use std::{borrow::Cow, sync::Arc};

use postern_inbound::Permit;
use postern_protocol::{Content, Message, Part, to_text};
use postern_store::ledger::{RetryKeys, TaskFacts, TaskRow};
use serde::Serialize;
use sha2::{Digest, Sha256};
use uuid::Uuid;

use crate::{Ledger, TaskError, live::Live, progress::Progress};

/// A message without an id, or to an agent that does not deduplicate, is never a retry.
pub(crate) fn keys(permit: &Permit, message: &Message, label: Option<&str>) -> RetryKeys {
    let id = label.unwrap_or(&message.message_id);
    if id.is_empty() || !permit.deduplicates() {
        return RetryKeys::default();
    }
    let named = (permit.caller().id(), permit.target().id, id);
    let parts: Vec<_> = message.parts.iter().map(in_fixed_order).collect();
    RetryKeys {
        message: Some(digest(&(&named, &message.task_id, &message.context_id, parts))),
        label: label.map(|_| digest(&named)),
    }
}

/// A caller's context as its agent knows it: never the same for two callers.
pub(crate) fn context_key(task: &TaskFacts) -> Uuid {
    digest(&(&task.caller, task.target.id, &task.context_id))
}

pub(crate) fn context_at_agent(task: &TaskFacts) -> String {
    context_key(task).to_string()
}

/// The Python SDK writes an object's members in another order in each process.
fn in_fixed_order(part: &Part) -> Cow<'_, Part> {
    if part.metadata.is_empty() && !matches!(part.content, Content::Data(_)) {
        return Cow::Borrowed(part);
    }
    let mut part = part.clone();
    part.metadata.sort_keys();
    let data = if let Content::Data(data) = &mut part.content { Some(data) } else { None };
    part.metadata.values_mut().chain(data).for_each(|value| *value = value.sorted());
    Cow::Owned(part)
}

/// A UUID that stands for `value`. JSON keeps the fields apart, so that no two values share their text.
pub(crate) fn digest(value: &impl Serialize) -> Uuid {
    let hash = Sha256::digest(to_text(value));
    Uuid::new_v8(*hash.first_chunk().expect("SHA-256 has 32 bytes"))
}

impl Ledger {
    /// Looks at the tasks that hold `keys`: returns the one to join, or else frees the keys for a new task.
    pub(crate) async fn first_attempt(&self, permit: &Permit, keys: RetryKeys) -> Result<Option<Arc<Live>>, TaskError> {
        let store = self.store().tenant(permit.caller().tenant);
        let now = self.clock().now();
        // Read first: a twin that is stored between the two reads must be found by its message, not by its label.
        let labelled = match keys.label {
            Some(key) => store.task_with_label_key(key).await?,
            None => None,
        };
        let mut outdated: Vec<TaskRow> = Vec::new();
        if let Some(key) = keys.message
            && let Some(row) = store.task_with_message_key(key).await?
        {
            if Progress::read(&row)?.accepts_retries(now) {
                return self.load_row(row).await.map(Some);
            }
            outdated.push(row);
        }
        if let Some(row) = labelled {
            let progress = Progress::read(&row)?;
            let may_still_run = !progress.state.is_terminal() || progress.possibly_delivered();
            if may_still_run && progress.accepts_retries(now) {
                return Err(TaskError::LabelInUse(row.facts.id));
            }
            outdated.push(row);
        }
        for row in outdated {
            store.release_keys(row.facts.id, keys).await?;
        }
        Ok(None)
    }
}
