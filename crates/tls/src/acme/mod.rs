//! Certificates by ACME (RFC 8555), one for each tenant's host.
//!
//! Replicas share them through the database. A host's row says when it is next due; whichever replica first moves that
//! time on attends to the host, and then stores the next time. So a row is at once the lock, the schedule and the
//! back-off.

mod authority;
mod challenge;
mod order;
mod renewer;
mod schedule;
mod transport;

use postern_directory::Directory;
use postern_domain::{PublicUrl, Timestamp};
use postern_store::{Store, StoreError};
use rustls::pki_types::{CertificateDer, pem::PemObject};

pub(crate) use self::{authority::Authority, challenge::Challenges, renewer::Renewer};
use crate::{AcmeConfig, Validity};

/// The status of one host's certificate.
pub struct CertificateStatus {
    pub host: String,
    /// `None` until one has been issued.
    pub validity: Option<Validity>,
    /// Why the last order failed, and when the next is due.
    pub failure: Option<(String, Timestamp)>,
}

/// The status of the certificate of each tenant's host. Without `config`, only for those that a running server is
/// attending to.
pub async fn certificate_statuses(
    config: Option<&AcmeConfig>,
    store: &Store,
    directory: &Directory,
    now: Timestamp,
) -> Result<Vec<CertificateStatus>, StoreError> {
    let (mut rows, mut certificate_statuses) = (store.certificates().await?, Vec::new());
    rows.retain(|row| match config {
        Some(config) => row.directory == config.directory.as_str(),
        None => row.due_at + schedule::LEASE > now,
    });
    for host in hosts(directory) {
        if let Some(row) = rows.iter().find(|row| row.host == host) {
            let issued = store.issued_certificate(row).await?;
            let leaf = issued.and_then(|issued| CertificateDer::from_pem_slice(issued.chain.as_bytes()).ok());
            let failure = row.last_error.clone().map(|cause| (cause, row.due_at));
            certificate_statuses.push(CertificateStatus {
                host,
                validity: leaf.and_then(|leaf| Validity::of(&leaf)),
                failure,
            });
        } else if config.is_some() {
            certificate_statuses.push(CertificateStatus { host, validity: None, failure: None });
        }
    }
    Ok(certificate_statuses)
}

/// The only hosts that a certificate is ever ordered for.
pub(crate) fn hosts(directory: &Directory) -> Vec<String> {
    directory.tenants().iter().filter_map(|tenant| host_name(&tenant.public_url).map(String::from)).collect()
}

fn host_name(url: &PublicUrl) -> Option<&str> {
    (url.as_url().scheme() == "https" && url.as_url().domain().is_some()).then(|| url.host())
}
