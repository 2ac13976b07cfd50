//! What the gate reads from a request before it knows the caller: its id, its bearer token and its tenant.

use std::{
    fmt,
    net::{IpAddr, SocketAddr},
    sync::Arc,
};

use axum::{
    extract::{ConnectInfo, Request, State},
    middleware::Next,
    response::{IntoResponse, Response},
};
use http::{
    header::{AUTHORIZATION, HOST},
    request::Parts,
    uri::Authority,
};
use ipnet::IpNet;
use postern_domain::Tenant;
use uuid::Uuid;

use crate::{Gate, Refusal};

/// A request extension, and the `Request-Id` of the reply.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct RequestId(pub Uuid);

impl RequestId {
    pub fn generate() -> Self {
        Self(Uuid::new_v4())
    }

    pub(crate) fn of(request: &Parts) -> Self {
        request.extensions.get().copied().unwrap_or_default()
    }
}

impl fmt::Display for RequestId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

/// A request extension, for a binding whose URL does not name the door: the path that does. An access token must cover it.
#[derive(Clone, Debug)]
pub struct DoorPath(pub String);

impl DoorPath {
    pub(crate) fn of(request: &Parts) -> &str {
        request.extensions.get::<Self>().map_or(request.uri.path(), |path| &path.0)
    }
}

impl Gate {
    /// The host picks the tenant. On a host that is no tenant's a key picks its own, and the rest get the default;
    /// but a host that a tenant has left serves nobody.
    pub async fn tenant(&self, request: &Parts) -> Result<Arc<Tenant>, Refusal> {
        if let Some(resolved) = request.extensions.get::<Arc<Tenant>>() {
            return Ok(resolved.clone());
        }
        let host = host(request).unwrap_or_default();
        if let Some(tenant) = self.directory.known_tenant_by_host(&host).await? {
            return Ok(tenant);
        }
        if self.directory.was_tenants_host(&host) {
            return self.directory.tenant_by_host(&host).await?.ok_or(Refusal::NoTenant);
        }
        let holders_tenant = match self.presented_key(request).await? {
            Some(credential) => Some(credential.caller.tenant),
            None => self.presented_access(request).await?.map(|access| access.grantee.caller.tenant),
        };
        let found = match holders_tenant {
            Some(tenant) => self.directory.tenant(tenant).await?,
            None => self.directory.tenant_by_host(&host).await?,
        };
        Ok(found.unwrap_or_else(|| self.directory.default_tenant()))
    }
}

/// Middleware that gives the request the extension `Arc<Tenant>`.
pub async fn resolve_tenant(State(gate): State<Gate>, request: Request, next: Next) -> Response {
    let (mut parts, body) = request.into_parts();
    match gate.tenant(&parts).await {
        Ok(tenant) => {
            parts.extensions.insert(tenant);
            next.run(Request::from_parts(parts, body)).await
        }
        Err(refusal) => (refusal.status(), refusal.headers(), refusal.to_string()).into_response(),
    }
}

/// The other end of the connection, unless [`see_through_proxies`] has found who is behind that.
pub fn client_address(request: &Parts) -> Option<IpAddr> {
    request.extensions.get().map(|ConnectInfo::<SocketAddr>(peer)| peer.ip().to_canonical())
}

/// Finds the client's address behind trusted proxies. Each proxy appends the address that it saw, so the last that is
/// no trusted proxy's is the client's. Those before it are the client's own word.
pub fn see_through_proxies(request: &mut Parts, trusted: &[IpNet]) {
    let is_trusted = |address: &IpAddr| trusted.iter().any(|network| network.contains(address));
    if !client_address(request).is_some_and(|peer| is_trusted(&peer)) {
        return;
    }
    let lines = request.headers.get_all("x-forwarded-for").iter().map(|line| line.to_str().unwrap_or_default());
    let hops = lines.flat_map(|line| line.split(',')).rev();
    let mut addresses = hops.map_while(|hop| Some(hop.trim().parse::<IpAddr>().ok()?.to_canonical()));
    if let Some(client) = addresses.find(|address| !is_trusted(address)) {
        request.extensions.insert(ConnectInfo(SocketAddr::new(client, 0)));
    }
}

pub(crate) fn bearer(request: &Parts) -> Option<&str> {
    const SCHEME: &[u8] = b"bearer ";
    let (scheme, token) = request.headers.get(AUTHORIZATION)?.as_bytes().split_at_checked(SCHEME.len())?;
    (scheme.eq_ignore_ascii_case(SCHEME) && token.is_ascii()).then(|| str::from_utf8(token.trim_ascii()).ok())?
}

/// The request's host in lower case, without port or closing dot. HTTP/2 puts it in the URI.
pub(crate) fn host(request: &Parts) -> Option<String> {
    let authority = match request.uri.authority() {
        Some(authority) => authority.clone(),
        None => Authority::try_from(request.headers.get(HOST)?.as_bytes()).ok()?,
    };
    Some(authority.host().trim_end_matches('.').to_ascii_lowercase())
}
