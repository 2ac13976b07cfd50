//! Tasks as rows. The store knows only what it must index: a task's progress and its entries are JSON that the
//! `tasks` crate writes and reads.

mod across_tenants;
mod batch;
mod columns;
mod connectors;
mod content;
mod listing;
mod loader;
mod queue;
mod reads;
mod rows;
mod search;
mod sqlite_writer;
mod tallies;
mod turns;
mod unread;
mod usage;
mod webhooks;
mod whole;
mod writer;

pub use content::{EntryRange, EntrySize, Omissions, Outline};
pub use listing::{ListPosition, Listing};
pub(crate) use loader::Loader;
pub use queue::{
    AtWork, LimitReached, Limits, NextInQueue, QueueLength, QueueRef, SpentQuota, Stage, StageChange, WaitingFilter,
};
pub use rows::{Entry, Origin, RetryKeys, Standing, TaskFacts, TaskRef, TaskRow};
pub use search::{Direction, Found, TaskFilter};
pub(crate) use sqlite_writer::SqliteWriter;
pub use tallies::{Ending, Tally, TallyKey, TallyRange};
pub(crate) use turns::Turns;
pub use usage::{DAY_MS, TaskUsage, UsageFilter, UsageRow};
pub use webhooks::{Cursor, NewWebhook, Webhook};
pub use whole::{INLINE_BYTES, WholeTask};
pub(crate) use writer::Writer;
pub use writer::{Commit, Outcome};
