//! A self-hosted, multi-tenant gateway for the A2A protocol.
//!
//! This crate is the binary, and the names by which a program embeds it.

pub use postern_commands as cli;
pub use postern_server::{Config, Server};
