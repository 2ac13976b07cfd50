//! What proves to a remote who is calling. Every credential is one that an admin gave: none comes from the machine.

mod aws;
mod google;
mod oauth;
mod token;

use http::{HeaderName, HeaderValue, header::AUTHORIZATION};
use postern_domain::RemoteAuth;
use postern_egress::Request;
use secrecy::{ExposeSecret, SecretString};

pub use self::google::can_sign;
use self::oauth::Grant;
pub(crate) use self::token::TokenCache;
use crate::{
    fault::{Fault, FaultKind},
    link::{Link, Signing},
};

impl Link {
    /// Adds the fixed headers and the credential to a request for the registered origin. It comes last, since a
    /// signature covers the request as it stands. Returns the secret that the remote will see, if there is one.
    pub(crate) async fn authorize(&self, request: &mut Request) -> Result<Option<SecretString>, Fault> {
        if !self.is_at_origin(&request.url) {
            return Ok(None);
        }
        self.add_fixed_headers(request)?;
        let (clock, cache) = (&self.outbound.0.clock, &self.peer.token);
        let token = match &self.peer.remote.auth {
            RemoteAuth::None => return Ok(None),
            RemoteAuth::Aauth => return self.sign_as_agent(request).map(|()| None),
            RemoteAuth::Aws(key) => return aws::sign(request, key, clock.now()).map(|()| key.session_token.clone()),
            RemoteAuth::Header { name, value } => {
                let name = HeaderName::try_from(name).map_err(|_| unfit_for_a_header())?;
                return put_secret(request, name, value.expose_secret()).map(|()| Some(value.clone()));
            }
            RemoteAuth::Bearer { token } => token.clone(),
            RemoteAuth::OAuth2 { token_url, client_id, client_secret, scope, audience, resource } => {
                let wanted = [("scope", scope), ("audience", audience), ("resource", resource)];
                let grant = Grant { token_url, client_id, client_secret, wanted };
                cache.get(clock, || grant.fetch(&self.http)).await?
            }
            RemoteAuth::Google(account) => cache.get(clock, || google::fetch(account, &self.http, clock.now())).await?,
        };
        put_secret(request, AUTHORIZATION, &format!("Bearer {}", token.expose_secret()))?;
        Ok(Some(token))
    }

    /// Forgets a fetched token that the remote has refused. Says whether the 401 is worth one more attempt.
    pub(crate) async fn renew_credential(&self, refused: Option<&SecretString>) -> bool {
        let is_fetched = matches!(self.peer.remote.auth, RemoteAuth::OAuth2 { .. } | RemoteAuth::Google(_));
        let Some(refused) = refused.filter(|_| is_fetched) else { return false };
        self.peer.token.forget(refused).await;
        true
    }

    /// For a request that is known to go to the registered origin.
    pub(crate) fn add_fixed_headers(&self, request: &mut Request) -> Result<(), Fault> {
        let mut headers = self.peer.remote.options.headers.iter();
        headers.try_for_each(|(header, value)| put_secret(request, header.name().clone(), value.expose_secret()))
    }

    fn sign_as_agent(&self, request: &mut Request) -> Result<(), Fault> {
        let Some(Signing { identity, keys }) = &self.signing else { return Ok(()) };
        let Request { method, url, headers, body, .. } = request;
        self.outbound.0.signer.sign(identity, keys, method, url, headers, body).map_err(cannot_sign)
    }
}

fn put_secret(request: &mut Request, name: HeaderName, value: &str) -> Result<(), Fault> {
    let mut value = HeaderValue::try_from(value).map_err(|_| unfit_for_a_header())?;
    value.set_sensitive(true);
    request.headers.insert(name, value);
    Ok(())
}

fn unfit_for_a_header() -> Fault {
    Fault::new(FaultKind::Refused, "the credential holds characters that a header cannot")
}

fn cannot_sign(cause: impl std::fmt::Display) -> Fault {
    Fault::new(FaultKind::Refused, format!("the request cannot be signed: {cause}"))
}
