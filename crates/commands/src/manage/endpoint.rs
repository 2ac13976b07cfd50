//! `postern endpoint`.

use clap::Subcommand;
use postern_domain::{AgentName, EndpointName};
use reqwest::Method;
use serde_json::{Value, json};

use super::{
    RunAction,
    api::ManagementApi,
    browse::Browse,
    controls::{self, ControlOptions},
    output::{Fields, Printer, record},
    remote::{self, RemoteOptions},
};

const COLUMNS: Fields = &[
    ("name", "/name"),
    ("url", "/url"),
    ("credential", "/auth/type"),
    ("only for", "/agents"),
    ("last contact", "/last_contact_at"),
    ("last error", "/last_error"),
];

const DETAILS: Fields = &[
    ("Name", "/name"),
    ("URL", "/url"),
    ("Card", "/card_url"),
    ("Credential", "/auth/type"),
    ("Protocol", "/protocol"),
    ("Binding", "/binding"),
    ("Send", "/send"),
    ("Headers", "/headers"),
    ("Forwards", "/forward_headers"),
    ("Session header", "/session_header"),
    ("Signs as", "/auth/as"),
    ("Caller token", "/caller_token"),
    ("Only for", "/agents"),
    ("Description", "/description"),
    ("Last contact", "/last_contact_at"),
    ("Last error", "/last_error"),
    ("Last error at", "/last_error_at"),
];

#[derive(Subcommand)]
pub enum Action {
    /// Register an endpoint, or replace the one of that name
    #[command(after_help = "Examples:
  postern endpoint add globex https://agents.globex.example/a2a/scout --auth aauth
  postern endpoint add crm https://crm.example --auth header --header X-Api-Key --agent sales < key.txt")]
    Add {
        /// The name by which agents call it
        name: EndpointName,
        /// The remote agent's address, its origin or its card
        #[arg(required_unless_present = "backends")]
        url: Option<String>,
        /// Let only these agents use it [default: all]
        #[arg(long = "agent", value_name = "AGENT", value_delimiter = ',')]
        agents: Option<Vec<AgentName>>,
        #[command(flatten)]
        remote: RemoteOptions,
        #[command(flatten, next_help_heading = "Queue and rules")]
        controls: ControlOptions,
    },
    /// Show the agents that a partner offers, without registering any
    #[command(after_help = "Example:
  postern endpoint browse https://agents.globex.example --as buyer --query 'market news'")]
    Browse(Browse),
    /// List the endpoints
    List,
    /// Show an endpoint
    Show { name: EndpointName },
    /// Change an endpoint. A URL at another origin drops the stored credential and headers
    Update {
        name: EndpointName,
        /// The remote agent's address, its origin or its card
        #[arg(long)]
        url: Option<String>,
        /// Let only these agents use it
        #[arg(long = "agent", value_name = "AGENT", value_delimiter = ',')]
        agents: Option<Vec<AgentName>>,
        /// Let every agent use it
        #[arg(long, conflicts_with = "agents")]
        all_agents: bool,
        #[command(flatten)]
        remote: RemoteOptions,
        #[command(flatten, next_help_heading = "Queue and rules")]
        controls: ControlOptions,
    },
    /// Look for its card and say why a call would fail, without starting a task
    Test {
        name: EndpointName,
        /// Test it as this agent would call it
        #[arg(long = "as", value_name = "AGENT")]
        caller: Option<AgentName>,
    },
    /// Delete an endpoint and cancel its open calls
    Remove { name: EndpointName },
}

impl RunAction for Action {
    async fn run(self, api: &ManagementApi) -> anyhow::Result<Printer> {
        Ok(match self {
            Self::Add { name, url, agents, remote, controls } => {
                let mut endpoint = remote.fields(url.as_deref())?;
                endpoint["agents"] = json!(agents);
                controls.add_to(&mut endpoint);
                details(api.send(Method::PUT, &path(&name), &endpoint).await?)
            }
            Self::Browse(browse) => browse.run(api).await?,
            Self::List => Printer::list(COLUMNS, api.all("/endpoints").await?),
            Self::Show { name } => details(api.get(&path(&name)).await?),
            Self::Update { name, url, agents, all_agents, remote, controls } => {
                let mut changes = remote.fields(url.as_deref())?;
                controls.add_to(&mut changes);
                if all_agents || agents.is_some() {
                    changes["agents"] = json!(agents);
                }
                details(api.send(Method::PATCH, &path(&name), &changes).await?)
            }
            Self::Test { name, caller } => {
                remote::test_result(api.send(Method::POST, &(path(&name) + "/test"), &json!({"as": caller})).await?)
            }
            Self::Remove { name } => api.delete(&path(&name)).await.map(|()| Printer::removed(name))?,
        })
    }
}

fn details(endpoint: Value) -> Printer {
    Printer::new(record(DETAILS, &endpoint) + &remote::backends(&endpoint) + &controls::describe(&endpoint), endpoint)
}

fn path(name: &EndpointName) -> String {
    format!("/endpoints/{name}")
}
