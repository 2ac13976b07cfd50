//! The wiring: which service is made from which, and which doors open onto them.

use std::sync::Arc;

use axum::Router;
use postern_a2a_api::A2aDoors;
use postern_admin::Admin;
use postern_alerts::Alerts;
use postern_catalog::{Catalog, Model};
use postern_directory::{Directory, Invitation};
use postern_domain::{Clock, PublicUrl};
use postern_egress::Egress;
use postern_inbound::{Gate, RateLimits};
use postern_modules::Modules;
use postern_outbound::Outbound;
use postern_store::Store;
use postern_tasks::Ledger;
use postern_tls::Tls;
use secrecy::ExposeSecret;
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::{
    Config,
    admission::Admission,
    agent_metrics::AgentMetrics,
    front::Front,
    memory,
    metrics::{Gauges, Metrics},
    storage,
};

/// The services of a running server, and their background loops.
pub(crate) struct RunningServices {
    pub(crate) ledger: Ledger,
    pub(crate) store: Store,
    pub(crate) tls: Option<Tls>,
    directory: Directory,
    /// Dropping it ends the background loops that are started here.
    background: DropGuard,
}

impl RunningServices {
    /// Starts the services. Also returns the routes that serve them.
    pub(crate) async fn start(config: &Config, public_url: PublicUrl, clock: Clock) -> anyhow::Result<(Self, Front)> {
        let metrics = config.metrics.listen.map(Metrics::open).transpose()?;
        let egress = Egress::new(config.egress.clone())?;
        let certificates = config.tls_source()?;
        let model = search_model(config).await?;
        let (store, directory) = storage::open(config, public_url, clock.clone()).await?;
        let retention = config.retention.enforce(store.clone(), clock.clone());
        let modules = Modules::new(config.modules);
        let limits = config.limits;
        let rates = RateLimits {
            requests_per_second: limits.requests_per_second,
            agent_sends_per_minute: limits.agent_sends_per_minute,
        };
        let gate = Gate::new(directory.clone(), modules.clone(), egress.clone(), clock.clone(), rates);
        let outbound = Outbound::new(directory.clone(), modules.clone(), egress.clone(), clock.clone(), config.remotes);
        let ledger = Ledger::start(
            postern_tasks::LedgerServices {
                store: store.clone(),
                clock: clock.clone(),
                remote: Arc::new(outbound.clone()),
                directory: directory.clone(),
                gate: gate.clone(),
                egress: egress.clone(),
                storage_caps: config.storage.clone(),
            },
            postern_tasks::Config {
                timeouts: config.timeouts.into(),
                task_bytes: limits.task_bytes,
                parts: limits.parts.get(),
                active_tasks: limits.active_tasks.get(),
                active_task_bytes: limits.active_task_bytes.get(),
                // One body must always fit in a caller's share.
                buffer_bytes: limits.buffer_bytes.get().max(limits.request_bytes.saturating_mul(2)),
                unread_messages: limits.unread_messages,
            },
        )
        .await?;
        let alerts =
            Alerts { store: store.clone(), directory: directory.clone(), egress: egress.clone(), clock: clock.clone() };
        let has_model = model.is_some();
        let catalog = Catalog::new(directory.clone(), model);
        let admin = Admin::new(postern_admin::AdminServices {
            directory: directory.clone(),
            ledger: ledger.clone(),
            outbound: outbound.clone(),
            egress,
            modules: modules.clone(),
            gate: gate.clone(),
            catalog: catalog.clone(),
            clock: clock.clone(),
        });

        let a2a = postern_a2a_api::A2aServices {
            gate: gate.clone(),
            modules: modules.clone(),
            directory: directory.clone(),
            ledger: ledger.clone(),
            catalog: catalog.clone(),
            clock: clock.clone(),
        };
        let connectors = postern_connector::ConnectorServices {
            gate: gate.clone(),
            modules: modules.clone(),
            directory: directory.clone(),
            ledger: ledger.clone(),
            outbound: outbound.clone(),
            clock: clock.clone(),
        };
        let mcp = postern_mcp_api::McpServices {
            gate: gate.clone(),
            modules,
            directory: directory.clone(),
            ledger: ledger.clone(),
            catalog: catalog.clone(),
            outbound: outbound.clone(),
        };
        let doors = Router::new()
            .merge(postern_mcp_api::router(mcp, limits.request_bytes))
            .merge(postern_console::router(admin.clone(), gate.clone(), clock.clone(), limits.request_bytes))
            .merge(postern_oauth::router(admin.authorization_server(), gate.clone()))
            .merge(postern_connector::router(connectors, limits.connectors_per_tenant))
            .merge(postern_admin::router(admin.clone(), gate.clone(), limits.request_bytes));

        let (supervisor, closing) = (store.supervisor(), CancellationToken::new());
        supervisor.spawn_until("keeping up the directory", &closing, {
            let directory = directory.clone();
            async move { directory.run().await }
        });
        supervisor.spawn_until("returning freed memory", &closing, memory::return_freed());
        supervisor.spawn_until("watching the database", &closing, store.clone().watch_health());
        supervisor.spawn_until("deleting what has expired", &closing, retention);
        supervisor.spawn_until("refreshing cards", &closing, outbound.refresh_cards());
        supervisor.spawn_until("posting alerts", &closing, alerts.run());
        supervisor.spawn_until("checking people with their providers", &closing, admin.follow_providers());
        if !store.is_shared() {
            supervisor.spawn_until("trimming the write-ahead log", &closing, store.clone().trim_wal());
        }
        if has_model {
            supervisor.spawn_until("embedding cards", &closing, async move { catalog.embed_cards().await });
        }
        let mut tls = None;
        if let Some(certificates) = certificates {
            let (started, upkeep) = certificates.start(store.clone(), directory.clone(), clock.clone()).await?;
            supervisor.spawn_until("keeping certificates up to date", &closing, upkeep);
            tls = Some(started);
        }

        let admission = Admission::new(gate.clone(), store.clone(), ledger.buffers().clone(), &limits);
        if let Some(metrics) = metrics {
            let budgets = admission.budgets().into_iter().chain(ledger.budgets()).cloned().collect();
            let by_agent =
                config.metrics.by_agent.then(|| AgentMetrics { directory: directory.clone(), ledger: ledger.clone() });
            let gauges = Gauges { store: store.clone(), clock, budgets, by_agent, tls: tls.clone() };
            supervisor.spawn_until("serving metrics", &closing, metrics.serve(gauges));
        }

        let a2a = A2aDoors::new(a2a, limits.request_bytes);
        let front = Front::new(doors, a2a, gate, admission, store.clone(), config.trusted_proxies.clone());
        Ok((Self { ledger, store, tls, directory, background: closing.drop_guard() }, front))
    }

    /// Announces the operator's invitation, on the first start only.
    pub(crate) async fn announce_first_sign_in(&self) {
        match self.directory.invite_operator().await {
            Ok(Some(Invitation { email, url, .. })) => {
                tracing::info!(%email, link = %url.expose_secret(), "open this within a day to set the admin's console password");
            }
            Ok(None) => {}
            Err(error) => {
                tracing::warn!(%error, "if the admin has no console password yet, the next start will invite them")
            }
        }
    }

    pub(crate) async fn close(self) {
        self.ledger.close().await;
        drop(self.background);
        self.directory.flush().await;
        if let Err(error) = self.store.close().await {
            tracing::warn!(%error, "the database did not close cleanly");
        }
    }
}

async fn search_model(config: &Config) -> anyhow::Result<Option<Model>> {
    let (search, data_dir) = (config.search.clone(), config.data_dir.clone());
    let model = tokio::task::spawn_blocking(move || Model::open(&search, &data_dir)).await??;
    if model.is_none() {
        tracing::info!("search is by keyword; `postern model fetch` and a restart add search by meaning");
    }
    Ok(model)
}
