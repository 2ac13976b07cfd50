//! The running server.

mod connections;

use std::net::SocketAddr;

use anyhow::Context;
use axum::{Router, routing::get};
use postern_domain::Clock;
use tokio::net::TcpListener;

use crate::Config;

/// A server that has opened its database and its port, and answers once it is told to serve.
pub struct Server {
    listener: TcpListener,
    address: SocketAddr,
    app: Router,
}

impl Server {
    pub async fn start(config: Config, _clock: Clock) -> anyhow::Result<Self> {
        let listener =
            TcpListener::bind(config.listen).await.with_context(|| format!("cannot listen on {}", config.listen))?;
        let app = Router::new().route("/readyz", get(async || "ok\n"));
        Ok(Self { address: listener.local_addr()?, listener, app })
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Serves until `stop` resolves, then lets requests in flight finish.
    pub async fn serve_until(self, stop: impl Future<Output = ()>) {
        connections::serve(self.listener, self.app, stop).await;
    }
}
