//! Keeps the stored cards current.

use std::sync::Arc;

use futures_util::{StreamExt, stream};
use postern_domain::{AgentKind, Target, Tenant, TenantId};
use postern_protocol::AgentCard;
use postern_store::StoreError;

use crate::{
    FoundCard, Outbound,
    fault::{FaultKind, RemoteFault},
    known_remote::KnownRemote,
    link::Link,
};

const REMOTES_AT_ONCE: usize = 16;

impl Outbound {
    /// Keeps the remotes' cards up to date. Never returns. A card that cannot be fetched stays as it was.
    pub async fn refresh_cards(self) {
        loop {
            tokio::time::sleep(self.0.card_refresh).await;
            match self.targets().await {
                Ok(targets) => {
                    let refresh = async |(tenant, target): (TenantId, Target)| self.refresh(tenant, &target).await;
                    stream::iter(targets).for_each_concurrent(REMOTES_AT_ONCE, refresh).await;
                }
                Err(error) => tracing::warn!(%error, "cards were not refreshed"),
            }
        }
    }

    async fn targets(&self) -> Result<Vec<(TenantId, Target)>, StoreError> {
        let directory = &self.0.directory;
        let mut targets = Vec::new();
        for tenant in directory.tenants() {
            let (agents, endpoints) = (directory.agents(tenant.id).await?, directory.endpoints(tenant.id).await?);
            let fronts = agents.iter().filter(|agent| agent.kind == AgentKind::A2a).map(|agent| agent.target());
            targets.extend(
                fronts.chain(endpoints.iter().map(|endpoint| endpoint.target())).map(|target| (tenant.id, target)),
            );
        }
        Ok(targets)
    }

    async fn refresh(&self, tenant: TenantId, target: &Target) {
        let registration = self.registration(tenant, target).await.ok();
        let Some(open) = registration.filter(|registration| self.require_open(registration, None).is_ok()) else {
            return;
        };
        let outcome = match self.discover(&open.tenant, target, &open.known).await {
            Ok(_) => Ok(()),
            // It is up, and has never had a card: calls do without one.
            Err(fault) if fault.kind != FaultKind::Unavailable && open.known.remote.card.is_none() => return,
            Err(fault) => Err(fault.reason),
        };
        self.0.directory.record_card_reading(tenant, target.id, outcome);
    }

    /// Finds and stores a remote's card, and returns the remote as that card describes it.
    pub(crate) async fn discover(
        &self,
        tenant: &Tenant,
        target: &Target,
        known: &Arc<KnownRemote>,
    ) -> Result<Arc<KnownRemote>, RemoteFault> {
        let found = Link::new(self, tenant, known.clone()).find_card().await?;
        Ok(self.adopt(tenant.id, target, known, &found).await)
    }

    /// A card that cannot be stored is used all the same, and found again next time.
    pub(crate) async fn adopt(
        &self,
        tenant: TenantId,
        target: &Target,
        known: &Arc<KnownRemote>,
        found: &FoundCard,
    ) -> Arc<KnownRemote> {
        if known.remote.card.as_ref().is_some_and(|stored| say_the_same(stored, &found.json)) {
            return known.clone();
        }
        let stored =
            self.0.directory.record_card(tenant, target, &known.remote, found.json.clone(), found.profile.clone());
        if let Err(error) = stored.await {
            tracing::warn!(%error, "a card was not stored");
        }
        known.with_card(found)
    }
}

/// Whether two cards differ only in what Postern does not read, such as their layout, a timestamp or a signature.
pub(crate) fn say_the_same(one: &str, other: &str) -> bool {
    let read = |json: &str| AgentCard::read(json.as_bytes()).ok();
    one == other || read(one).is_some_and(|one| Some(one) == read(other))
}
