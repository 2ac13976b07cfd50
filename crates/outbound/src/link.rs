//! The way to one remote for one caller. `credentials` and `refusal` add to it.

use std::sync::Arc;

use http::HeaderMap;
use postern_domain::{AgentIdentity, SigningKey, TaskId, Tenant};
use postern_egress::Client;
use url::Url;

use crate::{Outbound, credentials::CallerStatement, known_remote::KnownRemote};

/// What requests to one remote are sent with.
#[derive(Clone)]
pub(crate) struct Link {
    pub(crate) outbound: Outbound,
    pub(crate) known: Arc<KnownRemote>,
    pub(crate) http: Client,
    /// Sent with every call.
    pub(crate) headers: HeaderMap,
    /// Those that the caller asked for, also sent with every call.
    pub(crate) extensions: Vec<String>,
    pub(crate) signing: Option<Signing>,
    /// For a remote that takes caller tokens.
    pub(crate) caller: Option<CallerStatement>,
    /// The task that the calls are for.
    pub(crate) task: Option<TaskId>,
}

#[derive(Clone)]
pub(crate) struct Signing {
    pub(crate) identity: AgentIdentity,
    pub(crate) keys: Vec<Arc<SigningKey>>,
}

impl Link {
    /// A link on nobody's behalf.
    pub(crate) fn new(outbound: &Outbound, tenant: &Tenant, known: Arc<KnownRemote>) -> Self {
        let mut http = outbound.0.egress.registered(tenant.id, &tenant.allow_networks);
        if let Some(tunnel) = &known.tunnel {
            http = http.through(tunnel.clone());
        }
        Self {
            outbound: outbound.clone(),
            known,
            http,
            headers: HeaderMap::new(),
            extensions: Vec::new(),
            signing: None,
            caller: None,
            task: None,
        }
    }

    /// Whether this link has the origin of `other`. A connector's origin may change: a task is only ever taken to one
    /// that has it.
    pub(crate) fn has_origin_of(&self, other: &Self) -> bool {
        self.known.tunnel.is_some() || self.known.remote.url.origin() == other.known.remote.url.origin()
    }

    /// Whether `url` is at the registered origin, the only one that gets the credential and the fixed headers.
    pub(crate) fn is_at_origin(&self, url: &Url) -> bool {
        let registered = &self.known.remote.url;
        (url.scheme(), url.host(), url.port()) == (registered.scheme(), registered.host(), registered.port())
    }
}
