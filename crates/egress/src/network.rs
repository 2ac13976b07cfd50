//! The operator's settings, read and ready for use.

use std::{collections::HashMap, io, net::IpAddr};

use futures_util::future::BoxFuture;
use http::Uri;
use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use ipnet::{IpNet, Ipv6Net};
use secrecy::ExposeSecret;
use url::{Host, Url};

use crate::{ConfigError, Destination, EgressConfig, ProxyConfig, tls::ClientTls};

pub(crate) type Lookup = fn(&str) -> BoxFuture<'_, io::Result<Vec<IpAddr>>>;

pub(crate) fn system_lookup(name: &str) -> BoxFuture<'_, io::Result<Vec<IpAddr>>> {
    Box::pin(async move { Ok(tokio::net::lookup_host((name, 0)).await?.map(|address| address.ip()).collect()) })
}

/// What the operator has said about the network, for every kind of request.
pub(crate) struct Network {
    pub(crate) deny_networks: Vec<IpNet>,
    pub(crate) nat64_prefix: Option<Ipv6Net>,
    pub(crate) lookup: Lookup,
    connect_to: HashMap<String, Destination>,
    pub(crate) proxy: Option<Intercept>,
    pub(crate) tls: ClientTls,
}

impl Network {
    pub(crate) fn new(config: &EgressConfig, lookup: Lookup) -> Result<Self, ConfigError> {
        if config.nat64_prefix.is_some_and(|prefix| prefix.prefix_len() != 96) {
            return Err(ConfigError::Nat64Prefix);
        }
        let connect_to = config.connect_to.iter().map(|(host, to)| match Host::parse(host.trim_end_matches('.')) {
            Ok(Host::Domain(name)) => Ok((name, *to)),
            _ => Err(ConfigError::ConnectToHost(host.clone())),
        });
        Ok(Self {
            deny_networks: config.deny_networks.clone(),
            nat64_prefix: config.nat64_prefix,
            lookup,
            connect_to: connect_to.collect::<Result<_, _>>()?,
            proxy: config.proxy.as_ref().map(proxy).transpose()?,
            tls: ClientTls::new(config.ca_file.as_deref())?,
        })
    }

    pub(crate) fn destination(&self, name: &str) -> Option<Destination> {
        self.connect_to.get(name.trim_end_matches('.')).copied()
    }
}

fn proxy(config: &ProxyConfig) -> Result<Intercept, ConfigError> {
    if !config.filters_addresses {
        return Err(ConfigError::UnfilteredProxy);
    }
    let url = Url::parse(config.url.expose_secret()).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let for_every_host = Matcher::builder().https(String::from(url.ok_or(ConfigError::ProxyUrl)?)).build();
    for_every_host.intercept(&Uri::from_static("https://any.host")).ok_or(ConfigError::ProxyUrl)
}
