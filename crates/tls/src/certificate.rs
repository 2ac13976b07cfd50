//! A certificate with its chain and its key, known to fit each other.

use std::sync::Arc;

use chrono::{DateTime, TimeDelta};
use postern_domain::Timestamp;
use rustls::{
    InconsistentKeys,
    crypto::aws_lc_rs::default_provider,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
    sign::CertifiedKey,
};

/// A certificate with its chain and its key, known to fit each other.
#[derive(Clone, Debug)]
pub(crate) struct Certificate {
    pub with_key: Arc<CertifiedKey>,
    pub validity: Validity,
}

/// The time in which a certificate is valid.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Validity {
    pub from: Timestamp,
    pub until: Timestamp,
}

/// Why a certificate or its key cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum Unusable {
    #[error("the certificate's file holds no certificate in PEM form")]
    NoCertificate,
    #[error("the certificate is damaged")]
    Damaged,
    #[error("the key's file holds no private key in PEM form")]
    NoKey,
    #[error("the key is encrypted; `openssl pkey` writes it without its passphrase")]
    EncryptedKey,
    #[error("the key does not match the certificate (in a chain, the server's own comes first)")]
    Mismatch,
    #[error("it takes an X.509 v3 certificate, and an RSA (2048 to 8192 bits), ECDSA or Ed25519 key: {0}")]
    Unsupported(rustls::Error),
}

impl Certificate {
    pub fn from_pem(chain: &[u8], key: &[u8]) -> Result<Self, Unusable> {
        let chain: Vec<_> =
            CertificateDer::pem_slice_iter(chain).collect::<Result<_, _>>().map_err(|_| Unusable::Damaged)?;
        let validity = Validity::of(chain.first().ok_or(Unusable::NoCertificate)?).ok_or(Unusable::Damaged)?;
        let is_encrypted = || String::from_utf8_lossy(key).contains("ENCRYPTED");
        let key = PrivateKeyDer::from_pem_slice(key)
            .map_err(|_| if is_encrypted() { Unusable::EncryptedKey } else { Unusable::NoKey })?;
        match CertifiedKey::from_der(chain, key, &default_provider()) {
            Ok(with_key) => Ok(Self { with_key: with_key.into(), validity }),
            Err(rustls::Error::InconsistentKeys(InconsistentKeys::KeyMismatch)) => Err(Unusable::Mismatch),
            Err(cause) => Err(Unusable::Unsupported(cause)),
        }
    }

    pub(crate) fn leaf(&self) -> &CertificateDer<'static> {
        &self.with_key.cert[0]
    }
}

impl Validity {
    /// Reads a certificate's validity, or returns `None` if `der` is no certificate.
    pub fn of(der: &[u8]) -> Option<Self> {
        let (_, certificate) = x509_parser::parse_x509_certificate(der).ok()?;
        let validity = certificate.validity();
        Some(Self {
            from: DateTime::from_timestamp(validity.not_before.timestamp(), 0)?,
            until: DateTime::from_timestamp(validity.not_after.timestamp(), 0)?,
        })
    }

    pub fn lifetime(self) -> TimeDelta {
        self.until - self.from
    }

    pub fn contains(self, moment: Timestamp) -> bool {
        (self.from..=self.until).contains(&moment)
    }
}
