//! The connectors that this process has. Each is one backend of its agent, with its own card, and is called by the same
//! client as any remote: only its requests go through a tunnel.

use std::{
    collections::HashMap,
    sync::{Arc, Weak},
};

use parking_lot::Mutex;
use postern_domain::{BackendId, Remote, Target, TargetId, TenantId, Timestamp};
use postern_egress::tunnel::Tunnel;
use tokio::sync::watch;
use url::Url;

use crate::{
    Blocked, FoundCard, Outbound, backends::PASSED_OVER, fault::FaultKind, known_remote::KnownRemote, link::Link,
    refresh::say_the_same, registration::RegisteredRemote,
};

type ByAgent = HashMap<TargetId, Vec<Arc<ConnectorConnection>>>;

/// Each agent's connections, oldest first.
#[derive(Default)]
pub(crate) struct ConnectorConnections(watch::Sender<ByAgent>);

/// One connector's open connection to this replica.
pub(crate) struct ConnectorConnection {
    backend: BackendId,
    tunnel: Tunnel,
    /// With the agent's own, from which it has its options.
    known: Mutex<(Weak<KnownRemote>, Arc<KnownRemote>)>,
    down_until: Mutex<Option<Timestamp>>,
}

/// A guard that lets tasks use a connection until it is dropped.
pub struct Connected {
    outbound: Outbound,
    tenant: TenantId,
    target: Target,
    connection: Arc<ConnectorConnection>,
    /// What may not work as the connector's user expects.
    pub warning: Option<String>,
}

/// Why a connector's connection was not taken into use.
#[derive(Debug, thiserror::Error)]
pub enum NotConnected {
    /// Nothing that speaks A2A is behind the connector.
    #[error("{0}")]
    NoAgent(String),
    #[error(transparent)]
    Blocked(#[from] Blocked),
}

impl ConnectorConnections {
    /// The newest, since a connector that has come back may have left a dead one behind.
    pub(crate) fn to(&self, agent: TargetId, backend: BackendId) -> Option<Arc<ConnectorConnection>> {
        newest(&self.0.borrow(), agent, backend).cloned()
    }

    pub(crate) async fn until_there_is_one_to(&self, agent: TargetId, backend: Option<BackendId>) {
        let is_there = |all: &ByAgent| backend.is_some_and(|backend| newest(all, agent, backend).is_some());
        _ = self.0.subscribe().wait_for(is_there).await;
    }
}

fn newest(all: &ByAgent, agent: TargetId, backend: BackendId) -> Option<&Arc<ConnectorConnection>> {
    all.get(&agent)?.iter().rfind(|connection| connection.backend == backend && !connection.tunnel.is_closed())
}

impl ConnectorConnection {
    /// The way to this backend, with the options that `whole`, its agent, has now.
    pub(crate) fn known_remote(&self, whole: &Arc<KnownRemote>) -> Arc<KnownRemote> {
        let (made_from, known) = &mut *self.known.lock();
        if made_from.as_ptr() != Arc::as_ptr(whole) {
            *known = known.followed_by(Remote { options: whole.remote.options.clone(), ..known.remote.clone() });
            *made_from = Arc::downgrade(whole);
        }
        known.clone()
    }

    pub(crate) fn mark_down(&self, now: Timestamp) {
        *self.down_until.lock() = Some(now + PASSED_OVER);
    }

    pub(crate) fn is_down(&self, now: Timestamp) -> bool {
        self.down_until.lock().is_some_and(|until| now < until)
    }
}

impl Outbound {
    /// Looks for the agent that a connector says it serves at `url`, and stores its card.
    pub async fn connect(
        &self,
        tenant: TenantId,
        target: Target,
        backend: BackendId,
        url: Url,
        tunnel: Tunnel,
    ) -> Result<Connected, NotConnected> {
        let registration = self.registration(tenant, &target).await?;
        let remote = Remote { url, ..Remote::behind_connectors(registration.known.remote.options.clone()) };
        let known = Arc::new(KnownRemote::through(Some(tunnel.clone()), remote));
        let link = Link::new(self, &registration.tenant, known.clone());
        let known = Mutex::new((Arc::downgrade(&registration.known), known));
        let connection = Arc::new(ConnectorConnection { backend, tunnel, known, down_until: Mutex::default() });
        let mut connected = Connected { outbound: self.clone(), tenant, target, connection, warning: None };

        match link.find_card().await {
            Ok(found) => connected.adopt(&registration, &found).await,
            Err(fault) if fault.kind == FaultKind::Unavailable => return Err(NotConnected::NoAgent(fault.reason)),
            Err(no_card) => match self.ask_for_made_up_task(&registration.tenant, &connected.target, &link).await {
                Some(fault) if fault.error.is_none() => {
                    return Err(NotConnected::NoAgent(format!("{no_card}; and to a call, {fault}")));
                }
                _ => connected.warning = Some(format!("{no_card}; calls will do without one")),
            },
        }
        let (agent, connection) = (connected.target.id, connected.connection.clone());
        self.0.connections.0.send_modify(|all| all.entry(agent).or_default().push(connection));
        Ok(connected)
    }
}

impl Connected {
    /// Keeps the connector's card up to date. Never returns. A card that cannot be fetched stays as it was.
    pub async fn refresh_card(&self) {
        loop {
            tokio::time::sleep(self.outbound.0.card_refresh).await;
            // Boxed, since every idle connection keeps this future.
            Box::pin(self.read_card_again()).await;
        }
    }

    async fn read_card_again(&self) -> Option<()> {
        let registration = self.outbound.registration(self.tenant, &self.target).await.ok()?;
        self.outbound.require_open(&registration, None).ok()?;
        let known = self.connection.known_remote(&registration.known);
        let found = Link::new(&self.outbound, &registration.tenant, known.clone()).find_card().await.ok()?;
        // Otherwise backends of two versions would replace each other's card for ever.
        if !known.remote.card.as_ref().is_some_and(|stored| say_the_same(stored, &found.json)) {
            self.adopt(&registration, &found).await;
        }
        Some(())
    }

    /// Makes `found` the card of this backend, and the one that the agent shows.
    async fn adopt(&self, registration: &RegisteredRemote, found: &FoundCard) {
        {
            let (_, known) = &mut *self.connection.known.lock();
            *known = known.with_card(found);
        }
        self.outbound.adopt(self.tenant, &self.target, &registration.known, found).await;
        self.outbound.0.directory.record_card_reading(self.tenant, self.target.id, Ok(()));
    }
}

impl Drop for Connected {
    fn drop(&mut self) {
        self.outbound.0.connections.0.send_if_modified(|all| {
            let others = all.entry(self.target.id).or_default();
            others.retain(|other| !Arc::ptr_eq(other, &self.connection));
            if others.is_empty() {
                all.remove(&self.target.id);
            }
            // Nobody waits for one to go.
            false
        });
    }
}
