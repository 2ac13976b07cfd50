//! The server's side of TLS, with certificates from files or by ACME.
//!
//! A [`Source`] keeps the certificates in use up to date, and replaces one only with another that works. A handshake
//! reads them from memory, and never causes an order.

mod acme;
mod certificate;
mod config;
mod files;
mod handshake;
mod in_use;

use std::sync::Arc;

use futures_util::future::BoxFuture;
use postern_directory::Directory;
use postern_domain::{Clock, PublicUrl, Timestamp};
use postern_egress::EgressConfig;
use postern_store::{Store, StoreError};

use crate::{
    acme::{Authority, Challenges, Renewer},
    files::Files,
    in_use::InUse,
};
pub use crate::{
    acme::{CertificateStatus, certificate_statuses},
    certificate::Validity,
    config::{AcmeConfig, ConfigError, TlsConfig},
    handshake::{Acceptor, Secured},
};

/// Where certificates come from, checked as far as that goes without a database.
pub struct Source(SourceKind);

enum SourceKind {
    Files(Files),
    Acme(Authority),
}

/// The certificates of a running server.
#[derive(Clone)]
pub struct Tls {
    in_use: Arc<InUse>,
    directory: Directory,
    acceptor: Acceptor,
}

impl Source {
    /// Checks the configuration, and returns `None` if the server is to speak plain HTTP. `public_url` is the
    /// configured one.
    pub fn open(
        config: &TlsConfig,
        egress: &EgressConfig,
        public_url: Option<&PublicUrl>,
    ) -> Result<Option<Self>, ConfigError> {
        if config.is_on() && public_url.is_some_and(|url| url.as_url().scheme() != "https") {
            return Err(ConfigError::PlainPublicUrl);
        }
        let kind = match (&config.cert_file, &config.key_file, &config.acme) {
            (None, None, None) => return Ok(None),
            (Some(chain), Some(key), None) => SourceKind::Files(Files::open(chain, key)?),
            (None, None, Some(acme)) => SourceKind::Acme(Authority::new(acme, egress, public_url)?),
            (_, _, Some(_)) => return Err(ConfigError::TwoSources),
            (_, _, None) => return Err(ConfigError::OneFile),
        };
        Ok(Some(Self(kind)))
    }

    /// The validity of the certificate in the files, if it comes from files.
    pub fn validity(&self) -> Option<Validity> {
        match &self.0 {
            SourceKind::Files(files) => Some(files.certificate().validity),
            SourceKind::Acme(_) => None,
        }
    }

    /// Loads the certificates that there are. The future keeps them up to date, and never ends.
    pub async fn start(
        self,
        store: Store,
        directory: Directory,
        clock: Clock,
    ) -> Result<(Tls, impl Future<Output = ()> + Send + 'static), StoreError> {
        let in_use = Arc::new(InUse::default());
        let (challenges, upkeep): (_, BoxFuture<'static, ()>) = match self.0 {
            SourceKind::Files(files) => {
                files.put_in_use(&in_use, &clock);
                (None, Box::pin(files.follow(in_use.clone(), clock)))
            }
            SourceKind::Acme(authority) => {
                let renewer = Renewer::new(authority, store.clone(), directory.clone(), clock, in_use.clone());
                renewer.load().await?;
                (Some(Challenges::new(store)), Box::pin(renewer.run()))
            }
        };
        Ok((Tls { acceptor: Acceptor::new(in_use.clone(), challenges), in_use, directory }, upkeep))
    }
}

impl Tls {
    pub fn acceptor(&self) -> Acceptor {
        self.acceptor.clone()
    }

    /// Whether the default tenant's host has none.
    pub fn awaits_certificate(&self) -> bool {
        self.in_use.of(self.directory.default_tenant().public_url.host()).is_none()
    }

    /// For each host that should have a certificate, when the one in use expires. `None` while it has none.
    pub fn expiries(&self) -> Vec<(String, Option<Timestamp>)> {
        let hosts = match self.in_use.is_one_for_all() {
            true => self.directory.tenants().iter().map(|tenant| tenant.public_url.host().into()).collect(),
            false => acme::hosts(&self.directory),
        };
        let expiry = |host: &str| self.in_use.of(host).map(|certificate| certificate.validity.until);
        hosts.into_iter().map(|host: String| (host.clone(), expiry(&host))).collect()
    }
}
