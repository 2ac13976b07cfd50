//! One connection, from its upgrade until the connector leaves, its key ends or the server has stopped.

use std::{future::pending, net::IpAddr, sync::Arc, time::Duration};

use hyper::upgrade::OnUpgrade;
use hyper_util::rt::TokioIo;
use postern_domain::{Agent, Connector, ConnectorId, KeyId};
use postern_egress::tunnel::Tunnel;
use postern_inbound::Authenticated;
use postern_outbound::{Connected, NotConnected};
use postern_tasks::Presence;
use tokio::{io::DuplexStream, time::timeout};

use crate::{
    ConnectorServices,
    key_watch::KeyWatch,
    socket::{self, Role},
    wire::{Hello, Notice},
};

/// For finding the agent, which may take a request for each place where its card can be.
const JOINING_TIME: Duration = Duration::from_secs(60);

/// One connector's authenticated connection to this server.
pub(crate) struct ConnectorSession {
    pub(crate) services: Arc<ConnectorServices>,
    pub(crate) who: Authenticated,
    pub(crate) key: KeyId,
    pub(crate) agent: Arc<Agent>,
    pub(crate) hello: Hello,
    pub(crate) address: Option<IpAddr>,
}

impl ConnectorSession {
    pub(crate) async fn run(&self, upgrade: OnUpgrade, keys: &KeyWatch) {
        let Ok(upgraded) = upgrade.await else { return };
        let (pipe, relay) = socket::open(TokioIo::new(upgraded), Role::Server);
        let cause = tokio::select! {
            outcome = relay => outcome.map_or_else(|error| error.to_string(), |()| "it closed the connection".into()),
            () = self.serve(pipe) => "no agent was found behind it".into(),
            () = keys.until_ended(&self.services, self.who.tenant().id, self.key) => "its key has ended".into(),
            () = self.services.ledger.stopped() => "the server has stopped".into(),
        };
        tracing::info!(agent = %self.agent.name, connector = self.hello.name, cause, "a connector has left");
    }

    /// Returns only if the connector cannot be used.
    async fn serve(&self, pipe: DuplexStream) {
        let Ok(tunnel) = Tunnel::open(pipe, &self.hello.url).await else { return };
        // Boxed, since every idle connection keeps this future.
        let Ok(Some((connected, presence))) = Box::pin(timeout(JOINING_TIME, self.join(&tunnel))).await else { return };
        tokio::select! {
            () = tunnel.closed() => {}
            () = self.services.ledger.draining() => {}
            () = connected.refresh_card() => {}
        }
        // No task begins to use it from here on, but the calls that are under way go on.
        drop((presence, connected));
        Box::pin(tell(&tunnel, Notice::Leaving)).await;
        pending().await
    }

    async fn join(&self, tunnel: &Tunnel) -> Option<(Connected, Presence)> {
        let Self { services, who, agent, hello, address, .. } = self;
        let (tenant, backend) = (who.tenant(), hello.backend());
        let connecting =
            services.outbound.connect(tenant.id, agent.target(), backend, hello.url.clone(), tunnel.clone());
        let connected = match connecting.await {
            Ok(connected) => connected,
            Err(NotConnected::NoAgent(reason)) => {
                tell(tunnel, Notice::NoAgent { reason }).await;
                return None;
            }
            Err(NotConnected::Blocked(_)) => return None,
        };
        let presence = services.ledger.add_connector(Connector {
            id: ConnectorId::generate(),
            tenant: tenant.id,
            agent: agent.id.into(),
            backend,
            name: hello.name.clone(),
            address: *address,
            replica: services.ledger.replica(),
            connected_at: services.clock.now(),
        });
        tracing::info!(agent = %agent.name, connector = hello.name, ?address, "a connector has joined");

        let name = &agent.name;
        let hidden =
            format!("@{name} is hidden, so its card is not served; `postern agent expose {name}` publishes it");
        let welcome = Notice::Welcome {
            agent: name.to_string(),
            card_url: tenant.url(&format!("/a2a/{name}/.well-known/agent-card.json")),
            warnings: connected.warning.clone().into_iter().chain((!agent.exposed).then_some(hidden)).collect(),
        };
        tell(tunnel, welcome).await;
        Some((connected, presence))
    }
}

/// A connector that does not get it has gone, which its connection shows.
async fn tell(tunnel: &Tunnel, notice: Notice) {
    _ = tunnel.tell(serde_json::to_vec(&notice).expect("a notice always serialises").into()).await;
}
