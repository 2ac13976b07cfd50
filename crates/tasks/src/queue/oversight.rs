//! What owners and admins do to queues and to waiting tasks. Whoever calls these has checked the person's role.

use std::{
    collections::HashMap,
    sync::atomic::{AtomicU64, Ordering},
};

use postern_domain::{BackendId, Controls, TargetId, TaskId, TenantId};
use postern_store::ledger::{QueueLength, QueueRef, TaskRef, WaitingFilter};

use super::serving::limit_slots;
use crate::{Ledger, TaskError, live::Persistence, progress::Progress, sweeper::for_each};

/// A decision on a message that waits for approval.
#[derive(Clone, Debug)]
pub enum Verdict {
    Approve,
    /// With a reason for the caller.
    Reject(Option<String>),
}

impl Ledger {
    pub async fn queue_lengths(
        &self,
        tenant: TenantId,
        targets: &[TargetId],
    ) -> Result<HashMap<TargetId, QueueLength>, TaskError> {
        Ok(self.store().tenant(tenant).queue_lengths(targets).await?)
    }

    pub async fn open_tasks_by_backend(
        &self,
        tenant: TenantId,
        targets: &[TargetId],
    ) -> Result<HashMap<(TargetId, BackendId), u64>, TaskError> {
        let mut counts = HashMap::new();
        for row in self.store().tenant(tenant).begun_tasks(targets).await? {
            if let Some(backend) = Progress::read(&row)?.remote.backend {
                *counts.entry((row.facts.target.id, backend)).or_default() += 1;
            }
        }
        Ok(counts)
    }

    /// Applies changed controls to open tasks. Call it after a change to a target's controls or, without a target, to
    /// the tenant's rules. A new limit then counts the tasks that are already at work, and a raised one lets tasks
    /// through at once.
    pub async fn follow_controls(&self, tenant: TenantId, target: Option<TargetId>) -> Result<(), TaskError> {
        let limits_slots = match target {
            Some(target) => self.recipient_by_id(QueueRef { tenant, target }).await?.is_some_and(|recipient| {
                recipient.controls().max_concurrent.is_some() || limit_slots(&recipient.controls().rules)
            }),
            None => self.0.services.directory.tenant(tenant).await?.is_some_and(|it| limit_slots(&it.settings.rules)),
        };
        if limits_slots {
            let mut uncounted = self.store().tenant(tenant).tasks_at_work(target).await?;
            uncounted.retain(|row| Progress::read(row).is_ok_and(|progress| !progress.is_counted));
            let uncounted = uncounted.iter().map(|row| row.facts.reference()).collect();
            self.change_each(uncounted, |draft| draft.count_as_at_work()).await?;
        }
        self.0.queues.wake(self.store().busy_queues(Some(tenant)).await?);
        Ok(())
    }

    /// Decides once, and only while `message_number` is that of the message that waits.
    pub async fn decide(
        &self,
        tenant: TenantId,
        id: TaskId,
        message_number: u32,
        approver: String,
        verdict: Verdict,
    ) -> Result<(), TaskError> {
        let live = self.load(TaskRef { tenant, id }).await?;
        let recipient = self.recipient(tenant, &live.facts.target).await?;
        let queue_time = recipient.map_or(Controls::default().queue_time(), |found| found.controls().queue_time());
        let decided = live.change(Persistence::Once, move |draft| match &verdict {
            Verdict::Approve => draft.approve(&approver, message_number, queue_time),
            Verdict::Reject(reason) => draft.reject(&approver, message_number, reason.as_deref()),
        });
        decided.await
    }

    /// Cancels the tasks that wait now, and none that has started. Returns how many that was.
    pub async fn cancel_waiting(&self, tenant: TenantId, filter: &WaitingFilter) -> Result<u64, TaskError> {
        const REASON: &str = "The agent's owner or an admin canceled the task while it waited.";
        let canceled = &AtomicU64::new(0);
        let cancel = |id| async move {
            let live = self.load(TaskRef { tenant, id }).await?;
            let was_waiting = live.change(Persistence::Once, |draft| Ok(draft.cancel_if_waiting(REASON))).await?;
            canceled.fetch_add(was_waiting.into(), Ordering::Relaxed);
            Ok(())
        };
        for_each(self.store().tenant(tenant).waiting_tasks(filter).await?, cancel).await?;
        Ok(canceled.load(Ordering::Relaxed))
    }
}
