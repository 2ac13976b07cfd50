//! The operator's cap on what each tenant stores.
//!
//! A running total in the database would cost every commit a write. So a capped tenant's content is measured now and
//! then, which takes in retention and other replicas too, and what this process has stored since is added to that.

use std::{
    collections::HashMap,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    time::Duration,
};

use dashmap::DashMap;
use parking_lot::Mutex;
use postern_domain::{Tenant, TenantId, TenantName, Timestamp};
use serde::Deserialize;
use tokio::time::{Instant, timeout};

use crate::{Ledger, TaskError, capacity::READ_PATIENCE};

/// A tenant is measured again after so long, or after so many times as long as that took.
const LEAST_PAUSE: Duration = Duration::from_secs(5);
const PAUSE_FACTOR: u32 = 50;

/// How many bytes of content a tenant may have stored. Zero is no limit.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct StorageCaps {
    /// For each tenant that is not named below.
    pub tenant_bytes: u64,
    pub tenants: HashMap<TenantName, u64>,
}

/// The capped tenants that have sent anything since the start.
#[derive(Default)]
pub(crate) struct StorageUse(DashMap<TenantId, Arc<TenantStorageUse>>);

/// What this process knows of the storage that one tenant uses.
#[derive(Default)]
struct TenantStorageUse {
    /// By this process.
    written: AtomicU64,
    measurement: Mutex<Option<Measurement>>,
    is_measuring: Arc<tokio::sync::Mutex<()>>,
}

#[derive(Clone, Copy)]
struct Measurement {
    bytes: u64,
    /// When it began.
    written: u64,
    next_at: Timestamp,
}

impl StorageUse {
    pub fn add(&self, tenant: TenantId, bytes: usize) {
        if let Some(usage) = self.0.get(&tenant) {
            usage.written.fetch_add(bytes as u64, Relaxed);
        }
    }
}

impl Ledger {
    pub(crate) async fn require_storage(&self, tenant: &Tenant) -> Result<(), TaskError> {
        let caps = &self.0.services.storage_caps;
        let cap = caps.tenants.get(&tenant.name).copied().unwrap_or(caps.tenant_bytes);
        if cap > 0 && Box::pin(self.stored_bytes(tenant.id)).await >= cap {
            return Err(TaskError::StorageFull(cap));
        }
        Ok(())
    }

    /// Waits only for a tenant's first measurement, and for that only briefly.
    async fn stored_bytes(&self, tenant: TenantId) -> u64 {
        let usage = self.0.storage.0.entry(tenant).or_default().clone();
        let latest = *usage.measurement.lock();
        if latest.is_none_or(|latest| latest.next_at <= self.clock().now())
            && let Ok(is_measuring) = usage.is_measuring.clone().try_lock_owned()
        {
            let (ledger, usage) = (self.clone(), usage.clone());
            tokio::spawn(async move {
                ledger.measure(tenant, &usage).await;
                drop(is_measuring);
            });
        }
        if latest.is_none() {
            _ = timeout(READ_PATIENCE, usage.is_measuring.lock()).await;
        }
        let (bytes, written) = usage.measurement.lock().map_or((0, 0), |latest| (latest.bytes, latest.written));
        bytes + usage.written.load(Relaxed) - written
    }

    async fn measure(&self, tenant: TenantId, usage: &TenantStorageUse) {
        let (began, written) = (Instant::now(), usage.written.load(Relaxed));
        match self.store().tenant(tenant).stored_bytes().await {
            Ok(bytes) => {
                let next_at = self.clock().now() + LEAST_PAUSE.max(began.elapsed() * PAUSE_FACTOR);
                *usage.measurement.lock() = Some(Measurement { bytes, written, next_at });
            }
            Err(error) => tracing::warn!(%error, "a tenant's stored bytes could not be measured"),
        }
    }
}
