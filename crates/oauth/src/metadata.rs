//! How a client finds its way from a door's URL: the challenge, and the two documents that it leads to.

use std::sync::Arc;

use axum::{
    Extension, Json,
    http::{HeaderValue, StatusCode, Uri},
};
use postern_domain::Tenant;
use serde_json::{Value, json};

use crate::resource::{self, MCP_DOOR};

pub(crate) const SERVER_METADATA_PATH: &str = "/.well-known/oauth-authorization-server";
pub(crate) const RESOURCE_METADATA_PATH: &str = "/.well-known/oauth-protected-resource";
const AUTHORIZATION_PATH: &str = "/console/authorize";
pub(crate) const TOKEN_PATH: &str = "/oauth/token";
pub(crate) const REGISTRATION_PATH: &str = "/oauth/register";
pub(crate) const REVOCATION_PATH: &str = "/oauth/revoke";

/// The only scope. What a caller may call is for allow-lists to say.
pub const SCOPE: &str = "call";
/// Without `private_key_jwt`, so that a client that prefers it falls back to `none`.
const AUTHENTICATION_METHODS: [&str; 3] = ["none", "client_secret_basic", "client_secret_post"];

/// The URLs that a card names.
pub struct Endpoints {
    pub authorization: String,
    pub token: String,
    pub metadata: String,
}

impl Endpoints {
    pub fn of(tenant: &Tenant) -> Self {
        let [authorization, token, metadata] =
            [AUTHORIZATION_PATH, TOKEN_PATH, SERVER_METADATA_PATH].map(|path| tenant.url(path));
        Self { authorization, token, metadata }
    }
}

/// The `WWW-Authenticate` of a 401 at the door at `path`.
pub fn challenge(tenant: &Tenant, path: &str, had_token: bool) -> HeaderValue {
    let (url, error) = (tenant.url(RESOURCE_METADATA_PATH), if had_token { ", error=\"invalid_token\"" } else { "" });
    let challenge = format!("Bearer resource_metadata=\"{url}{path}\", scope=\"{SCOPE}\"{error}");
    challenge.try_into().expect("a URL is valid in a header")
}

/// Serves the authorization server's metadata (RFC 8414).
pub(crate) async fn of_server(Extension(tenant): Extension<Arc<Tenant>>, uri: Uri) -> Result<Json<Value>, StatusCode> {
    if !below(&tenant, &uri, SERVER_METADATA_PATH).is_empty() {
        return Err(StatusCode::NOT_FOUND);
    }
    Ok(Json(json!({
        "issuer": tenant.public_url,
        "authorization_endpoint": tenant.url(AUTHORIZATION_PATH),
        "token_endpoint": tenant.url(TOKEN_PATH),
        "registration_endpoint": tenant.url(REGISTRATION_PATH),
        "revocation_endpoint": tenant.url(REVOCATION_PATH),
        "scopes_supported": [SCOPE, "offline_access"],
        "response_types_supported": ["code"],
        "response_modes_supported": ["query"],
        "grant_types_supported": ["authorization_code", "refresh_token", "client_credentials"],
        "code_challenge_methods_supported": ["S256"],
        "token_endpoint_auth_methods_supported": AUTHENTICATION_METHODS,
        "revocation_endpoint_auth_methods_supported": AUTHENTICATION_METHODS,
        "client_id_metadata_document_supported": true,
        "authorization_response_iss_parameter_supported": true,
    })))
}

/// Serves a protected resource's metadata (RFC 9728). It does not tell whether an agent exists.
pub(crate) async fn of_resource(
    Extension(tenant): Extension<Arc<Tenant>>,
    uri: Uri,
) -> Result<Json<Value>, StatusCode> {
    let door = Some(below(&tenant, &uri, RESOURCE_METADATA_PATH)).filter(|path| !path.is_empty()).unwrap_or(MCP_DOOR);
    if !resource::is_door(door) {
        return Err(StatusCode::NOT_FOUND);
    }
    Ok(Json(json!({
        "resource": tenant.url(door),
        "authorization_servers": [tenant.public_url],
        "scopes_supported": [SCOPE],
        "bearer_methods_supported": ["header"],
    })))
}

/// What follows a well-known path, less the public URL's own path, which both standards put there.
fn below<'a>(tenant: &Tenant, uri: &'a Uri, well_known: &str) -> &'a str {
    let rest = uri.path().strip_prefix(well_known).unwrap_or_default().trim_end_matches('/');
    let own = tenant.public_url.as_url().path().trim_end_matches('/');
    rest.strip_prefix(own).filter(|door| door.is_empty() || resource::is_door(door)).unwrap_or(rest)
}
