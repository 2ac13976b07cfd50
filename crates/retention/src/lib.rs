//! Retention: how long tasks and audit rows are kept, and the pass that deletes them afterwards.
//!
//! Every replica makes the same pass, with no leader and no stored position: what one has deleted, the next does not
//! find. An open task is never touched.

mod pass;
mod policy;

pub use policy::Retention;
