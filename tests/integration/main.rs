//! Postern through its real doors. One test binary, because linking is the slow part.
//!
//! Every test gets a fresh SQLite database, or a fresh database on the disposable PostgreSQL server that
//! `TEST_POSTGRES_URL` names (`cargo xtask test-postgres` starts one).

#![allow(clippy::unwrap_used, reason = "a panic is how a test fails")]

mod access;
mod binary;
mod catalog;
mod connectors;
mod console;
mod control;
mod data;
mod doors;
mod federation;
mod grid;
mod identity;
mod ledger;
mod management;
mod operations;
mod remote_settings;
mod remotes;
mod replicas;
pub mod support;
mod transport;
