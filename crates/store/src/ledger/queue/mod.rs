//! Queues, slots and quotas. They change only in the commit of the task that they count, so they are exact on every
//! replica and after any crash. `workload` decides without I/O, `writes` is its part of a grouped commit, and `reads`
//! finds what waits.

mod reads;
mod workload;
mod writes;

use postern_domain::{CallerLimits, Limit, Timestamp, WaitingFor};
pub use reads::{NextInQueue, QueueLength, QueueRef, WaitingFilter};
pub(super) use writes::LockedWorkloads;

/// How far a counted task's latest message has come. A task that has ended, or waits for its caller, has no stage.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    Waiting {
        reason: WaitingFor,
        is_answer: bool,
    },
    /// It holds a slot.
    AtWork,
}

/// What one commit does to its task's stage.
#[derive(Clone, Copy, Debug)]
pub struct StageChange {
    pub from: Option<Stage>,
    pub to: Option<Stage>,
    /// The commit is stored only within these. Without them it records what has happened anyway.
    pub limits: Option<QueueLimits>,
}

/// All that bounds one caller's tasks at one agent or endpoint.
#[derive(Clone, Copy, Debug)]
pub struct QueueLimits {
    pub max_concurrent: Option<Limit>,
    pub max_queued: Limit,
    pub at_target: CallerLimits,
    pub in_tenant: CallerLimits,
}

/// How many tasks hold a slot, in each of the three counts that [`QueueLimits`] bound.
#[derive(Clone, Copy, Debug)]
pub struct AtWork {
    pub of_all_callers: i64,
    pub at_target: i64,
    pub in_tenant: i64,
}

/// The limit that kept a commit from being stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LimitReached {
    /// The task must wait.
    Slots,
    QueueLength(Limit),
    Quota(SpentQuota),
}

/// A quota that is used up, and when it renews.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SpentQuota {
    pub tasks: Limit,
    /// `day` or `month`.
    pub period: &'static str,
    pub renews_at: Timestamp,
}

impl QueueLimits {
    pub fn have_slot(&self, at_work: AtWork) -> bool {
        is_below(at_work.of_all_callers, self.max_concurrent)
            && is_below(at_work.at_target, self.at_target.max_concurrent)
            && is_below(at_work.in_tenant, self.in_tenant.max_concurrent)
    }
}

fn is_below(count: i64, limit: Option<Limit>) -> bool {
    limit.is_none_or(|limit| count < limit.get().into())
}
