//! Asking a token server for an access token, and keeping it for as long as it is good.

use std::time::Duration;

use http::{HeaderValue, StatusCode, header};
use parking_lot::Mutex;
use postern_domain::{Clock, Timestamp};
use postern_egress::{Client, EgressError, EgressRequest};
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;
use url::{Url, form_urlencoded};

use crate::{
    fault::{FaultKind, RemoteFault},
    refusal::{shortened, without_secrets},
};

const MAX_REPLY_BYTES: usize = 64 * 1024;
/// For a token that comes with no lifetime. One that dies sooner is replaced when the remote refuses it.
const ASSUMED_LIFETIME: Duration = Duration::from_secs(300);
const LONGEST_LIFETIME: Duration = Duration::from_secs(24 * 3600);

/// One remote's token. Calls that need it at the same time share one request, and its outcome whatever that is.
#[derive(Default)]
pub(crate) struct TokenCache {
    latest: Mutex<LatestFetch>,
    fetching: tokio::sync::Mutex<()>,
}

#[derive(Default)]
struct LatestFetch {
    /// How many have ended.
    number: u64,
    outcome: Option<Result<CachedToken, RemoteFault>>,
}

struct CachedToken {
    value: SecretString,
    renew_at: Timestamp,
}

impl LatestFetch {
    fn good_token(&self, now: Timestamp) -> Option<&SecretString> {
        let token = self.outcome.as_ref()?.as_ref().ok()?;
        (token.renew_at > now).then_some(&token.value)
    }

    fn shared_outcome(&self) -> Option<Result<SecretString, RemoteFault>> {
        Some(self.outcome.as_ref()?.as_ref().map(|token| token.value.clone()).map_err(RemoteFault::clone))
    }
}

impl TokenCache {
    pub(super) fn is_good(&self, now: Timestamp) -> bool {
        self.latest.lock().good_token(now).is_some()
    }

    pub(super) async fn get<F>(&self, clock: &Clock, fetch: impl FnOnce() -> F) -> Result<SecretString, RemoteFault>
    where
        F: Future<Output = Result<IssuedToken, RemoteFault>>,
    {
        let seen = {
            let latest = self.latest.lock();
            if let Some(token) = latest.good_token(clock.now()) {
                return Ok(token.clone());
            }
            latest.number
        };
        let _fetching = self.fetching.lock().await;
        if let Some(outcome) =
            Some(self.latest.lock()).filter(|latest| latest.number > seen).and_then(|latest| latest.shared_outcome())
        {
            return outcome;
        }
        let asked_at = clock.now();
        let issued = Box::pin(fetch()).await;
        let outcome = issued.as_ref().map(|issued| issued.value.clone()).map_err(RemoteFault::clone);
        let token = issued
            .map(|IssuedToken { value, lifetime }| CachedToken { value, renew_at: asked_at + lifetime.mul_f32(0.8) });
        let mut latest = self.latest.lock();
        *latest = LatestFetch { number: latest.number + 1, outcome: Some(token) };
        outcome
    }

    /// Leaves a token alone that another call has fetched in the meantime.
    pub(super) fn forget(&self, refused: &SecretString) {
        let is_refused = |token: &CachedToken| token.value.expose_secret() == refused.expose_secret();
        self.latest.lock().outcome.take_if(|outcome| outcome.as_ref().is_ok_and(is_refused));
    }
}

pub(super) struct TokenRequest<'a> {
    pub(super) url: &'a Url,
    pub(super) form: Vec<(&'a str, &'a str)>,
    pub(super) authorization: Option<HeaderValue>,
    /// What the server's error must not repeat to a caller.
    pub(super) secrets: &'a [&'a str],
}

pub(super) struct IssuedToken {
    value: SecretString,
    lifetime: Duration,
}

/// A token server's answer without a token.
pub(super) struct TokenDenial {
    pub(super) status: StatusCode,
    /// Its error code and description, redacted.
    reason: String,
}

impl TokenRequest<'_> {
    /// The outer error is a server that did not answer.
    pub(super) async fn send(&self, http: &Client) -> Result<Result<IssuedToken, TokenDenial>, RemoteFault> {
        let form = form_urlencoded::Serializer::new(String::new()).extend_pairs(&self.form).finish();
        let mut request = EgressRequest::post(self.url.clone(), form);
        request.headers.insert(header::CONTENT_TYPE, HeaderValue::from_static("application/x-www-form-urlencoded"));
        request.headers.insert(header::ACCEPT, HeaderValue::from_static("application/json"));
        request.headers.extend(self.authorization.clone().map(|value| (header::AUTHORIZATION, value)));
        let response = http.send(request).await.map_err(no_answer)?;
        let status = response.status();
        let body = response.read_at_most(MAX_REPLY_BYTES).await.map_err(no_answer)?;
        let reply: Value = serde_json::from_slice(&body).unwrap_or_default();
        Ok(match reply["access_token"].as_str().filter(|_| status.is_success()) {
            Some(token) => Ok(IssuedToken { value: token.into(), lifetime: lifetime(&reply["expires_in"]) }),
            None => Err(TokenDenial { status, reason: self.reason_in(&reply) }),
        })
    }

    fn reason_in(&self, reply: &Value) -> String {
        // RFC 6749's two members, then Okta's, then those of Google's APIs.
        let members = ["/error", "/error_description", "/errorCode", "/errorSummary", "/error/message"];
        let said = Vec::from_iter(members.into_iter().filter_map(|member| reply.pointer(member)?.as_str()));
        if said.is_empty() {
            return "no token".into();
        }
        let host = self.url.host_str().unwrap_or_default();
        shortened(without_secrets(&said.join(": "), host, self.secrets.iter().copied()))
    }
}

/// Some servers write the seconds as a string.
fn lifetime(expires_in: &Value) -> Duration {
    let seconds = expires_in.as_f64().or_else(|| expires_in.as_str()?.parse().ok());
    let lifetime = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    lifetime.unwrap_or(ASSUMED_LIFETIME).min(LONGEST_LIFETIME)
}

impl TokenDenial {
    /// The server did not recognise the client, or the way in which it proved itself.
    pub(super) fn is_about_client(&self) -> bool {
        self.status == StatusCode::UNAUTHORIZED || self.reason.starts_with("invalid_client")
    }
}

impl From<TokenDenial> for RemoteFault {
    fn from(TokenDenial { status, reason }: TokenDenial) -> Self {
        let may_pass = status.is_server_error() || status == StatusCode::TOO_MANY_REQUESTS;
        let kind = if may_pass { FaultKind::Unavailable } else { FaultKind::Refused };
        Self::new(kind, format!("the OAuth token server answered HTTP {status}: {reason}"))
    }
}

/// However the request for a token failed, the remote itself has seen nothing.
fn no_answer(error: EgressError) -> RemoteFault {
    let kind = if RemoteFault::from(error).may_pass() { FaultKind::Unavailable } else { FaultKind::Refused };
    RemoteFault::new(kind, format!("no OAuth token could be fetched: {error}"))
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use futures_util::future::join_all;

    use super::*;

    #[tokio::test]
    async fn calls_that_wait_for_one_token_share_its_failure_and_a_later_call_asks_again() {
        let (cache, clock, requests) = (TokenCache::default(), Clock::system(), Cell::new(0));
        let refuse = || async {
            requests.set(requests.get() + 1);
            // Lets the other calls begin.
            tokio::task::yield_now().await;
            Err(RemoteFault::new(FaultKind::Refused, format!("refusal {}", requests.get())))
        };
        let call = async || cache.get(&clock, refuse).await.unwrap_err().reason;

        assert_eq!(join_all((0..8).map(|_| call())).await, ["refusal 1"; 8]);
        assert_eq!(call().await, "refusal 2");
    }
}
