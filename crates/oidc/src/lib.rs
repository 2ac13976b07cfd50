//! A client of OpenID Connect providers: it verifies their tokens, reads what those say, and signs people in.
//!
//! It knows nothing of accounts, and stores nothing.

mod claims;
mod exchange;
mod metadata;
mod sign_in;
mod verify;

use std::sync::Arc;

use postern_aauth::discovery::KeyCache;
use postern_domain::{Clock, Tenant, TenantId};
use postern_egress::{Client, Egress};
use quick_cache::sync::Cache;
use tokio::sync::Mutex;

pub use crate::{
    claims::Claims,
    exchange::ProviderFault,
    sign_in::{Attempt, Registration, Renewal, SignedIn},
    verify::TokenFault,
};
use crate::{metadata::CachedMetadata, verify::ProviderKey};

const MAX_PROVIDERS: usize = 10_000;

/// The key under which a provider is cached. By tenant too, because a private address is another host for each of them.
type ProviderId = (TenantId, String);

/// A client of OpenID Connect providers, which caches their metadata and keys.
#[derive(Clone)]
pub struct Providers {
    egress: Egress,
    keys: KeyCache<ProviderId, ProviderKey>,
    /// Each is locked during a fetch, which those who come meanwhile share.
    metadata: Arc<Cache<ProviderId, Arc<Mutex<Option<CachedMetadata>>>>>,
    clock: Clock,
}

impl Providers {
    pub fn new(egress: Egress, clock: Clock) -> Self {
        Self { egress, keys: KeyCache::new(clock.clone()), metadata: Cache::new(MAX_PROVIDERS).into(), clock }
    }

    fn client(&self, tenant: &Tenant) -> Client {
        self.egress.registered(tenant.id, &tenant.allow_networks)
    }
}
