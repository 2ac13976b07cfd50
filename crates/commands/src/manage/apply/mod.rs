//! `postern apply`: reads a YAML file, has the server match it, and shows the plan.

mod document;
mod plan_text;
mod variables;
mod yaml;

use std::path::PathBuf;

use clap::Args;
use postern_admin::ApplyOptions;
use reqwest::Method;
use serde_json::Value;

use self::document::ManifestFile;
use super::{
    RunAction,
    api::ManagementApi,
    output::{Printer, items},
};
use crate::client::{self, Refused};

#[derive(Args)]
#[command(after_help = "Examples:
  postern apply -f postern.yaml --dry-run
  postern apply -f postern.yaml --dry-run --prune --exit-code
  CRM_TOKEN=... postern apply -f postern.yaml --prune")]
pub struct Apply {
    /// The YAML file, or - for standard input. ${VARIABLE} in a value is read from the environment
    #[arg(short, long)]
    file: PathBuf,
    /// Check the file and show the plan, but change nothing
    #[arg(long)]
    dry_run: bool,
    /// With --dry-run: exit with status 3 if anything would change
    #[arg(long, requires = "dry_run")]
    exit_code: bool,
    /// Delete what the file's lists leave out. A list that the file lacks is left alone
    #[arg(long)]
    prune: bool,
}

/// The error of `--exit-code` for a plan that has changes.
#[derive(Debug, thiserror::Error)]
#[error("the server does not match the file")]
pub struct Drift;

impl Drift {
    /// 1 is any other failure, and 2 a wrong command line.
    pub const EXIT_STATUS: u8 = 3;
}

impl RunAction for Apply {
    async fn run(self, api: &ManagementApi) -> anyhow::Result<Printer> {
        let (document, manifest) = ManifestFile::read(&self.file)?;
        let options = ApplyOptions { dry_run: self.dry_run, prune: self.prune };
        let report = client::json(api.request(Method::POST, "/apply")?.query(&options).json(&manifest)).await;
        let report: Value = report.map_err(|error| match error.downcast_ref() {
            Some(Refused { field: Some(field), detail, .. }) => document.blame(field, detail),
            _ => error,
        })?;
        let has_drifted = self.exit_code && !items(&report["changes"]).is_empty();
        Ok(Printer::new(plan_text::describe(&report), report).failing(has_drifted.then_some(Drift)))
    }
}
