//! A self-hosted, multi-tenant gateway for the A2A protocol.
//!
//! This crate is the binary: configuration, wiring and commands. It holds no business rules.

pub mod cli;
mod config;
mod data_dir;
mod logging;
mod server;
mod text_file;
mod traces;

pub use config::Config;
pub use server::Server;
