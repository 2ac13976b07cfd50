//! What the operator can set.

use std::time::Duration;

/// The ledger's limits and timeouts.
#[derive(Clone, Copy, Debug)]
pub struct Config {
    pub timeouts: Timeouts,
    /// All that one task may store: its messages, and each version of its artifacts.
    pub task_bytes: usize,
    /// Of one message.
    pub parts: usize,
    /// Tasks in memory, which are those being run or watched, and the content that is held for them.
    pub active_tasks: usize,
    pub active_task_bytes: usize,
    /// Content on its way from and to callers.
    pub buffer_bytes: usize,
    /// An agent whose mailbox holds this many is gone, and its callers should hear so.
    pub unread_messages: u64,
}

/// How long the ledger waits for each step of a task.
#[derive(Clone, Copy, Debug)]
pub struct Timeouts {
    /// How long a send waits if its caller did not ask to block.
    pub send_wait: Duration,
    pub blocking_wait: Duration,
    /// How long an unreachable remote is tried, and how long it has to confirm a cancellation.
    pub deliver: Duration,
    /// The silence after a send that makes it possibly delivered.
    pub first_reply: Duration,
    /// How long an open task may go without an event.
    pub task: Duration,
}
