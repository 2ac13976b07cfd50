//! The running server: its port, its services, and the order in which they stop.

mod admission;
mod connections;
mod cors;
mod http;
mod metrics;
mod open_files;
mod services;
pub(crate) mod storage;

use std::{net::SocketAddr, sync::Arc, time::Duration};

use anyhow::Context;
use postern_domain::Clock;
use tokio::{
    net::TcpListener,
    time::{Instant, timeout},
};

pub use self::metrics::MetricsConfig;
use self::{connections::Connections, http::Front, services::Services};
use crate::{
    Config,
    config::local_url,
    data_dir::{DataDir, SERVER_URL},
};

const REQUEST_GRACE: Duration = Duration::from_secs(5);
/// After the drain, for the last replies to leave.
const CONNECTION_GRACE: Duration = Duration::from_secs(1);
/// After the drain, for the last writes, which a database that does not answer must not hold up.
const CLOSING_GRACE: Duration = Duration::from_secs(3);

/// A server that has opened its port and its database, and answers once it is told to serve.
pub struct Server {
    listener: TcpListener,
    address: SocketAddr,
    connections: Connections,
    services: Services,
    front: Arc<Front>,
    drain: Duration,
}

impl Server {
    pub async fn start(config: &Config, clock: Clock) -> anyhow::Result<Self> {
        Self::on(bind(config.listen)?, config, clock).await
    }

    /// Starts on a port that is already open, in place of `config.listen`.
    pub(crate) async fn on(listener: TcpListener, config: &Config, clock: Clock) -> anyhow::Result<Self> {
        let config = &open_files::fit(config.clone());
        let address = listener.local_addr()?;
        let local_url = local_url(address)?;
        let public_url = config.public_url.clone().map_or_else(|| local_url.as_str().parse(), Ok)?;
        let (services, front) = Services::start(config, public_url.clone(), clock).await?;
        if config.uses_data_dir() {
            DataDir(&config.data_dir).write(SERVER_URL, local_url.as_str())?;
        }
        tracing::info!(%address, %public_url, version = env!("CARGO_PKG_VERSION"), "serving");
        let connections = Connections::new(config.limits.connections.get());
        let drain = Duration::from_secs(config.timeouts.drain_seconds.into());
        Ok(Self { listener, address, connections, services, front: front.into(), drain })
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Logs the link that sets the admin's password, if there has never been one.
    pub(crate) async fn announce_first_sign_in(&self) -> anyhow::Result<()> {
        self.services.announce_first_sign_in().await
    }

    /// Serves until `stop` resolves, lets work in flight finish, and returns what `stop` gave.
    pub async fn serve_until<T>(self, stop: impl Future<Output = T>) -> T {
        let app = move |request| {
            let front = self.front.clone();
            async move { front.receive(request).await }
        };
        let outcome = tokio::select! {
            never = self.connections.accept(self.listener, app) => match never {},
            outcome = stop => outcome,
        };
        tracing::info!("stopping");
        self.connections.stop_taking_requests();
        let began = Instant::now();
        self.services.ledger.drain(self.drain).await;
        // Requests that run no task get as long as a short drain would have given them.
        self.connections.wait(REQUEST_GRACE.saturating_sub(began.elapsed()) + CONNECTION_GRACE).await;
        if timeout(CLOSING_GRACE, self.services.close()).await.is_err() {
            tracing::warn!("stopping without waiting any longer for the database");
        }
        outcome
    }
}

pub(crate) fn bind(address: SocketAddr) -> anyhow::Result<TcpListener> {
    connections::listen(address).with_context(|| format!("cannot listen on {address}; choose another with --listen"))
}
