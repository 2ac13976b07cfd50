//! Every span and metric that Postern reports, so that their names stand in one place and no content gets into them.
//!
//! The binary decides where they go. Until it does, each call here costs a few nanoseconds.

pub mod meters;
pub mod spans;
mod trace_parent;

pub use trace_parent::TraceParent;
