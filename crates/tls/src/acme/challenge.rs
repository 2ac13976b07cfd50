//! Answering a TLS-ALPN-01 challenge, whichever replica has made the order.

use postern_store::Store;
use rcgen::{CertificateParams, CustomExtension, KeyPair};
use rustls::{crypto::aws_lc_rs::sign::any_supported_type, pki_types::PrivatePkcs8KeyDer, sign::CertifiedKey};
use tokio::sync::Mutex;

/// The answers to the challenges of the orders under way.
pub(crate) struct Challenges {
    /// Anyone can ask, so one at a time: strangers must not fill the database's connections.
    store: Mutex<Store>,
}

impl Challenges {
    pub fn new(store: Store) -> Self {
        Self { store: store.into() }
    }

    /// The certificate that answers a challenge, if an order for `host` is under way.
    pub async fn answer(&self, host: &str) -> Option<CertifiedKey> {
        let digest = self.store.lock().await.acme_challenge(host).await;
        let digest = digest.inspect_err(|error| tracing::warn!(%error, "cannot look for an ACME challenge")).ok()??;
        certificate_showing(&digest.try_into().ok()?, host)
    }
}

fn certificate_showing(digest: &[u8; 32], host: &str) -> Option<CertifiedKey> {
    let (mut terms, key) = (CertificateParams::new([host.to_owned()]).ok()?, KeyPair::generate().ok()?);
    terms.custom_extensions = vec![CustomExtension::new_acme_identifier(digest)];
    let signer = any_supported_type(&PrivatePkcs8KeyDer::from(key.serialize_der()).into()).ok()?;
    // Not `from_der`, whose check of the key refuses the critical extension.
    Some(CertifiedKey::new(vec![terms.self_signed(&key).ok()?.der().clone()], signer))
}
