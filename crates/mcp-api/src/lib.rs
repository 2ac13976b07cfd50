//! The MCP door: nine tools through which an agent that cannot host a server sends and receives tasks.
//!
//! `door` is the HTTP side, `server` the MCP side, and each of `tools` translates its arguments for the ledger.

mod arguments;
mod call;
mod content;
mod door;
mod error;
mod exchange;
mod files;
mod schema;
mod server;
mod tools;
mod withdrawals;

pub use door::{PATH, router};
use postern_catalog::Catalog;
use postern_directory::Directory;
use postern_inbound::Gate;
use postern_modules::Modules;
use postern_outbound::Outbound;
use postern_tasks::Ledger;

/// What the tools work with.
pub struct Services {
    pub gate: Gate,
    pub modules: Modules,
    pub directory: Directory,
    pub ledger: Ledger,
    pub catalog: Catalog,
    pub outbound: Outbound,
}
