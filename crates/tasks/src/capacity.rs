//! How much of this process's memory each caller's tasks may take. A task that only waits in the database takes none.

use std::time::Duration;

use postern_budget::{Allowance, Budget, Claim, Claimant, MemoryStage, Overloaded, ShareGroup, WORKING_COPIES};
use postern_domain::Caller;
use postern_store::{Condition, ledger::TaskFacts};

use crate::{Config, Ledger, TaskError};

/// How long a read waits for its caller's earlier ones before it is refused. Clients commonly give up after 5 s.
pub(crate) const READ_PATIENCE: Duration = Duration::from_secs(3);
/// A reply is in memory as a copy of the content, and as JSON.
const REPLY_COPIES: usize = 2;

/// The budgets that bound the ledger's memory.
pub(crate) struct Capacity {
    tasks: Budget,
    /// Content that is being worked on, and content that is kept in case it will be.
    bytes: Budget,
    /// Content on its way to callers.
    buffers: Budget,
}

/// What one task in memory takes. It is never refused: only new messages are.
pub(crate) struct Footprint {
    _task: Claim,
    pub bytes: Claim,
}

/// What content is loaded for, which decides whose memory it takes and how long it waits for that.
#[derive(Clone, Copy)]
pub(crate) enum LoadPurpose<'a> {
    /// A reply that is owed: the outcome of an accepted message, or an event of a stream.
    Outcome(&'a Claimant),
    /// The reply to a read, which may be refused.
    Read(&'a Claimant),
    /// More for a reply that has something already: at once and within this many bytes, or not at all.
    Addition(&'a Claimant, usize),
    /// Work that was accepted.
    Work(&'a Allowance),
    /// The same, but only if it need not wait.
    WorkAtOnce(&'a Claimant),
}

impl Capacity {
    pub fn new(config: &Config) -> Self {
        Self {
            tasks: Budget::new("active_tasks", config.active_tasks),
            bytes: Budget::new("active_task_bytes", config.active_task_bytes),
            buffers: Budget::new("buffer_bytes", config.buffer_bytes),
        }
    }

    pub fn footprint(&self, claimant: &Claimant) -> Footprint {
        let mut task = self.tasks.claim(claimant.clone());
        task.add(1);
        Footprint { _task: task, bytes: self.bytes.claim(claimant.clone()) }
    }

    pub fn allowance(&self, claimant: &Claimant, stage: MemoryStage) -> Allowance {
        self.bytes.allowance(claimant.clone(), stage)
    }

    /// Claims room for `bytes` of content, and for the copies that `purpose` makes of it.
    pub async fn claim(&self, purpose: LoadPurpose<'_>, bytes: usize) -> Result<Claim, Overloaded> {
        let at_once = |budget: &Budget, claimant: &Claimant, amount| {
            let mut claim = budget.claim(claimant.clone());
            if claim.add_if_it_fits(amount) { Ok(claim) } else { Err(budget.shortage(claimant, amount)) }
        };
        let (for_reply, for_work) = (bytes * REPLY_COPIES, bytes * WORKING_COPIES);
        match purpose {
            LoadPurpose::Outcome(reader) => Ok(self.buffers.claim_in_turn(reader, for_reply).await),
            LoadPurpose::Read(reader) => self.buffers.claim_within(reader, for_reply, READ_PATIENCE).await,
            LoadPurpose::Addition(reader, room) if bytes > room => Err(self.buffers.shortage(reader, for_reply)),
            LoadPurpose::Addition(reader, _) => at_once(&self.buffers, reader, for_reply),
            LoadPurpose::Work(allowance) => Ok(allowance.claim(for_work).await),
            LoadPurpose::WorkAtOnce(caller) => at_once(&self.bytes, caller, for_work),
        }
    }
}

/// A task's memory counts against its caller.
pub(crate) fn claimant_of(task: &TaskFacts) -> Claimant {
    ShareGroup::Callers(task.tenant).member(task.caller_name.as_str())
}

impl Ledger {
    /// Fails if there is no room for another of the caller's messages. Each refusal here proves to the caller that
    /// nothing was stored.
    pub(crate) fn require_room(&self, caller: &Caller) -> Result<(), TaskError> {
        if self.store().condition() != Condition::Working {
            return Err(TaskError::Unavailable);
        }
        let claimant = Claimant::from(caller);
        Ok(self.budgets().into_iter().try_for_each(|budget| budget.admit(claimant.clone()))?)
    }

    pub fn budgets(&self) -> [&Budget; 2] {
        [&self.0.capacity.tasks, &self.0.capacity.bytes]
    }

    /// The budget of replies, which the server shares with the bodies of requests.
    pub fn buffers(&self) -> &Budget {
        &self.0.capacity.buffers
    }
}
