//! Signs outgoing requests as one of a tenant's agents.

use std::{convert::Infallible, sync::Arc};

use base64::{Engine, engine::general_purpose::STANDARD};
use chrono::TimeDelta;
use ed25519_dalek::Signer as _;
use http::{HeaderMap, Method};
use postern_domain::{AgentIdentity, Clock, SigningKey, Timestamp, random_bytes};
use quick_cache::sync::Cache;
use sha2::{Digest, Sha256};
use url::Url;
use uuid::Uuid;

use crate::{Fault, Keyring, Message, message::ascii, signature::required_components, token};

/// A receiver may end a stream when its token expires, so a token is replaced long before then.
const RENEW_AFTER: TimeDelta = TimeDelta::seconds(token::LIFETIME.num_seconds() / 2);
const MAX_CREDENTIALS: usize = 10_000;

/// Signs outgoing requests as a tenant's agents.
#[derive(Clone)]
pub struct Signer {
    /// By agent and issuer key.
    credentials: Arc<Cache<(AgentIdentity, Uuid), Arc<SigningCredential>>>,
    clock: Clock,
}

/// A token and the request key that it names, which exists only in this process's memory.
struct SigningCredential {
    token: String,
    request_key: ed25519_dalek::SigningKey,
    renew_at: Timestamp,
}

impl Signer {
    pub fn new(clock: Clock) -> Self {
        Self { credentials: Cache::new(MAX_CREDENTIALS).into(), clock }
    }

    /// Adds the signature to `headers`, which must hold `Content-Type` if there is a body.
    ///
    /// Receivers refuse what they have seen before: sign each attempt anew, with a JSON-RPC `id` of its own.
    pub fn sign(
        &self,
        identity: &AgentIdentity,
        issuer_keys: &[Arc<SigningKey>],
        method: &Method,
        url: &Url,
        headers: &mut HeaderMap,
        body: &[u8],
    ) -> Result<(), Fault> {
        let now = self.clock.now();
        let credential = self.credential(identity, Keyring::new(issuer_keys, now).current, now);
        headers.insert("signature-key", ascii(format!("sig=jwt;jwt=\"{}\"", credential.token)));

        let mut components = required_components(body).to_vec();
        components.extend(url.query().map(|_| "@query"));
        let mut parameters = format!("(\"{}\");created={}", components.join("\" \""), now.timestamp());
        if body.is_empty() {
            // Nothing else would tell two polls within one second apart.
            parameters += &format!(";nonce=\"{}\"", Uuid::new_v4());
        } else {
            headers.insert("content-digest", ascii(format!("sha-256=:{}:", STANDARD.encode(Sha256::digest(body)))));
        }

        let message = Message { method, origin: url, path: url.path(), query: url.query(), headers, body };
        let signature = credential.request_key.sign(message.base(&components, &parameters)?.as_bytes());
        headers.insert("signature-input", ascii(format!("sig={parameters}")));
        headers.insert("signature", ascii(format!("sig=:{}:", STANDARD.encode(signature.to_bytes()))));
        Ok(())
    }

    fn credential(&self, identity: &AgentIdentity, issuer_key: &SigningKey, now: Timestamp) -> Arc<SigningCredential> {
        let key = (identity.clone(), issuer_key.id);
        self.credentials.remove_if(&key, |credential| credential.renew_at <= now);
        let Ok(credential) = self.credentials.get_or_insert_with(&key, || {
            let request_key = ed25519_dalek::SigningKey::from_bytes(&random_bytes());
            let token = token::mint(identity, request_key.verifying_key(), issuer_key, now);
            Ok::<_, Infallible>(Arc::new(SigningCredential { token, request_key, renew_at: now + RENEW_AFTER }))
        });
        credential
    }
}
