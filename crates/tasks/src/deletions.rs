//! Canceling the tasks of an agent, an endpoint or a tenant that has been deleted.

use std::time::Duration;

use chrono::TimeDelta;
use postern_domain::{CallerKind, TargetId, TenantId};
use postern_store::{Deleted, Deletion, ledger::TaskRef};
use tokio::time::timeout;

use crate::{Ledger, Released, Run, TaskError, machine::Draft};

pub(crate) const DELETION_CHECK: Duration = Duration::from_secs(1);
/// How long the request that deleted waits for the cancellations.
const REQUEST_PATIENCE: Duration = Duration::from_secs(5);
const DUE_PER_READ: u32 = 100;
/// A send that was admitted before a deletion may be stored after it. So its tasks are looked for again, at growing
/// intervals, for far longer than any request takes to be stored.
const WATCH_FOR: TimeDelta = TimeDelta::minutes(10);
const SHORTEST_INTERVAL: TimeDelta = TimeDelta::seconds(1);

impl Ledger {
    /// Cancels the tasks of a deletion that has just been committed: of `party`, or else of the whole tenant. This only
    /// saves the wait for the sweeper, which finishes whatever fails or is abandoned here.
    pub async fn finish_deletion(&self, tenant: TenantId, party: Option<TargetId>) {
        let finished = async { self.sweep(self.store().tenant(tenant).deletions_of(party.as_slice()).await?).await };
        if let Ok(Err(error)) = timeout(REQUEST_PATIENCE, finished).await {
            tracing::warn!(?error, "a deletion's tasks will be canceled later");
        }
    }

    pub(crate) async fn sweep_due_deletions(&self) -> Result<(), TaskError> {
        self.sweep(self.store().due_deletions(self.clock().now(), DUE_PER_READ).await?).await
    }

    /// One that fails does not keep the others waiting.
    async fn sweep(&self, deletions: Vec<Deletion>) -> Result<(), TaskError> {
        let mut outcome = Ok(());
        for deletion in deletions {
            outcome = outcome.and(self.cancel_tasks_of(deletion).await);
        }
        outcome
    }

    async fn cancel_tasks_of(&self, deletion: Deletion) -> Result<(), TaskError> {
        let (Deletion { tenant, deleted, at }, began) = (deletion, self.clock().now());
        let open = match deleted {
            Deleted::Agent(party) | Deleted::Endpoint(party) => self.store().tenant(tenant).open_tasks(party).await?,
            Deleted::Tenant => self.store().tenant(tenant).all_open_tasks().await?,
        };
        let open = open.into_iter().map(|id| TaskRef { tenant, id }).collect();
        self.change_each(open, move |draft| cancel(draft, deleted)).await?;
        let next = (began - at < WATCH_FOR).then(|| began + (began - at).max(SHORTEST_INTERVAL));
        Ok(self.store().postpone_deletion(&deletion, next).await?)
    }
}

impl Run {
    /// Cancels the task if its target or its caller was deleted, for a runner that finds one of them gone. If that was
    /// deleted, the task is canceled as the sweeper would cancel it, instead of failing.
    pub async fn cancel_if_deleted(&self) -> Result<(), Released> {
        let facts = self.facts();
        let parties = match facts.caller.kind() {
            Some(CallerKind::Local(caller)) => vec![TargetId::from(caller), facts.target.id],
            _ => vec![facts.target.id],
        };
        let deletions = self.live.store().deletions_of(&parties).await.unwrap_or_default();
        self.change(move |draft| deletions.iter().for_each(|deletion| cancel(draft, deletion.deleted))).await
    }
}

fn cancel(draft: &mut Draft, deleted: Deleted) {
    match deleted {
        Deleted::Agent(id) => draft.cancel_for_deletion(id, "The agent was deleted."),
        Deleted::Endpoint(id) => draft.cancel_for_deletion(id, "The endpoint was deleted."),
        Deleted::Tenant => draft.cancel_for_deletion(draft.facts.target.id, "The tenant was deleted."),
    }
}
