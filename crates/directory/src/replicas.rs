//! Keeping the tenant registry up with other replicas' changes: by their notifications at once, and by polling for
//! any that were lost.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use postern_domain::{Revision, TenantId};
use postern_store::{StoreError, Topic};

use crate::Directory;

const POLL: Duration = Duration::from_secs(1);
/// A revocation must hold on every replica within 5 s, also on one that was paused or cut off meanwhile.
const MAX_AGE: Duration = Duration::from_secs(4);

/// How far the tenant registry can be trusted.
pub(crate) struct Freshness {
    /// Every change up to this revision has been applied.
    revision: Revision,
    /// And so has every change before this time.
    checked_at: Instant,
    /// When another replica last announced a change.
    heard_at: Option<Instant>,
}

impl Freshness {
    pub fn new() -> Self {
        Self { revision: 0, checked_at: Instant::now(), heard_at: None }
    }

    fn is_stale(&self) -> bool {
        self.heard_at > Some(self.checked_at) || self.checked_at.elapsed() > MAX_AGE
    }
}

impl Directory {
    /// Learns of other replicas' changes now, for a reader who must not be a moment behind.
    pub async fn refresh(&self) -> Result<(), StoreError> {
        // Boxed, so that the futures of warm requests do not carry a database query's state.
        if self.inner.store.is_shared() { Box::pin(self.catch_up()).await } else { Ok(()) }
    }

    /// Whether this replica may have missed changes. If so, nothing in memory may be used before a `refresh`.
    pub(crate) fn is_out_of_touch(&self) -> bool {
        self.inner.store.is_shared() && self.inner.registry.freshness.read().is_stale()
    }

    pub(crate) async fn tell_replicas(&self, changed: TenantId) {
        let store = &self.inner.store;
        if store.is_shared()
            && let Err(error) = store.announce(Topic::Directory, &[changed.into()]).await
        {
            tracing::warn!(%error, "other replicas will find this change when they next look");
        }
    }

    pub(crate) async fn follow_replicas(&self) {
        if self.inner.store.is_shared() {
            tokio::join!(repeat(|| self.catch_up()), repeat(|| self.listen()));
        }
    }

    /// Reads the changes that other replicas have made. While nothing changes this reads one row, however many tenants
    /// there are.
    pub(crate) async fn catch_up(&self) -> Result<(), StoreError> {
        let (store, registry) = (&self.inner.store, &self.inner.registry);
        let (since, began) = (registry.freshness.read().revision, Instant::now());
        let latest = store.directory_revision().await?;
        if latest > since {
            registry.retire_hosts(store.hosts_retired_since(since).await?);
            store.tenants_deleted_since(since).await?.into_iter().for_each(|id| registry.remove(id));
            store.tenants_changed_since(since).await?.into_iter().for_each(|tenant| registry.update(Arc::new(tenant)));
        }
        let mut freshness = registry.freshness.write();
        freshness.revision = freshness.revision.max(latest);
        freshness.checked_at = freshness.checked_at.max(began);
        Ok(())
    }

    async fn listen(&self) -> Result<(), StoreError> {
        let mut listener = self.inner.store.listen(Topic::Directory).await?;
        while listener.next().await?.is_some() {
            self.inner.registry.freshness.write().heard_at = Some(Instant::now());
            self.catch_up().await?;
        }
        Ok(())
    }
}

async fn repeat<F: Future<Output = Result<(), StoreError>>>(job: impl Fn() -> F) {
    loop {
        if let Err(error) = job().await {
            tracing::warn!(%error, "cannot follow other replicas' changes");
        }
        tokio::time::sleep(POLL).await;
    }
}
