//! The one TLS configuration, built on first use: reading the system's authorities would slow the start.

use std::{
    path::Path,
    sync::{Arc, OnceLock},
};

use rustls::{
    ClientConfig, RootCertStore,
    pki_types::{CertificateDer, pem::PemObject},
};
use rustls_platform_verifier::Verifier;

use crate::{ConfigError, Unreachable};

pub(crate) struct ClientTls {
    extra_authorities: Vec<CertificateDer<'static>>,
    config: OnceLock<Result<ClientConfig, rustls::Error>>,
}

impl ClientTls {
    pub(crate) fn new(ca_file: Option<&Path>) -> Result<Self, ConfigError> {
        let extra_authorities = ca_file.map(read_authorities).transpose();
        let extra_authorities = extra_authorities.map_err(|cause| ConfigError::CaFile(cause.to_string()))?;
        Ok(Self { extra_authorities: extra_authorities.unwrap_or_default(), config: OnceLock::new() })
    }

    /// Copies share their authorities and their cache of sessions.
    pub(crate) fn config(&self) -> Result<ClientConfig, Unreachable> {
        self.config.get_or_init(|| self.build()).clone().map_err(|_| Unreachable::NoAuthorities)
    }

    fn build(&self) -> Result<ClientConfig, rustls::Error> {
        let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
        let verifier = Verifier::new_with_extra_roots(self.extra_authorities.clone(), provider.clone())?;
        Ok(ClientConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier))
            .with_no_client_auth())
    }
}

fn read_authorities(file: &Path) -> Result<Vec<CertificateDer<'static>>, Box<dyn std::error::Error>> {
    let authorities = CertificateDer::pem_file_iter(file)?.collect::<Result<Vec<_>, _>>()?;
    match RootCertStore::empty().add_parsable_certificates(authorities.clone()) {
        (1.., 0) => Ok(authorities),
        (0, 0) => Err("it holds none".into()),
        (_, _) => Err("one of them is damaged".into()),
    }
}
