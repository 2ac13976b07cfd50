//! The ledger's handle: starting it, finding a task in it, and stopping it.

use std::sync::{Arc, Weak};

use dashmap::DashMap;
use foldhash::fast::RandomState;
use postern_directory::Directory;
use postern_domain::{Caller, Clock, ReplicaId, Target, TaskId};
use postern_egress::Egress;
use postern_inbound::{Gate, Permit};
use postern_store::{
    Store, StoreError,
    ledger::{Origin, TaskFacts, TaskRef},
};
use tokio::sync::Notify;
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use crate::{
    Config, Runner, TaskError, TaskHandle, Timeouts,
    capacity::Capacity,
    connectors::Connectors,
    error::check_id,
    listing::Lists,
    live::Live,
    mailbox::MailboxWakers,
    push::WebhookSender,
    queue::Queues,
    replicas::Replicas,
    statistics::{self, Statistics},
    storage::{StorageCaps, StorageUse},
};

/// A handle to all tasks: it accepts messages, stores every change, and starts runners.
#[derive(Clone)]
pub struct Ledger(pub(crate) Arc<LedgerState>);

/// What the ledger works with.
pub struct LedgerServices {
    pub store: Store,
    pub clock: Clock,
    /// Runs the tasks of `a2a` agents and endpoints.
    pub remote: Arc<dyn Runner>,
    /// These three are for webhooks: to seal their credentials, to admit their caller again, and to reach them.
    pub directory: Directory,
    pub gate: Gate,
    pub egress: Egress,
    pub storage_caps: StorageCaps,
}

/// What the clones of a ledger share.
pub(crate) struct LedgerState {
    pub services: LedgerServices,
    pub config: Config,
    pub replica: ReplicaId,
    pub live: DashMap<TaskId, Weak<Live>, RandomState>,
    pub capacity: Capacity,
    pub lists: Lists,
    pub storage: StorageUse,
    pub wakers: MailboxWakers,
    pub queues: Queues,
    pub connectors: Connectors,
    pub statistics: Statistics,
    pub webhooks_due: Notify,
    pub replicas: Replicas,
    /// No new work is taken on.
    pub draining: CancellationToken,
    /// No further send begins.
    pub handing_over: CancellationToken,
    /// Runs, waits and streams end.
    pub stopped: CancellationToken,
    pub runs: TaskTracker,
}

impl Ledger {
    /// Starts the ledger. Also resumes the work that an earlier process left, in the background.
    pub async fn start(services: LedgerServices, config: Config) -> Result<Self, StoreError> {
        let statistics = Statistics::new(services.store.clone(), services.clock.clone());
        let ledger = Self(Arc::new(LedgerState {
            services,
            config,
            replica: ReplicaId::generate(),
            live: DashMap::default(),
            capacity: Capacity::new(&config),
            lists: Lists::default(),
            storage: StorageUse::default(),
            wakers: MailboxWakers::default(),
            queues: Queues::default(),
            connectors: Connectors::default(),
            statistics,
            webhooks_due: Notify::new(),
            replicas: Replicas::default(),
            draining: CancellationToken::new(),
            handing_over: CancellationToken::new(),
            stopped: CancellationToken::new(),
            runs: TaskTracker::new(),
        }));
        if ledger.store().is_shared() {
            ledger.join_replicas().await?;
        }
        ledger.start_sweeping();
        ledger.start_serving_queues();
        ledger.repeat("storing statistics", statistics::STORE_EVERY, async |ledger| {
            ledger.statistics().store_tallies().await
        });
        ledger.supervise("delivering webhooks", WebhookSender::new(&ledger).run());
        Ok(ledger)
    }

    /// The last writes, after [`Self::drain`].
    pub async fn close(&self) {
        self.0.runs.wait().await;
        if let Err(error) = self.statistics().store_tallies().await {
            tracing::warn!(?error, "the last tasks are missing from the statistics");
        }
        if self.store().is_shared() {
            self.leave_replicas().await;
        }
    }

    pub fn timeouts(&self) -> &Timeouts {
        &self.0.config.timeouts
    }

    /// The most parts that a message may have.
    pub fn parts_limit(&self) -> usize {
        self.0.config.parts
    }

    /// A task that the permit's caller sent to the permit's target. Any other looks missing.
    pub async fn open(&self, permit: &Permit, task_id: &str) -> Result<TaskHandle, TaskError> {
        let live = self.load_own(permit.caller(), task_id).await?;
        if live.facts.target.id != permit.target().id {
            return Err(TaskError::NotFound);
        }
        Ok(TaskHandle::new(live))
    }

    /// Whom a caller's task was sent to, for doors that serve many targets: they admit the caller to it, then `open`.
    pub async fn locate(&self, caller: &Caller, task_id: &str) -> Result<Target, TaskError> {
        let id = task_id.parse().map_err(|_| TaskError::NotFound)?;
        let row = self.store().tenant(caller.tenant).task(id).await?;
        row.filter(|row| belongs_to(&row.facts, caller)).map(|row| row.facts.target).ok_or(TaskError::NotFound)
    }

    /// Whom the caller last wrote to in a context.
    pub async fn latest_target(&self, caller: &Caller, context_id: &str) -> Result<Option<Target>, TaskError> {
        check_id("contextId", context_id)?;
        let mut latest =
            self.store().tenant(caller.tenant).context_tasks(&caller.id(), context_id, None, None, 1).await?;
        Ok(latest.pop().map(|row| row.facts.target))
    }

    async fn load_own(&self, caller: &Caller, task_id: &str) -> Result<Arc<Live>, TaskError> {
        let id = task_id.parse().map_err(|_| TaskError::NotFound)?;
        let live = self.load(TaskRef { tenant: caller.tenant, id }).await?;
        if belongs_to(&live.facts, caller) { Ok(live) } else { Err(TaskError::NotFound) }
    }

    pub(crate) fn store(&self) -> &Store {
        &self.0.services.store
    }

    pub(crate) fn clock(&self) -> &Clock {
        &self.0.services.clock
    }
}

/// An answer is written in the answering agent's name, but that agent never sent it.
fn belongs_to(task: &TaskFacts, caller: &Caller) -> bool {
    task.caller == caller.id() && task.origin != Origin::Answer
}
