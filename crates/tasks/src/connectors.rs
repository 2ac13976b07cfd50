//! Which connectors there are, and at which replicas. While a `connected` agent has none, its tasks wait in its queue.
//! A task runs where its connector is, and moves there if another replica has taken it.

use std::{
    collections::{HashMap, HashSet},
    time::Duration,
};

use parking_lot::Mutex;
use postern_domain::{AgentKind, Connector, Controls, ReplicaId, TargetId, TenantId};
use postern_store::{StoreError, ledger::QueueRef};
use postern_telemetry::meters;
use tokio::{sync::Notify, time::timeout};

use crate::{Ledger, Released, Run, TaskError, send_rules::Recipient};

/// Connectors that come and go in this time are listed together.
const LISTING_PAUSE: Duration = Duration::from_millis(20);
/// The list is compared this often in any case, which mends whatever a failed write or a lost lease has left.
const LISTING_CHECK: Duration = Duration::from_secs(5);

/// The connectors that this process has.
#[derive(Default)]
pub(crate) struct Connectors {
    by_agent: Mutex<HashMap<TargetId, Vec<Connector>>>,
    changed: Notify,
}

/// A guard that keeps a connector among its agent's until it is dropped.
pub struct Presence {
    ledger: Ledger,
    connector: Connector,
}

impl Connectors {
    fn of(&self, agents: &[TargetId]) -> Vec<Connector> {
        let by_agent = self.by_agent.lock();
        agents.iter().filter_map(|agent| by_agent.get(agent)).flatten().cloned().collect()
    }
}

impl Ledger {
    /// The id of this process as a replica.
    pub fn replica(&self) -> ReplicaId {
        self.0.replica
    }

    /// Lets the tasks that have waited for `connector` through, and tells the other replicas where it is.
    pub fn add_connector(&self, connector: Connector) -> Presence {
        let here = &self.0.connectors;
        here.by_agent.lock().entry(connector.agent).or_default().push(connector.clone());
        here.changed.notify_one();
        self.0.queues.wake([QueueRef { tenant: connector.tenant, target: connector.agent }]);
        meters::connector_joined();
        Presence { ledger: self.clone(), connector }
    }

    /// The connectors of `agents`, at all replicas, oldest first.
    pub async fn connectors(&self, tenant: TenantId, agents: &[TargetId]) -> Result<Vec<Connector>, StoreError> {
        let mut all = Vec::new();
        if self.store().is_shared() && !agents.is_empty() {
            all = self.store().tenant(tenant).connectors_elsewhere(agents, self.0.replica, self.clock().now()).await?;
        }
        all.extend(self.0.connectors.of(agents));
        all.sort_by_key(|connector| connector.id);
        Ok(all)
    }

    /// Whether it is a `connected` agent that has no connector at any replica.
    pub(crate) async fn is_away(&self, tenant: TenantId, recipient: &Recipient) -> Result<bool, StoreError> {
        let agent = match recipient {
            Recipient::Agent(agent) if agent.kind == AgentKind::Connected => TargetId::from(agent.id),
            _ => return Ok(false),
        };
        let is_here = self.0.connectors.by_agent.lock().contains_key(&agent);
        Ok(!is_here && Box::pin(self.connectors(tenant, &[agent])).await?.is_empty())
    }

    pub(crate) fn start_listing_connectors(&self) {
        self.repeat("listing connectors", LISTING_PAUSE, async |ledger| {
            _ = timeout(LISTING_CHECK, ledger.0.connectors.changed.notified()).await;
            ledger.list_connectors().await
        });
    }

    /// Makes this replica's rows say what it has.
    async fn list_connectors(&self) -> Result<(), TaskError> {
        let mut gone: HashSet<_> = self.store().connectors_listed_by(self.0.replica).await?.into_iter().collect();
        let new = {
            let by_agent = self.0.connectors.by_agent.lock();
            Vec::from_iter(by_agent.values().flatten().filter(|connector| !gone.remove(&connector.id)).cloned())
        };
        self.store().list_connectors(&new).await?;
        Ok(self.store().unlist_connectors(&Vec::from_iter(gone)).await?)
    }
}

impl Drop for Presence {
    fn drop(&mut self) {
        let (here, Connector { id, agent, .. }) = (&self.ledger.0.connectors, &self.connector);
        let mut by_agent = here.by_agent.lock();
        let others = by_agent.entry(*agent).or_default();
        others.retain(|other| other.id != *id);
        if others.is_empty() {
            by_agent.remove(agent);
        }
        here.changed.notify_one();
        meters::connector_left();
    }
}

impl Run {
    /// The connectors of the task's agent, oldest first. While the database is down, only this replica's.
    pub async fn connectors(&self) -> Vec<Connector> {
        let (ledger, agent) = (&self.live.ledger, [self.facts().target.id]);
        ledger.connectors(self.facts().tenant, &agent).await.unwrap_or_else(|_| ledger.0.connectors.of(&agent))
    }

    pub fn is_beside(&self, connector: &Connector) -> bool {
        connector.replica == self.live.ledger.0.replica
    }

    /// Gives the task to the replica that has `connector`. Call it between requests, never with a send under way.
    pub async fn move_to(&self, connector: &Connector) -> Released {
        let Connector { replica, backend, .. } = *connector;
        self.note_backend(Some(backend));
        _ = self.change(move |draft| draft.move_to(replica, backend)).await;
        self.live.ledger.tell_holder(replica, self.facts().reference()).await;
        Released
    }

    /// Returns the task to its queue, for an agent that has lost its last connector. Does nothing unless the message is
    /// certainly unsent.
    pub async fn return_to_queue(&self) -> Result<(), Released> {
        let recipient = self.live.ledger.recipient(self.facts().tenant, &self.facts().target).await.ok().flatten();
        let queue_time = recipient.map_or(Controls::default().queue_time(), |found| found.controls().queue_time());
        self.change(move |draft| draft.return_to_queue(queue_time)).await
    }
}
