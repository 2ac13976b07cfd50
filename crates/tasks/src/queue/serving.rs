//! Giving free slots to waiting tasks: to each caller in turn, and to a caller's tasks in order.
//!
//! The process that frees a slot fills it. Polling finds what nobody was there for: a restart, or room in memory.

use std::{collections::HashSet, mem, time::Duration};

use dashmap::DashSet;
use parking_lot::Mutex;
use postern_domain::{Caller, Rule, TargetId, Tenant, TenantId};
use postern_store::ledger::{AtWork, NextInQueue, QueueLimits, QueueRef, TaskRef};
use tokio::sync::Notify;

use crate::{Ledger, TaskError, live::Persistence, send_rules::Recipient, sweeper::for_each};

const POLL: Duration = Duration::from_secs(1);
const CALLERS_PER_READ: u32 = 32;

/// What this process knows of the queues.
#[derive(Default)]
pub(crate) struct Queues {
    /// Those in which a task may be able to start.
    due: Mutex<HashSet<QueueRef>>,
    has_due: Notify,
    /// Those that were not empty when last read.
    busy: DashSet<TargetId>,
}

/// What to do with a task that has reached the front of its queue.
#[derive(Clone, Copy)]
enum QueueAction {
    Start(QueueLimits),
    /// Its caller has lost access since it was accepted.
    Cancel,
}

impl Queues {
    pub fn wake(&self, queues: impl IntoIterator<Item = QueueRef>) {
        let mut due = self.due.lock();
        due.extend(queues);
        if !due.is_empty() {
            self.has_due.notify_one();
        }
    }

    pub fn is_busy(&self, target: TargetId) -> bool {
        self.busy.contains(&target)
    }
}

impl Ledger {
    pub(crate) fn start_serving_queues(&self) {
        self.repeat("serving queues", Duration::ZERO, async |ledger| ledger.serve_due_queues().await);
        self.repeat("polling queues", POLL, async |ledger| ledger.poll_queues().await);
    }

    async fn poll_queues(&self) -> Result<(), TaskError> {
        let (queues, busy) = (&self.0.queues, self.store().busy_queues(None).await?);
        let targets: HashSet<_> = busy.iter().map(|queue| queue.target).collect();
        queues.busy.retain(|target| targets.contains(target));
        queues.wake(busy);
        Ok(())
    }

    async fn serve_due_queues(&self) -> Result<(), TaskError> {
        self.0.queues.has_due.notified().await;
        let mut due = mem::take(&mut *self.0.queues.due.lock());
        if self.0.draining.is_cancelled() {
            return Ok(());
        }
        // Under a tenant's limit, a slot that a caller frees at one agent may be theirs to use at another.
        for id in HashSet::<TenantId>::from_iter(due.iter().map(|queue| queue.tenant)) {
            let tenant = self.0.services.directory.tenant(id).await?;
            if tenant.is_some_and(|tenant| limit_slots(&tenant.settings.rules)) {
                due.extend(self.store().busy_queues(Some(id)).await?);
            }
        }
        for_each(Vec::from_iter(due), |queue| self.serve_round(queue)).await
    }

    /// Starts one task for each of the callers whose turn it is, as far as there are slots. Each start wakes the
    /// queue for the next round.
    async fn serve_round(&self, queue: QueueRef) -> Result<(), TaskError> {
        let directory = &self.0.services.directory;
        let store = self.store().tenant(queue.tenant);
        let mut waiting = store.next_in_queue(queue.target, 0, CALLERS_PER_READ).await?;
        if waiting.is_empty() {
            self.0.queues.busy.remove(&queue.target);
            return Ok(());
        }
        self.0.queues.busy.insert(queue.target);
        // The tasks of what has been deleted are being canceled.
        let Some(tenant) = directory.tenant(queue.tenant).await? else { return Ok(()) };
        let Some(recipient) = self.recipient_by_id(queue).await? else { return Ok(()) };
        if self.is_away(queue.tenant, &recipient).await? {
            return Ok(());
        }

        let mut skipped = 0;
        loop {
            let may_be_more = waiting.len() == CALLERS_PER_READ as usize;
            match self.choose(&tenant, &recipient, waiting).await? {
                Some(chosen) if !chosen.is_empty() => {
                    return for_each(chosen, |(task, action)| self.apply_queue_action(task, action)).await;
                }
                // All of these are at limits of their own.
                Some(_) if may_be_more => skipped += CALLERS_PER_READ,
                _ => return Ok(()),
            }
            waiting = store.next_in_queue(queue.target, skipped, CALLERS_PER_READ).await?;
        }
    }

    /// Those of `waiting` that can leave the queue. `None` if none can, and none behind them could either.
    async fn choose(
        &self,
        tenant: &Tenant,
        recipient: &Recipient,
        waiting: Vec<NextInQueue>,
    ) -> Result<Option<Vec<(TaskRef, QueueAction)>>, TaskError> {
        let (controls, mut chosen, mut starting) = (recipient.controls(), Vec::new(), 0);
        for NextInQueue { task, caller, is_answer, at_work } in waiting {
            let at_work = AtWork { of_all_callers: at_work.of_all_callers + starting, ..at_work };
            let is_full = controls.max_concurrent.is_some_and(|limit| at_work.of_all_callers >= limit.get().into());
            if is_full || (controls.paused && !is_answer) {
                return Ok(Some(chosen).filter(|chosen| !chosen.is_empty()));
            }
            let reference = TaskRef { tenant: tenant.id, id: task };
            let principal = self.0.services.gate.principal(tenant, &caller).await?;
            let Some(principal) = principal.filter(|principal| recipient.welcomes(principal)) else {
                chosen.push((reference, QueueAction::Cancel));
                continue;
            };
            let limits = recipient.limits(&recipient.ruling(tenant, &principal));
            // Callers who wait for their tasks can fill the memory, which must not stop the queue that they wait in.
            let may_load = at_work.of_all_callers == 0
                || self.registered(task).is_some()
                || self.require_room(&Caller { tenant: tenant.id, principal }).is_ok();
            if limits.have_slot(at_work) && may_load {
                chosen.push((reference, QueueAction::Start(limits)));
                starting += 1;
            }
        }
        Ok(Some(chosen))
    }

    async fn apply_queue_action(&self, task: TaskRef, action: QueueAction) -> Result<(), TaskError> {
        let live = self.load(task).await?;
        let taken = live.change(Persistence::Once, move |draft| {
            match action {
                QueueAction::Start(limits) => draft.leave_queue(limits),
                QueueAction::Cancel => _ = draft.cancel_if_waiting("The caller lost access while the message waited."),
            }
            Ok(())
        });
        taken.await
    }

    pub(super) async fn recipient_by_id(&self, queue: QueueRef) -> Result<Option<Recipient>, TaskError> {
        let (directory, id) = (&self.0.services.directory, uuid::Uuid::from(queue.target));
        Ok(match directory.agent_by_id(queue.tenant, id.into()).await? {
            Some(agent) => Some(Recipient::Agent(agent)),
            None => directory.endpoint_by_id(queue.tenant, id.into()).await?.map(Recipient::Endpoint),
        })
    }
}

pub(super) fn limit_slots(rules: &[Rule]) -> bool {
    rules.iter().any(|rule| rule.max_concurrent.is_some())
}
