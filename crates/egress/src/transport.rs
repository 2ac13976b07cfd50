//! Connection pools behind one guard, and the choice among them.

use std::{
    collections::HashMap,
    sync::{Arc, OnceLock},
    time::Duration,
};

use http::{
    HeaderValue,
    header::{ACCEPT_ENCODING, HOST},
};
use ipnet::{IpNet, Ipv6Net};
use reqwest::{ClientBuilder, Proxy, redirect};
use secrecy::ExposeSecret;
use url::{Host, Position, Url};

use crate::{
    ConfigError, Destination, EgressConfig, EgressError, Forbidden, ProxyConfig, Unreachable,
    guard::{Guard, GuardedResolver, Lookup, Route, Scheme},
    tls::Tls,
};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);

/// Shorter than common servers wait (Gunicorn 2 s; Uvicorn and Node 5 s). A request that crosses with the server's
/// closing of an idle connection cannot be told from one that arrived and was lost.
const POOL_IDLE_TIMEOUT: Duration = Duration::from_millis(1500);

/// What the operator has said about the network, for every kind of request.
pub(crate) struct Network {
    pub(crate) deny_networks: Vec<IpNet>,
    pub(crate) nat64_prefix: Option<Ipv6Net>,
    pub(crate) lookup: Lookup,
    connect_to: HashMap<String, Destination>,
    proxy: Option<Proxy>,
    tls: Tls,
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
            tls: Tls::new(config.ca_file.as_deref())?,
        })
    }

    pub(crate) fn destination(&self, name: &str) -> Option<Destination> {
        self.connect_to.get(name.trim_end_matches('.')).copied()
    }
}

fn proxy(config: &ProxyConfig) -> Result<Proxy, ConfigError> {
    if !config.filters_addresses {
        return Err(ConfigError::UnfilteredProxy);
    }
    let url = Url::parse(config.url.expose_secret()).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.and_then(|url| Proxy::all(url).ok()).ok_or(ConfigError::ProxyUrl)
}

type Pool = OnceLock<Result<reqwest::Client, Unreachable>>;

/// A resolver is not told the scheme, and plain HTTP may reach fewer addresses, so each scheme has its own pool.
pub(crate) struct Transport {
    pub(crate) guard: Arc<Guard>,
    https: Pool,
    http: Pool,
    proxied: Pool,
}

impl Transport {
    pub(crate) fn new(guard: Arc<Guard>) -> Arc<Self> {
        Arc::new(Self { guard, https: Pool::new(), http: Pool::new(), proxied: Pool::new() })
    }

    pub(crate) async fn execute(&self, mut request: reqwest::Request) -> Result<reqwest::Response, EgressError> {
        let (scheme, route) = self.guard.check_url(request.url())?;
        let pool = match (route, &self.guard.network.proxy) {
            (Route::Overridden(to), _) => {
                readdress(&mut request, to).ok_or(Forbidden::Url("have a host"))?;
                self.direct(if to.without_tls { Scheme::Http } else { scheme })
            }
            (route, Some(proxy)) if scheme == Scheme::Https && !self.is_listed(&route).await? => self.proxied(proxy),
            _ => self.direct(scheme),
        };
        Ok(pool?.execute(request).await?)
    }

    async fn is_listed(&self, route: &Route<'_>) -> Result<bool, Forbidden> {
        match *route {
            Route::Overridden(_) => Ok(true),
            Route::Literal(address) => Ok(self.guard.lists(address)),
            Route::Name(name) => match self.guard.resolve(name, Scheme::Https).await {
                Ok(addresses) => Ok(addresses.into_iter().all(|address| self.guard.lists(address))),
                Err(EgressError::Forbidden(refusal)) => Err(refusal),
                // Behind a proxy, often only the proxy can resolve public names.
                Err(_) => Ok(false),
            },
        }
    }

    fn direct(&self, scheme: Scheme) -> Result<&reqwest::Client, Unreachable> {
        let guarded = || builder().dns_resolver(GuardedResolver(self.guard.clone(), scheme));
        match scheme {
            Scheme::Https => open(&self.https, || self.with_tls(guarded())),
            Scheme::Http => open(&self.http, || Ok(guarded().tls_certs_only([]))),
        }
    }

    fn proxied(&self, proxy: &Proxy) -> Result<&reqwest::Client, Unreachable> {
        open(&self.proxied, || self.with_tls(builder().proxy(proxy.clone())))
    }

    fn with_tls(&self, builder: ClientBuilder) -> Result<ClientBuilder, Unreachable> {
        Ok(builder.tls_backend_preconfigured(self.guard.network.tls.config()?))
    }
}

fn open(
    pool: &Pool,
    builder: impl FnOnce() -> Result<ClientBuilder, Unreachable>,
) -> Result<&reqwest::Client, Unreachable> {
    pool.get_or_init(|| builder()?.build().map_err(|_| Unreachable::Tls)).as_ref().map_err(|cause| *cause)
}

fn builder() -> ClientBuilder {
    reqwest::Client::builder()
        .user_agent(concat!("postern/", env!("CARGO_PKG_VERSION")))
        // A server that compresses a stream holds its events back. What comes compressed anyway is still decoded.
        .default_headers([(ACCEPT_ENCODING, HeaderValue::from_static("identity"))].into_iter().collect())
        .no_proxy()
        .redirect(redirect::Policy::none())
        .retry(reqwest::retry::never())
        // On HTTP/2, a send would queue unseen behind long streams once the server's stream limit is reached.
        .http1_only()
        .connect_timeout(CONNECT_TIMEOUT)
        .pool_idle_timeout(POOL_IDLE_TIMEOUT)
}

/// Changes the port and the scheme. The name stays in the URL, for TLS to check; the resolver gives it its address.
fn readdress(request: &mut reqwest::Request, to: Destination) -> Option<()> {
    let authority = HeaderValue::from_str(&request.url()[Position::BeforeHost..Position::AfterPort]).ok()?;
    request.headers_mut().insert(HOST, authority);
    if to.without_tls {
        request.url_mut().set_scheme("http").ok()?;
    }
    request.url_mut().set_port(Some(to.address.port())).ok()
}
