//! An end user, known by a JWT from the tenant's OpenID Connect provider.

use chrono::{DateTime, TimeDelta};
use jsonwebtoken::{
    Algorithm, DecodingKey, Validation,
    dangerous::insecure_decode_claims,
    errors::ErrorKind,
    jwk::{AlgorithmParameters, EllipticCurve, Jwk},
};
use postern_aauth::discovery::{DiscoveryError, KeyCache, KeyHost, Publisher};
use postern_domain::{Clock, Email, IdentityProvider, Principal, Tenant, TenantId, Timestamp};
use postern_egress::Egress;
use serde::Deserialize;
use serde_json::Value;

use super::{Rejection, Vouched};

/// Room for a user in some hundreds of groups.
const MAX_TOKEN_BYTES: usize = 32 * 1024;
/// How far the provider's clock may be ahead of ours.
const LEEWAY: TimeDelta = TimeDelta::seconds(60);

/// Each is fit to show to the caller.
#[derive(Clone, Debug, thiserror::Error)]
pub enum TokenFault {
    #[error("this tenant has no identity provider, so it takes no JWT")]
    NoProvider,
    #[error("the token is not a well-formed JWT of at most {MAX_TOKEN_BYTES} bytes")]
    Malformed,
    #[error("the token's `iss` is not this tenant's identity provider")]
    WrongIssuer,
    #[error("the token's `alg` must be that of the provider's key, RS256 or ES256")]
    WrongAlgorithm,
    #[error(transparent)]
    Keys(#[from] DiscoveryError),
    #[error("the token's signature is not the identity provider's")]
    BadSignature,
    #[error("the token's `aud` is not this tenant's audience")]
    WrongAudience,
    #[error("the token's `{0}` is missing or malformed")]
    BadClaim(String),
    #[error("the token expired at {0}")]
    Expired(Timestamp),
    #[error("the token is not valid before {0}")]
    Early(Timestamp),
    #[error("the token's `{0}` does not hold an email address")]
    NoEmail(String),
    #[error("the token's `email_verified` is not true")]
    UnverifiedEmail,
}

/// Postern's own keys have no dots.
pub(super) fn is_jwt(bearer: &str) -> bool {
    bearer.matches('.').count() == 2
}

pub(super) struct EndUsers {
    egress: Egress,
    /// By tenant too, because a private address is another host for each of them.
    keys: KeyCache<(TenantId, String), ProviderKey>,
    clock: Clock,
}

/// The key's own kind fixes the algorithm, so a token cannot choose a weaker one.
struct ProviderKey {
    key: DecodingKey,
    algorithm: Algorithm,
}

impl EndUsers {
    pub fn new(egress: Egress, clock: Clock) -> Self {
        Self { egress, keys: KeyCache::new(clock.clone()), clock }
    }

    pub async fn authenticate(&self, tenant: &Tenant, token: &str) -> Result<Vouched, Rejection> {
        let anonymous = |fault: TokenFault| Rejection { claimed: None, refusal: fault.into() };
        let provider = tenant.settings.identity_provider.as_ref().ok_or_else(|| anonymous(TokenFault::NoProvider))?;
        let unproven = unproven_claims(token).ok_or_else(|| anonymous(TokenFault::Malformed))?;
        self.verify(tenant, provider, token, &unproven).await.map_err(|fault| Rejection {
            claimed: email(&unproven, &provider.claim).map(|email| email.to_string()),
            refusal: fault.into(),
        })
    }

    async fn verify(
        &self,
        tenant: &Tenant,
        provider: &IdentityProvider,
        token: &str,
        unproven: &Value,
    ) -> Result<Vouched, TokenFault> {
        if unproven["iss"] != provider.issuer {
            return Err(TokenFault::WrongIssuer);
        }
        let kid = jsonwebtoken::decode_header(token).map_err(|_| TokenFault::Malformed)?.kid;
        let publisher = || Publisher {
            client: self.egress.registered(tenant.id, &tenant.allow_networks),
            issuer: provider.issuer.clone(),
            metadata_path: "/.well-known/openid-configuration",
            key_host: KeyHost::Any,
            read_key: ProviderKey::read,
        };
        let issuer = (tenant.id, provider.issuer.clone());
        let claims = self.keys.check(&issuer, kid.as_deref(), publisher, |key| key.claims(token, provider)).await?;

        let now = self.clock.now();
        let expires_at = time(&claims, "exp")?.ok_or_else(|| TokenFault::BadClaim("exp".into()))?;
        if expires_at <= now {
            return Err(TokenFault::Expired(expires_at));
        }
        if let Some(start) = time(&claims, "nbf")?.filter(|start| *start > now + LEEWAY) {
            return Err(TokenFault::Early(start));
        }
        let email = email(&claims, &provider.claim).ok_or_else(|| TokenFault::NoEmail(provider.claim.clone()))?;
        if provider.claim == "email" && claims["email_verified"] != true {
            return Err(TokenFault::UnverifiedEmail);
        }
        Ok(Vouched { principal: Principal::EndUser(email), expires_at, replay_id: None })
    }
}

impl ProviderKey {
    fn read(jwk: &Value) -> Option<Self> {
        let for_signing = jwk.get("use").is_none_or(|purpose| purpose == "sig");
        let jwk = Jwk::deserialize(jwk).ok().filter(|_| for_signing)?;
        let algorithm = match &jwk.algorithm {
            AlgorithmParameters::RSA(_) => Algorithm::RS256,
            AlgorithmParameters::EllipticCurve(key) if key.curve == EllipticCurve::P256 => Algorithm::ES256,
            _ => return None,
        };
        Some(Self { key: DecodingKey::from_jwk(&jwk).ok()?, algorithm })
    }

    fn claims(&self, token: &str, provider: &IdentityProvider) -> Result<Value, TokenFault> {
        let mut validation = Validation::new(self.algorithm);
        validation.set_audience(&[&provider.audience]);
        validation.set_required_spec_claims(&["aud"]);
        // The library would read the system's clock and not ours.
        validation.validate_exp = false;
        let decoded = jsonwebtoken::decode(token, &self.key, &validation).map_err(|error| match error.into_kind() {
            ErrorKind::InvalidAlgorithm => TokenFault::WrongAlgorithm,
            ErrorKind::InvalidSignature => TokenFault::BadSignature,
            ErrorKind::InvalidAudience => TokenFault::WrongAudience,
            ErrorKind::MissingRequiredClaim(name) | ErrorKind::InvalidClaimFormat(name) => TokenFault::BadClaim(name),
            _ => TokenFault::Malformed,
        })?;
        Ok(decoded.claims)
    }
}

fn unproven_claims(token: &str) -> Option<Value> {
    (token.len() <= MAX_TOKEN_BYTES).then(|| insecure_decode_claims(token).ok())?
}

/// Only as written: parsing alone would trim it, and take " ada@example.com" for Ada.
fn email(claims: &Value, claim: &str) -> Option<Email> {
    claims[claim].as_str().filter(|text| text.trim() == *text)?.parse().ok()
}

fn time(claims: &Value, name: &str) -> Result<Option<Timestamp>, TokenFault> {
    let read = |seconds: &Value| DateTime::from_timestamp(seconds.as_f64()? as i64, 0);
    claims.get(name).map(|seconds| read(seconds).ok_or_else(|| TokenFault::BadClaim(name.into()))).transpose()
}
