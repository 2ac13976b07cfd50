//! The wiring: which service is made from which, and which doors open onto them.

use axum::Router;
use postern_directory::Directory;
use postern_domain::{Clock, PublicUrl};
use postern_egress::Egress;
use postern_inbound::{Gate, RateLimits};
use postern_modules::Modules;
use postern_store::Store;
use tokio::task::JoinSet;

use super::{http, storage};
use crate::Config;

pub struct Services {
    store: Store,
    directory: Directory,
    background: JoinSet<()>,
}

impl Services {
    /// Also returns the routes that serve them.
    pub async fn start(config: &Config, public_url: PublicUrl, clock: Clock) -> anyhow::Result<(Self, Router)> {
        let egress = Egress::new(config.egress.clone())?;
        let (store, directory) = storage::open(config, public_url, clock.clone()).await?;
        let modules = Modules::new(config.modules);
        let limits = config.limits;
        let rates = RateLimits {
            requests_per_second: limits.requests_per_second,
            agent_sends_per_minute: limits.agent_sends_per_minute,
        };
        let gate = Gate::new(directory.clone(), modules.clone(), egress.clone(), clock.clone(), rates);
        let doors = Router::new();
        let mut background = JoinSet::new();
        background.spawn({
            let directory = directory.clone();
            async move { directory.run().await }
        });

        let app = http::app(doors, gate, store.clone());
        Ok((Self { store, directory, background }, app))
    }

    pub async fn close(mut self) {
        self.background.shutdown().await;
        self.directory.flush().await;
        if let Err(error) = self.store.close().await {
            tracing::warn!(%error, "the database did not close cleanly");
        }
    }
}
