//! The server: its configuration, its wiring, and what every request passes through. It holds no business rule.

mod admission;
mod agent_metrics;
pub mod config;
mod connections;
mod cors;
pub mod data_dir;
pub mod environment;
mod front;
pub mod logging;
mod memory;
mod metrics;
mod open_files;
mod reply_guard;
mod server;
mod services;
pub mod storage;
pub mod text_file;
pub mod traces;

pub use crate::{
    config::Config,
    server::{Server, bind},
};
