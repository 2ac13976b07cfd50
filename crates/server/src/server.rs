//! The running server: its port, its services, and the order in which they stop.

use std::{convert::Infallible, future::pending, io::ErrorKind, net::SocketAddr, sync::Arc, time::Duration};

use axum::{extract::Request, response::Response};
use futures_util::{FutureExt, future::BoxFuture};
use postern_domain::Clock;
use postern_supervisor::DeadLoop;
use postern_tls::Tls;
use tokio::{
    net::TcpListener,
    time::{Instant, sleep, timeout},
};

use crate::{
    Config,
    config::local_url,
    connections::{self, Connections},
    data_dir::{DataDir, SERVER_URL},
    front::Front,
    open_files,
    services::RunningServices,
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
    services: RunningServices,
    front: Arc<Front>,
    drain: Duration,
}

impl Server {
    pub async fn start(config: &Config, clock: Clock) -> anyhow::Result<Self> {
        Self::on(bind(config.listen)?, config, clock).await
    }

    /// Starts on a port that is already open, in place of `config.listen`.
    pub async fn on(listener: TcpListener, config: &Config, clock: Clock) -> anyhow::Result<Self> {
        let config = &open_files::fit(config.clone());
        let address = listener.local_addr()?;
        let local_url = local_url(address)?;
        let own_url =
            if config.tls.is_on() { local_url.as_str().replacen("http", "https", 1) } else { local_url.to_string() };
        let public_url = config.public_url.clone().map_or_else(|| own_url.parse(), Ok)?;
        let (services, front) = RunningServices::start(config, public_url.clone(), clock).await?;
        if config.uses_data_dir() {
            note_address(&DataDir(&config.data_dir), local_url.as_str());
        }
        tracing::info!(%address, %public_url, version = env!("CARGO_PKG_VERSION"), "serving");
        let connections = Connections::new(config.limits.connections.get(), services.tls.as_ref().map(Tls::acceptor));
        let drain = Duration::from_secs(config.timeouts.drain_seconds.into());
        Ok(Self { listener, address, connections, services, front: front.into(), drain })
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Whether the default tenant's host has yet to get its first certificate.
    pub fn awaits_certificate(&self) -> bool {
        self.services.tls.as_ref().is_some_and(Tls::awaits_certificate)
    }

    /// Logs the link that sets the admin's password, if there has never been one.
    pub async fn announce_first_sign_in(&self) {
        self.services.announce_first_sign_in().await;
    }

    /// Like [`Self::serve`], with no way to cut its stop short.
    ///
    /// # Panics
    ///
    /// If a background loop dies.
    pub async fn serve_until<T>(self, stop: impl Future<Output = T>) -> T {
        self.serve(stop, pending()).await.unwrap_or_else(|dead| panic!("{dead}"))
    }

    /// Serves until `stop` resolves, lets work in flight finish unless `hurry` then resolves too, and returns what
    /// `stop` gave. A background loop that dies stops the server as well, and is the error.
    pub async fn serve<T>(
        mut self,
        stop: impl Future<Output = T>,
        hurry: impl Future<Output = ()>,
    ) -> Result<T, DeadLoop> {
        let (ledger, store) = (&self.services.ledger, &self.services.store);
        let supervisor = store.supervisor().clone();
        let dead_loop = supervisor.dead_loop().inspect(|dead| tracing::error!("{dead}")).shared();
        let outcome = tokio::select! {
            never = accept(&self.connections, &mut self.listener, &self.front) => match never {},
            outcome = stop => Ok(outcome),
            dead = dead_loop.clone() => Err(dead),
        };
        close_port(&self.connections, self.listener, &self.front);

        let began = Instant::now();
        let drain = async {
            tracing::info!("stopping");
            if store.is_shared() {
                self.connections.wait_for_proxies().await;
            }
            self.connections.stop_taking_requests();
            ledger.drain(self.drain).await;
            // Requests that run no task get as long as a short drain would have given them.
            self.connections.wait(REQUEST_GRACE.saturating_sub(began.elapsed())).await;
        };
        tokio::select! {
            biased;
            () = hurry => tracing::info!("stopping at once"),
            // A server that lacks one of its loops must soon make way for a whole one.
            () = dead_loop.clone().then(|_| sleep(REQUEST_GRACE)) => {}
            () = drain => {}
        }
        // These do nothing unless the drain was cut short.
        self.connections.stop_taking_requests();
        ledger.drain(Duration::ZERO).await;
        if let connections @ 1.. = self.connections.wait(CONNECTION_GRACE).await {
            tracing::info!(connections, "closing connections that are still busy");
        }
        // Asked first: the store's loops end with the store.
        let outcome = dead_loop.now_or_never().map_or(outcome, Err);
        if timeout(CLOSING_GRACE, self.services.close()).await.is_err() {
            tracing::warn!("stopping without waiting any longer for the database");
        }
        outcome
    }
}

/// Neither this nor [`close_port`] is generic or `async`, so that what serves each request is compiled here, for speed, and
/// not in the crate of whoever runs the server.
fn accept<'a>(
    connections: &'a Connections,
    listener: &'a mut TcpListener,
    front: &Arc<Front>,
) -> BoxFuture<'a, Infallible> {
    Box::pin(connections.accept(listener, app(front.clone())))
}

fn close_port(connections: &Connections, listener: TcpListener, front: &Arc<Front>) {
    connections.close_port(listener, app(front.clone()));
}

fn app(front: Arc<Front>) -> impl Fn(Request) -> BoxFuture<'static, Response> + Clone {
    move |request| {
        let front = front.clone();
        Box::pin(async move { front.receive(request).await })
    }
}

/// Tells commands on this machine where the server is. A full disk must not keep it from starting.
fn note_address(files: &DataDir<'_>, url: &str) {
    if files.read(SERVER_URL).ok().flatten().as_deref() != Some(url)
        && let Err(error) = files.write(SERVER_URL, url)
    {
        tracing::warn!(error = format!("{error:#}"), "commands will need POSTERN_URL to find this server");
    }
}

/// Opens a port, with an error that says what to do if that fails.
pub fn bind(address: SocketAddr) -> anyhow::Result<TcpListener> {
    connections::listen(address).map_err(|error| {
        let remedy = match error.kind() {
            ErrorKind::PermissionDenied => "a port below 1024 takes root or CAP_NET_BIND_SERVICE, or ",
            _ => "",
        };
        anyhow::Error::from(error).context(format!("cannot listen on {address}; {remedy}choose another with --listen"))
    })
}

#[cfg(test)]
mod tests {
    use std::future::pending;

    use postern_domain::Clock;

    use super::Server;
    use crate::Config;

    #[tokio::test]
    async fn a_background_loop_that_dies_stops_the_server_with_its_name() {
        let folder = tempfile::tempdir().unwrap();
        let config =
            Config { listen: "127.0.0.1:0".parse().unwrap(), data_dir: folder.path().into(), ..Config::default() };
        let server = Server::start(&config, Clock::system()).await.unwrap();
        server.services.store.supervisor().spawn("counting sheep", async { panic!("on purpose") });

        let error = server.serve(pending::<()>(), pending()).await.unwrap_err().to_string();

        assert!(error.contains("counting sheep panicked"), "{error}");
        Server::start(&config, Clock::system()).await.expect("the database has been let go");
    }
}
