//! `postern oauth-client` and `postern grant`.

use clap::Subcommand;
use postern_domain::{AgentName, Email, GrantId, OAuthClientId};
use reqwest::Method;
use serde_json::json;

use super::{
    RunAction,
    api::{ManagementApi, given},
    output::{Fields, Printer, cell, record},
};

const CLIENTS: Fields = &[
    ("Client id", "/client_id"),
    ("Name", "/name"),
    ("Redirects", "/redirect_uris"),
    ("User", "/user"),
    ("Agent", "/agent"),
    ("Made by", "/created_by"),
];

const GRANTS: Fields = &[
    ("Id", "/id"),
    ("User", "/user"),
    ("As agent", "/agent"),
    ("Client", "/client_name"),
    ("At", "/redirect_host"),
    ("Renewed", "/renewed_at"),
];

#[derive(Subcommand)]
pub enum ClientAction {
    /// Register a client. Its secret is shown once
    Add {
        /// Shown to those who are asked to consent
        name: String,
        /// Where its codes may be sent; may be repeated
        #[arg(long = "redirect-uri", value_name = "URI")]
        redirect_uris: Vec<String>,
        /// Let it call as this person, with its own credentials
        #[arg(long, value_name = "EMAIL", conflicts_with = "agent")]
        user: Option<Email>,
        /// Let it call as this agent, with its own credentials
        #[arg(long, value_name = "NAME")]
        agent: Option<AgentName>,
    },
    /// List the clients that admins have registered
    List,
    /// Show a client, without its secret
    Show { id: OAuthClientId },
    /// Change a client's name or redirects
    Update {
        id: OAuthClientId,
        /// Shown to those who are asked to consent
        #[arg(long)]
        name: Option<String>,
        /// Where its codes may be sent. Repeat it to give the whole list
        #[arg(long = "redirect-uri", value_name = "URI")]
        redirect_uris: Option<Vec<String>>,
    },
    /// Delete a client, and end its grants
    Remove { id: OAuthClientId },
}

impl RunAction for ClientAction {
    async fn run(self, api: &ManagementApi) -> anyhow::Result<Printer> {
        let path = |id: OAuthClientId| format!("/oauth-clients/{id}");
        Ok(match self {
            Self::Add { name, redirect_uris, user, agent } => {
                let new = json!({"name": name, "redirect_uris": redirect_uris, "user": user, "agent": agent});
                let client = api.send(Method::POST, "/oauth-clients", &new).await?;
                let (details, secret) = (record(CLIENTS, &client), cell(&client["client_secret"]));
                Printer::new(format!("{details}\n\nIts secret, shown only this once:\n\n  {secret}"), client)
            }
            Self::List => Printer::list(CLIENTS, api.all("/oauth-clients").await?),
            Self::Show { id } => Printer::record(CLIENTS, api.get(&path(id)).await?),
            Self::Update { id, name, redirect_uris } => {
                let changes = given(json!({"name": name, "redirect_uris": redirect_uris}));
                Printer::record(CLIENTS, api.send(Method::PATCH, &path(id), &changes).await?)
            }
            Self::Remove { id } => api.delete(&path(id)).await.map(|()| Printer::removed(id))?,
        })
    }
}

#[derive(Subcommand)]
pub enum GrantAction {
    /// List your grants or, as an admin, everyone's
    List {
        /// Only this person's
        #[arg(long, value_name = "EMAIL")]
        user: Option<Email>,
    },
    /// End a grant, with all its tokens
    #[command(visible_alias = "remove")]
    Revoke { id: GrantId },
}

impl RunAction for GrantAction {
    async fn run(self, api: &ManagementApi) -> anyhow::Result<Printer> {
        Ok(match self {
            Self::List { user } => {
                Printer::list(GRANTS, api.first(usize::MAX, "/grants", &given(json!({"user": user}))).await?)
            }
            Self::Revoke { id } => api.delete(&format!("/grants/{id}")).await.map(|()| Printer::removed(id))?,
        })
    }
}
