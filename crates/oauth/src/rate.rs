//! How often one client, grant or address may cause a write. Every replica counts for itself.

use std::{convert::Infallible, hash::Hash, num::NonZeroU32, sync::Arc};

use governor::{DefaultDirectRateLimiter, Quota, RateLimiter};
use quick_cache::sync::Cache;

use crate::error::{OAuthError, OAuthErrorCode};

const MAX_COUNTED: usize = 100_000;

pub(crate) struct PerMinute<K> {
    quota: Quota,
    allowances: Cache<K, Arc<DefaultDirectRateLimiter>>,
}

impl<K: Clone + Hash + Eq> PerMinute<K> {
    pub fn new(requests: u32) -> Self {
        let allowances = Cache::new(MAX_COUNTED);
        Self { quota: Quota::per_minute(NonZeroU32::new(requests).expect("not zero")), allowances }
    }

    pub fn spend(&self, key: K) -> Result<(), OAuthError> {
        let unspent = || Ok::<_, Infallible>(Arc::new(RateLimiter::direct(self.quota)));
        let Ok(allowance) = self.allowances.get_or_insert_with(&key, unspent);
        allowance
            .check()
            .map_err(|_| OAuthErrorCode::TooManyRequests.because("too many requests; try again in a moment"))
    }
}
