//! The code flow with PKCE and a nonce, and asking again later with the refresh token.

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use postern_domain::{SignInSettings, Subject, Tenant, random_bytes};
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use url::Url;

use crate::{
    Claims, ProviderFault, Providers, TokenFault,
    exchange::{TokenResponse, request_tokens, request_user_info},
    metadata::Metadata,
};

const USUAL_SCOPES: [&str; 3] = ["openid", "email", "profile"];
/// Asked for too, of a provider that lists them.
const WELCOME_SCOPES: [&str; 2] = ["groups", "offline_access"];
const GOOGLE: &str = "https://accounts.google.com";

/// A tenant as its provider's client.
#[derive(Clone, Copy)]
pub struct Registration<'a> {
    pub tenant: &'a Tenant,
    pub settings: &'a SignInSettings,
    pub secret: &'a SecretString,
    pub redirect_uri: &'a str,
}

/// What ties a provider's answer to the browser that asked. It must be kept from everyone else.
#[derive(Deserialize, Serialize)]
pub struct Attempt {
    pub state: String,
    nonce: String,
    verifier: String,
}

/// What a provider says of someone who has finished signing in.
pub struct SignedIn {
    pub subject: Subject,
    pub claims: Claims,
    pub refresh_token: Option<SecretString>,
}

/// What a provider answers to a refresh token.
pub struct Renewal {
    /// `None` unless the provider has said anew all that the tenant goes by.
    pub claims: Result<Option<Claims>, ProviderFault>,
    /// If it has replaced the last.
    pub refresh_token: Option<SecretString>,
}

impl Providers {
    /// Where to send the browser.
    pub async fn begin_sign_in(&self, client: Registration<'_>) -> Result<(Url, Attempt), ProviderFault> {
        let Registration { tenant, settings, redirect_uri, .. } = client;
        let metadata = self.metadata(tenant, &settings.issuer).await?;
        let attempt = Attempt { state: random_text(), nonce: random_text(), verifier: random_text() };
        let mut url = metadata.authorization_endpoint.clone();
        url.query_pairs_mut().extend_pairs([
            ("response_type", "code"),
            ("client_id", &settings.client_id),
            ("redirect_uri", redirect_uri),
            ("scope", &scopes(settings, &metadata).join(" ")),
            ("state", &attempt.state),
            ("nonce", &attempt.nonce),
            ("code_challenge", &URL_SAFE_NO_PAD.encode(Sha256::digest(&attempt.verifier))),
            ("code_challenge_method", "S256"),
        ]);
        // Its way of asking for a refresh token.
        if settings.issuer == GOOGLE {
            url.query_pairs_mut().append_pair("access_type", "offline");
        }
        Ok((url, attempt))
    }

    /// Redeems the code of an answer whose `state` is the attempt's. `named_issuer` is its `iss`.
    pub async fn finish_sign_in(
        &self,
        client: Registration<'_>,
        attempt: &Attempt,
        code: &str,
        named_issuer: Option<&str>,
    ) -> Result<SignedIn, ProviderFault> {
        let (http, issuer) = (self.client(client.tenant), &client.settings.issuer);
        let metadata = self.metadata(client.tenant, issuer).await?;
        if named_issuer.map_or(metadata.authorization_response_iss_parameter_supported, |named| named != issuer) {
            return Err(ProviderFault::Unusable("the answer does not name it as its issuer".into()));
        }
        let grant = code_grant(code, client.redirect_uri, &attempt.verifier);
        let issued = request_tokens(&http, &metadata.token_endpoint, client, &grant).await?;
        let token = issued.id_token.as_ref().ok_or_else(|| ProviderFault::Unusable("it gave no ID token".into()))?;
        let mut claims = self.read_id_token(client, token).await?;
        if let Some(more) = self.user_info(client, &metadata, &issued).await? {
            claims.complete_with(more);
        }
        if claims.text("nonce") != Some(&attempt.nonce) {
            return Err(TokenFault::BadClaim("nonce".into()).into());
        }
        let id = claims.subject()?.ok_or_else(|| TokenFault::BadClaim("sub".into()))?.into();
        Ok(SignedIn { subject: Subject { issuer: issuer.clone(), id }, claims, refresh_token: issued.refresh_token })
    }

    /// Asks the provider again, with a refresh token. Fails with [`ProviderFault::Ended`] once the provider has ended
    /// the person's session, or removed them.
    pub async fn renew_sign_in(
        &self,
        client: Registration<'_>,
        refresh_token: &SecretString,
    ) -> Result<Renewal, ProviderFault> {
        let metadata = self.metadata(client.tenant, &client.settings.issuer).await?;
        let grant = [("grant_type", "refresh_token"), ("refresh_token", refresh_token.expose_secret())];
        let issued = request_tokens(&self.client(client.tenant), &metadata.token_endpoint, client, &grant).await?;
        // The old token may be spent by now, so nothing that fails from here on may lose the new one.
        let claims = self.read_renewal(client, &metadata, &issued).await;
        Ok(Renewal { claims, refresh_token: issued.refresh_token })
    }

    /// Tries all that can be tried without a person: the metadata, the keys, and the secret with a made-up code.
    pub async fn test_sign_in(&self, client: Registration<'_>) -> Result<(), ProviderFault> {
        let Registration { tenant, settings, redirect_uri, .. } = client;
        let metadata = self.fetch_metadata(tenant, &settings.issuer).await?;
        self.test_keys(tenant, &settings.issuer).await.map_err(TokenFault::Keys)?;
        let made_up = random_text();
        let grant = code_grant(&made_up, redirect_uri, &made_up);
        match request_tokens(&self.client(tenant), &metadata.token_endpoint, client, &grant).await {
            Err(fault @ (ProviderFault::WrongSecret | ProviderFault::Down(_))) => Err(fault),
            _ => Ok(()),
        }
    }

    async fn read_id_token(
        &self,
        Registration { tenant, settings, .. }: Registration<'_>,
        token: &str,
    ) -> Result<Claims, TokenFault> {
        let (claims, _) = self.verify(tenant, &settings.issuer, &settings.client_id, token).await?;
        let is_anothers = claims.text("azp").is_some_and(|party| party != settings.client_id);
        if is_anothers { Err(TokenFault::WrongAudience) } else { Ok(claims) }
    }

    /// The claims that a provider gives only when it is asked for them.
    async fn user_info(
        &self,
        client: Registration<'_>,
        metadata: &Metadata,
        issued: &TokenResponse,
    ) -> Result<Option<Claims>, ProviderFault> {
        let Some(endpoint) = &metadata.userinfo_endpoint else { return Ok(None) };
        request_user_info(&self.client(client.tenant), endpoint, &issued.access_token).await
    }

    /// A refresh may come without an ID token, and user info may be refused. A claim that is then missing says nothing.
    async fn read_renewal(
        &self,
        client: Registration<'_>,
        metadata: &Metadata,
        issued: &TokenResponse,
    ) -> Result<Option<Claims>, ProviderFault> {
        let more = self.user_info(client, metadata, issued).await?;
        let is_whole = issued.id_token.is_some() && more.is_some() == metadata.userinfo_endpoint.is_some();
        let claims = match &issued.id_token {
            Some(token) => {
                let mut claims = self.read_id_token(client, token).await?;
                if let Some(more) = more {
                    claims.complete_with(more);
                }
                Some(claims)
            }
            None => more,
        };
        let mut wanted = client.settings.require_claims.keys().chain([&client.settings.groups_claim]);
        Ok(claims.filter(|claims| is_whole || wanted.all(|claim| claims.has(claim))))
    }
}

fn code_grant<'a>(code: &'a str, redirect_uri: &'a str, verifier: &'a str) -> [(&'a str, &'a str); 4] {
    [("grant_type", "authorization_code"), ("code", code), ("redirect_uri", redirect_uri), ("code_verifier", verifier)]
}

fn scopes<'a>(settings: &'a SignInSettings, metadata: &Metadata) -> Vec<&'a str> {
    if settings.scopes.is_empty() {
        let is_listed = |scope: &&str| metadata.scopes_supported.iter().any(|listed| listed == scope);
        return USUAL_SCOPES.into_iter().chain(WELCOME_SCOPES.into_iter().filter(is_listed)).collect();
    }
    ["openid"]
        .into_iter()
        .chain(settings.scopes.iter().map(String::as_str).filter(|scope| *scope != "openid"))
        .collect()
}

fn random_text() -> String {
    URL_SAFE_NO_PAD.encode(random_bytes::<32>())
}
