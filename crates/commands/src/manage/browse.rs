//! `postern endpoint browse`: a partner's agents.

use clap::Args;
use postern_domain::AgentName;
use reqwest::Method;
use serde::Serialize;

use super::{
    api::ManagementApi,
    output::{Fields, Printer, cell, items, record},
};

/// Not a table, which would break a URL over lines.
const DETAILS: Fields = &[
    ("Name", "/name"),
    ("Description", "/description"),
    ("Skills", "/skill_names"),
    ("Card", "/card_url"),
    ("Admits", "/admits"),
    ("Note", "/note"),
    ("Registered as", "/endpoint"),
];

#[derive(Args, Serialize)]
pub struct Browse {
    /// The partner's public URL, or that of its AI Catalog
    url: String,
    /// What you need, in your own words; without it, every agent is shown
    #[arg(long, value_name = "TEXT")]
    query: Option<String>,
    /// Also find what this agent may call there, by a search that is signed as it
    #[arg(long = "as", value_name = "AGENT")]
    #[serde(rename = "as")]
    caller: Option<AgentName>,
}

impl Browse {
    pub async fn run(self, api: &ManagementApi) -> anyhow::Result<Printer> {
        let found = api.send(Method::POST, "/discover", &serde_json::to_value(&self)?).await?;
        let agents = items(&found["items"]).iter().cloned().map(|mut agent| {
            agent["skill_names"] = items(&agent["skills"]).iter().map(|skill| cell(&skill["name"])).collect();
            agent["admits"] =
                self.caller.as_ref().filter(|_| agent["callable"] == true).map(|name| format!("@{name}")).into();
            agent["note"] = (agent["elsewhere"] == true).then_some("Its card is at another host.").into();
            record(DETAILS, &agent)
        });
        let signing = self.caller.as_ref().map(|agent| format!(" --auth aauth --agent {agent}")).unwrap_or_default();
        let text = match Vec::from_iter(agents).join("\n\n") {
            agents if agents.is_empty() => "No agent was found.".into(),
            agents => format!("{agents}\n\nTo register one: postern endpoint add NAME CARD{signing}"),
        };
        Ok(Printer::new(text, found))
    }
}
