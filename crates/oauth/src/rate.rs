//! How often one client, grant or address may cause a write. Every replica counts for itself.

use std::{hash::Hash, num::NonZeroU32, sync::Arc, time::Duration};

use governor::{DefaultDirectRateLimiter, Quota, RateLimiter};
use moka::sync::Cache;

use crate::error::{Code, OAuthError};

const MAX_COUNTED: u64 = 100_000;

pub(crate) struct PerMinute<K> {
    quota: Quota,
    allowances: Cache<K, Arc<DefaultDirectRateLimiter>>,
}

impl<K: Hash + Eq + Send + Sync + 'static> PerMinute<K> {
    pub fn new(requests: u32) -> Self {
        let allowances = Cache::builder().max_capacity(MAX_COUNTED).time_to_idle(Duration::from_secs(60)).build();
        Self { quota: Quota::per_minute(NonZeroU32::new(requests).expect("not zero")), allowances }
    }

    pub fn spend(&self, key: K) -> Result<(), OAuthError> {
        let allowance = self.allowances.get_with(key, || Arc::new(RateLimiter::direct(self.quota)));
        allowance.check().map_err(|_| Code::TooManyRequests.because("too many requests; try again in a moment"))
    }
}
