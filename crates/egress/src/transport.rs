//! Connection pools behind one guard, and the choice among them.

use std::sync::{Arc, OnceLock};

use http::{HeaderValue, Uri, header::HOST};
use http_body_util::Full;
use hyper_util::client::proxy::matcher::Intercept;
use url::{Position, Url};

use crate::{
    Destination, EgressError, EgressRequest, Forbidden, Unreachable,
    guard::{AddressKind, Guard, GuardedResolver, Scheme},
    pool::Pool,
    response::UnreadResponse,
};

const NO_HOST: Forbidden = Forbidden::Url("have a host");

/// A pool that is made when it is first needed.
type LazyPool = OnceLock<Result<Pool, Unreachable>>;

/// The connection pools of one client. A resolver is not told the scheme, and plain HTTP may reach fewer addresses, so
/// each scheme has its own pool.
pub(crate) struct SchemePools {
    pub(crate) guard: Arc<Guard>,
    https: LazyPool,
    http: LazyPool,
    proxied: LazyPool,
}

impl SchemePools {
    pub(crate) fn new(guard: Arc<Guard>) -> Arc<Self> {
        Arc::new(Self { guard, https: OnceLock::new(), http: OnceLock::new(), proxied: OnceLock::new() })
    }

    pub(crate) async fn send(&self, request: EgressRequest) -> Result<UnreadResponse, EgressError> {
        let EgressRequest { method, mut url, mut headers, body, .. } = request;
        let (scheme, route) = self.guard.check_url(&url)?;
        headers.insert(HOST, HeaderValue::from_str(&url[Position::BeforeHost..Position::AfterPort]).or(Err(NO_HOST))?);
        let pool = match (route, &self.guard.network.proxy) {
            (AddressKind::Overridden(to), _) => {
                readdress(&mut url, to).or(Err(NO_HOST))?;
                self.direct(if to.without_tls { Scheme::Http } else { scheme })
            }
            (route, Some(proxy)) if scheme == Scheme::Https && !self.is_listed(&route).await? => self.proxied(proxy),
            _ => self.direct(scheme),
        };
        let mut request = http::Request::new(Full::new(body));
        *request.uri_mut() = Uri::try_from(String::from(url)).map_err(|_| Forbidden::Url("have a valid path"))?;
        (*request.method_mut(), *request.headers_mut()) = (method, headers);
        pool?.send(request).await
    }

    async fn is_listed(&self, route: &AddressKind<'_>) -> Result<bool, Forbidden> {
        match *route {
            AddressKind::Overridden(_) => Ok(true),
            AddressKind::Literal(address) => Ok(self.guard.lists(address)),
            AddressKind::Name(name) => match self.guard.resolve(name, Scheme::Https).await {
                Ok(addresses) => Ok(addresses.into_iter().all(|address| self.guard.lists(address))),
                Err(EgressError::Forbidden(refusal)) => Err(refusal),
                // Behind a proxy, often only the proxy can resolve public names.
                Err(_) => Ok(false),
            },
        }
    }

    fn direct(&self, scheme: Scheme) -> Result<&Pool, Unreachable> {
        let resolver = || GuardedResolver(self.guard.clone(), scheme);
        match scheme {
            Scheme::Https => open(&self.https, || Ok(Pool::secure(resolver(), self.guard.network.tls.config()?))),
            Scheme::Http => open(&self.http, || Ok(Pool::plain(resolver()))),
        }
    }

    fn proxied(&self, proxy: &Intercept) -> Result<&Pool, Unreachable> {
        open(&self.proxied, || Ok(Pool::proxied(proxy, self.guard.network.tls.config()?)))
    }
}

fn open(pool: &LazyPool, make: impl FnOnce() -> Result<Pool, Unreachable>) -> Result<&Pool, Unreachable> {
    pool.get_or_init(make).as_ref().map_err(|cause| *cause)
}

/// Changes the port and the scheme. The name stays in the URL, for TLS to check; the resolver gives it its address.
fn readdress(url: &mut Url, to: Destination) -> Result<(), ()> {
    if to.without_tls {
        url.set_scheme("http")?;
    }
    url.set_port(Some(to.address.port()))
}
