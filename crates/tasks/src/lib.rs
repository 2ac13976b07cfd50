//! The task ledger: every task's one state machine, stored before anyone sees it.
//!
//! `machine` decides what a change does and has no I/O. `live` stores each change and wakes whoever waits. The rest
//! are the ways in: callers ([`Ledger::send`], [`TaskHandle`]), runners ([`Run`]), mailbox readers ([`Mailbox`]),
//! admins (`oversight`) and the passing of time (`sweeper`).

mod capacity;
mod chain;
mod checks;
mod config;
mod connectors;
mod deletions;
mod dispatch;
mod drain;
mod echo;
mod error;
mod event;
mod handle;
mod later_events;
mod ledger;
mod listing;
mod live;
mod machine;
mod mailbox;
mod outgoing;
mod outline;
mod oversight;
mod progress;
mod push;
mod queue;
mod replicas;
mod retry;
mod run;
mod sealed;
mod send_rules;
mod splice;
mod statistics;
mod storage;
mod submit;
mod subscription;
mod sweeper;
mod transcript;

pub use postern_store::ledger::{CallingAgent, Direction, Found, Origin, TaskFacts, TaskFilter};

pub use crate::{
    chain::{Chain, PARENT_TASK_HEADER},
    config::{Config, Timeouts},
    connectors::Presence,
    error::TaskError,
    event::{Entry, Event, SendDetails, StatusKind},
    handle::{Snapshot, TaskHandle},
    ledger::{Ledger, LedgerServices},
    machine::{FollowUpRefusal, MESSAGE_ARTIFACT, MailboxReply, ReplyState, SendOutcome},
    mailbox::{Batch, Letter, Mailbox, ReadOptions, Replied, TakenLetters, Thread, ThreadMessage},
    outgoing::Outgoing,
    oversight::{Inspection, Summary},
    progress::{Delivery, RETRY_WINDOW, Waiting},
    queue::Verdict,
    run::{Handshake, Released, Run, Runner},
    splice::Splice,
    statistics::{Period, Statistics, Totals, Trend},
    storage::StorageCaps,
    submit::{Accepted, Submission},
    subscription::Subscription,
};

/// The former name of [`SendOutcome`].
#[deprecated(note = "use `SendOutcome`")]
pub type Failure = SendOutcome;

/// The former name of [`SendDetails`].
#[deprecated(note = "use `SendDetails`")]
pub type Request = SendDetails;

/// The former name of [`MailboxReply`].
#[deprecated(note = "use `MailboxReply`")]
pub type Reply = MailboxReply;

/// The former name of [`LedgerServices`].
#[deprecated(note = "use `LedgerServices`")]
pub type Services = LedgerServices;

/// The former name of [`ThreadMessage`].
#[deprecated(note = "use `ThreadMessage`")]
pub type Note = ThreadMessage;
