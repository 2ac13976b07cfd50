//! The metrics that name an agent. They are read afresh for each scrape, so that an agent has its series before its
//! first task, and none once it is deleted.

use metrics_exporter_prometheus::PrometheusBuilder;
use postern_directory::Directory;
use postern_domain::{Contact, Target, TenantId};
use postern_tasks::{Ledger, TaskError};
use postern_telemetry::meters::{self, AgentReading};

const AGENTS_PER_READ: usize = 500;

/// Reads the metrics that name an agent.
pub(crate) struct AgentMetrics {
    pub(crate) directory: Directory,
    pub(crate) ledger: Ledger,
}

impl AgentMetrics {
    /// Renders the metrics in Prometheus's text format.
    pub(crate) async fn render(&self) -> Result<String, TaskError> {
        let recorder = PrometheusBuilder::new().build_recorder();
        for tenant in self.directory.tenants() {
            for targets in self.targets(tenant.id).await?.chunks(AGENTS_PER_READ) {
                let ids = Vec::from_iter(targets.iter().map(|target| target.id));
                let contacts = self.directory.contacts(tenant.id, &ids).await?;
                let queues = self.ledger.queue_lengths(tenant.id, &ids).await?;
                for target in targets {
                    let queue = queues.get(&target.id).copied().unwrap_or_default();
                    let ended = self.ledger.statistics().ended_here(target.id);
                    let reading = AgentReading {
                        is_failing: contacts.get(&target.id).is_some_and(Contact::is_failing),
                        queued: queue.queued,
                        unapproved: queue.unapproved,
                        completed: ended.completed,
                        failed: ended.failed,
                        canceled: ended.canceled,
                    };
                    meters::agent(&recorder, tenant.name.as_str(), target, &reading);
                }
            }
        }
        Ok(recorder.handle().render())
    }

    async fn targets(&self, tenant: TenantId) -> Result<Vec<Target>, TaskError> {
        let (agents, endpoints) = (self.directory.agents(tenant).await?, self.directory.endpoints(tenant).await?);
        Ok(agents
            .iter()
            .map(|agent| agent.target())
            .chain(endpoints.iter().map(|endpoint| endpoint.target()))
            .collect())
    }
}
