//! Counts requests in flight, so that one tenant or one hanging host cannot take every connection.

use std::{collections::hash_map::Entry, sync::Arc};

use foldhash::HashMap;
use parking_lot::Mutex;
use postern_domain::TenantId;
use url::{Position, Url};

use crate::Unreachable;

/// Limits the requests under way, in all and for each host.
pub(crate) struct Quota {
    per_tenant: usize,
    per_host: usize,
    in_flight: Mutex<HashMap<Option<TenantId>, QuotaUsage>>,
}

/// How much of a quota is in use, in all and for each host.
#[derive(Default)]
struct QuotaUsage {
    total: usize,
    by_host: HashMap<Arc<str>, usize>,
}

/// One request's share, given back when it is dropped.
pub(crate) struct Slot {
    quota: Arc<Quota>,
    tenant: Option<TenantId>,
    host: Arc<str>,
}

impl Quota {
    pub(crate) fn new(per_tenant: usize, per_host: usize) -> Self {
        Self { per_tenant, per_host, in_flight: Mutex::default() }
    }

    pub(crate) fn take(self: &Arc<Self>, tenant: Option<TenantId>, url: &Url) -> Result<Slot, Unreachable> {
        let host: Arc<str> = url[Position::BeforeHost..Position::AfterPort].into();
        let mut in_flight = self.in_flight.lock();
        let usage = in_flight.entry(tenant).or_default();
        if usage.total >= self.per_tenant || usage.by_host.get(&host).is_some_and(|count| *count >= self.per_host) {
            return Err(Unreachable::Busy);
        }
        usage.total += 1;
        *usage.by_host.entry(host.clone()).or_default() += 1;
        Ok(Slot { quota: self.clone(), tenant, host })
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        let mut in_flight = self.quota.in_flight.lock();
        let usage = in_flight.entry(self.tenant).or_default();
        usage.total -= 1;
        if let Entry::Occupied(mut count) = usage.by_host.entry(self.host.clone()) {
            *count.get_mut() -= 1;
            if *count.get() == 0 {
                count.remove();
            }
        }
    }
}
