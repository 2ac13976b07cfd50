//! What this process knows of one remote: what its card says, and what calling it has shown.

use std::{sync::Arc, time::Duration};

use parking_lot::Mutex;
use postern_domain::Remote;
use postern_protocol::{AgentCard, Version, client::Route};
use url::Url;

use crate::{
    card::{Chosen, FoundCard, choose_route},
    credentials::TokenCache,
};

pub(crate) struct Peer {
    pub(crate) remote: Remote,
    pub(crate) route: Route,
    /// Tried if nothing is at the route's.
    pub(crate) other_url: Option<Url>,
    pub(crate) route_warning: Option<&'static str>,
    /// How long the remote promises to recognise a repeated send.
    pub(crate) dedup_window: Option<Duration>,
    pub(crate) token: TokenCache,
    dialect: Mutex<Dialect>,
}

/// Starts as the card's claim, which is not always true.
#[derive(Clone, Copy)]
pub(crate) struct Dialect {
    pub(crate) version: Version,
    pub(crate) streams: bool,
    pub(crate) is_at_other_url: bool,
}

impl Peer {
    pub(crate) fn new(remote: Remote) -> Self {
        let card = remote.card.as_ref().and_then(|json| AgentCard::read(json.as_bytes()).ok());
        let Chosen { route, other_url, warning, .. } = choose_route(&remote, card.as_ref());
        let streams = card.as_ref().is_some_and(|card| card.capabilities.streaming);
        Self {
            dialect: Mutex::new(Dialect { version: route.version, streams, is_at_other_url: false }),
            dedup_window: card.and_then(|card| card.dedup_window()),
            token: TokenCache::default(),
            route_warning: warning,
            route,
            other_url,
            remote,
        }
    }

    pub(crate) fn with_card(remote: &Remote, found: &FoundCard) -> Arc<Self> {
        Arc::new(Self::new(Remote { card: Some(found.json.clone()), ..remote.clone() }))
    }

    pub(crate) fn dialect(&self) -> Dialect {
        *self.dialect.lock()
    }

    pub(crate) fn learn(&self, correct: impl FnOnce(&mut Dialect)) {
        correct(&mut self.dialect.lock());
    }
}
