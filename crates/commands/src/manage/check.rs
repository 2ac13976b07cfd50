//! `postern check`.

use clap::Subcommand;
use postern_domain::CheckName;
use reqwest::Method;
use serde_json::json;

use super::{
    RunAction,
    api::{ManagementApi, given},
    output::{Fields, Printer},
    remote::secret,
};

const FIELDS: Fields = &[
    ("Name", "/name"),
    ("URL", "/url"),
    ("Credential", "/auth/type"),
    ("Stages", "/stages"),
    ("Timeout (s)", "/timeout_seconds"),
];

#[derive(Subcommand)]
pub enum Action {
    /// Register a check, or replace the one of that name. A rule then names it
    #[command(after_help = "Example:
  postern check add cards https://filter.example/cards --stage message,answer
  postern agent update scout --rule '{check: cards}'")]
    Add {
        name: CheckName,
        url: String,
        /// What it is shown [default: message]
        #[arg(long = "stage", value_name = "STAGE", value_delimiter = ',', value_parser = ["message", "answer"])]
        stages: Option<Vec<String>>,
        /// How long it has to decide [default: 10]
        #[arg(long, value_name = "SECONDS")]
        timeout: Option<u32>,
        /// How to prove ourselves. The secret is read from POSTERN_REMOTE_SECRET, or else from standard input
        #[arg(long, value_name = "TYPE", value_parser = ["none", "bearer", "header"])]
        auth: Option<String>,
        /// The header that carries the secret
        #[arg(long, value_name = "NAME", requires = "auth", required_if_eq("auth", "header"))]
        header: Option<String>,
    },
    /// List the checks
    List,
    /// Show a check
    Show { name: CheckName },
    /// Delete a check that no rule names
    Remove { name: CheckName },
}

impl RunAction for Action {
    async fn run(self, api: &ManagementApi) -> anyhow::Result<Printer> {
        let path = |name: &CheckName| format!("/checks/{name}");
        Ok(match self {
            Self::Add { name, url, stages, timeout, auth, header } => {
                let auth = match auth.as_deref() {
                    Some("bearer") => Some(given(json!({"type": "bearer", "token": secret()?, "name": header}))),
                    Some("header") => Some(json!({"type": "header", "value": secret()?, "name": header})),
                    other => other.map(|none| json!({"type": none})),
                };
                let check = json!({"url": url, "stages": stages, "timeout_seconds": timeout, "auth": auth});
                Printer::record(FIELDS, api.send(Method::PUT, &path(&name), &check).await?)
            }
            Self::List => Printer::list(FIELDS, api.all("/checks").await?),
            Self::Show { name } => Printer::record(FIELDS, api.get(&path(&name)).await?),
            Self::Remove { name } => api.delete(&path(&name)).await.map(|()| Printer::removed(name))?,
        })
    }
}
