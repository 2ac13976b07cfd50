//! Waiting: for approval, for a slot, for the end of a pause, or for a connector.
//!
//! A message's [`Conditions`] come from its recipient's controls and the rules. Whether a slot is free only the commit
//! can say, in the store. `serving` lets waiting tasks through, and `oversight` is what owners and admins do to them.

mod oversight;
mod serving;

use postern_domain::{Principal, Tenant};
use postern_rules::{RuleSubject, Ruling};
use postern_store::ledger::QueueLimits;

pub use self::oversight::Verdict;
pub(crate) use self::serving::Queues;
use crate::{machine::Conditions, send_rules::Recipient};

impl Recipient {
    pub fn ruling(&self, tenant: &Tenant, caller: &Principal) -> Ruling {
        let owner = if let Self::Agent(agent) = self { Some(&agent.owner) } else { None };
        postern_rules::decide(&tenant.settings.rules, &self.controls().rules, RuleSubject { caller, owner })
    }

    /// What a message must get past. `None` if nothing can hold a message up, so that its task need not be counted.
    /// `has_queue` says that tasks still wait from a time when something could, which a new one must not overtake.
    pub fn conditions(&self, ruling: &Ruling, has_queue: bool, is_away: bool) -> Option<Conditions> {
        let controls = self.controls();
        let may_wait = controls.paused || controls.max_concurrent.is_some() || ruling.needs_approval || has_queue;
        (may_wait || is_away || ruling.has_limits()).then(|| Conditions {
            limits: self.limits(ruling),
            needs_approval: ruling.needs_approval,
            is_paused: controls.paused,
            is_away,
            queue_time: controls.queue_time(),
        })
    }

    fn welcomes(&self, caller: &Principal) -> bool {
        match self {
            Self::Agent(agent) => postern_inbound::is_welcome(caller, agent),
            Self::Endpoint(endpoint) => matches!(caller, Principal::Agent { name, .. } if endpoint.is_open_to(name)),
        }
    }

    fn limits(&self, ruling: &Ruling) -> QueueLimits {
        let controls = self.controls();
        QueueLimits {
            max_concurrent: controls.max_concurrent,
            max_queued: controls.max_queued,
            at_target: ruling.at_target,
            in_tenant: ruling.in_tenant,
        }
    }
}
