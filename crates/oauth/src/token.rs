//! The token endpoint.

use std::sync::Arc;

use axum::{
    Extension, Json,
    body::Bytes,
    extract::{State, rejection::BytesRejection},
    http::HeaderMap,
};
use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use postern_directory::Tokens;
use postern_domain::{Resource, Tenant};
use postern_store::directory::{StoredToken, TokenKind};
use secrecy::ExposeSecret;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::{
    AuthorizationServer, SCOPE,
    client_authentication::ProvenClient,
    error::{OAuthError, OAuthErrorCode},
    parameters::Parameters,
    resource,
};

struct TokenRequest<'a> {
    server: &'a AuthorizationServer,
    tenant: &'a Tenant,
    client: ProvenClient,
    parameters: &'a Parameters,
    resource: Option<Resource>,
}

pub(crate) async fn issue(
    State(server): State<AuthorizationServer>,
    Extension(tenant): Extension<Arc<Tenant>>,
    headers: HeaderMap,
    body: Result<Bytes, BytesRejection>,
) -> Result<Json<Value>, OAuthError> {
    let parameters = &Parameters::read(&body?);
    let grant_type = parameters.required("grant_type")?;
    let client = server.authenticate_client(&tenant, &headers, parameters).await?;
    let resource = resource::asked_for(&tenant, parameters)?;
    let request = TokenRequest { server: &server, tenant: &tenant, client, parameters, resource };
    let Tokens { access_token, refresh_token, life } = match grant_type {
        "authorization_code" => request.for_code().await?,
        "refresh_token" => request.for_refresh_token().await?,
        "client_credentials" => request.for_client().await?,
        _ => {
            return Err(OAuthErrorCode::UnsupportedGrantType
                .because("use authorization_code, refresh_token or client_credentials"));
        }
    };
    let mut issued = json!({
        "access_token": access_token.expose_secret(),
        "token_type": "Bearer",
        "expires_in": life.num_seconds(),
        "scope": SCOPE,
    });
    if let Some(token) = refresh_token {
        issued["refresh_token"] = token.expose_secret().into();
    }
    Ok(Json(issued))
}

impl TokenRequest<'_> {
    async fn for_code(&self) -> Result<Tokens, OAuthError> {
        let code = self.presented("code", TokenKind::Code).await?;
        // A verifier for a code without a challenge means that someone has stripped the challenge (RFC 9700, 4.8).
        let digest =
            self.parameters.optional("code_verifier")?.map(|verifier| URL_SAFE_NO_PAD.encode(Sha256::digest(verifier)));
        if digest != code.challenge {
            return Err(OAuthErrorCode::InvalidGrant.because("`code_verifier` does not match the code's challenge"));
        }
        let is_same_redirect = match (code.redirect_uri.as_deref(), self.parameters.optional("redirect_uri")?) {
            (Some(first), Some(repeated)) => first == repeated,
            // OAuth 2.1 leaves it out, since PKCE does its work.
            (Some(_), None) => code.challenge.is_some(),
            (None, _) => true,
        };
        if !is_same_redirect {
            return Err(OAuthErrorCode::InvalidGrant.because("`redirect_uri` is not the one that the code was sent to"));
        }
        self.exchange(&code).await
    }

    async fn for_refresh_token(&self) -> Result<Tokens, OAuthError> {
        let token = self.presented("refresh_token", TokenKind::Refresh).await?;
        // A thief must not be able to hide a reuse by using the rate up.
        if !self.server.directory.is_past_grace(&token) {
            self.server.rates.refreshes.spend(token.grant)?;
        }
        self.exchange(&token).await
    }

    async fn for_client(&self) -> Result<Tokens, OAuthError> {
        let unfit = || {
            OAuthErrorCode::UnauthorizedClient.because("an admin must register the client with a `user` or an `agent`")
        };
        let client = self.client.registration.as_ref().ok_or_else(unfit)?;
        self.server.rates.client_credentials.spend(client.id)?;
        let resource = self.resource.clone().unwrap_or_default();
        self.server.directory.grant_to_client(self.tenant.id, client, resource).await?.ok_or_else(unfit)
    }

    /// The code or the refresh token in the parameter `name`, if it is this client's.
    async fn presented(&self, name: &str, kind: TokenKind) -> Result<StoredToken, OAuthError> {
        match self.server.directory.find_grant(self.tenant.id, self.parameters.required(name)?).await? {
            Some((token, grant)) if token.kind == kind && grant.client_id == self.client.id => Ok(token),
            _ => Err(OAuthErrorCode::InvalidGrant
                .because(format_args!("the `{name}` has expired or been revoked, or is not this client's"))),
        }
    }

    async fn exchange(&self, spent: &StoredToken) -> Result<Tokens, OAuthError> {
        let resource = self.resource.clone().unwrap_or_else(|| spent.resource.clone());
        if !spent.resource.covers(&resource.0) {
            return Err(OAuthErrorCode::InvalidTarget.because("`resource` is not within what was granted"));
        }
        let tokens = self.server.directory.exchange_token(spent, resource).await?;
        tokens.ok_or_else(|| {
            OAuthErrorCode::InvalidGrant.because("it has been used already, so its grant has ended; sign in again")
        })
    }
}
