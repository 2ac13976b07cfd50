//! A remote's credential: checked on the way in, and never shown again.

use axum::http::HeaderName;
use postern_domain::RemoteAuth;
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize};
use url::Url;
use utoipa::ToSchema;

use crate::{
    Error,
    input::{line, web_url},
};

const MAX_SECRET_BYTES: usize = 8 * 1024;

/// These frame or route a request, or say who is calling, so no credential may pose as one.
const RESERVED_HEADERS: [&str; 12] = [
    "accept",
    "accept-encoding",
    "connection",
    "expect",
    "host",
    "keep-alive",
    "proxy-authorization",
    "proxy-connection",
    "te",
    "trailer",
    "transfer-encoding",
    "upgrade",
];
const RESERVED_HEADER_PREFIXES: [&str; 5] = ["a2a-", "content-", "postern-", "signature", "x-a2a-"];

#[derive(Debug, Deserialize, ToSchema)]
#[serde(tag = "type", rename_all = "lowercase", try_from = "AuthFields")]
pub enum AuthInput {
    None {},
    Bearer {
        #[schema(value_type = String, write_only)]
        token: SecretString,
    },
    Header {
        name: String,
        #[schema(value_type = String, write_only)]
        value: SecretString,
    },
    /// The client credentials grant.
    Oauth2 {
        token_url: String,
        client_id: String,
        #[schema(value_type = String, write_only)]
        client_secret: SecretString,
        scope: Option<String>,
    },
    /// Signed as the calling agent.
    Aauth {},
}

#[derive(Clone, Debug, Serialize, ToSchema)]
#[serde(tag = "type", rename_all = "lowercase")]
pub enum AuthView {
    None,
    Bearer,
    Header { name: String },
    Oauth2 { token_url: Url, client_id: String, scope: Option<String> },
    Aauth,
}

/// Read flat, because serde cannot say where inside a tagged enum a fault lies.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a credential with a `type`")]
struct AuthFields {
    #[serde(rename = "type")]
    kind: AuthKind,
    token: Option<SecretString>,
    name: Option<String>,
    value: Option<SecretString>,
    token_url: Option<String>,
    client_id: Option<String>,
    client_secret: Option<SecretString>,
    scope: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum AuthKind {
    None,
    Bearer,
    Header,
    Oauth2,
    Aauth,
}

impl TryFrom<AuthFields> for AuthInput {
    type Error = &'static str;

    fn try_from(fields: AuthFields) -> Result<Self, &'static str> {
        let AuthFields { kind, token, name, value, token_url, client_id, client_secret, scope } = fields;
        match (kind, token, (name, value), (token_url, client_id, client_secret, scope)) {
            (AuthKind::None, None, (None, None), (None, None, None, None)) => Ok(Self::None {}),
            (AuthKind::Aauth, None, (None, None), (None, None, None, None)) => Ok(Self::Aauth {}),
            (AuthKind::Bearer, Some(token), (None, None), (None, None, None, None)) => Ok(Self::Bearer { token }),
            (AuthKind::Header, None, (Some(name), Some(value)), (None, None, None, None)) => {
                Ok(Self::Header { name, value })
            }
            (AuthKind::Oauth2, None, (None, None), (Some(token_url), Some(client_id), Some(client_secret), scope)) => {
                Ok(Self::Oauth2 { token_url, client_id, client_secret, scope })
            }
            (AuthKind::None | AuthKind::Aauth, ..) => Err("`none` and `aauth` take no other field"),
            (AuthKind::Bearer, ..) => Err("`bearer` takes `token`, and no other field"),
            (AuthKind::Header, ..) => Err("`header` takes `name` and `value`, and no other field"),
            (AuthKind::Oauth2, ..) => {
                Err("`oauth2` takes `token_url`, `client_id`, `client_secret` and perhaps `scope`, and no other field")
            }
        }
    }
}

impl TryFrom<AuthInput> for RemoteAuth {
    type Error = Error;

    fn try_from(input: AuthInput) -> Result<Self, Error> {
        Ok(match input {
            AuthInput::None {} => Self::None,
            AuthInput::Bearer { token } => Self::Bearer { token: header_value("auth.token", token)? },
            AuthInput::Header { name, value } => {
                Self::Header { name: header(name)?, value: header_value("auth.value", value)? }
            }
            AuthInput::Oauth2 { token_url, client_id, client_secret, scope } => {
                line("auth.client_id", &client_id)?;
                scope.iter().try_for_each(|scope| line("auth.scope", scope))?;
                let token_url = web_url("auth.token_url", &token_url)?;
                Self::OAuth2 {
                    token_url,
                    client_id,
                    client_secret: secret("auth.client_secret", client_secret)?,
                    scope,
                }
            }
            AuthInput::Aauth {} => Self::Aauth,
        })
    }
}

/// A secret travels in a header, where a line break would start another.
fn secret(field: &'static str, secret: SecretString) -> Result<SecretString, Error> {
    let text = secret.expose_secret();
    if text.trim().is_empty() || text.len() > MAX_SECRET_BYTES || text.contains(char::is_control) {
        return Err(Error::invalid(
            field,
            format!("use 1 to {MAX_SECRET_BYTES} bytes, with no line break or control character"),
        ));
    }
    Ok(secret)
}

fn header_value(field: &'static str, value: SecretString) -> Result<SecretString, Error> {
    if !value.expose_secret().is_ascii() {
        return Err(Error::invalid(
            field,
            "a header holds only ASCII; was a curly quote or an ellipsis pasted with it?",
        ));
    }
    secret(field, value)
}

fn header(name: String) -> Result<String, Error> {
    let field = "auth.name";
    line(field, &name)?;
    let parsed: HeaderName =
        name.parse().map_err(|_| Error::invalid(field, "use a header's name, such as X-Api-Key"))?;
    let lower = parsed.as_str();
    if RESERVED_HEADERS.contains(&lower) || RESERVED_HEADER_PREFIXES.iter().any(|prefix| lower.starts_with(prefix)) {
        return Err(Error::invalid(
            field,
            format!("{name} belongs to HTTP, A2A or Postern itself; choose another header"),
        ));
    }
    Ok(name)
}

impl From<&RemoteAuth> for AuthView {
    fn from(auth: &RemoteAuth) -> Self {
        match auth.clone() {
            RemoteAuth::None => Self::None,
            RemoteAuth::Bearer { .. } => Self::Bearer,
            RemoteAuth::Header { name, .. } => Self::Header { name },
            RemoteAuth::OAuth2 { token_url, client_id, scope, .. } => Self::Oauth2 { token_url, client_id, scope },
            RemoteAuth::Aauth => Self::Aauth,
        }
    }
}
