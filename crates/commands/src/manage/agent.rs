//! `postern agent`.

use std::path::PathBuf;

use clap::{Args, Subcommand};
use postern_domain::{AgentName, AllowEntry, Email};
use postern_server::text_file;
use reqwest::Method;
use serde_json::{Value, json};

use super::{
    RunAction, agent_text,
    api::{ManagementApi, given},
    controls::ControlOptions,
    output::{Fields, Printer},
    remote::{self, RemoteOptions},
    search::Search,
};

const COLUMNS: Fields = &[
    ("name", "/name"),
    ("type", "/type"),
    ("owner", "/owner"),
    ("exposed", "/exposed"),
    ("description", "/description"),
    ("last error", "/last_error"),
];

#[derive(Subcommand)]
pub enum Action {
    /// Add an agent. It stays hidden from outside until it is exposed
    #[command(after_help = "Examples:
  postern agent add helper
  postern agent add scout --url https://scout.internal.example --expose
  postern agent add laptop --type connected --expose
  postern agent add billing --url https://billing.example --auth bearer < token.txt")]
    Add(Add),
    /// List the agents that you manage
    List {
        /// Only those with this in their name, description or owner
        query: Option<String>,
    },
    /// Show an agent and its skills
    Show { name: AgentName },
    /// Change an agent
    Update {
        name: AgentName,
        /// Forget its template
        #[arg(long, conflicts_with = "template")]
        no_template: bool,
        /// Revoke every key and grant that calls as it, as when it changes hands
        #[arg(long)]
        revoke_keys: bool,
        #[command(flatten)]
        details: AgentOptions,
    },
    /// Publish an agent's card, and let those on its allow-list call it over A2A
    Expose { name: AgentName },
    /// Stop exposing an agent
    Hide { name: AgentName },
    /// Have new tasks wait. Those at work go on
    Pause { name: AgentName },
    /// End a pause
    Resume { name: AgentName },
    /// Add entries to an agent's allow-list, or remove them
    Allow {
        name: AgentName,
        /// An email address, *@domain, group:name, @alias, app:client-id, aauth:agent@host, aauth:*@host, tenant or owner
        #[arg(required = true, value_name = "ENTRY", value_delimiter = ',')]
        entries: Vec<AllowEntry>,
        /// Remove these entries instead
        #[arg(long)]
        remove: bool,
        /// Do not add `tenant` with the list's first entry: the tenant's own people and agents lose access
        #[arg(long, conflicts_with = "remove")]
        no_tenant: bool,
    },
    /// Check the remote behind an `a2a` agent, without starting a task
    Test {
        name: AgentName,
        /// The calling agent, for a remote that takes signed requests
        #[arg(long = "as", value_name = "AGENT")]
        caller: Option<AgentName>,
    },
    /// Delete an agent, revoke its keys and cancel its open tasks
    Remove { name: AgentName },
    /// Search the agents that the call key in POSTERN_KEY may call
    Search(Search),
}

#[derive(Args)]
pub struct Add {
    /// 1 to 63 letters, digits, - and _
    name: AgentName,
    /// `mcp` reads a mailbox, `a2a` stands in front of an A2A server, `connected` is one that `postern connect`
    /// serves, `echo` checks the wiring [default: a2a with --url or --backend, otherwise mcp]
    #[arg(long = "type", value_name = "TYPE", value_parser = ["mcp", "a2a", "connected", "echo"])]
    kind: Option<String>,
    /// Expose it at once
    #[arg(long)]
    expose: bool,
    /// Who may call it besides the tenant: an email address, *@domain, group:name, @alias, app:client-id, aauth:agent@host or aauth:*@host
    #[arg(long, value_name = "ENTRY", value_delimiter = ',')]
    allow: Vec<AllowEntry>,
    /// Leave the tenant's own people and agents off the allow-list
    #[arg(long, requires = "allow")]
    no_tenant: bool,
    #[command(flatten)]
    details: AgentOptions,
}

#[derive(Args)]
pub struct AgentOptions {
    /// What it does, for its card and for search
    #[arg(long, value_name = "TEXT")]
    description: Option<String>,
    /// A template.yaml to take its name and skills from
    #[arg(long, value_name = "FILE")]
    template: Option<PathBuf>,
    /// The person who manages it
    #[arg(long, value_name = "EMAIL")]
    owner: Option<Email>,
    /// Whether anyone may read its card, or only callers whom it admits
    #[arg(long, value_name = "BOOL")]
    public_card: Option<bool>,
    /// Whether the public catalog names it, once it is exposed
    #[arg(long, value_name = "BOOL")]
    listed: Option<bool>,
    /// Whether a repeated message joins the first one's task
    #[arg(long, value_name = "BOOL")]
    deduplicate: Option<bool>,
    /// How callers get an answer that an `mcp` agent sends in pieces [default: chunks]
    #[arg(long, value_name = "FORM", value_parser = ["chunks", "whole", "chunks_then_whole"])]
    answers: Option<String>,
    /// The address, origin or card of the A2A server behind it
    #[arg(long)]
    url: Option<String>,
    #[command(flatten)]
    remote: RemoteOptions,
    #[command(flatten, next_help_heading = "Queue and rules")]
    controls: ControlOptions,
}

impl RunAction for Action {
    async fn run(self, api: &ManagementApi) -> anyhow::Result<Printer> {
        let change = async |name, changes| api.send(Method::PATCH, &path(name), &changes).await;
        let shown = |text: fn(&Value) -> String, agent| Printer::new(text(&agent), agent);
        Ok(match self {
            Self::Add(add) => add.run(api).await?,
            Self::List { query } => {
                Printer::list(COLUMNS, api.first(usize::MAX, "/agents", &given(json!({"query": query}))).await?)
            }
            Self::Show { name } => shown(agent_text::details, api.get(&path(name)).await?),
            Self::Update { name, no_template, revoke_keys, details } => {
                let mut changes = details.fields()?;
                if revoke_keys {
                    changes["revoke_keys"] = true.into();
                }
                if no_template {
                    changes["template"] = Value::Null;
                }
                shown(agent_text::details, change(name, changes).await?)
            }
            Self::Expose { name } => shown(agent_text::exposure, change(name, json!({"exposed": true})).await?),
            Self::Hide { name } => shown(agent_text::exposure, change(name, json!({"exposed": false})).await?),
            Self::Pause { name } => shown(agent_text::pause, change(name, json!({"paused": true})).await?),
            Self::Resume { name } => shown(agent_text::pause, change(name, json!({"paused": false})).await?),
            Self::Allow { name, entries, remove, no_tenant } => {
                let edit = if remove {
                    json!({"remove": entries})
                } else {
                    json!({"add": entries, "keep_tenant": !no_tenant})
                };
                shown(agent_text::callers, api.send(Method::PATCH, &(path(name) + "/allow-list"), &edit).await?)
            }
            Self::Test { name, caller } => {
                remote::test_result(api.send(Method::POST, &(path(name) + "/test"), &json!({"as": caller})).await?)
            }
            Self::Remove { name } => api.delete(&path(name.clone())).await.map(|()| Printer::removed(name))?,
            Self::Search(search) => search.run().await?,
        })
    }
}

impl RunAction for Add {
    async fn run(mut self, api: &ManagementApi) -> anyhow::Result<Printer> {
        if !self.allow.is_empty() && !self.no_tenant {
            self.allow.insert(0, AllowEntry::Tenant);
        }
        let mut new = self.details.fields()?;
        let has_remote = self.details.url.is_some() || self.details.remote.has_backends();
        let kind = self.kind.as_deref().unwrap_or(if has_remote { "a2a" } else { "mcp" });
        new["name"] = json!(self.name);
        new["type"] = json!(kind);
        new["exposed"] = json!(self.expose);
        new["allow_list"] = json!(self.allow);
        let mut agent = api.send(Method::POST, "/agents", &new).await?;
        let mut text = format!("Added {}.\n{}", self.name, agent_text::exposure(&agent));
        if matches!(kind, "mcp" | "connected") {
            let server = api.get("/settings").await?["public_url"].take();
            let key = api.send(Method::POST, "/keys", &json!({"agent": self.name})).await?["key"].take();
            if kind == "mcp" {
                agent["mcp_config"] = agent_text::mcp_config(&server, &key);
                text += &agent_text::how_to_connect(&server, &key);
            } else {
                text += &agent_text::how_to_start_a_connector(&server, &key);
            }
            agent["key"] = key;
        }
        Ok(Printer::new(text, agent))
    }
}

impl AgentOptions {
    fn fields(&self) -> anyhow::Result<Value> {
        let mut fields = given(json!({
            "description": self.description,
            "template": self.template.as_deref().map(text_file::template).transpose()?,
            "owner": self.owner,
            "public_card": self.public_card,
            "listed": self.listed,
            "deduplicate": self.deduplicate,
            "answers": self.answers,
            "remote": Some(self.remote.fields(self.url.as_deref())?).filter(|remote| *remote != json!({})),
        }));
        self.controls.add_to(&mut fields);
        Ok(fields)
    }
}

fn path(name: AgentName) -> String {
    format!("/agents/{name}")
}
