//! What this process knows of one remote: what its card says, and what calling it has shown.

use std::{sync::Arc, time::Duration};

use parking_lot::{Mutex, MutexGuard};
use postern_domain::{BackendId, Remote, SendMode};
use postern_egress::tunnel::Tunnel;
use postern_protocol::{AgentCard, client::Route};

use crate::{
    backends::KnownBackend,
    card::{ChosenRoute, FoundCard, choose_route},
    credentials::TokenCache,
    dialect::{Alternatives, Dialect, SendStyle},
    runner::ContextHabits,
};

/// What this process keeps about one remote between calls.
pub(crate) struct KnownRemote {
    pub(crate) remote: Remote,
    /// As the card and the registration have it.
    pub(crate) route: Route,
    pub(crate) claimed_send: SendStyle,
    pub(crate) alternatives: Alternatives,
    pub(crate) route_warning: Option<&'static str>,
    /// How long the remote promises to recognise a repeated send.
    pub(crate) dedup_window: Option<Duration>,
    pub(crate) token: TokenCache,
    /// Of `remote.url`.
    pub(crate) backend_id: BackendId,
    /// Empty if that URL is the only one.
    pub(crate) backends: Vec<Arc<KnownBackend>>,
    /// For a server behind a connector. Its URL is then the connector's word, and is never dialled.
    pub(crate) tunnel: Option<Tunnel>,
    learnt: Arc<Mutex<LearntHabits>>,
}

/// What has been found out about how to call a remote.
#[derive(Clone)]
pub(crate) struct LearntHabits {
    pub(crate) dialect: Dialect,
    pub(crate) contexts: ContextHabits,
}

impl KnownRemote {
    pub(crate) fn new(remote: Remote) -> Self {
        let card = remote.card.as_ref().and_then(|json| AgentCard::read(json.as_bytes()).ok());
        let ChosenRoute { route, other_url, warning, fallback_binding, other_version } =
            choose_route(&remote, card.as_ref());
        let options = &remote.options;
        let send = SendStyle::new(options.send, card.as_ref().is_some_and(|card| card.capabilities.streaming));
        let learnt = LearntHabits { dialect: Dialect::new(route.clone(), send), contexts: ContextHabits::default() };
        Self {
            alternatives: Alternatives {
                url: other_url,
                binding: fallback_binding,
                listed_route: other_version,
                may_change_version: options.protocol.is_none(),
                may_stop_streaming: options.send == SendMode::Auto,
            },
            learnt: Arc::new(Mutex::new(learnt)),
            dedup_window: card.and_then(|card| card.dedup_window()),
            token: TokenCache::default(),
            backend_id: BackendId::of(&remote.url),
            backends: options.backends.iter().map(KnownBackend::new).collect(),
            tunnel: None,
            route_warning: warning,
            claimed_send: send,
            route,
            remote,
        }
    }

    pub(crate) fn through(tunnel: Option<Tunnel>, remote: Remote) -> Self {
        Self { tunnel, ..Self::new(remote) }
    }

    /// A `connected` agent, or one of its backends.
    pub(crate) fn needs_connector(&self) -> bool {
        self.tunnel.is_some() || self.remote.is_behind_connectors()
    }

    /// The remote with another card. What was learnt holds unless that says otherwise how to call it.
    pub(crate) fn followed_by(&self, remote: Remote) -> Arc<Self> {
        let mut next = Self::through(self.tunnel.clone(), remote);
        if (&next.route, next.claimed_send, &next.alternatives) == (&self.route, self.claimed_send, &self.alternatives)
        {
            next.learnt = self.learnt.clone();
        }
        Arc::new(next)
    }

    pub(crate) fn with_card(&self, found: &FoundCard) -> Arc<Self> {
        self.followed_by(Remote { card: Some(found.json.clone()), ..self.remote.clone() })
    }

    pub(crate) fn dialect(&self) -> Dialect {
        self.learnt.lock().dialect.clone()
    }

    pub(crate) fn learnt(&self) -> MutexGuard<'_, LearntHabits> {
        self.learnt.lock()
    }

    pub(crate) fn learn(&self, correct: impl FnOnce(&mut LearntHabits)) {
        correct(&mut self.learnt.lock());
    }
}
