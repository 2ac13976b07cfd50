//! Each tenant as an OAuth 2.1 authorization server for its own MCP and A2A doors.
//!
//! This crate speaks the protocol. `directory` keeps clients, grants and tokens, `inbound` takes an access token as one
//! more proof of a caller, and the console, which knows who is signed in, shows the consent page.

mod authorization;
mod client_authentication;
mod client_documents;
mod error;
mod metadata;
mod parameters;
mod rate;
mod redirect;
mod registration;
mod resource;
mod revocation;
mod token;

use std::{net::IpAddr, sync::Arc};

use axum::{
    Router,
    extract::DefaultBodyLimit,
    http::{HeaderValue, header::CACHE_CONTROL},
    middleware::{from_fn_with_state, map_response},
    response::Response,
    routing::{get, post},
};
use postern_directory::Directory;
use postern_domain::{Clock, GrantId, OAuthClientId, PersonId, TenantId};
use postern_egress::Egress;
use postern_inbound::{Gate, resolve_tenant};

pub use crate::{
    authorization::{AuthorizationRequest, ClientOrigin, Unfit},
    metadata::{Endpoints, SCOPE, challenge},
    redirect::check_redirect_uris,
};
use crate::{
    client_documents::ClientDocuments,
    metadata::{REGISTRATION_PATH, RESOURCE_METADATA_PATH, REVOCATION_PATH, SERVER_METADATA_PATH, TOKEN_PATH},
    rate::PerMinute,
};

/// Far above any honest registration.
const MAX_BODY_BYTES: usize = 64 * 1024;

/// The OAuth 2.1 authorization server of every tenant.
#[derive(Clone)]
pub struct AuthorizationServer {
    directory: Directory,
    documents: ClientDocuments,
    rates: Arc<Rates>,
}

/// The rate limits of the OAuth endpoints. A hosted client's users share a few addresses, so only registration, which
/// has nothing else, is limited by address.
struct Rates {
    registrations: PerMinute<(TenantId, Option<IpAddr>)>,
    /// So that no registration is pushed out within minutes, before its client has been allowed.
    tenants_registrations: PerMinute<TenantId>,
    authorizations: PerMinute<PersonId>,
    refreshes: PerMinute<GrantId>,
    client_credentials: PerMinute<OAuthClientId>,
}

impl AuthorizationServer {
    pub fn new(directory: Directory, egress: &Egress, clock: Clock) -> Self {
        let rates = Rates {
            registrations: PerMinute::new(120),
            tenants_registrations: PerMinute::new(500),
            authorizations: PerMinute::new(60),
            refreshes: PerMinute::new(20),
            client_credentials: PerMinute::new(600),
        };
        Self { directory, documents: ClientDocuments::new(egress.strangers(), clock), rates: rates.into() }
    }
}

/// Every route but the authorization endpoint, which is a page of the console.
pub fn router(server: AuthorizationServer, gate: Gate) -> Router {
    Router::new()
        .route(SERVER_METADATA_PATH, get(metadata::of_server))
        .route(&format!("{SERVER_METADATA_PATH}/{{*path}}"), get(metadata::of_server))
        .route(RESOURCE_METADATA_PATH, get(metadata::of_resource))
        .route(&format!("{RESOURCE_METADATA_PATH}/{{*path}}"), get(metadata::of_resource))
        .route(REGISTRATION_PATH, post(registration::register))
        .route(TOKEN_PATH, post(token::issue))
        .route(REVOCATION_PATH, post(revocation::revoke))
        .route_layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
        .route_layer(map_response(keep_out_of_caches))
        .route_layer(from_fn_with_state(gate, resolve_tenant))
        .with_state(server)
}

/// Whether the path is one of [`router`]'s. They take no cookie, so any web page may call them.
pub fn serves(path: &str) -> bool {
    [REGISTRATION_PATH, TOKEN_PATH, REVOCATION_PATH].contains(&path)
        || [SERVER_METADATA_PATH, RESOURCE_METADATA_PATH].iter().any(|start| path.starts_with(start))
}

async fn keep_out_of_caches(mut response: Response) -> Response {
    response.headers_mut().insert(CACHE_CONTROL, HeaderValue::from_static("no-store"));
    response
}
