//! `postern apply`: reads a YAML file, has the server match it, and shows the plan.

mod document;
mod plan_text;
mod variables;
mod yaml;

use std::path::PathBuf;

use clap::Args;
use postern_admin::ApplyOptions;
use reqwest::Method;

use self::document::Document;
use super::{Run, api::Api, output::Output};
use crate::cli::client::{self, Refused};

#[derive(Args)]
#[command(after_help = "Examples:
  postern apply -f postern.yaml --dry-run
  CRM_TOKEN=... postern apply -f postern.yaml --prune")]
pub struct Apply {
    /// The YAML file, or - for standard input. ${VARIABLE} in a value is read from the environment
    #[arg(short, long)]
    file: PathBuf,
    /// Check the file and show the plan, but change nothing
    #[arg(long)]
    dry_run: bool,
    /// Delete what the file's lists leave out. A list that the file lacks is left alone
    #[arg(long)]
    prune: bool,
}

impl Run for Apply {
    async fn run(self, api: &Api) -> anyhow::Result<Output> {
        let (document, manifest) = Document::read(&self.file)?;
        let options = ApplyOptions { dry_run: self.dry_run, prune: self.prune };
        let report = client::json(api.request(Method::POST, "/apply")?.query(&options).json(&manifest)).await;
        let report = report.map_err(|error| match error.downcast_ref() {
            Some(Refused { field: Some(field), detail, .. }) => document.blame(field, detail),
            _ => error,
        })?;
        Ok(Output::new(plan_text::describe(&report), report))
    }
}
