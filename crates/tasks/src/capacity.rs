//! How much of this process's memory each tenant's tasks may take. A task that only waits in the database takes none.

use postern_domain::TenantId;
use postern_inbound::{Budget, Claim, Holder};
use postern_store::Condition;

use crate::{Config, Ledger, TaskError};

pub(crate) struct Capacity {
    tasks: Budget,
    bytes: Budget,
}

/// What one task in memory takes. It is never refused: only new messages are.
pub(crate) struct Footprint {
    _task: Claim,
    pub bytes: Claim,
}

impl Capacity {
    pub fn new(config: &Config) -> Self {
        Self {
            tasks: Budget::new("active_tasks", config.active_tasks),
            bytes: Budget::new("active_task_bytes", config.active_task_bytes),
        }
    }

    pub fn footprint(&self, tenant: TenantId) -> Footprint {
        let mut task = self.tasks.claim(Holder::Callers(tenant));
        task.add(1);
        Footprint { _task: task, bytes: self.bytes.claim(Holder::Callers(tenant)) }
    }
}

impl Ledger {
    /// Each refusal here proves to the caller that nothing was stored.
    pub(crate) fn require_room(&self, tenant: TenantId) -> Result<(), TaskError> {
        if self.store().condition() != Condition::Working {
            return Err(TaskError::Unavailable);
        }
        Ok(self.budgets().into_iter().try_for_each(|budget| budget.admit(Holder::Callers(tenant)))?)
    }

    pub fn budgets(&self) -> [&Budget; 2] {
        [&self.0.capacity.tasks, &self.0.capacity.bytes]
    }
}
