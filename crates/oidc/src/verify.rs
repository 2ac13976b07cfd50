//! Verifying a provider's JWT.

use chrono::TimeDelta;
use jsonwebtoken::{
    Algorithm, DecodingKey, Validation,
    dangerous::insecure_decode_claims,
    errors::ErrorKind,
    jwk::{AlgorithmParameters, EllipticCurve, Jwk},
};
use postern_aauth::discovery::{DiscoveryError, KeyHost, Publisher};
use postern_domain::{Tenant, Timestamp};
use serde::Deserialize;
use serde_json::Value;

use crate::{Claims, Providers, metadata::METADATA_PATH};

/// Room for a user in some hundreds of groups.
const MAX_TOKEN_BYTES: usize = 32 * 1024;
/// How far the provider's clock may be ahead of ours.
const LEEWAY: TimeDelta = TimeDelta::seconds(60);
const RSA: &[Algorithm] =
    &[Algorithm::RS256, Algorithm::RS384, Algorithm::RS512, Algorithm::PS256, Algorithm::PS384, Algorithm::PS512];

/// Why a JWT was refused, in words fit to show to the caller.
#[derive(Clone, Debug, thiserror::Error)]
pub enum TokenFault {
    #[error("this tenant has no identity provider, so it takes no JWT")]
    NoProvider,
    #[error("the token is not a well-formed JWT of at most {MAX_TOKEN_BYTES} bytes")]
    Malformed,
    #[error("the token's `iss` is not this tenant's identity provider")]
    WrongIssuer,
    #[error("the token's `alg` must be that of the provider's key: RS256 to RS512, PS256 to PS512, ES256 or ES384")]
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
    #[error("the token's `{0}` does not have the value that this tenant requires")]
    ClaimRequired(String),
    #[error(
        "the provider left `{0}` out, because there are too many; have it send only the groups that are assigned to \
         this application"
    )]
    TooManyGroups(String),
    #[error("the token's user is disabled here")]
    Disabled,
}

/// One of a provider's public keys. The key's own kind limits the algorithm, so a token cannot have it used as a shared
/// secret.
#[derive(Clone)]
pub(crate) struct ProviderKey {
    key: DecodingKey,
    algorithms: &'static [Algorithm],
}

impl Claims {
    /// What a token says, whoever made it. Only for the record of a refusal.
    pub fn unproven(token: &str) -> Option<Self> {
        (token.len() <= MAX_TOKEN_BYTES).then(|| insecure_decode_claims(token).ok().map(Self))?
    }
}

impl Providers {
    /// The claims of a token that `issuer` has signed for `audience`, and when it expires.
    pub async fn verify(
        &self,
        tenant: &Tenant,
        issuer: &str,
        audience: &str,
        token: &str,
    ) -> Result<(Claims, Timestamp), TokenFault> {
        if Claims::unproven(token).ok_or(TokenFault::Malformed)?.text("iss") != Some(issuer) {
            return Err(TokenFault::WrongIssuer);
        }
        let header = jsonwebtoken::decode_header(token).map_err(|_| TokenFault::Malformed)?;
        let (id, publisher) = ((tenant.id, issuer.to_owned()), || self.publisher(tenant, issuer));
        let check = |key: &ProviderKey| key.claims(token, header.alg, audience);
        let claims = self.keys.check(&id, header.kid.as_deref(), publisher, check).await?;

        let now = self.clock.now();
        let expires_at = claims.time("exp")?.ok_or_else(|| TokenFault::BadClaim("exp".into()))?;
        if expires_at <= now {
            return Err(TokenFault::Expired(expires_at));
        }
        if let Some(start) = claims.time("nbf")?.filter(|start| *start > now + LEEWAY) {
            return Err(TokenFault::Early(start));
        }
        Ok((claims, expires_at))
    }

    /// Whether the provider publishes keys that its tokens can be verified with.
    pub async fn test_keys(&self, tenant: &Tenant, issuer: &str) -> Result<(), DiscoveryError> {
        self.keys.test(&(tenant.id, issuer.to_owned()), self.publisher(tenant, issuer)).await
    }

    fn publisher(&self, tenant: &Tenant, issuer: &str) -> Publisher<ProviderKey> {
        Publisher {
            client: self.client(tenant),
            issuer: issuer.into(),
            metadata_path: METADATA_PATH,
            key_host: KeyHost::Any,
            read_key: ProviderKey::read,
        }
    }
}

impl ProviderKey {
    fn read(jwk: &Value) -> Option<Self> {
        let for_signing = jwk.get("use").is_none_or(|purpose| purpose == "sig");
        let jwk = Jwk::deserialize(jwk).ok().filter(|_| for_signing)?;
        let algorithms: &[Algorithm] = match &jwk.algorithm {
            AlgorithmParameters::RSA(_) => RSA,
            AlgorithmParameters::EllipticCurve(key) if key.curve == EllipticCurve::P256 => &[Algorithm::ES256],
            AlgorithmParameters::EllipticCurve(key) if key.curve == EllipticCurve::P384 => &[Algorithm::ES384],
            _ => return None,
        };
        Some(Self { key: DecodingKey::from_jwk(&jwk).ok()?, algorithms })
    }

    fn claims(&self, token: &str, algorithm: Algorithm, audience: &str) -> Result<Claims, TokenFault> {
        if !self.algorithms.contains(&algorithm) {
            return Err(TokenFault::WrongAlgorithm);
        }
        let mut validation = Validation::new(algorithm);
        validation.set_audience(&[audience]);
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
        Ok(Claims(decoded.claims))
    }
}
