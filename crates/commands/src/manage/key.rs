//! `postern key`.

use clap::{Args, Subcommand};
use postern_domain::{AgentName, Email, KeyId, Timestamp};
use reqwest::Method;
use serde_json::{Value, json};

use super::{
    RunAction,
    api::{ManagementApi, future, given},
    output::{Fields, Printer, cell, record},
};

const FIELDS: Fields = &[
    ("Id", "/id"),
    ("User", "/user"),
    ("Agent", "/agent"),
    ("Scope", "/scope"),
    ("Label", "/label"),
    ("Made by", "/created_by"),
    ("Expires", "/expires_at"),
    ("Last used", "/last_used_at"),
    ("Expired", "/expired"),
];

#[derive(Subcommand)]
pub enum Action {
    /// Make a key for a person or an agent. It is shown once
    #[command(mut_group("HolderOptions", |group| group.required(true)))]
    Create {
        #[command(flatten)]
        holder: HolderOptions,
        /// `call` is for A2A and MCP; `manage` is for these commands, and only for people
        #[arg(long, default_value = "call", value_parser = ["call", "manage"])]
        scope: String,
        #[command(flatten)]
        details: KeyOptions,
    },
    /// List keys, without their secrets
    List {
        #[command(flatten)]
        holder: HolderOptions,
        /// Only those with this in their holder's name or their label
        query: Option<String>,
        /// Only those that this person made
        #[arg(long, value_name = "EMAIL")]
        created_by: Option<Email>,
    },
    /// Show a key, without its secret
    Show { id: KeyId },
    /// Change a key's label or expiry
    Update {
        id: KeyId,
        /// Let it work until it is revoked
        #[arg(long, conflicts_with = "expires")]
        no_expiry: bool,
        #[command(flatten)]
        details: KeyOptions,
    },
    /// Revoke a key, and end the streams that use it
    #[command(visible_alias = "remove")]
    Revoke { id: KeyId },
}

#[derive(Args)]
#[group(multiple = false)]
pub struct HolderOptions {
    /// The person who holds it
    #[arg(long, value_name = "EMAIL")]
    user: Option<Email>,
    /// The agent that holds it
    #[arg(long, value_name = "NAME")]
    agent: Option<AgentName>,
}

#[derive(Args)]
pub struct KeyOptions {
    /// A note on what it is for
    #[arg(long, value_name = "TEXT")]
    label: Option<String>,
    /// When it stops working: a time, a date, or a span from now such as 90d
    #[arg(long, value_name = "WHEN", value_parser = future)]
    expires: Option<Timestamp>,
}

impl RunAction for Action {
    async fn run(self, api: &ManagementApi) -> anyhow::Result<Printer> {
        Ok(match self {
            Self::Create { holder: HolderOptions { user, agent }, scope, details: KeyOptions { label, expires } } => {
                let new = json!({"user": user, "agent": agent, "scope": scope, "label": label, "expires_at": expires});
                let key = api.send(Method::POST, "/keys", &new).await?;
                let text =
                    format!("{}\n\nThe key, shown only this once:\n\n  {}", record(FIELDS, &key), cell(&key["key"]));
                Printer::new(text, key)
            }
            Self::List { holder: HolderOptions { user, agent }, query, created_by } => {
                let filter = given(json!({"user": user, "agent": agent, "query": query, "created_by": created_by}));
                Printer::list(FIELDS, api.first(usize::MAX, "/keys", &filter).await?)
            }
            Self::Show { id } => Printer::record(FIELDS, api.get(&path(id)).await?),
            Self::Update { id, no_expiry, details } => {
                let mut changes = given(json!({"label": details.label, "expires_at": details.expires}));
                if no_expiry {
                    changes["expires_at"] = Value::Null;
                }
                Printer::record(FIELDS, api.send(Method::PATCH, &path(id), &changes).await?)
            }
            Self::Revoke { id } => api.delete(&path(id)).await.map(|()| Printer::removed(id))?,
        })
    }
}

fn path(id: KeyId) -> String {
    format!("/keys/{id}")
}
