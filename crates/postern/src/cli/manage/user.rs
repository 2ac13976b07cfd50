//! `postern user`.

use clap::Subcommand;
use postern_domain::Email;
use reqwest::Method;
use serde_json::json;
use url::form_urlencoded::byte_serialize;

use super::{
    Run,
    api::{Api, given},
    output::{Fields, Output},
};

const FIELDS: Fields = &[
    ("Email", "/email"),
    ("Role", "/role"),
    ("Disabled", "/disabled"),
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
    /// Change a person's role, or disable them
    Update {
        email: Email,
        /// An admin manages the whole tenant, a member their own agents; a guest only calls
        #[arg(long, value_parser = ROLES)]
        role: Option<String>,
        /// Disabling a person ends their keys
        #[arg(long, value_name = "BOOL")]
        disabled: Option<bool>,
    },
    /// Delete a person and their keys
    Remove { email: Email },
}

impl Run for Action {
    async fn run(self, api: &Api) -> anyhow::Result<Output> {
        Ok(match self {
            Self::Add { email, role } => {
                Output::record(FIELDS, api.send(Method::POST, "/users", &json!({"email": email, "role": role})).await?)
            }
            Self::Invite { email } => {
                let invitation = api.send(Method::POST, &format!("{}/invitation", path(&email)), &json!({})).await?;
                Output::record(&[("Link", "/url"), ("For", "/email"), ("Expires", "/expires_at")], invitation)
            }
            Self::List { query } => {
                Output::list(FIELDS, api.first(usize::MAX, "/users", &given(json!({"query": query}))).await?)
            }
            Self::Show { email } => Output::record(FIELDS, api.get(&path(&email)).await?),
            Self::Update { email, role, disabled } => {
                let changes = given(json!({"role": role, "disabled": disabled}));
                Output::record(FIELDS, api.send(Method::PATCH, &path(&email), &changes).await?)
            }
            Self::Remove { email } => api.delete(&path(&email)).await.map(|()| Output::removed(email))?,
        })
    }
}

/// An address may hold `/`, `?` and `#`.
fn path(email: &Email) -> String {
    format!("/users/{}", byte_serialize(email.as_str().as_bytes()).collect::<String>())
}
