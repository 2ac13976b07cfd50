//! What `a2a` agents and endpoints share: how their remote is described, and the result of testing it.

use std::{
    env,
    io::{self, IsTerminal},
};

use anyhow::ensure;
use clap::{Args, ValueEnum};
use serde::Serialize;
use serde_json::{Value, json};

use super::{
    api::given,
    output::{Fields, Output, cell, items},
};
use crate::text_file;

const SECRET_VARIABLE: &str = "POSTERN_REMOTE_SECRET";

const TEST: Fields = &[
    ("Card", "/card_url"),
    ("Name", "/name"),
    ("Protocol", "/protocol_version"),
    ("Binding", "/binding"),
    ("Streams", "/streaming"),
    ("Signs as", "/identity"),
    ("A call would work", "/ok"),
];

#[derive(Args)]
#[command(next_help_heading = "Reaching the remote", about = None)]
pub struct RemoteOptions {
    /// Where its card is, if that is not a usual place
    #[arg(long, value_name = "URL")]
    card_url: Option<String>,
    /// How to prove ourselves. The secret is read from POSTERN_REMOTE_SECRET, or else from standard input
    #[arg(long, value_name = "TYPE")]
    auth: Option<Auth>,
    /// The header that carries the secret
    #[arg(long, value_name = "NAME", requires = "auth", required_if_eq("auth", "header"))]
    header: Option<String>,
    /// The OAuth 2 token endpoint
    #[arg(long, value_name = "URL", requires = "auth", required_if_eq("auth", "oauth2"))]
    token_url: Option<String>,
    /// The OAuth 2 client's id
    #[arg(long, value_name = "ID", requires = "auth", required_if_eq("auth", "oauth2"))]
    client_id: Option<String>,
    /// The OAuth 2 scope to ask for
    #[arg(long, requires = "token_url")]
    scope: Option<String>,
}

#[derive(Clone, Copy, Serialize, ValueEnum)]
#[serde(rename_all = "lowercase")]
enum Auth {
    /// No credential
    None,
    /// The secret as a bearer token
    Bearer,
    /// The secret in the header that --header names
    Header,
    /// OAuth 2 client credentials, with --token-url and --client-id
    Oauth2,
    /// No secret: requests are signed as the calling agent
    Aauth,
}

impl RemoteOptions {
    /// The fields of a remote that were given.
    pub fn fields(&self, url: Option<&str>) -> anyhow::Result<Value> {
        let auth = self.auth.map(|auth| self.auth(auth)).transpose()?;
        Ok(given(json!({"url": url, "card_url": self.card_url, "auth": auth})))
    }

    /// With every option that was given, so that the server refuses one that does not fit the type.
    fn auth(&self, auth: Auth) -> anyhow::Result<Value> {
        let Self { header, token_url, client_id, scope, .. } = self;
        let mut fields =
            json!({"type": auth, "name": header, "token_url": token_url, "client_id": client_id, "scope": scope});
        match auth {
            Auth::None | Auth::Aauth => {}
            Auth::Bearer => fields["token"] = secret()?.into(),
            Auth::Header => fields["value"] = secret()?.into(),
            Auth::Oauth2 => fields["client_secret"] = secret()?.into(),
        }
        Ok(given(fields))
    }
}

/// Never an argument: those are kept in the shell's history and shown to the machine's other users.
fn secret() -> anyhow::Result<String> {
    let mut secret = env::var(SECRET_VARIABLE).unwrap_or_default();
    if secret.is_empty() && !io::stdin().is_terminal() {
        secret = text_file::decode(io::stdin(), "standard input")?;
    }
    let secret = secret.trim();
    ensure!(!secret.is_empty(), "put the remote's secret in {SECRET_VARIABLE}, or pipe it to standard input");
    Ok(secret.into())
}

pub fn test_result(result: Value) -> Output {
    let problems: Vec<_> = items(&result["problems"]).iter().map(cell).collect();
    let failure = (!problems.is_empty()).then(|| format!("a call would fail: {}", problems.join("; ")));
    Output::record(TEST, result).failing(failure)
}
