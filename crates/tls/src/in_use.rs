//! The certificates that handshakes are answered with.

use std::{collections::HashMap, sync::Arc};

use parking_lot::RwLock;
use rustls::{
    server::{ClientHello, ResolvesServerCert},
    sign::CertifiedKey,
};

use crate::certificate::Certificate;

/// The certificates that handshakes are answered with now.
#[derive(Debug, Default)]
pub(crate) struct InUse(RwLock<Certificates>);

#[derive(Debug, Default)]
pub(crate) enum Certificates {
    #[default]
    None,
    OneForAll(Certificate),
    ByHost {
        all: HashMap<String, Certificate>,
        /// Stands in when a client names no host.
        default_host: String,
    },
}

impl InUse {
    pub fn replace(&self, certificates: Certificates) {
        *self.0.write() = certificates;
    }

    pub(crate) fn is_one_for_all(&self) -> bool {
        matches!(*self.0.read(), Certificates::OneForAll(_))
    }

    pub fn of(&self, host: &str) -> Option<Certificate> {
        self.find(Some(host))
    }

    fn find(&self, host: Option<&str>) -> Option<Certificate> {
        match &*self.0.read() {
            Certificates::None => None,
            Certificates::OneForAll(certificate) => Some(certificate.clone()),
            Certificates::ByHost { all, default_host } => all.get(host.unwrap_or(default_host)).cloned(),
        }
    }
}

impl ResolvesServerCert for InUse {
    fn resolve(&self, hello: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        self.find(hello.server_name()).map(|certificate| certificate.with_key)
    }
}
