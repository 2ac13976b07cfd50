//! Requests to a provider, and how they fail.

use std::time::Duration;

use base64::{Engine, engine::general_purpose::STANDARD};
use http::{
    HeaderValue, StatusCode,
    header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE},
};
use postern_egress::{Client, EgressError, EgressRequest};
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use serde_json::Value;
use url::{Url, form_urlencoded};

use crate::{Claims, Registration, TokenFault};

/// A person is waiting.
const TIMEOUT: Duration = Duration::from_secs(8);
const MAX_REPLY_BYTES: usize = 256 * 1024;

/// Why a request to a provider failed, in words fit to show to whoever is signing in.
#[derive(Clone, Debug, thiserror::Error)]
pub enum ProviderFault {
    #[error("the identity provider does not answer: {0}")]
    Down(String),
    #[error("the identity provider cannot be used: {0}")]
    Unusable(String),
    #[error("the identity provider does not accept this client's id and secret")]
    WrongSecret,
    /// Of a code or a refresh token.
    #[error("the identity provider no longer accepts this sign-in")]
    Ended,
    #[error(transparent)]
    Token(#[from] TokenFault),
}

#[derive(Deserialize)]
pub(crate) struct TokenResponse {
    pub access_token: SecretString,
    pub id_token: Option<String>,
    pub refresh_token: Option<SecretString>,
}

/// A body that is not JSON is null.
pub(crate) async fn fetch_json(
    http: &Client,
    mut request: EgressRequest,
) -> Result<(StatusCode, Value), ProviderFault> {
    let down = |cause: EgressError| ProviderFault::Down(cause.to_string());
    request.headers.insert(ACCEPT, HeaderValue::from_static("application/json"));
    let response = http.send(EgressRequest { timeout: TIMEOUT, ..request }).await.map_err(down)?;
    let status = response.status();
    if status.is_server_error() || status == StatusCode::TOO_MANY_REQUESTS {
        return Err(ProviderFault::Down(format!("its status was {status}")));
    }
    let body = response.read_at_most(MAX_REPLY_BYTES).await.map_err(down)?;
    Ok((status, serde_json::from_slice(&body).unwrap_or_default()))
}

/// The standard lets the secret go in a header or in the body, and a client is often registered for only one.
pub(crate) async fn request_tokens(
    http: &Client,
    endpoint: &Url,
    client: Registration<'_>,
    grant: &[(&str, &str)],
) -> Result<TokenResponse, ProviderFault> {
    let (id, secret) = (client.settings.client_id.as_str(), client.secret.expose_secret());
    let encoded = [id, secret].map(|text| String::from_iter(form_urlencoded::byte_serialize(text.as_bytes())));
    let mut in_header = form(endpoint, grant);
    authorize(&mut in_header, &format!("Basic {}", STANDARD.encode(encoded.join(":"))))?;
    match read_tokens(fetch_json(http, in_header).await?) {
        Err(ProviderFault::WrongSecret) => {
            let in_body = form(endpoint, &[grant, &[("client_id", id), ("client_secret", secret)]].concat());
            read_tokens(fetch_json(http, in_body).await?)
        }
        outcome => outcome,
    }
}

/// Asks the provider's UserInfo endpoint for claims. `None` if the provider does not take the token there.
pub(crate) async fn request_user_info(
    http: &Client,
    endpoint: &Url,
    access_token: &SecretString,
) -> Result<Option<Claims>, ProviderFault> {
    let mut request = EgressRequest::get(endpoint.clone());
    authorize(&mut request, &format!("Bearer {}", access_token.expose_secret()))?;
    let (status, claims) = fetch_json(http, request).await?;
    Ok((status.is_success() && claims.is_object()).then_some(Claims(claims)))
}

fn read_tokens((status, reply): (StatusCode, Value)) -> Result<TokenResponse, ProviderFault> {
    if status.is_success() {
        return TokenResponse::deserialize(reply)
            .map_err(|_| ProviderFault::Unusable("its reply holds no tokens".into()));
    }
    Err(match reply["error"].as_str() {
        Some("invalid_grant") => ProviderFault::Ended,
        code if code == Some("invalid_client") || status == StatusCode::UNAUTHORIZED => ProviderFault::WrongSecret,
        code => ProviderFault::Unusable(format!("it gave no tokens, but {:.80}", code.unwrap_or(status.as_str()))),
    })
}

fn form(endpoint: &Url, fields: &[(&str, &str)]) -> EgressRequest {
    let body = form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish();
    let mut request = EgressRequest::post(endpoint.clone(), body);
    request.headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/x-www-form-urlencoded"));
    request
}

fn authorize(request: &mut EgressRequest, credential: &str) -> Result<(), ProviderFault> {
    let unfit = |_| ProviderFault::Unusable("its access token does not fit in a header".into());
    let mut value = HeaderValue::from_str(credential).map_err(unfit)?;
    value.set_sensitive(true);
    request.headers.insert(AUTHORIZATION, value);
    Ok(())
}
