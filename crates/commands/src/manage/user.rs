//! `postern user`.

use anyhow::ensure;
use clap::{Args, Subcommand};
use postern_domain::{Email, GroupName};
use reqwest::Method;
use serde::Serialize;
use serde_json::json;
use url::form_urlencoded::byte_serialize;

use super::{
    RunAction,
    api::{ManagementApi, given},
    output::{Fields, Printer, cell, items},
};
use crate::client;

const FIELDS: Fields = &[
    ("Email", "/email"),
    ("Role", "/role"),
    ("Disabled", "/disabled"),
    ("Groups", "/groups"),
    ("Linked", "/linked"),
    ("Added", "/created_at"),
    ("Invited until", "/invitation_expires_at"),
];

const ROLES: [&str; 3] = ["admin", "member", "guest"];

#[derive(Subcommand)]
pub enum Action {
    /// Add a person; `postern key create --user` then gives them a key
    Add {
        email: Email,
        /// An admin manages the whole tenant, a member their own agents; a guest only calls
        #[arg(long, default_value = "member", value_parser = ROLES)]
        role: String,
        /// Put them in this group; may be repeated
        #[arg(long = "group", value_name = "NAME")]
        groups: Option<Vec<GroupName>>,
    },
    /// Print a link that sets a person's console password, once; this is also how a lost one is reset
    #[command(visible_alias = "reset-password")]
    Invite { email: Email },
    /// List the tenant's people
    List {
        /// Only those with this in their email address
        query: Option<String>,
    },
    /// Show a person
    Show { email: Email },
    /// Change a person's role or groups, or disable them
    Update {
        email: Email,
        /// An admin manages the whole tenant, a member their own agents; a guest only calls
        #[arg(long, value_parser = ROLES)]
        role: Option<String>,
        /// Disabling a person ends their keys, sign-ins and grants, and the keys that they made for agents
        #[arg(long, value_name = "BOOL")]
        disabled: Option<bool>,
        /// A group of theirs, beside the provider's. Repeat it to give the whole list
        #[arg(long = "group", value_name = "NAME")]
        groups: Option<Vec<GroupName>>,
        /// Leave them only the provider's groups
        #[arg(long, conflicts_with = "groups")]
        no_groups: bool,
        /// Forget who they are at the provider, so that the next sign-in with their address links the account
        #[arg(long)]
        unlink: bool,
        #[command(flatten)]
        departure: DepartureOptions,
    },
    /// Give all of a person's agents to someone else
    HandOver {
        email: Email,
        /// The new owner
        #[arg(long, value_name = "EMAIL")]
        to: Email,
        /// Also revoke every key of those agents
        #[arg(long)]
        revoke_keys: bool,
    },
    /// Delete a person, their keys and grants, and the keys that they made for agents
    Remove {
        email: Email,
        #[command(flatten)]
        departure: DepartureOptions,
    },
}

#[derive(Args, Serialize)]
pub struct DepartureOptions {
    /// Leave the keys that they made for agents; `postern key list --created-by EMAIL` shows them
    #[arg(long)]
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    keep_agent_keys: bool,
    /// For the operator: the admin who takes over, who must have joined
    #[arg(long, value_name = "EMAIL")]
    #[serde(skip_serializing_if = "Option::is_none")]
    successor: Option<Email>,
}

impl RunAction for Action {
    async fn run(self, api: &ManagementApi) -> anyhow::Result<Printer> {
        Ok(match self {
            Self::Add { email, role, groups } => {
                let new = given(json!({"email": email, "role": role, "groups": groups}));
                Printer::record(FIELDS, api.send(Method::POST, "/users", &new).await?)
            }
            Self::Invite { email } => {
                let invitation = api.send(Method::POST, &format!("{}/invitation", path(&email)), &json!({})).await?;
                Printer::record(&[("Link", "/url"), ("For", "/email"), ("Expires", "/expires_at")], invitation)
            }
            Self::List { query } => {
                Printer::list(FIELDS, api.first(usize::MAX, "/users", &given(json!({"query": query}))).await?)
            }
            Self::Show { email } => Printer::record(FIELDS, api.get(&path(&email)).await?),
            Self::Update { email, role, disabled, groups, no_groups, unlink, departure } => {
                if disabled == Some(true) || role.as_ref().is_some_and(|role| role != "admin") {
                    departure.require_successor(api, &email).await?;
                }
                let mut changes = json!(departure);
                (changes["role"], changes["disabled"]) = (json!(role), json!(disabled));
                (changes["groups"], changes["linked"]) =
                    (json!(groups.or(no_groups.then(Vec::new))), json!(unlink.then_some(false)));
                let changes = given(changes);
                Printer::record(FIELDS, api.send(Method::PATCH, &path(&email), &changes).await?)
            }
            Self::HandOver { email, to, revoke_keys } => {
                let wanted = json!({"to": to, "revoke_keys": revoke_keys});
                let handed = api.send(Method::POST, &format!("{}/hand-over", path(&email)), &wanted).await?;
                let agents = if items(&handed["agents"]).is_empty() { "none".into() } else { cell(&handed["agents"]) };
                Printer::new(format!("Agents given to {to}: {agents}."), handed)
            }
            Self::Remove { email, departure } => {
                departure.require_successor(api, &email).await?;
                let made = api.first(usize::MAX, "/keys", &json!({"created_by": email})).await?;
                client::send(api.request(Method::DELETE, &path(&email))?.query(&departure)).await?;
                for key in made.iter().filter(|key| key["agent"].is_string() && !departure.keep_agent_keys) {
                    eprintln!(
                        "warning: @{} has lost the key {}, which {email} made",
                        cell(&key["agent"]),
                        cell(&key["id"])
                    );
                }
                Printer::removed(email)
            }
        })
    }
}

impl DepartureOptions {
    /// The API would choose one by itself. A tenant's only admin is left to its refusal.
    async fn require_successor(&self, api: &ManagementApi, email: &Email) -> anyhow::Result<()> {
        if self.successor.is_some() || api.get(&path(email)).await?["operator"] != true {
            return Ok(());
        }
        let people = api.all("/users").await?;
        let admins = people
            .iter()
            .filter(|user| user["role"] == "admin" && user["disabled"] == false && user["operator"] == false);
        let admins = Vec::from_iter(admins.map(|admin| cell(&admin["email"]))).join(", ");
        ensure!(admins.is_empty(), "{email} is the operator; name who takes over with --successor: {admins}");
        Ok(())
    }
}

/// An address may hold `/`, `?` and `#`.
fn path(email: &Email) -> String {
    format!("/users/{}", byte_serialize(email.as_str().as_bytes()).collect::<String>())
}
