//! The documents through which others find a tenant's public keys.

use std::sync::Arc;

use axum::{
    Extension, Json,
    extract::State,
    http::{StatusCode, header::CACHE_CONTROL},
    response::{IntoResponse, Response},
};
use postern_aauth::{Issuer, Keyring};
use postern_domain::Tenant;
use postern_inbound::{Problem, Refusal};
use serde_json::Value;

use crate::{Doors, headers::OPEN_TO_PAGES};

pub async fn jwks(
    State(doors): State<Arc<Doors>>,
    Extension(tenant): Extension<Arc<Tenant>>,
) -> Result<Response, Problem> {
    let keys = doors.services.directory.signing_keys(tenant.id).await.map_err(Refusal::from)?;
    Ok(published(Keyring::new(&keys, doors.services.clock.now()).jwks()))
}

pub async fn agent_metadata(Extension(tenant): Extension<Arc<Tenant>>) -> Result<Response, Problem> {
    Ok(published(issuer(&tenant)?.agent_metadata()))
}

pub async fn resource_metadata(Extension(tenant): Extension<Arc<Tenant>>) -> Result<Response, Problem> {
    Ok(published(issuer(&tenant)?.resource_metadata()))
}

fn issuer(tenant: &Tenant) -> Result<Issuer, Problem> {
    Issuer::at(&tenant.public_url).map_err(|reason| Problem::new(StatusCode::NOT_FOUND, reason))
}

/// Cached for less time than a new key waits before it signs.
fn published(document: Value) -> Response {
    ([(CACHE_CONTROL, "max-age=60"), OPEN_TO_PAGES], Json(document)).into_response()
}
