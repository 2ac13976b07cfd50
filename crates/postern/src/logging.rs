//! The server's log, on standard error.

use std::io::{self, IsTerminal};

use anyhow::Context;
use serde::Deserialize;
use tracing_subscriber::{Layer, filter::Targets, fmt, layer::SubscriberExt, util::SubscriberInitExt};

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct LogConfig {
    pub format: LogFormat,
    pub level: LogLevel,
}

#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum LogFormat {
    #[default]
    Text,
    Json,
}

#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum LogLevel {
    Error,
    Warn,
    #[default]
    Info,
    /// Adds a line for each request.
    Debug,
}

impl LogConfig {
    pub fn install(&self) -> anyhow::Result<()> {
        let level = match self.level {
            LogLevel::Error => tracing::Level::ERROR,
            LogLevel::Warn => tracing::Level::WARN,
            LogLevel::Info => tracing::Level::INFO,
            LogLevel::Debug => tracing::Level::DEBUG,
        };
        // Libraries log addresses and whole messages at the finer levels, so only their errors get through.
        let filter = Targets::new()
            .with_target("postern", level)
            .with_target(postern_telemetry::spans::TARGET, tracing::level_filters::LevelFilter::OFF)
            .with_default(tracing::Level::ERROR);
        let lines = fmt::layer().with_writer(io::stderr);
        let lines = match self.format {
            LogFormat::Text => lines.with_target(false).with_ansi(io::stderr().is_terminal()).boxed(),
            LogFormat::Json => lines.json().flatten_event(true).boxed(),
        };
        tracing_subscriber::registry().with(lines).with(filter).try_init().context("cannot start the log")
    }
}
