//! What rules mean for one caller. Nothing here reads, stores or waits: the ledger does what a [`Ruling`] says.

pub mod answers_only;
mod check;
mod ruling;

pub use check::{Decision, Inquiry};
pub use ruling::{RuleSubject, Ruling, decide};
