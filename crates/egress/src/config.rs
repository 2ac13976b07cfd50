//! The operator's `[egress]` settings.

use std::{collections::BTreeMap, net::SocketAddr, path::PathBuf, str::FromStr};

use ipnet::{IpNet, Ipv6Net};
use secrecy::SecretString;
use serde::Deserialize;

use crate::address;

/// The `[egress]` table.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct EgressConfig {
    /// Private networks that the default tenant's registered URLs may use, over plain HTTP too.
    pub allow_networks: Vec<IpNet>,
    /// The same for webhook URLs, which callers supply.
    pub webhook_networks: Vec<IpNet>,
    /// Never dialled, whatever else allows them: a company's own public ranges, say.
    pub deny_networks: Vec<IpNet>,
    /// The /96 prefix of a NAT64 gateway. Its addresses are judged by the IPv4 address inside.
    pub nat64_prefix: Option<Ipv6Net>,
    /// Another address to dial for a host name. The `Host` header and the TLS name stay.
    pub connect_to: BTreeMap<String, Destination>,
    /// A PEM file of certificate authorities to trust beside the system's.
    pub ca_file: Option<PathBuf>,
    pub proxy: Option<ProxyConfig>,
    /// Requests in flight for one tenant, open streams included.
    pub requests_per_tenant: usize,
    /// Those of them that go to one host and port.
    pub requests_per_host: usize,
}

impl Default for EgressConfig {
    fn default() -> Self {
        Self {
            allow_networks: Vec::new(),
            webhook_networks: Vec::new(),
            deny_networks: Vec::new(),
            nat64_prefix: None,
            connect_to: BTreeMap::new(),
            ca_file: None,
            proxy: None,
            requests_per_tenant: 16_384,
            requests_per_host: 12_288,
        }
    }
}

/// A proxy that carries requests to public addresses. Listed networks and `connect_to` hosts are dialled directly.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ProxyConfig {
    /// Secret, since it may hold a user and a password.
    pub url: SecretString,
    /// The operator's word that the proxy refuses private addresses: it resolves names where the guard cannot see.
    #[serde(default)]
    pub filters_addresses: bool,
}

/// An address to dial in place of a host's: `10.0.0.7:443`, or `http://127.0.0.1:7701` to leave out TLS.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub struct Destination {
    pub(crate) address: SocketAddr,
    pub(crate) without_tls: bool,
}

impl FromStr for Destination {
    type Err = ConfigError;

    fn from_str(text: &str) -> Result<Self, ConfigError> {
        let plain = text.strip_prefix("http://").map(|rest| rest.trim_end_matches('/'));
        let address: SocketAddr = plain.unwrap_or(text).parse().map_err(|_| ConfigError::Destination)?;
        if plain.is_some() && !address.ip().is_loopback() {
            return Err(ConfigError::PlainDestination);
        }
        if address::is_metadata(address.ip().to_canonical()) {
            return Err(ConfigError::MetadataDestination);
        }
        Ok(Self { address, without_tls: plain.is_some() })
    }
}

impl TryFrom<String> for Destination {
    type Error = ConfigError;

    fn try_from(text: String) -> Result<Self, ConfigError> {
        text.parse()
    }
}

/// Why the `[egress]` table was refused.
#[derive(Debug, thiserror::Error)]
pub enum ConfigError {
    #[error("an egress.connect_to value looks like \"10.0.0.7:443\" or \"http://127.0.0.1:7701\"")]
    Destination,
    #[error("egress.connect_to may leave out TLS only for a loopback address")]
    PlainDestination,
    #[error("egress.connect_to may not name a cloud metadata address")]
    MetadataDestination,
    #[error("the egress.connect_to key `{0}` must be a host name, with no scheme or port")]
    ConnectToHost(String),
    #[error("egress.nat64_prefix must be a /96")]
    Nat64Prefix,
    #[error("egress.ca_file must be a readable PEM file of one or more certificates: {0}")]
    CaFile(String),
    #[error("egress.proxy.url looks like http://proxy.example:3128")]
    ProxyUrl,
    #[error(
        "a proxy resolves names where the address guard cannot see; make it refuse private addresses, \
         then set egress.proxy.filters_addresses = true"
    )]
    UnfilteredProxy,
}
