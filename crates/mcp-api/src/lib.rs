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
mod services;
mod tools;
mod withdrawals;

pub use door::{PATH, router};
pub use services::McpServices;

/// The former name of [`McpServices`].
#[deprecated(note = "use `McpServices`")]
pub type Services = McpServices;
