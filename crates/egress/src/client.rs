//! Checking a URL, and sending a request to it.

use std::{sync::Arc, time::Duration};

use bytes::Bytes;
use http::{HeaderMap, Method};
use postern_domain::TenantId;
use tokio::time::{Instant, timeout_at};
use url::Url;

use crate::{
    EgressError, Forbidden, Response, guard::AddressKind, quota::Quota, transport::SchemePools, tunnel::Tunnel,
};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10);

/// An HTTP request for the guarded client to send.
#[derive(Clone)]
pub struct EgressRequest {
    pub method: Method,
    pub url: Url,
    pub headers: HeaderMap,
    pub body: Bytes,
    /// For the whole exchange, the answer's body included, unless that is read as events.
    pub timeout: Duration,
}

impl EgressRequest {
    pub fn get(url: Url) -> Self {
        Self { method: Method::GET, url, headers: HeaderMap::new(), body: Bytes::new(), timeout: DEFAULT_TIMEOUT }
    }

    pub fn post(url: Url, body: impl Into<Bytes>) -> Self {
        Self { method: Method::POST, body: body.into(), ..Self::get(url) }
    }
}

/// An HTTP client for one kind of destination, behind the address guard.
#[derive(Clone)]
pub struct Client {
    transport: Arc<SchemePools>,
    quota: Arc<Quota>,
    tenant: Option<TenantId>,
    tunnel: Option<Tunnel>,
}

impl Client {
    pub(crate) fn new(transport: Arc<SchemePools>, quota: Arc<Quota>, tenant: Option<TenantId>) -> Self {
        Self { transport, quota, tenant, tunnel: None }
    }

    /// A client that dials nothing, and sends every request through `tunnel`.
    pub fn through(self, tunnel: Tunnel) -> Self {
        Self { tunnel: Some(tunnel), ..self }
    }

    /// What can be said of a URL without looking its host up.
    pub fn check(&self, url: &Url) -> Result<(), Forbidden> {
        self.transport.guard.check_url(url).map(drop)
    }

    /// Like [`Self::check`], and checks the host's present addresses too. A name that does not resolve passes: this is
    /// for an early, useful refusal, and safety comes from the check of each connection.
    pub async fn check_resolved(&self, url: &Url) -> Result<(), Forbidden> {
        let guard = &self.transport.guard;
        if let (scheme, AddressKind::Name(name)) = guard.check_url(url)?
            && let Err(EgressError::Forbidden(refusal)) = guard.resolve(name, scheme).await
        {
            return Err(refusal);
        }
        Ok(())
    }

    /// Sends a request. Any status is an answer, a redirect too.
    pub async fn send(&self, request: EgressRequest) -> Result<Response, EgressError> {
        let slot = self.quota.take(self.tenant, &request.url)?;
        let deadline = Instant::now() + request.timeout;
        let answer = match &self.tunnel {
            Some(tunnel) => Box::pin(timeout_at(deadline, tunnel.carry(request))).await,
            None => timeout_at(deadline, self.transport.send(request)).await,
        };
        Ok(Response::new(answer.map_err(|_| EgressError::TimedOut)??, deadline, slot))
    }
}
