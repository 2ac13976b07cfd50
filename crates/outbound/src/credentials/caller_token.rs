//! Caller tokens: a signed statement of who is calling, which an agent can verify with the tenant's published keys.

use std::{sync::Arc, time::Duration};

use http::HeaderValue;
use postern_aauth::Keyring;
use postern_domain::{Groups, SigningKey, Target, TargetKind, Tenant, Timestamp};
use quick_cache::{Weighter, sync::Cache};
use serde_json::json;
use uuid::Uuid;

const LIFETIME: Duration = Duration::from_secs(300);
/// A signature costs a good part of a whole send, so one token serves for this long.
const REUSE: Duration = Duration::from_secs(60);
const MAX_CACHED_BYTES: u64 = 8 << 20;
/// About as many as that holds.
const USUAL_TOKENS: usize = 8_000;

/// What the tokens of one link say, and the keys that sign them.
#[derive(Clone)]
pub(crate) struct CallerStatement {
    claims: Arc<CallerClaims>,
    keys: Vec<Arc<SigningKey>>,
}

/// What a token that names a caller to a remote says.
#[derive(PartialEq, Eq, Hash)]
struct CallerClaims {
    issuer: String,
    /// The door's path.
    audience: String,
    caller: String,
    groups: Groups,
}

/// A cache of caller tokens by their claims and their key's id, each with the time at which it was signed.
pub(crate) struct CallerTokens(Cache<(Arc<CallerClaims>, Uuid), (Timestamp, HeaderValue), ByBytes>);

/// Weighs a token by its length, doubled for the claims that it repeats.
#[derive(Clone)]
struct ByBytes;

impl<Key> Weighter<Key, (Timestamp, HeaderValue)> for ByBytes {
    fn weight(&self, _: &Key, (_, token): &(Timestamp, HeaderValue)) -> u64 {
        token.len() as u64 * 2
    }
}

impl CallerStatement {
    pub(crate) fn new(
        tenant: &Tenant,
        target: &Target,
        caller: &str,
        groups: Groups,
        keys: Vec<Arc<SigningKey>>,
    ) -> Self {
        let below = if target.kind == TargetKind::Endpoint { "v1/endpoints/" } else { "" };
        let audience = format!("/a2a/{below}{}", target.name);
        Self {
            claims: CallerClaims { issuer: tenant.public_url.to_string(), audience, caller: caller.into(), groups }
                .into(),
            keys,
        }
    }
}

impl CallerTokens {
    pub(crate) fn new() -> Self {
        Self(Cache::with_weighter(USUAL_TOKENS, MAX_CACHED_BYTES, ByBytes))
    }

    pub(crate) fn token(&self, CallerStatement { claims, keys }: &CallerStatement, now: Timestamp) -> HeaderValue {
        let keyring = Keyring::new(keys, now);
        let key = (claims.clone(), keyring.kid());
        if let Some((_, token)) = self.0.get(&key).filter(|(signed_at, _)| now < *signed_at + REUSE) {
            return token;
        }
        let claims = json!({
            "iss": claims.issuer,
            "aud": format!("{}{}", claims.issuer, claims.audience),
            "sub": claims.caller,
            "groups": claims.groups,
            "iat": now.timestamp(),
            "exp": (now + LIFETIME).timestamp(),
        });
        let mut token = HeaderValue::try_from(keyring.sign_jwt("JWT", &claims)).expect("a JWT is valid in a header");
        token.set_sensitive(true);
        self.0.insert(key, (now, token.clone()));
        token
    }
}
