//! Dynamic client registration (RFC 7591).

use std::{
    net::{IpAddr, Ipv6Addr},
    sync::Arc,
};

use axum::{
    Extension, Json,
    body::Bytes,
    extract::{State, rejection::BytesRejection},
    http::{StatusCode, request::Parts},
};
use postern_directory::ClientTerms;
use postern_domain::Tenant;
use postern_inbound::client_address;
use secrecy::ExposeSecret;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    AuthorizationServer, check_redirect_uris,
    error::{OAuthError, OAuthErrorCode},
};

const MAX_NAME_CHARACTERS: usize = 100;

/// What a client says of itself, here or in its metadata document. The rest is ignored.
#[derive(Deserialize)]
pub(crate) struct ClientMetadata {
    pub client_id: Option<String>,
    client_name: Option<String>,
    #[serde(default)]
    pub redirect_uris: Vec<String>,
    pub token_endpoint_auth_method: Option<String>,
    grant_types: Option<Vec<String>>,
}

impl ClientMetadata {
    /// The client's name: short, on one line, and with nothing that turns the text around it backwards.
    pub fn name(&self) -> String {
        let is_shown = |character: &char| {
            !character.is_control()
                && !matches!(character, '\u{200b}'..='\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
        };
        let name: String =
            self.client_name.iter().flat_map(|name| name.chars()).filter(is_shown).take(MAX_NAME_CHARACTERS).collect();
        if name.trim().is_empty() { "Unnamed client".into() } else { name.trim().into() }
    }
}

pub(crate) async fn register(
    State(server): State<AuthorizationServer>,
    Extension(tenant): Extension<Arc<Tenant>>,
    request: Parts,
    body: Result<Bytes, BytesRejection>,
) -> Result<(StatusCode, Json<Value>), OAuthError> {
    let client: ClientMetadata = serde_json::from_slice(&body?).map_err(|cause| {
        OAuthErrorCode::InvalidClientMetadata
            .because(format_args!("send the metadata as JSON: {:.200}", cause.to_string()))
    })?;
    if client.grant_types.as_ref().is_some_and(|types| !types.iter().any(|kind| kind == "authorization_code")) {
        let advice = "`grant_types` must hold authorization_code; an admin registers a client for client_credentials";
        return Err(OAuthErrorCode::InvalidClientMetadata.because(advice));
    }
    if client.redirect_uris.is_empty() {
        return Err(OAuthErrorCode::InvalidRedirectUri.because("give `redirect_uris`"));
    }
    check_redirect_uris(&client.redirect_uris).map_err(|cause| OAuthErrorCode::InvalidRedirectUri.because(cause))?;
    // The standard lets a server put a method of its own in the place of one that it lacks.
    let method = match client.token_endpoint_auth_method.as_deref() {
        None | Some("client_secret_basic") => "client_secret_basic",
        Some("client_secret_post") => "client_secret_post",
        Some(_) => "none",
    };
    server.rates.registrations.spend((tenant.id, client_address(&request).map(subscriber)))?;
    server.rates.tenants_registrations.spend(tenant.id)?;

    let terms = ClientTerms { name: client.name(), redirect_uris: client.redirect_uris };
    let (client, secret) = server.directory.register_dynamic_client(tenant.id, terms, method != "none").await?;
    let mut registered = json!({
        "client_id": client.id,
        "client_id_issued_at": client.created_at.timestamp(),
        "client_name": client.name,
        "redirect_uris": client.redirect_uris,
        "token_endpoint_auth_method": method,
        "grant_types": ["authorization_code", "refresh_token"],
        "response_types": ["code"],
    });
    if let Some(secret) = secret {
        (registered["client_secret"], registered["client_secret_expires_at"]) =
            (secret.expose_secret().into(), 0.into());
    }
    Ok((StatusCode::CREATED, Json(registered)))
}

/// One subscriber has a whole /64 of IPv6.
fn subscriber(address: IpAddr) -> IpAddr {
    match address {
        IpAddr::V4(_) => address,
        IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() & (u128::MAX << 64)).into(),
    }
}
