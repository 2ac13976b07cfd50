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
        let keys = self.keys.iter().map(|key| jose::public_jwk(key.id, private_key(key).verifying_key()));
        json!({"keys": keys.collect::<Vec<_>>()})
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
