//! The way to the provider and back. What must be remembered in between travels sealed in the browser's cookie, so
//! starting costs no write, and any replica can finish.

use std::time::Duration;

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use postern_directory::{Confirmation, SignInRefusal};
use postern_domain::{PersonId, Place, Purpose, SignInSettings, Tenant, Timestamp};
use postern_oidc::{Attempt, ProviderFault, Registration, SignedIn, TokenFault};
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize};
use url::Url;
use uuid::Uuid;

use super::redirect_uri;
use crate::{Admin, Error, Member, Visitor};

/// For the person to sign in at the provider.
const ATTEMPT_LIFE: Duration = Duration::from_secs(15 * 60);
/// Sealed and encoded, this still fits the 4 KB that browsers keep of a cookie.
const MAX_NEXT_BYTES: usize = 2_400;

/// The query that the provider sends the browser back with.
#[derive(Debug)]
pub struct ProviderAnswer {
    pub state: Option<String>,
    pub code: Option<String>,
    pub issuer: Option<String>,
    pub error: Option<String>,
}

/// Why single sign-on failed, in words fit to show to whoever is signing in.
#[derive(Debug, thiserror::Error)]
pub enum SignInError {
    #[error("this sign-in was not begun in this browser, or has taken too long; start again")]
    Stale,
    #[error("the identity provider did not sign you in ({0})")]
    Declined(String),
    #[error("{0}; try again later")]
    ProviderDown(ProviderFault),
    #[error("{0}")]
    Refused(String),
    #[error(transparent)]
    Other(#[from] Error),
}

/// What is remembered, sealed in the browser, while a sign-in is at the provider.
#[derive(Deserialize, Serialize)]
struct SignInCookie {
    attempt: Attempt,
    issuer: String,
    next: String,
    asked_by: Option<PersonId>,
    expires_at: Timestamp,
}

impl Admin {
    /// Returns where to send the browser, and what it must bring back. `next` comes back with the sign-in, and
    /// `asked_by` is a signed-in person who has asked to link their account.
    pub async fn begin_provider_sign_in(
        &self,
        visitor: &Visitor,
        next: &str,
        asked_by: Option<&Member>,
    ) -> Result<(Url, String), SignInError> {
        if next.len() > MAX_NEXT_BYTES {
            return Err(SignInError::Refused(
                "this address is too long to come back to; sign in first, and then open it".into(),
            ));
        }
        let tenant = &*visitor.tenant;
        let (settings, secret) = self.sign_in_client(tenant).await?;
        let client = Registration { tenant, settings, secret: &secret, redirect_uri: &redirect_uri(tenant) };
        let (url, attempt) = self.gate.providers().begin_sign_in(client).await?;
        let pending = SignInCookie {
            attempt,
            issuer: settings.issuer.clone(),
            next: next.into(),
            asked_by: asked_by.map(|member| member.person.id),
            expires_at: self.clock.now() + ATTEMPT_LIFE,
        };
        let sealed = self.directory.master_key().seal(place(tenant), serde_json::json!(pending).to_string().as_bytes());
        Ok((url, BASE64_URL_SAFE_NO_PAD.encode(sealed)))
    }

    /// Returns the new sign-in's secret, and the `next` that it began with.
    pub async fn finish_provider_sign_in(
        &self,
        visitor: &Visitor,
        brought_back: Option<&str>,
        answer: ProviderAnswer,
    ) -> Result<(SecretString, String), SignInError> {
        let tenant = &*visitor.tenant;
        let (settings, secret) = self.sign_in_client(tenant).await?;
        let pending = brought_back.and_then(|sealed| self.open_pending(tenant, sealed)).filter(|pending| {
            answer.state.as_ref() == Some(&pending.attempt.state)
                && pending.issuer == settings.issuer
                && self.clock.now() < pending.expires_at
        });
        let SignInCookie { attempt, next, asked_by, .. } = pending.ok_or(SignInError::Stale)?;
        let declined =
            || SignInError::Declined(format!("{:.80}", answer.error.as_deref().unwrap_or("it gave no code")));
        let code = answer.code.as_deref().filter(|_| answer.error.is_none()).ok_or_else(declined)?;
        self.passwords.throttle_address(visitor.address)?;

        let client = Registration { tenant, settings, secret: &secret, redirect_uri: &redirect_uri(tenant) };
        let signed_in = self.gate.providers().finish_sign_in(client, &attempt, code, answer.issuer.as_deref()).await;
        let claimed = signed_in.as_ref().ok().and_then(|signed_in| signed_in.claims.address_in("email"));
        let outcome = async {
            let confirmation = confirmation(signed_in?, settings).map_err(ProviderFault::from)?;
            let token =
                self.directory.sign_in_through_provider(tenant.id, settings, confirmation, asked_by, visitor.address);
            Ok((token.await?, next))
        };
        outcome.await.inspect_err(|error: &SignInError| {
            if !matches!(error, SignInError::Other(_)) {
                let (claimed, cause) = (claimed.as_ref().map(|email| email.as_str()), format!("sign-in: {error}"));
                self.directory.record_strangers_refusal(tenant.id, Uuid::new_v4(), claimed, None, &cause);
            }
        })
    }

    pub(super) async fn sign_in_client<'a>(
        &self,
        tenant: &'a Tenant,
    ) -> Result<(&'a SignInSettings, SecretString), Error> {
        let missing = || Error::NotFound("provider");
        let settings = tenant.settings.sign_in.as_ref().ok_or_else(missing)?;
        let secret = self.directory.sign_in_secret(tenant.id).await?.ok_or_else(missing)?;
        // The secret must not go to a provider that another replica has just replaced.
        self.directory.refresh().await?;
        let latest = self.directory.tenant(tenant.id).await?.ok_or_else(missing)?;
        let is_current = latest.settings.sign_in.as_ref().is_some_and(|latest| latest.is_same_client(settings));
        is_current.then_some((settings, secret)).ok_or_else(missing)
    }

    fn open_pending(&self, tenant: &Tenant, sealed: &str) -> Option<SignInCookie> {
        let opened =
            self.directory.master_key().open(place(tenant), &BASE64_URL_SAFE_NO_PAD.decode(sealed).ok()?).ok()?;
        serde_json::from_slice(opened.expose_secret()).ok()
    }
}

fn confirmation(signed_in: SignedIn, settings: &SignInSettings) -> Result<Confirmation, TokenFault> {
    let SignedIn { subject, claims, refresh_token } = signed_in;
    claims.require(&settings.require_claims)?;
    Ok(Confirmation {
        subject,
        email: claims.address("email").ok(),
        is_verified: claims.has_verified_address(),
        groups: claims.groups(&settings.groups_claim)?,
        refresh_token,
    })
}

fn place(tenant: &Tenant) -> Place {
    Place { tenant: tenant.id, row: Uuid::nil(), purpose: Purpose::PendingSignIn }
}

impl From<ProviderFault> for SignInError {
    fn from(fault: ProviderFault) -> Self {
        match fault {
            ProviderFault::Ended => Self::Stale,
            ProviderFault::Down(_) | ProviderFault::Token(TokenFault::Keys(_)) => Self::ProviderDown(fault),
            fault => Self::Refused(fault.to_string()),
        }
    }
}

impl From<SignInRefusal> for SignInError {
    fn from(refusal: SignInRefusal) -> Self {
        match refusal {
            SignInRefusal::Change(error) => Self::Other(error.into()),
            refusal => Self::Refused(refusal.to_string()),
        }
    }
}
