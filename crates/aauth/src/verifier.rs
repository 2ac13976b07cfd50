//! Verifies a signed request in two steps, so that the receiver chooses whose keys it will fetch.

use std::sync::{Arc, OnceLock};

use postern_domain::{AgentIdentity, Clock, Timestamp};
use postern_egress::Client;
use quick_cache::sync::Cache;
use sha2::{Digest, Sha256};

use crate::{
    AGENT_METADATA_PATH, Code, Fault, Issuer, Message,
    discovery::{DiscoveryError, KeyCache, KeyHost, Publisher},
    jose::{self, Jws, PublicKey},
    signature::{self, Signature, WINDOW},
    token::AgentToken,
};

const MAX_TOKENS: usize = 10_000;

/// Verifies signed requests, and caches their issuers' keys and tokens.
#[derive(Clone)]
pub struct Verifier {
    client: Client,
    issuer_keys: KeyCache<Issuer, PublicKey>,
    /// Tokens that have verified, by digest. One token serves many requests, each of which then costs one check.
    tokens: Arc<Cache<[u8; 32], Arc<KnownToken>>>,
    clock: Clock,
}

struct KnownToken {
    token: AgentToken,
    signed_by: OnceLock<PublicKey>,
}

/// A request that is well formed and on time. Nothing in it is proven yet.
pub struct Claim<'a> {
    message: Message<'a>,
    signature: Signature,
    token_digest: [u8; 32],
    known: Arc<KnownToken>,
}

/// A request whose signature holds: who sent it, and what identifies a replay of it.
#[derive(Debug)]
pub struct Verified {
    pub identity: AgentIdentity,
    pub token_expires_at: Timestamp,
    /// Two requests share this only if one is a copy of the other.
    pub replay_id: [u8; 32],
    /// When a copy would be refused for its age alone, even by a replica whose clock is behind.
    pub replayable_until: Timestamp,
}

impl Verifier {
    /// Makes a verifier that fetches issuers' keys with `client`.
    pub fn new(client: Client, clock: Clock) -> Self {
        Self { client, issuer_keys: KeyCache::new(clock.clone()), tokens: Cache::new(MAX_TOKENS).into(), clock }
    }

    /// Makes the checks that need neither the network nor a signature's arithmetic.
    pub fn read<'a>(&self, message: Message<'a>) -> Result<Claim<'a>, Fault> {
        let now = self.clock.now();
        let signature = Signature::read(&message, now)?;
        let token_digest = Sha256::digest(&signature.token).into();
        let known = match self.tokens.get(&token_digest) {
            Some(known) => known,
            None => Arc::new(KnownToken { token: AgentToken::read(&signature.token)?, signed_by: OnceLock::new() }),
        };
        known.token.check_dates(now)?;
        Ok(Claim { message, signature, token_digest, known })
    }

    /// Verifies a claim's token and signature. May fetch keys from the host of [`Claim::identity`].
    pub async fn verify(&self, claim: Claim<'_>) -> Result<Verified, Fault> {
        self.verify_token(&claim).await?;
        let Claim { message, signature, known, .. } = claim;
        if !known.token.request_key.has_signed(signature.base.as_bytes(), &signature.value) {
            return Err(Code::InvalidSignature.because(format!(
                "the signature is not by the token's key, or was made for a request other than {} {}{}",
                message.method,
                message.authority(),
                message.path
            )));
        }
        signature::check_digest(&message)?;
        Ok(Verified {
            identity: known.token.identity.clone(),
            token_expires_at: known.token.expires_at,
            replay_id: Sha256::digest(&signature.base).into(),
            replayable_until: signature.created + WINDOW * 2,
        })
    }

    /// Looks the issuer's key up even for a known token, so that withdrawing a key ends its tokens.
    async fn verify_token(&self, claim: &Claim<'_>) -> Result<(), Fault> {
        let KnownToken { token, signed_by } = &*claim.known;
        let publisher = || Publisher {
            client: self.client.clone(),
            issuer: token.issuer.to_string(),
            metadata_path: AGENT_METADATA_PATH,
            key_host: KeyHost::Issuer,
            read_key: jose::read_jwk,
        };
        let check = |key: &PublicKey| {
            if signed_by.get() == Some(key) {
                return Ok(());
            }
            let jws = Jws::split(&claim.signature.token).filter(|_| token.algorithm == key.algorithm());
            if !jws.is_some_and(|jws| jws.is_signed_by(key)) {
                return Err(Code::InvalidJwt.because(format!("the token is not signed by {}", token.issuer)));
            }
            signed_by.get_or_init(|| *key);
            self.tokens.insert(claim.token_digest, claim.known.clone());
            Ok(())
        };
        self.issuer_keys.check(&token.issuer, Some(&token.kid), publisher, check).await
    }
}

impl Claim<'_> {
    pub fn identity(&self) -> &AgentIdentity {
        &self.known.token.identity
    }
}

impl From<DiscoveryError> for Fault {
    fn from(error: DiscoveryError) -> Self {
        let code = match error {
            DiscoveryError::IssuerMissing => Code::IssuerMissing,
            DiscoveryError::IssuerMismatch => Code::IssuerMismatch,
            DiscoveryError::Unavailable { .. } | DiscoveryError::BadKeyUrl | DiscoveryError::UnknownKey => {
                Code::UnknownKey
            }
        };
        code.because(error.to_string())
    }
}
