//! What the audit log says about a remote. Never a secret.

use postern_domain::{AwsKey, Remote, RemoteAuth, RemoteOptions, SendMode, ServiceAccount};
use secrecy::{ExposeSecret, SecretString};
use serde_json::{Value, json};
use url::{Position, Url};

pub(crate) fn remote_values(remote: &Remote) -> Value {
    let RemoteOptions { protocol, binding, send, headers, forward_headers, session_header, backends, caller_token } =
        &remote.options;
    let backends = backends.iter().map(|backend| json!({"url": without_query(&backend.url), "weight": backend.weight}));
    let card_url = remote.card_url.as_ref().map(without_query);
    let url = (!remote.is_behind_connectors()).then(|| without_query(&remote.url));
    with_those_set(
        json!({"url": url, "card_url": card_url, "auth": auth_values(&remote.auth)}),
        [
            ("protocol", json!(protocol)),
            ("binding", json!(binding)),
            ("send", json!(Some(send).filter(|send| **send != SendMode::Auto))),
            ("headers", json!(Vec::from_iter(headers.keys()))),
            ("forward_headers", json!(forward_headers)),
            ("session_header", json!(session_header)),
            ("backends", backends.collect()),
            ("caller_token", json!(caller_token.then_some(true))),
        ],
    )
}

pub(crate) fn auth_values(auth: &RemoteAuth) -> Value {
    match auth {
        RemoteAuth::None => json!({"type": "none"}),
        RemoteAuth::Bearer { .. } => json!({"type": "bearer"}),
        RemoteAuth::Header { name, .. } => json!({"type": "header", "name": name}),
        RemoteAuth::OAuth2 { token_url, client_id, scope, audience, resource, .. } => with_those_set(
            json!({"type": "oauth2", "token_url": without_query(token_url), "client_id": client_id, "scope": scope}),
            [("audience", json!(audience)), ("resource", json!(resource))],
        ),
        RemoteAuth::Aauth => json!({"type": "aauth"}),
        RemoteAuth::AauthAs { agent } => json!({"type": "aauth", "as": agent}),
        RemoteAuth::Aws(AwsKey { region, service, access_key_id, .. }) => {
            json!({"type": "aws", "region": region, "service": service, "access_key_id": access_key_id})
        }
        RemoteAuth::Google(ServiceAccount { client_email, token_url, .. }) => {
            json!({"type": "google", "client_email": client_email, "token_url": without_query(token_url)})
        }
    }
}

/// Adds the fields that are neither null nor empty, as most remotes set none of them.
fn with_those_set(mut values: Value, fields: impl IntoIterator<Item = (&'static str, Value)>) -> Value {
    for (field, value) in fields.into_iter().filter(|(_, value)| !value.is_null() && *value != json!([])) {
        values[field] = value;
    }
    values
}

/// Whether the credential, or a fixed header that both have, has another secret.
pub(crate) fn replaces_secret(old: &Remote, new: &Remote) -> bool {
    let mut kept = old.options.headers.iter().filter_map(|(name, old)| Some((old, new.options.headers.get(name)?)));
    replaces_credential(&old.auth, &new.auth) || kept.any(|(old, new)| old.expose_secret() != new.expose_secret())
}

pub(crate) fn replaces_credential(old: &RemoteAuth, new: &RemoteAuth) -> bool {
    let [old_secrets, new_secrets] = [old, new].map(|auth| auth.secrets().map(SecretString::expose_secret));
    old.secret().is_some() && new.secret().is_some() && old_secrets.ne(new_secrets)
}

/// Cuts the query off a URL, since some services take their key there.
pub(crate) fn without_query(url: &Url) -> &str {
    &url[..Position::AfterPath]
}
