//! `postern sign-in`.

use anyhow::Context;
use clap::{Args, Subcommand, builder::BoolishValueParser};
use postern_domain::GroupName;
use reqwest::Method;
use serde_json::{Map, Value, json};

use super::{
    RunAction,
    api::{ManagementApi, given},
    output::{Fields, Printer, cell, record},
    remote::secret_from,
};

const SECRET_VARIABLE: &str = "POSTERN_CLIENT_SECRET";

const FIELDS: Fields = &[
    ("Issuer", "/issuer"),
    ("Client id", "/client_id"),
    ("Scopes", "/scopes"),
    ("Groups claim", "/groups_claim"),
    ("Required claims", "/require_claims"),
    ("Creates accounts", "/create_accounts"),
    ("Admin groups", "/admin_groups"),
    ("Passwords", "/passwords"),
];

#[derive(Subcommand)]
pub enum Action {
    /// Show the provider, and the redirect URI to register there
    Show,
    /// Set the provider up, or change what is named. A new client or secret is tested first
    #[command(after_help = "Example:
  postern sign-in set --issuer https://login.example.com --client-id postern --create-accounts on < secret.txt")]
    Set(Box<SignInOptions>),
    /// Remove the provider. Everyone then signs in with a password
    Remove,
}

#[derive(Args)]
pub struct SignInOptions {
    /// Exactly as in its tokens' iss claim
    #[arg(long, value_name = "URL", requires = "client_id")]
    issuer: Option<String>,
    /// Postern's id there. The secret is then read from POSTERN_CLIENT_SECRET, or else from standard input
    #[arg(long, value_name = "ID")]
    client_id: Option<String>,
    /// The scopes to ask for; with none, those that the provider lists are chosen
    #[arg(long, value_name = "SCOPE", value_delimiter = ',', num_args = 0..)]
    scopes: Option<Vec<String>>,
    /// The claim that holds a person's groups [default: groups]
    #[arg(long, value_name = "CLAIM")]
    groups_claim: Option<String>,
    /// What each person's token must say; replaces the list
    #[arg(long = "require-claims", value_name = "CLAIM=VALUE", value_parser = claim, num_args = 0..)]
    require_claims: Option<Vec<(String, Value)>>,
    /// Whether a first sign-in makes a member's account [default: off]
    #[arg(long, value_name = "on|off", value_parser = BoolishValueParser::new())]
    create_accounts: Option<bool>,
    /// The groups whose people are the admins; replaces the list
    #[arg(long, value_name = "GROUP", num_args = 0..)]
    admin_groups: Option<Vec<GroupName>>,
    /// Whether anyone but the operator may sign in with a password [default: on]
    #[arg(long, value_name = "on|off", value_parser = BoolishValueParser::new())]
    passwords: Option<bool>,
}

impl RunAction for Action {
    async fn run(self, api: &ManagementApi) -> anyhow::Result<Printer> {
        let save = async |sign_in: Value| api.send(Method::PATCH, "/settings", &json!({"sign_in": sign_in})).await;
        let settings = match self {
            Self::Show => api.get("/settings").await?,
            Self::Set(changes) => save(changes.over(api.get("/settings").await?["sign_in"].take())?).await?,
            Self::Remove => save(Value::Null).await?,
        };
        let provider = match &settings["sign_in"] {
            Value::Null => "There is no provider, so people sign in with passwords.".into(),
            sign_in => record(FIELDS, sign_in),
        };
        let text = format!("{provider}\n\nThe redirect URI is {}/console/sso/callback", cell(&settings["public_url"]));
        Ok(Printer::new(text, settings))
    }
}

impl SignInOptions {
    fn over(self, mut stored: Value) -> anyhow::Result<Value> {
        let secret = self.client_id.as_ref().map(|_| secret_from(SECRET_VARIABLE, "the client's")).transpose()?;
        let changes = given(json!({
            "issuer": self.issuer,
            "client_id": self.client_id,
            "client_secret": secret,
            "scopes": self.scopes,
            "groups_claim": self.groups_claim,
            "require_claims": self.require_claims.map(Map::from_iter),
            "create_accounts": self.create_accounts,
            "admin_groups": self.admin_groups,
            "passwords": self.passwords,
        }));
        for (field, value) in changes.as_object().into_iter().flatten() {
            stored[field] = value.clone();
        }
        stored.get("issuer").context("there is no provider yet; give --issuer and --client-id")?;
        Ok(stored)
    }
}

pub fn claim(text: &str) -> anyhow::Result<(String, Value)> {
    let (claim, value) = text.split_once('=').context("write it as CLAIM=VALUE, such as hd=example.com")?;
    Ok((claim.into(), value.into()))
}
