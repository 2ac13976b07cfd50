//! `postern agent search`: the catalog, as a caller sees it.

use clap::Args;
use reqwest::Method;
use serde::Serialize;

use super::output::{Fields, Printer, cell, items, table};
use crate::client::{self, Client};

const COLUMNS: Fields = &[("name", "/id"), ("description", "/description"), ("card", "/location/url")];

#[derive(Args, Serialize)]
pub struct Search {
    /// What you need, in your own words; without it, every agent is listed
    query: Option<String>,
    /// Words that the name must have
    #[arg(long, value_name = "WORDS")]
    name: Option<String>,
    /// Words that the description must have
    #[arg(long, value_name = "WORDS")]
    description: Option<String>,
    /// Words that the skills must have
    #[arg(long, value_name = "WORDS")]
    skills: Option<String>,
    /// Show at most this many
    #[arg(long = "limit", value_name = "COUNT", default_value_t = 20)]
    page_size: u32,
}

impl Search {
    pub async fn run(self) -> anyhow::Result<Printer> {
        let request = Client::caller()?.request(Method::POST, "/a2a/v1/agents/search");
        let found: serde_json::Value = client::json(request.json(&self)).await?;
        let text = match items(&found["resources"]) {
            [] => "No agent matches.".into(),
            agents => {
                let (total, mode) = (&found["total_count"], cell(&found["mode"]));
                format!("{}\n\n{} of {total}, by {mode} search.", table(COLUMNS, agents), agents.len())
            }
        };
        Ok(Printer::new(text, found))
    }
}
