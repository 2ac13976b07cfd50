//! The revocation endpoint (RFC 7009). Revoking any of a grant's tokens ends the grant.

use std::sync::Arc;

use axum::{
    Extension,
    body::Bytes,
    extract::{State, rejection::BytesRejection},
    http::request::Parts,
};
use postern_domain::{Actor, Tenant};
use postern_inbound::client_address;

use crate::{
    AuthorizationServer,
    error::{OAuthError, OAuthErrorCode},
    parameters::Parameters,
};

pub(crate) async fn revoke(
    State(server): State<AuthorizationServer>,
    Extension(tenant): Extension<Arc<Tenant>>,
    request: Parts,
    body: Result<Bytes, BytesRejection>,
) -> Result<(), OAuthError> {
    let parameters = Parameters::read(&body?);
    let client = server.authenticate_client(&tenant, &request.headers, &parameters).await?;
    // A token that does not work is as good as revoked.
    let Some((_, grant)) = server.directory.find_grant(tenant.id, parameters.required("token")?).await? else {
        return Ok(());
    };
    if grant.client_id != client.id {
        return Err(OAuthErrorCode::InvalidGrant.because("the token is not this client's"));
    }
    let actor = Actor { address: client_address(&request), ..Actor::default() };
    Ok(server.directory.end_grant(tenant.id, &actor, grant.id).await?)
}
