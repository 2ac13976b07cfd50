//! `postern usage`.

use clap::Args;
use postern_domain::{AgentName, Timestamp};
use reqwest::Method;
use serde::Serialize;

use super::{
    RunAction,
    api::{ManagementApi, past},
    output::{Printer, table},
};
use crate::client;

const COLUMNS: [(&str, &str); 11] = [
    ("month", "/month"),
    ("day", "/day"),
    ("caller", "/caller"),
    ("agent", "/agent"),
    ("endpoint", "/endpoint"),
    ("tasks", "/tasks"),
    ("completed", "/completed"),
    ("failed", "/failed"),
    ("working (s)", "/working_seconds"),
    ("bytes in", "/bytes_in"),
    ("bytes out", "/bytes_out"),
];

#[derive(Args, Serialize)]
pub struct Usage {
    /// What to keep apart, with commas between: caller, agent, day, month [default: caller,agent]
    #[arg(long, value_name = "FIELDS")]
    by: Option<String>,
    /// Only tasks sent to this agent
    #[arg(long, value_name = "NAME")]
    agent: Option<AgentName>,
    /// From this day on, in UTC: a date, or a span such as 30d
    #[arg(long, value_name = "WHEN", value_parser = past)]
    since: Option<Timestamp>,
    /// Up to this day, and without it
    #[arg(long, value_name = "WHEN", value_parser = past)]
    until: Option<Timestamp>,
    /// Print CSV, for a spreadsheet
    #[arg(long, conflicts_with = "json")]
    #[serde(skip)]
    csv: bool,
}

impl RunAction for Usage {
    async fn run(self, api: &ManagementApi) -> anyhow::Result<Printer> {
        if self.csv {
            let request = api.request(Method::GET, "/usage")?.query(&self).query(&[("format", "csv")]);
            let csv = client::send(request).await?.text().await?;
            return Ok(Printer::new(Vec::from_iter(csv.lines()).join("\n"), csv.into()));
        }
        let rows = api.first(usize::MAX, "/usage", &self).await?;
        let is_used = |(_, pointer): &(&str, &str)| rows.iter().any(|row| row.pointer(pointer).is_some());
        let columns: Vec<_> = COLUMNS.into_iter().filter(is_used).collect();
        Ok(if rows.is_empty() { Printer::list(&[], rows) } else { Printer::new(table(&columns, &rows), rows.into()) })
    }
}
