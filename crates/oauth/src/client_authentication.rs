//! Which client is at the token or the revocation endpoint.

use axum::http::{HeaderMap, header::AUTHORIZATION};
use base64::{Engine, engine::general_purpose::STANDARD};
use postern_directory::has_secret;
use postern_domain::{OAuthClient, Tenant};
use url::form_urlencoded;

use crate::{
    AuthorizationServer,
    client_documents::document_url,
    error::{OAuthError, OAuthErrorCode},
    parameters::Parameters,
};

/// A client that has shown its secret, if it has one.
pub(crate) struct ProvenClient {
    /// As its grants have it.
    pub id: String,
    /// `None` if its id is a URL.
    pub registration: Option<OAuthClient>,
}

impl AuthorizationServer {
    pub(crate) async fn authenticate_client(
        &self,
        tenant: &Tenant,
        headers: &HeaderMap,
        parameters: &Parameters,
    ) -> Result<ProvenClient, OAuthError> {
        let (id, secret) = credentials(headers, parameters)?;
        // Its document is not read again: a grant is bound to the URL, and PKCE to the one who asked.
        if document_url(&id).is_some() && secret.is_none() {
            return Ok(ProvenClient { id, registration: None });
        }
        let is_proven = |client: &OAuthClient| match &secret {
            Some(secret) => has_secret(client, secret),
            None => client.secret_digest.is_none(),
        };
        let client = self.registered_client(tenant, &id).await?.filter(is_proven);
        let client = client.ok_or_else(|| {
            OAuthErrorCode::InvalidClient.because("the client is unknown here, or its secret is wrong")
        })?;
        Ok(ProvenClient { id: client.id.to_string(), registration: Some(client) })
    }

    pub(crate) async fn registered_client(&self, tenant: &Tenant, id: &str) -> Result<Option<OAuthClient>, OAuthError> {
        let Ok(id) = id.parse() else { return Ok(None) };
        Ok(self.directory.oauth_client(tenant.id, id).await?)
    }
}

/// The id, and the secret if there is one.
fn credentials(headers: &HeaderMap, parameters: &Parameters) -> Result<(String, Option<String>), OAuthError> {
    let (id, secret) = (parameters.optional("client_id")?, parameters.optional("client_secret")?);
    let header = headers.get(AUTHORIZATION).and_then(|header| header.to_str().ok()?.split_once(' '));
    let Some((_, encoded)) = header.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("basic")) else {
        let id = id.ok_or_else(|| {
            OAuthErrorCode::InvalidClient.because("give `client_id` in the form, or by Basic authentication")
        })?;
        return Ok((id.into(), secret.map(Into::into)));
    };
    let (basic_id, basic_secret) = read_basic(encoded.trim())
        .ok_or_else(|| OAuthErrorCode::InvalidClient.because("the Basic credentials are malformed"))?;
    if id.is_some_and(|id| id != basic_id) || secret.is_some_and(|secret| secret != basic_secret) {
        return Err(
            OAuthErrorCode::InvalidRequest.because("the form and the Authorization header hold different credentials")
        );
    }
    Ok((basic_id, Some(basic_secret).filter(|secret| !secret.is_empty())))
}

/// OAuth form-encodes both halves.
fn read_basic(encoded: &str) -> Option<(String, String)> {
    let pair = String::from_utf8(STANDARD.decode(encoded).ok()?).ok()?;
    let decoded = |text: &str| form_urlencoded::parse(text.as_bytes()).map(|(name, _)| name).collect::<String>();
    pair.rsplit_once(':').map(|(id, secret)| (decoded(id), decoded(secret)))
}
