//! What `a2a` agents and endpoints share: how their remote is described, and the result of testing it.

use std::{
    env,
    io::{self, IsTerminal},
    path::{Path, PathBuf},
};

use anyhow::{Context, ensure};
use clap::{Args, ValueEnum};
use postern_admin::{BackendInput, read_header_lines};
use postern_domain::AgentName;
use postern_server::text_file;
use secrecy::ExposeSecret;
use serde::Serialize;
use serde_json::{Value, json};

use super::{
    api::given,
    output::{Fields, Printer, cell, items, table},
};

const SECRET_VARIABLE: &str = "POSTERN_REMOTE_SECRET";
const SESSION_TOKEN_VARIABLE: &str = "POSTERN_REMOTE_SESSION_TOKEN";
const AUTO: &str = "auto";

const BACKENDS: Fields = &[("backend", "/url"), ("weight", "/weight"), ("open tasks", "/open_tasks")];

const TEST: Fields = &[
    ("Card", "/card_url"),
    ("Name", "/name"),
    ("Called at", "/call_url"),
    ("Protocol", "/protocol_version"),
    ("Binding", "/binding"),
    ("Streams", "/streaming"),
    ("Sends by", "/send"),
    ("Learnt", "/learnt"),
    ("Signs as", "/identity"),
    ("A call would work", "/ok"),
];

#[derive(Args)]
#[command(next_help_heading = "Reaching the remote", about = None)]
pub struct RemoteOptions {
    /// One of several servers, in the place of the URL. Weight 0 drains it. Repeat it to give the whole list
    #[arg(long = "backend", value_name = "URL [WEIGHT]", value_parser = backend)]
    backends: Option<Vec<Value>>,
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
    /// The OAuth 2 audience to ask for
    #[arg(long, requires = "token_url")]
    audience: Option<String>,
    /// The OAuth 2 resource to ask for
    #[arg(long, requires = "token_url")]
    resource: Option<String>,
    /// The AWS region
    #[arg(long, requires = "auth", required_if_eq("auth", "aws"))]
    region: Option<String>,
    /// The id of the AWS access key. A temporary key's token is read from POSTERN_REMOTE_SESSION_TOKEN
    #[arg(long, value_name = "ID", requires = "auth", required_if_eq("auth", "aws"))]
    access_key_id: Option<String>,
    /// The AWS service to sign for [default: bedrock-agentcore]
    #[arg(long, requires = "region")]
    service: Option<String>,
    /// With --auth aauth: sign as this agent, whoever calls
    #[arg(long, value_name = "AGENT", requires = "auth")]
    sign_as: Option<AgentName>,
    /// Whether each request carries a signed statement of who is calling
    #[arg(long, value_name = "BOOL")]
    caller_token: Option<bool>,
    /// The generation of A2A to speak; auto follows the card
    #[arg(long, value_name = "VERSION", value_parser = [AUTO, "0.3", "1.0"])]
    protocol: Option<String>,
    /// The binding to speak; auto follows the card
    #[arg(long, value_parser = [AUTO, "JSONRPC", "HTTP+JSON"], ignore_case = true)]
    binding: Option<String>,
    /// How a message is sent
    #[arg(long, value_name = "WAY", value_parser = [AUTO, "stream", "poll", "blocking"])]
    send: Option<String>,
    /// Lines of `Name: value` to send with each request, kept like the secret; - is standard input
    #[arg(long, value_name = "FILE")]
    headers_file: Option<PathBuf>,
    /// Forget the stored headers
    #[arg(long, conflicts_with = "headers_file")]
    no_headers: bool,
    /// Pass these headers of the caller's on
    #[arg(long = "forward-header", value_name = "NAME", value_delimiter = ',')]
    forward_headers: Option<Vec<String>>,
    /// Pass none of the caller's headers on
    #[arg(long, conflicts_with = "forward_headers")]
    no_forward_headers: bool,
    /// A header that carries one value for all requests of a context
    #[arg(long, value_name = "NAME")]
    session_header: Option<String>,
    /// Send no session header
    #[arg(long, conflicts_with = "session_header")]
    no_session_header: bool,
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
    /// No secret: requests are signed as the calling agent, or as --sign-as
    Aauth,
    /// AWS Signature Version 4, with --region and --access-key-id. The secret is the secret access key
    Aws,
    /// A Google service account. The secret is the text of its JSON key file
    Google,
}

fn backend(text: &str) -> anyhow::Result<Value> {
    Ok(json!(BackendInput::read(text)?))
}

/// A table of them, if there are any.
pub fn backends(remote: &Value) -> String {
    let rows = items(&remote["backends"]);
    if rows.is_empty() { String::new() } else { format!("\n\n{}", table(BACKENDS, rows)) }
}

impl RemoteOptions {
    pub fn has_backends(&self) -> bool {
        self.backends.is_some()
    }

    /// The fields of a remote that were given.
    pub fn fields(&self, url: Option<&str>) -> anyhow::Result<Value> {
        let auth = self.auth.map(|auth| self.auth(auth)).transpose()?;
        let mut fields = given(json!({
            "url": url,
            "backends": self.backends,
            "card_url": self.card_url,
            "auth": auth,
            "protocol": self.protocol,
            "binding": self.binding.as_deref().map(str::to_uppercase),
            "send": self.send,
            "headers": self.headers_file.as_deref().map(headers).transpose()?,
            "forward_headers": self.forward_headers,
            "session_header": self.session_header,
            "caller_token": self.caller_token,
        }));
        let is_auto = |choice: &Option<String>| choice.as_ref().is_some_and(|choice| choice.eq_ignore_ascii_case(AUTO));
        let resets = [
            ("protocol", is_auto(&self.protocol)),
            ("binding", is_auto(&self.binding)),
            ("headers", self.no_headers),
            ("forward_headers", self.no_forward_headers),
            ("session_header", self.no_session_header),
        ];
        for (field, _) in resets.into_iter().filter(|(_, is_reset)| *is_reset) {
            fields[field] = Value::Null;
        }
        Ok(fields)
    }

    /// With every option that was given, so that the server refuses one that does not fit the type.
    fn auth(&self, auth: Auth) -> anyhow::Result<Value> {
        let mut fields = json!({
            "type": auth,
            "name": self.header,
            "token_url": self.token_url,
            "client_id": self.client_id,
            "scope": self.scope,
            "audience": self.audience,
            "resource": self.resource,
            "region": self.region,
            "access_key_id": self.access_key_id,
            "service": self.service,
            "as": self.sign_as,
        });
        match auth {
            Auth::None | Auth::Aauth => {}
            Auth::Bearer => fields["token"] = secret()?.into(),
            Auth::Header => fields["value"] = secret()?.into(),
            Auth::Oauth2 => fields["client_secret"] = secret()?.into(),
            Auth::Aws => {
                fields["secret_access_key"] = secret()?.into();
                fields["session_token"] = env::var(SESSION_TOKEN_VARIABLE).ok().as_deref().map(str::trim).into();
            }
            Auth::Google => fields["service_account"] = secret()?.into(),
        }
        Ok(given(fields))
    }
}

pub fn secret() -> anyhow::Result<String> {
    secret_from(SECRET_VARIABLE, "the remote's")
}

/// Reads a secret from a variable or standard input, never from an argument: those are kept in the shell's history and
/// shown to the machine's other users.
pub fn secret_from(variable: &str, whose: &str) -> anyhow::Result<String> {
    let mut secret = env::var(variable).unwrap_or_default();
    if secret.is_empty() && !io::stdin().is_terminal() {
        secret = text_file::decode(io::stdin(), "standard input")?;
    }
    let secret = secret.trim();
    ensure!(!secret.is_empty(), "put {whose} secret in {variable}, or pipe it to standard input");
    Ok(secret.into())
}

fn headers(file: &Path) -> anyhow::Result<Value> {
    let headers = read_header_lines(&text_file::read(file)?).with_context(|| file.display().to_string())?;
    // An empty file is what a failed export leaves.
    ensure!(!headers.is_empty(), "{} holds no header; --no-headers forgets the stored ones", file.display());
    Ok(headers
        .into_iter()
        .map(|(name, value)| (name, json!(value.as_ref().map(ExposeSecret::expose_secret))))
        .collect())
}

pub fn test_result(result: Value) -> Printer {
    let problems: Vec<_> = items(&result["problems"]).iter().map(cell).collect();
    let failure = (!problems.is_empty()).then(|| format!("a call would fail: {}", problems.join("; ")));
    Printer::record(TEST, result).failing(failure)
}
