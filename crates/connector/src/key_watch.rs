//! Noticing that a connector's key has ended.

use std::time::Duration;

use postern_budget::Limiter;
use postern_domain::{KeyId, TenantId};
use tokio::time::{sleep, timeout};

use crate::ConnectorServices;

/// Any change to a tenant has all its connectors look their keys up again. All at once, a thousand would take the
/// database's readers from everyone else, and each the memory of a query.
const LOOKUPS_AT_ONCE: usize = 2;
const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(1);

/// Watches the keys of all connectors.
pub(crate) struct KeyWatch {
    lookups: Limiter<TenantId>,
}

impl KeyWatch {
    pub fn new() -> Self {
        Self { lookups: Limiter::new(LOOKUPS_AT_ONCE) }
    }

    /// Waits until the key has been revoked, has expired, or has gone with its agent or its tenant.
    pub(crate) async fn until_ended(
        &self,
        ConnectorServices { directory, clock, .. }: &ConnectorServices,
        tenant: TenantId,
        key: KeyId,
    ) {
        let mut changes = directory.changes(tenant);
        loop {
            let place = self.lookups.enter(tenant).await;
            // Boxed, since every idle connection keeps this future.
            let found = Box::pin(directory.credential(tenant, key)).await;
            drop(place);
            match found {
                Ok(None) => return,
                Ok(Some(credential)) => match credential.key.expires_at {
                    Some(expiry) => _ = timeout(clock.until(expiry), changes.next()).await,
                    None => _ = changes.next().await,
                },
                Err(_) => sleep(PAUSE_AFTER_FAILURE).await,
            }
        }
    }
}
