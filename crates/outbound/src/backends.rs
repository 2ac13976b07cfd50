//! What this process knows of a remote's backends: how to call each, and which are down.

use std::{sync::Arc, time::Duration};

use parking_lot::Mutex;
use postern_domain::{Backend, BackendId, Remote, RemoteOptions, Tenant, Timestamp};
use rand::seq::IndexedRandom;

use crate::{Outbound, known_remote::KnownRemote, link::Link};

/// How long a backend that could not be reached gets no new context, while there is another.
pub(crate) const PASSED_OVER: Duration = Duration::from_secs(10);

/// One of a remote's backends, with what this process knows of it.
pub(crate) struct KnownBackend {
    pub(crate) id: BackendId,
    backend: Backend,
    down_until: Mutex<Option<Timestamp>>,
    /// With the time at which its card is to be read again.
    remote: tokio::sync::Mutex<Option<(Arc<KnownRemote>, Timestamp)>>,
}

impl KnownBackend {
    pub(crate) fn new(backend: &Backend) -> Arc<Self> {
        let (id, backend) = (BackendId::of(&backend.url), backend.clone());
        Arc::new(Self { id, backend, down_until: Mutex::default(), remote: Default::default() })
    }

    pub(crate) fn mark_down(&self, now: Timestamp) {
        *self.down_until.lock() = Some(now + PASSED_OVER);
    }

    pub(crate) fn takes_new_contexts(&self, now: Timestamp) -> bool {
        self.backend.weight > 0 && self.down_until.lock().is_none_or(|until| until <= now)
    }
}

/// Chooses a backend for a new context, by weight: of those that are up or, if none is, of all.
pub(crate) fn choose(backends: &[Arc<KnownBackend>], now: Timestamp) -> Option<&Arc<KnownBackend>> {
    let any_is_up = backends.iter().any(|known_backend| known_backend.takes_new_contexts(now));
    let weight = |known_backend: &Arc<KnownBackend>| {
        if any_is_up && !known_backend.takes_new_contexts(now) { 0 } else { known_backend.backend.weight }
    };
    backends.choose_weighted(&mut rand::rng(), weight).ok().or(backends.first())
}

impl Outbound {
    /// The way to one of `whole`'s backends. Each is called as its own card says, since they may be of different versions.
    pub(crate) async fn known_remote_at(
        &self,
        tenant: &Tenant,
        whole: &Arc<KnownRemote>,
        known_backend: &KnownBackend,
    ) -> Arc<KnownRemote> {
        if known_backend.backend.url == whole.remote.url {
            return whole.clone();
        }
        let mut slot = known_backend.remote.lock().await;
        let known = match &*slot {
            Some((known, until)) if self.0.clock.now() < *until => return known.clone(),
            Some((known, _)) => known.clone(),
            None => Arc::new(KnownRemote::new(alone(&whole.remote, &known_backend.backend))),
        };
        let (known, lasts) = match Link::new(self, tenant, known.clone()).find_card().await {
            Ok(found) => (known.with_card(&found), self.0.card_refresh),
            Err(_) => (known, PASSED_OVER),
        };
        slot.insert((known, self.0.clock.now() + lasts)).0.clone()
    }
}

/// The remote as it would be with `backend` for its only URL.
pub(crate) fn alone(remote: &Remote, backend: &Backend) -> Remote {
    Remote {
        url: backend.url.clone(),
        card_url: remote.card_url_at(&backend.url),
        options: RemoteOptions { backends: Vec::new(), ..remote.options.clone() },
        auth: remote.auth.clone(),
        card: None,
        profile: None,
    }
}
