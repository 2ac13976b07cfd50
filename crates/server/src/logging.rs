//! The server's log, on standard error.

use std::{
    io::{self, IsTerminal},
    panic,
};

use anyhow::Context;
use postern_telemetry::spans;
use serde::Deserialize;
use tracing::level_filters::LevelFilter;
use tracing_subscriber::{Layer, filter::Targets, fmt, layer::SubscriberExt, util::SubscriberInitExt};

use crate::traces::Traces;

/// The `[log]` table.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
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
    /// Starts the log, and the traces if they are asked for. Keep those until the server has stopped.
    pub fn install_with_traces(&self) -> anyhow::Result<Option<Traces>> {
        let (traces, warnings) = Traces::from_env();
        self.install(traces.as_ref())?;
        warnings.iter().for_each(|warning| tracing::warn!("{warning}"));
        Ok(traces)
    }

    pub fn install(&self, traces: Option<&Traces>) -> anyhow::Result<()> {
        let level = match self.level {
            LogLevel::Error => tracing::Level::ERROR,
            LogLevel::Warn => tracing::Level::WARN,
            LogLevel::Info => tracing::Level::INFO,
            LogLevel::Debug => tracing::Level::DEBUG,
        };
        // Libraries log addresses and whole messages at the finer levels, so only their errors get through.
        let filter = Targets::new().with_target("postern", level).with_default(tracing::Level::ERROR);
        let filter = filter.with_target(spans::TARGET, LevelFilter::OFF);
        // It reports every client that leaves a long poll as an error.
        let filter = filter.with_target("rmcp", LevelFilter::OFF);
        let lines = fmt::layer().with_writer(io::stderr);
        let lines = match self.format {
            LogFormat::Text => lines.with_target(false).with_ansi(io::stderr().is_terminal()).boxed(),
            LogFormat::Json => lines.json().flatten_event(true).boxed(),
        };
        let started = match traces {
            Some(traces) => {
                tracing_subscriber::registry().with(lines.with_filter(filter)).with(traces.layer()).try_init()
            }
            // One filter over all, so that a span costs a single comparison.
            None => tracing_subscriber::registry().with(lines).with(filter).try_init(),
        };
        panic::set_hook(Box::new(log_panic));
        started.context("cannot start the log")
    }
}

/// A formatted message may quote what a caller sent, so only a constant one is logged.
fn log_panic(panic: &panic::PanicHookInfo<'_>) {
    let (at, cause) = (panic.location().map(ToString::to_string), panic.payload().downcast_ref::<&str>().copied());
    tracing::error!(at, cause, "a bug stopped one request or job; please report it");
}
