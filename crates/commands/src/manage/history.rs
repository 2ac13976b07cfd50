//! `postern audit` and `postern refusals`.

use std::collections::BTreeSet;

use clap::Args;
use postern_domain::{AgentName, Email, Timestamp};
use serde::Serialize;
use serde_json::Value;

use super::{
    RunAction,
    api::{ManagementApi, past},
    output::{Fields, Printer, table},
};

const AUDIT: Fields =
    &[("time", "/time"), ("actor", "/actor"), ("action", "/action"), ("target", "/target"), ("changed", "/changed")];

const REFUSALS: Fields = &[
    ("time", "/time"),
    ("request id", "/request_id"),
    ("identity", "/identity"),
    ("agent", "/agent"),
    ("cause", "/cause"),
];

/// Which part of a history to show.
#[derive(Args, Serialize)]
pub struct HistoryOptions {
    /// Only from this time on: a time, a date, or a span before now such as 2h
    #[arg(long, value_name = "WHEN", value_parser = past)]
    since: Option<Timestamp>,
    /// Only up to this time
    #[arg(long, value_name = "WHEN", value_parser = past)]
    until: Option<Timestamp>,
    /// Show at most this many
    #[arg(long, value_name = "COUNT", default_value_t = 50)]
    #[serde(skip)]
    pub limit: usize,
}

#[derive(Args, Serialize)]
pub struct Audit {
    /// Only changes to this agent and its keys
    #[arg(long, value_name = "NAME")]
    agent: Option<AgentName>,
    /// Only changes made by this person
    #[arg(long, value_name = "EMAIL")]
    actor: Option<Email>,
    /// Only this action, such as agent.update, or part of one, such as delete
    #[arg(long)]
    action: Option<String>,
    /// Only changes to what has this in its name, or to its keys
    #[arg(long, value_name = "TEXT")]
    target: Option<String>,
    #[command(flatten)]
    #[serde(flatten)]
    window: HistoryOptions,
}

#[derive(Args, Serialize)]
pub struct Refusals {
    /// Only calls to this agent or endpoint
    #[arg(long, value_name = "NAME")]
    agent: Option<AgentName>,
    /// Only calls from those with this in their identity
    #[arg(long, value_name = "TEXT")]
    caller: Option<String>,
    /// Only the call that got this Request-Id
    #[arg(long, value_name = "ID")]
    request_id: Option<String>,
    /// Show at most this many
    #[arg(long, value_name = "COUNT", default_value_t = 50)]
    #[serde(skip)]
    limit: usize,
}

impl RunAction for Audit {
    async fn run(self, api: &ManagementApi) -> anyhow::Result<Printer> {
        let (entries, has_more) = api.limited(self.window.limit, "/audit", &self).await?;
        let rows: Vec<_> = entries.iter().cloned().map(with_changed_fields).collect();
        Ok(Printer::new(table(AUDIT, &rows), entries.into()).cut_short(has_more))
    }
}

impl RunAction for Refusals {
    async fn run(self, api: &ManagementApi) -> anyhow::Result<Printer> {
        let (refusals, has_more) = api.limited(self.limit, "/refusals", &self).await?;
        Ok(Printer::list(REFUSALS, refusals).cut_short(has_more))
    }
}

/// Whole values are too wide for a table; `--json` has them.
fn with_changed_fields(mut entry: Value) -> Value {
    if let (Some(before), Some(after)) = (entry["before"].as_object(), entry["after"].as_object()) {
        let fields: BTreeSet<_> = before.keys().chain(after.keys()).collect();
        entry["changed"] = fields.into_iter().filter(|&field| before.get(field) != after.get(field)).cloned().collect();
    } else if entry["action"] == "task.cancel" {
        entry["changed"] = entry["after"]["outcome"].clone();
    }
    entry
}
