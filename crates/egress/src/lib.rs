//! The server's only HTTP client, behind an address guard.
//!
//! [`Egress`] hands out a [`Client`] for each kind of URL. A client checks the URL, checks every address that it dials,
//! follows no redirect and retries nothing. Its errors never hold a URL or an address.

mod address;
mod client;
mod config;
mod error;
mod guard;
mod network;
mod pool;
mod quota;
mod response;
mod socket;
#[cfg(test)]
mod tests;
mod tls;
mod transport;
pub mod tunnel;

use std::sync::Arc;

use foldhash::HashMap;
use ipnet::IpNet;
use parking_lot::Mutex;
use postern_domain::TenantId;

pub use client::{Client, EgressRequest};
pub use config::{ConfigError, Destination, EgressConfig, ProxyConfig};
pub use error::{EgressError, Forbidden, Unreachable};
pub use response::{Events, Response, StreamLimits};

use crate::{
    guard::Guard,
    network::{Lookup, Network},
    quota::Quota,
    transport::SchemePools,
};

/// The former name of [`EgressRequest`].
#[deprecated(note = "use `EgressRequest`")]
pub type Request = EgressRequest;

/// The source of all the server's HTTP clients, each of which is behind the address guard.
#[derive(Clone)]
pub struct Egress(Arc<EgressState>);

/// What the clones of an [`Egress`] share.
struct EgressState {
    network: Arc<Network>,
    quota: Arc<Quota>,
    /// By the private networks that they may reach. A pooled connection skips the guard, so these share no pool.
    registered: Mutex<HashMap<Vec<IpNet>, Arc<SchemePools>>>,
    webhooks: Arc<SchemePools>,
    strangers: Arc<SchemePools>,
    operators: Arc<SchemePools>,
}

const ALLOW_NETWORKS: &str = "egress.allow_networks (--allow-network; for another tenant, its allow_networks)";

impl Egress {
    pub fn new(config: EgressConfig) -> Result<Self, ConfigError> {
        Self::with_lookup(config, network::system_lookup)
    }

    fn with_lookup(config: EgressConfig, lookup: Lookup) -> Result<Self, ConfigError> {
        let network = Arc::new(Network::new(&config, lookup)?);
        Ok(Self(Arc::new(EgressState {
            quota: Arc::new(Quota::new(config.requests_per_tenant, config.requests_per_host)),
            registered: Mutex::default(),
            webhooks: SchemePools::new(Guard::new(&network, config.webhook_networks, "egress.webhook_networks")),
            strangers: SchemePools::new(Guard::new(&network, Vec::new(), "egress.connect_to")),
            operators: SchemePools::new(Guard::new(&network, address::PRIVATE.clone(), "egress.connect_to")),
            network,
        })))
    }

    /// The client for URLs that a tenant's admin registered.
    pub fn registered(&self, tenant: TenantId, allow_networks: &[IpNet]) -> Client {
        let mut transports = self.0.registered.lock();
        let transport = transports.get(allow_networks).cloned().unwrap_or_else(|| {
            let transport = SchemePools::new(Guard::new(&self.0.network, allow_networks.to_vec(), ALLOW_NETWORKS));
            transports.insert(allow_networks.to_vec(), transport.clone());
            transport
        });
        Client::new(transport, self.0.quota.clone(), Some(tenant))
    }

    /// The client for webhook URLs, which a tenant's callers supply.
    pub fn webhooks(&self, tenant: TenantId) -> Client {
        Client::new(self.0.webhooks.clone(), self.0.quota.clone(), Some(tenant))
    }

    /// The client for a URL in the operator's own configuration, which may be on a private network.
    pub fn chosen_by_operator(&self) -> Client {
        Client::new(self.0.operators.clone(), self.0.quota.clone(), None)
    }

    /// The client for documents that a stranger's request makes us fetch: public addresses only.
    pub fn strangers(&self) -> Client {
        Client::new(self.0.strangers.clone(), self.0.quota.clone(), None)
    }
}
