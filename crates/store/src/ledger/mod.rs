//! Tasks as rows. The store knows only what it must index: a task's progress and its entries are JSON that the
//! `tasks` crate writes and reads.

mod across_tenants;
mod batch;
mod columns;
mod commit;
mod connectors;
mod content;
mod limiter;
mod listing;
mod loader;
mod queue;
mod reads;
mod rows;
mod search;
mod sqlite_writer;
mod tallies;
mod unread;
mod usage;
mod webhooks;
mod whole;
mod writer;

pub use commit::{Commit, CommitOutcome, NewWebhook, TaskUsage};
pub use content::{EntryRange, EntrySize, Omissions, Outline};
pub(crate) use limiter::DatabaseLimiter;
pub use listing::{ListPosition, Listing};
pub(crate) use loader::Loader;
pub use queue::{
    AtWork, LimitReached, NextInQueue, QueueLength, QueueLimits, QueueRef, SpentQuota, Stage, StageChange,
    WaitingFilter,
};
pub use rows::{CallingAgent, EntryRow, IndexedProgress, Origin, RetryKeys, TaskFacts, TaskRef, TaskRow};
pub use search::{Direction, Found, TaskFilter};
pub use tallies::{Ending, Tally, TallyKey, TallyRange};
pub use usage::{DAY_MS, UsageFilter, UsageRow};
pub use webhooks::{Cursor, Webhook};
pub use whole::{INLINE_BYTES, WholeTask};
pub(crate) use writer::Writer;

/// The former name of [`EntryRow`].
#[deprecated(note = "use `EntryRow`")]
pub type Entry = EntryRow;

/// The former name of [`CommitOutcome`].
#[deprecated(note = "use `CommitOutcome`")]
pub type Outcome = CommitOutcome;

/// The former name of [`IndexedProgress`].
#[deprecated(note = "use `IndexedProgress`")]
pub type Standing = IndexedProgress;
