//! Prometheus metrics, on a port of their own so that the public one never shows them.

use std::{net::SocketAddr, sync::Arc, time::Duration};

use anyhow::Context;
use axum::{Router, extract::State, http::header::CONTENT_TYPE, response::IntoResponse, routing::get};
use futures_util::FutureExt;
use metrics_exporter_prometheus::{PrometheusBuilder, PrometheusHandle};
use postern_budget::Budget;
use postern_domain::{Clock, Timestamp};
use postern_store::{Condition, Store};
use postern_telemetry::meters;
use postern_tls::Tls;
use tokio::{
    net::TcpListener,
    time::{sleep, timeout},
};
use tower::ServiceExt;

use crate::{
    agent_metrics::AgentMetrics,
    connections::{Connections, listen},
};

const SCRAPERS: usize = 16;
/// Samples are kept one by one until they are sorted into buckets.
const UPKEEP: Duration = Duration::from_secs(5);
/// A scrape matters most when the database is in trouble, so it does not wait for it.
const BACKLOG_TIMEOUT: Duration = Duration::from_secs(2);

/// The port that serves Prometheus metrics. Counts from its opening on. A process has at most one.
pub(crate) struct Metrics {
    listener: TcpListener,
    recorded: PrometheusHandle,
}

/// What is read at each scrape, instead of being counted as it happens.
pub(crate) struct Gauges {
    pub(crate) store: Store,
    pub(crate) clock: Clock,
    pub(crate) budgets: Vec<Budget>,
    pub(crate) by_agent: Option<AgentMetrics>,
    pub(crate) tls: Option<Tls>,
}

impl Metrics {
    pub(crate) fn open(address: SocketAddr) -> anyhow::Result<Self> {
        let listener = listen(address).with_context(|| format!("cannot listen on {address} (metrics.listen)"))?;
        let recorded = PrometheusBuilder::new().set_buckets(&meters::BUCKETS)?.install_recorder()?;
        meters::describe();
        let address = listener.local_addr()?;
        tracing::info!(%address, "serving /metrics");
        Ok(Self { listener, recorded })
    }

    /// Answers scrapes. Never returns.
    pub(crate) async fn serve(mut self, gauges: Gauges) {
        let app = Router::new().route("/metrics", get(scrape)).with_state((self.recorded.clone(), Arc::new(gauges)));
        let app = move |request| app.clone().oneshot(request).map(IntoResponse::into_response);
        let upkeep = async {
            loop {
                sleep(UPKEEP).await;
                self.recorded.run_upkeep();
            }
        };
        let connections = Connections::new(SCRAPERS, None);
        tokio::select! {
            never = connections.accept(&mut self.listener, app) => match never {},
            () = upkeep => {}
        }
    }
}

async fn scrape(State((recorded, gauges)): State<(PrometheusHandle, Arc<Gauges>)>) -> impl IntoResponse {
    let ((), by_agent) = tokio::join!(gauges.read(), gauges.render_agents());
    let text = recorded.render() + &by_agent.unwrap_or_default() + &gauges.render_certificates();
    ([(CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")], text)
}

impl Gauges {
    /// With a recorder of its own, so that a host that has gone leaves no series behind.
    fn render_certificates(&self) -> String {
        let recorder = PrometheusBuilder::new().build_recorder();
        for (host, expiry) in self.tls.iter().flat_map(Tls::expiries) {
            meters::certificate(&recorder, host, expiry);
        }
        recorder.handle().render()
    }

    async fn render_agents(&self) -> Option<String> {
        timeout(BACKLOG_TIMEOUT, self.by_agent.as_ref()?.render()).await.ok()?.ok()
    }

    async fn read(&self) {
        self.budgets.iter().for_each(Budget::report);
        meters::ready(self.store.condition() == Condition::Working);
        if let Ok(Ok(backlog)) = timeout(BACKLOG_TIMEOUT, self.store.backlog()).await {
            let now = self.clock.now();
            let age =
                |since: Option<Timestamp>| since.and_then(|since| (now - since).to_std().ok()).unwrap_or_default();
            meters::backlog(age(backlog.earliest_deadline), age(backlog.oldest_unread));
        }
    }
}
