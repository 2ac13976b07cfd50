//! Access tokens by OAuth 2's client credentials grant.

use std::time::Duration;

use base64::{Engine, engine::general_purpose::STANDARD};
use http::{HeaderValue, header};
use postern_domain::{Clock, Timestamp};
use postern_egress::{Client, Request, Response};
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use serde_json::Value;
use tokio::sync::Mutex;
use url::{Url, form_urlencoded};

use crate::fault::{Fault, FaultKind};

const MAX_REPLY_BYTES: usize = 64 * 1024;
/// For a token that comes with no lifetime. One that dies sooner is replaced when the remote refuses it.
const ASSUMED_LIFETIME: Duration = Duration::from_secs(300);
const LONGEST_LIFETIME: Duration = Duration::from_secs(24 * 3600);
/// The codes of RFC 6749, section 5.2. Nothing else that the server says is passed on.
const ERROR_CODES: [&str; 6] = [
    "invalid_request",
    "invalid_client",
    "invalid_grant",
    "unauthorized_client",
    "unsupported_grant_type",
    "invalid_scope",
];

pub(crate) struct Grant<'a> {
    pub(crate) token_url: &'a Url,
    pub(crate) client_id: &'a str,
    pub(crate) client_secret: &'a SecretString,
    pub(crate) scope: Option<&'a str>,
}

/// One remote's token. The lock is held while fetching, so that simultaneous calls share one request.
#[derive(Default)]
pub(crate) struct TokenCache(Mutex<Option<Token>>);

struct Token {
    value: SecretString,
    renew_at: Timestamp,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct TokenReply {
    access_token: Option<SecretString>,
    /// Some servers write it as a string.
    expires_in: Value,
    error: Value,
}

#[derive(Clone, Copy)]
enum SecretIn {
    Header,
    Body,
}

impl TokenCache {
    pub(crate) async fn get(&self, grant: Grant<'_>, http: &Client, clock: &Clock) -> Result<SecretString, Fault> {
        let mut cached = self.0.lock().await;
        let token = match cached.take() {
            Some(token) if token.renew_at > clock.now() => token,
            _ => Box::pin(grant.fetch(http, clock)).await?,
        };
        Ok(cached.insert(token).value.clone())
    }

    /// Leaves a token alone that another call has fetched in the meantime.
    pub(crate) async fn forget(&self, refused: &SecretString) {
        self.0.lock().await.take_if(|token| token.value.expose_secret() == refused.expose_secret());
    }
}

impl Grant<'_> {
    async fn fetch(&self, http: &Client, clock: &Clock) -> Result<Token, Fault> {
        let asked_at = clock.now();
        let mut response = self.ask(http, SecretIn::Header).await?;
        // The standard allows both, and a client is often registered for only one.
        if matches!(response.status().as_u16(), 400 | 401) {
            response = self.ask(http, SecretIn::Body).await?;
        }
        let status = response.status();
        let body = response.read_at_most(MAX_REPLY_BYTES).await.map_err(no_token)?;
        let reply: TokenReply = serde_json::from_slice(&body).unwrap_or_default();
        let Some(value) = reply.access_token.filter(|_| status.is_success()) else {
            let is_passing = status.is_server_error() || status == http::StatusCode::TOO_MANY_REQUESTS;
            let kind = if is_passing { FaultKind::Unavailable } else { FaultKind::Refused };
            let code = ERROR_CODES.into_iter().find(|code| *code == reply.error).unwrap_or("no token");
            return Err(Fault::new(kind, format!("the OAuth token server answered HTTP {status}: {code}")));
        };
        let seconds = reply.expires_in.as_f64().or_else(|| reply.expires_in.as_str()?.parse().ok());
        let lifetime = seconds
            .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok())
            .unwrap_or(ASSUMED_LIFETIME)
            .min(LONGEST_LIFETIME);
        Ok(Token { value, renew_at: asked_at + lifetime.mul_f32(0.8) })
    }

    async fn ask(&self, http: &Client, secret_in: SecretIn) -> Result<Response, Fault> {
        http.send(self.request(secret_in)).await.map_err(no_token)
    }

    fn request(&self, secret_in: SecretIn) -> Request {
        let credentials = [("client_id", self.client_id), ("client_secret", self.client_secret.expose_secret())];
        let mut form = form_urlencoded::Serializer::new(String::new());
        form.append_pair("grant_type", "client_credentials").extend_pairs(self.scope.map(|scope| ("scope", scope)));
        let mut headers = http::HeaderMap::new();
        headers.insert(header::CONTENT_TYPE, HeaderValue::from_static("application/x-www-form-urlencoded"));
        headers.insert(header::ACCEPT, HeaderValue::from_static("application/json"));
        match secret_in {
            SecretIn::Body => {
                form.extend_pairs(credentials);
            }
            SecretIn::Header => {
                let pair =
                    credentials.map(|(_, text)| String::from_iter(form_urlencoded::byte_serialize(text.as_bytes())));
                let basic = format!("Basic {}", STANDARD.encode(pair.join(":")));
                headers.insert(header::AUTHORIZATION, basic.try_into().expect("base64 is valid in a header"));
            }
        }
        Request { headers, ..Request::post(self.token_url.clone(), form.finish()) }
    }
}

/// However the request for a token failed, the remote itself has seen nothing.
fn no_token(error: postern_egress::EgressError) -> Fault {
    let kind = if Fault::from(error).may_pass() { FaultKind::Unavailable } else { FaultKind::Refused };
    Fault::new(kind, format!("no OAuth token could be fetched: {error}"))
}
