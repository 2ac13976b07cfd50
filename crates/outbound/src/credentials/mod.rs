//! What proves to a remote who is calling. Every credential is one that an admin gave: none comes from the machine.

mod aws;
mod caller_token;
mod google;
mod oauth;
mod token;

use http::{HeaderName, HeaderValue, header::AUTHORIZATION};
use postern_domain::{Clock, RemoteAuth};
use postern_egress::EgressRequest;
use secrecy::{ExposeSecret, SecretString};

pub use self::google::can_sign;
use self::oauth::TokenGrant;
pub(crate) use self::{
    caller_token::{CallerStatement, CallerTokens},
    token::TokenCache,
};
use crate::{
    fault::{FaultKind, RemoteFault},
    known_remote::KnownRemote,
    link::{Link, Signing},
};

/// An access token from a token server, if the remote takes those.
pub(crate) type FetchedToken = Option<SecretString>;

impl KnownRemote {
    /// Whether a call would first have to ask a token server.
    pub(crate) fn lacks_token(&self, clock: &Clock) -> bool {
        self.fetches_tokens() && !self.token.is_good(clock.now())
    }

    fn fetches_tokens(&self) -> bool {
        matches!(self.remote.auth, RemoteAuth::OAuth2 { .. } | RemoteAuth::Google(_))
    }
}

impl Link {
    /// The only part of authorising that may wait.
    pub(crate) async fn fetch_token(&self) -> Result<FetchedToken, RemoteFault> {
        let (clock, cache) = (&self.outbound.0.clock, &self.known.token);
        match &self.known.remote.auth {
            RemoteAuth::OAuth2 { token_url, client_id, client_secret, scope, audience, resource } => {
                let wanted = [("scope", scope), ("audience", audience), ("resource", resource)];
                let grant = TokenGrant { token_url, client_id, client_secret, wanted };
                cache.get(clock, || grant.fetch(&self.http)).await.map(Some)
            }
            RemoteAuth::Google(account) => {
                cache.get(clock, || google::fetch(account, &self.http, clock.now())).await.map(Some)
            }
            _ => Ok(None),
        }
    }

    /// Adds the fixed headers and the credential to a request for the registered origin. It comes last, since a
    /// signature covers the request as it stands. Returns the secret that the remote will see, if there is one.
    pub(crate) fn authorize(
        &self,
        request: &mut EgressRequest,
        fetched: FetchedToken,
    ) -> Result<Option<SecretString>, RemoteFault> {
        if !self.is_at_origin(&request.url) {
            return Ok(None);
        }
        self.add_fixed_headers(request)?;
        if let Some(caller) = &self.caller {
            let token = self.outbound.0.caller_tokens.token(caller, self.outbound.0.clock.now());
            request.headers.insert("postern-caller-token", token);
        }
        let token = match &self.known.remote.auth {
            RemoteAuth::None => None,
            RemoteAuth::Aauth | RemoteAuth::AauthAs { .. } => return self.sign_as_agent(request).map(|()| None),
            RemoteAuth::Aws(key) => {
                return aws::sign(request, key, self.outbound.0.clock.now()).map(|()| key.session_token.clone());
            }
            RemoteAuth::Header { name, value } => {
                let name = HeaderName::try_from(name).map_err(|_| unfit_for_a_header())?;
                return put_secret(request, name, value.expose_secret()).map(|()| Some(value.clone()));
            }
            RemoteAuth::Bearer { token } => Some(token.clone()),
            RemoteAuth::OAuth2 { .. } | RemoteAuth::Google(_) => fetched,
        };
        if let Some(token) = &token {
            put_secret(request, AUTHORIZATION, &format!("Bearer {}", token.expose_secret()))?;
        }
        Ok(token)
    }

    /// Forgets a fetched token that the remote has refused. Says whether the 401 is worth one more attempt.
    pub(crate) fn renew_credential(&self, refused: Option<&SecretString>) -> bool {
        let Some(refused) = refused.filter(|_| self.known.fetches_tokens()) else { return false };
        self.known.token.forget(refused);
        true
    }

    /// Adds the remote's fixed headers to a request that is known to go to the registered origin.
    pub(crate) fn add_fixed_headers(&self, request: &mut EgressRequest) -> Result<(), RemoteFault> {
        let mut headers = self.known.remote.options.headers.iter();
        headers.try_for_each(|(header, value)| put_secret(request, header.name().clone(), value.expose_secret()))
    }

    fn sign_as_agent(&self, request: &mut EgressRequest) -> Result<(), RemoteFault> {
        let Some(Signing { identity, keys }) = &self.signing else { return Ok(()) };
        let EgressRequest { method, url, headers, body, .. } = request;
        self.outbound.0.signer.sign(identity, keys, method, url, headers, body).map_err(cannot_sign)
    }
}

fn put_secret(request: &mut EgressRequest, name: HeaderName, value: &str) -> Result<(), RemoteFault> {
    let mut value = HeaderValue::try_from(value).map_err(|_| unfit_for_a_header())?;
    value.set_sensitive(true);
    request.headers.insert(name, value);
    Ok(())
}

fn unfit_for_a_header() -> RemoteFault {
    RemoteFault::new(FaultKind::Refused, "the credential holds characters that a header cannot")
}

fn cannot_sign(cause: impl std::fmt::Display) -> RemoteFault {
    RemoteFault::new(FaultKind::Refused, format!("the request cannot be signed: {cause}"))
}
