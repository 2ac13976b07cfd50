//! The master key, which encrypts whatever must be stored and read back in secret, and the tenants' signing keys.

use std::{fmt, str::FromStr, sync::Arc};

use base64::{Engine, engine::general_purpose::STANDARD};
use chacha20poly1305::{
    XChaCha20Poly1305, XNonce,
    aead::{Aead, KeyInit, Payload},
};
use hmac::{Hmac, Mac};
use secrecy::{ExposeSecret, SecretBox, SecretSlice, SecretString};
use serde::Deserialize;
use sha2::{Digest, Sha256};
use uuid::Uuid;

use crate::{InvalidValue, TenantId, Timestamp};

const KEY_ID_BYTES: usize = 8;
const NONCE_BYTES: usize = 24;

/// The key that encrypts stored secrets. Written as 32 bytes in base64.
#[derive(Clone, Deserialize)]
#[serde(try_from = "String")]
pub struct MasterKey {
    id: [u8; KEY_ID_BYTES],
    cipher: XChaCha20Poly1305,
    mac: Hmac<Sha256>,
    /// During a rotation, the other key. It opens, and never seals.
    spare: Option<Arc<Self>>,
}

/// Where a sealed value belongs. Copied anywhere else, it does not open.
#[derive(Clone, Copy, Debug)]
pub struct Place {
    pub tenant: TenantId,
    pub row: Uuid,
    pub purpose: Purpose,
}

/// The kind of secret that a sealed value holds.
#[derive(Clone, Copy, Debug)]
pub enum Purpose {
    SigningKey,
    RemoteCredential,
    Webhook,
    RemoteSession,
    UncheckedAnswer,
    SignInClient,
    ProviderRefreshToken,
    PendingSignIn,
    AcmeAccount,
    CertificateKey,
}

/// Why a sealed value could not be decrypted.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum OpenError {
    #[error("a stored secret was sealed with another master key")]
    OtherKey,
    #[error("a stored secret is damaged, or belongs elsewhere")]
    Damaged,
}

impl MasterKey {
    /// The text of a new key.
    pub fn generate() -> SecretString {
        STANDARD.encode(random_bytes::<32>()).into()
    }

    /// Tells keys apart and reveals nothing about them.
    pub fn id(&self) -> &[u8] {
        &self.id
    }

    pub fn with_spare(self, spare: Option<Self>) -> Self {
        Self { spare: spare.map(Arc::new), ..self }
    }

    /// Whether each of `ids`, which are written end to end, is this key's or its spare's.
    pub fn covers(&self, ids: &[u8]) -> bool {
        ids.chunks(KEY_ID_BYTES).all(|id| self.with_id(id).is_some())
    }

    /// Returns `ids` with this key's among them.
    pub fn join(&self, ids: &[u8]) -> Vec<u8> {
        if ids.chunks(KEY_ID_BYTES).any(|id| id == self.id) { ids.into() } else { [ids, &self.id].concat() }
    }

    /// The key's id, a random nonce, then the XChaCha20-Poly1305 ciphertext.
    pub fn seal(&self, place: Place, secret: &[u8]) -> Vec<u8> {
        let nonce = random_bytes::<NONCE_BYTES>();
        let payload = Payload { msg: secret, aad: &place.associated_data() };
        let ciphertext = self.cipher.encrypt(&XNonce::from(nonce), payload).expect("a secret is far below 256 GiB");
        [&self.id[..], &nonce, &ciphertext].concat()
    }

    pub fn open(&self, place: Place, sealed: &[u8]) -> Result<SecretSlice<u8>, OpenError> {
        let (id, rest) = sealed.split_at_checked(KEY_ID_BYTES).ok_or(OpenError::Damaged)?;
        let key = self.with_id(id).ok_or(OpenError::OtherKey)?;
        let (nonce, ciphertext) = rest.split_first_chunk::<NONCE_BYTES>().ok_or(OpenError::Damaged)?;
        let payload = Payload { msg: ciphertext, aad: &place.associated_data() };
        key.cipher.decrypt(&XNonce::from(*nonce), payload).map(SecretSlice::from).map_err(|_| OpenError::Damaged)
    }

    /// Stands for `digest`, and lets nobody without the key test a guess at what was digested.
    pub fn keyed_digest(&self, digest: Uuid) -> Uuid {
        let tag = self.mac.clone().chain_update(digest).finalize().into_bytes();
        Uuid::new_v8(std::array::from_fn(|index| tag[index]))
    }

    fn with_id(&self, id: &[u8]) -> Option<&Self> {
        [Some(self), self.spare.as_deref()].into_iter().flatten().find(|key| key.id == id)
    }
}

impl Place {
    fn associated_data(&self) -> Vec<u8> {
        let purpose = match self.purpose {
            Purpose::SigningKey => "signing key",
            Purpose::RemoteCredential => "remote credential",
            Purpose::Webhook => "webhook",
            Purpose::RemoteSession => "remote session",
            Purpose::UncheckedAnswer => "unchecked answer",
            Purpose::SignInClient => "sign-in client",
            Purpose::ProviderRefreshToken => "provider refresh token",
            Purpose::PendingSignIn => "pending sign-in",
            Purpose::AcmeAccount => "ACME account",
            Purpose::CertificateKey => "certificate key",
        };
        [Uuid::from(self.tenant).as_bytes(), self.row.as_bytes(), purpose.as_bytes()].concat()
    }
}

impl FromStr for MasterKey {
    type Err = InvalidValue;

    fn from_str(text: &str) -> Result<Self, InvalidValue> {
        let invalid = || InvalidValue("a master key is 32 bytes in base64, as from `openssl rand -base64 32`".into());
        let bytes = SecretSlice::from(STANDARD.decode(text.trim()).map_err(|_| invalid())?);
        let cipher = XChaCha20Poly1305::new_from_slice(bytes.expose_secret()).map_err(|_| invalid())?;
        let derive = |label: &str| Sha256::new().chain_update(label).chain_update(bytes.expose_secret()).finalize();
        let mac = Hmac::new_from_slice(&derive("postern digest key")).map_err(|_| invalid())?;
        let id = derive("postern master key id");
        Ok(Self { id: std::array::from_fn(|index| id[index]), cipher, mac, spare: None })
    }
}

impl TryFrom<String> for MasterKey {
    type Error = InvalidValue;

    fn try_from(text: String) -> Result<Self, InvalidValue> {
        text.parse()
    }
}

impl fmt::Debug for MasterKey {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("MasterKey").finish_non_exhaustive()
    }
}

/// One of a tenant's Ed25519 keys.
#[derive(Debug)]
pub struct SigningKey {
    /// Published as the `kid`.
    pub id: Uuid,
    pub seed: SecretBox<[u8; 32]>,
    pub created_at: Timestamp,
}

impl SigningKey {
    pub fn generate(now: Timestamp) -> Self {
        Self { id: Uuid::now_v7(), seed: Box::new(random_bytes()).into(), created_at: now }
    }
}

/// Random bytes from the operating system, fit for secrets.
pub fn random_bytes<const N: usize>() -> [u8; N] {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).expect("the operating system has a source of randomness");
    bytes
}

#[cfg(test)]
mod tests {
    use secrecy::ExposeSecret;
    use uuid::Uuid;

    use super::{MasterKey, OpenError, Place, Purpose};
    use crate::TenantId;

    fn new_key() -> MasterKey {
        MasterKey::generate().expose_secret().parse().unwrap()
    }

    #[test]
    fn a_secret_opens_only_with_its_key_and_in_its_place() {
        let (key, place) =
            (new_key(), Place { tenant: TenantId::generate(), row: Uuid::now_v7(), purpose: Purpose::Webhook });
        let sealed = key.seal(place, b"secret");
        assert_eq!(key.open(place, &sealed).unwrap().expose_secret(), b"secret");
        assert_eq!(new_key().open(place, &sealed).unwrap_err(), OpenError::OtherKey);
        assert_eq!(key.open(place, &sealed[..20]).unwrap_err(), OpenError::Damaged);
        for elsewhere in [
            Place { tenant: TenantId::generate(), ..place },
            Place { row: Uuid::now_v7(), ..place },
            Place { purpose: Purpose::SigningKey, ..place },
        ] {
            assert_eq!(key.open(elsewhere, &sealed).unwrap_err(), OpenError::Damaged);
        }
    }

    #[test]
    fn a_keyed_digest_depends_on_its_key_and_its_digest() {
        let (key, digest) = (new_key(), Uuid::now_v7());
        let keyed = key.keyed_digest(digest);
        assert_eq!(keyed, key.clone().keyed_digest(digest));
        assert!(![digest, new_key().keyed_digest(digest), key.keyed_digest(Uuid::now_v7())].contains(&keyed));
    }

    #[test]
    fn a_master_key_is_32_bytes_in_base64() {
        for text in ["", "c2hvcnQ=", "not base64"] {
            assert!(text.parse::<MasterKey>().is_err(), "{text}");
        }
    }
}
