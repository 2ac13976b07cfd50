//! A tenant's own keys: which of them signs, and how they are published.

use std::sync::Arc;

use chrono::TimeDelta;
use postern_domain::{SigningKey, Timestamp};
use secrecy::ExposeSecret;
use serde::Serialize;
use serde_json::{Value, json};
use uuid::Uuid;

use crate::jose;

/// A peer fetches our keys at most once a minute, so it could not verify a key that signed as soon as it was made.
const NOTICE: TimeDelta = TimeDelta::minutes(2);

/// A tenant's signing keys, one of which is current.
#[derive(Clone, Copy)]
pub struct Keyring<'a> {
    keys: &'a [Arc<SigningKey>],
    pub(crate) current: &'a SigningKey,
}

/// A JWS whose payload travels apart from it, as in an agent card's `signatures`.
#[derive(Clone, Debug, Serialize)]
pub struct DetachedJws {
    pub protected: String,
    pub signature: String,
}

impl<'a> Keyring<'a> {
    /// The newest key that peers have had time to learn of is the one that signs; failing that, the oldest.
    ///
    /// # Panics
    /// Without any key. A tenant is created with one.
    pub fn new(keys: &'a [Arc<SigningKey>], now: Timestamp) -> Self {
        let announced = keys.iter().filter(|key| key.created_at + NOTICE <= now).max_by_key(|key| key.created_at);
        let current = announced.or_else(|| keys.iter().min_by_key(|key| key.created_at));
        Self { keys, current: current.expect("every tenant has a signing key") }
    }

    /// Names the key that signs now.
    pub fn kid(&self) -> Uuid {
        self.current.id
    }

    pub fn jwks(&self) -> Value {
        let public = self.keys.iter().map(|key| (key.id, private_key(key).verifying_key()));
        let for_jwts = public.clone().map(|(id, key)| jose::jwk_for_jwts(id, key));
        json!({"keys": Vec::from_iter(public.map(|(id, key)| jose::public_jwk(id, key)).chain(for_jwts))})
    }

    /// A JWT of this `typ` that stock libraries can verify.
    pub fn sign_jwt(&self, kind: &str, claims: &Value) -> String {
        let header = json!({"alg": "EdDSA", "typ": kind, "kid": jose::kid_for_jwts(self.kid())});
        jose::sign(&header, claims.to_string().as_bytes(), &private_key(self.current)).join(".")
    }

    /// Signs as `EdDSA`, the older name of the algorithm and the only one that the A2A SDKs know.
    pub fn sign_card(&self, canonical_card: &[u8], jwks_url: &str) -> DetachedJws {
        let header = json!({"alg": "EdDSA", "typ": "JOSE", "kid": self.kid(), "jku": jwks_url});
        let [protected, _, signature] = jose::sign(&header, canonical_card, &private_key(self.current));
        DetachedJws { protected, signature }
    }
}

pub(crate) fn private_key(key: &SigningKey) -> ed25519_dalek::SigningKey {
    ed25519_dalek::SigningKey::from_bytes(key.seed.expose_secret())
}
