//! Sharing what is scarce between tenants, and between each tenant's callers.
//!
//! A [`Budget`] is one limit, and a [`Claim`] a part of it. What happens when a claim does not fit depends on its use:
//!
//! | Use | Call | If it does not fit |
//! |---|---|---|
//! | New work | [`Claim::try_add`] | It is refused |
//! | A cache | [`Claim::try_keep`] | The content is dropped, and read again when it is needed |
//! | A reply to a caller | [`Budget::claim_in_turn`] | It waits until that caller has read earlier replies |
//! | Accepted work | [`Allowance`] | It waits, while a few jobs at a time go past the limit so that all can finish |

mod allowance;
mod budget;
mod claim;
mod claimant;
mod held;
mod holdings;
mod limiter;
mod refusal;
mod stalling;
#[cfg(test)]
mod tests;

pub use crate::{
    allowance::{Allowance, MemoryStage, Meter},
    budget::Budget,
    claim::Claim,
    claimant::{Claimant, ShareGroup},
    held::Held,
    limiter::{Limiter, LimiterPermit},
    refusal::Overloaded,
    stalling::{poll_without_stalling, without_stalling},
};

/// A claim of so few bytes never waits. The limits on connections and on tasks bound how many there are.
pub const SMALL_BYTES: usize = 16 * 1024;

/// How often content is in memory while it is being stored or sent on: as read, as drafted and as JSON.
pub const WORKING_COPIES: usize = 3;
