//! Which URLs and addresses one kind of request may reach.

use std::{
    net::{IpAddr, SocketAddr},
    sync::Arc,
    task::{Context, Poll},
    time::Duration,
    vec,
};

use futures_util::future::BoxFuture;
use hyper_util::client::legacy::connect::dns::Name;
use ipnet::IpNet;
use tower::Service;
use url::{Host, Url};

use crate::{Destination, EgressError, Forbidden, Unreachable, address, network::Network};

const MAX_URL_BYTES: usize = 2048;
const DNS_TIMEOUT: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Scheme {
    Https,
    Http,
}

/// What is known of a permitted URL's address before any lookup.
pub(crate) enum AddressKind<'a> {
    Literal(IpAddr),
    Name(&'a str),
    Overridden(Destination),
}

/// Decides which URLs and addresses may be dialled.
pub(crate) struct Guard {
    pub(crate) network: Arc<Network>,
    listed: Vec<IpNet>,
    /// Named in a refusal, as the way to allow the address.
    setting: &'static str,
}

impl Guard {
    pub(crate) fn new(network: &Arc<Network>, listed: Vec<IpNet>, setting: &'static str) -> Arc<Self> {
        Arc::new(Self { network: network.clone(), listed, setting })
    }

    pub(crate) fn check_url<'a>(&self, url: &'a Url) -> Result<(Scheme, AddressKind<'a>), Forbidden> {
        let scheme = check_form(url).map_err(Forbidden::Url)?;
        let route = match url.host().ok_or(Forbidden::Url("have a host"))? {
            Host::Ipv4(literal) => AddressKind::Literal(literal.into()),
            Host::Ipv6(literal) => AddressKind::Literal(literal.into()),
            Host::Domain(name) => {
                self.network.destination(name).map_or(AddressKind::Name(name), AddressKind::Overridden)
            }
        };
        match route {
            // The connector never shows a literal to the resolver.
            AddressKind::Literal(literal) => self.check_address(literal, scheme)?,
            AddressKind::Overridden(to) if scheme == Scheme::Http && !to.without_tls => {
                self.check_address(to.address.ip(), scheme)?;
            }
            AddressKind::Name(_) if scheme == Scheme::Http && self.listed.is_empty() => {
                return Err(Forbidden::PlainHttp { setting: self.setting });
            }
            AddressKind::Overridden(_) | AddressKind::Name(_) => {}
        }
        Ok((scheme, route))
    }

    fn check_address(&self, dialled: IpAddr, scheme: Scheme) -> Result<(), Forbidden> {
        let address = address::unwrapped(dialled, self.network.nat64_prefix);
        if address::is_metadata(address) {
            Err(Forbidden::Metadata)
        } else if address::within(&self.network.deny_networks, address) {
            Err(Forbidden::Denied)
        } else if self.lists(dialled) {
            Ok(())
        } else if !address::is_public(address) {
            Err(Forbidden::Private { setting: self.setting })
        } else if scheme == Scheme::Http {
            Err(Forbidden::PlainHttp { setting: self.setting })
        } else {
            Ok(())
        }
    }

    pub(crate) fn lists(&self, dialled: IpAddr) -> bool {
        address::within(&self.listed, address::unwrapped(dialled, self.network.nat64_prefix))
    }

    /// Resolves a name, and checks its addresses. One bad answer refuses the name: which of them gets dialled is up to
    /// whoever runs its DNS.
    pub(crate) async fn resolve(&self, name: &str, scheme: Scheme) -> Result<Vec<IpAddr>, EgressError> {
        if let Some(to) = self.network.destination(name) {
            return Ok(vec![to.address.ip()]);
        }
        let Ok(Ok(addresses)) = tokio::time::timeout(DNS_TIMEOUT, (self.network.lookup)(name)).await else {
            return Err(Unreachable::Dns.into());
        };
        addresses.iter().try_for_each(|address| self.check_address(*address, scheme))?;
        Ok(addresses)
    }
}

fn check_form(url: &Url) -> Result<Scheme, &'static str> {
    if url.as_str().len() > MAX_URL_BYTES {
        return Err("be at most 2048 bytes long");
    }
    if !url.username().is_empty() || url.password().is_some() {
        return Err("hold no user name or password");
    }
    if url.fragment().is_some() {
        return Err("have no #fragment");
    }
    if url.port() == Some(0) {
        return Err("name a port other than 0");
    }
    match url.scheme() {
        "https" => Ok(Scheme::Https),
        "http" => Ok(Scheme::Http),
        _ => Err("start with https://"),
    }
}

/// The guard as the connector's resolver, so that the address that was checked is the one dialled.
#[derive(Clone)]
pub(crate) struct GuardedResolver(pub(crate) Arc<Guard>, pub(crate) Scheme);

impl Service<Name> for GuardedResolver {
    type Response = vec::IntoIter<SocketAddr>;
    type Error = EgressError;
    type Future = BoxFuture<'static, Result<Self::Response, EgressError>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), EgressError>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, name: Name) -> Self::Future {
        let Self(guard, scheme) = self.clone();
        Box::pin(async move {
            let addresses = guard.resolve(name.as_str(), scheme).await?;
            Ok(Vec::from_iter(addresses.into_iter().map(|address| SocketAddr::new(address, 0))).into_iter())
        })
    }
}
