//! Finds and caches an issuer's public keys. AAuth issuers and OpenID providers publish theirs in the same way.
//!
//! Strangers cause these fetches, so each issuer is asked at most once a minute, whatever the requests say.

mod fetch;

use std::{convert::Infallible, hash::Hash, sync::Arc};

use chrono::TimeDelta;
use parking_lot::RwLock;
use postern_domain::{Clock, Timestamp};
use quick_cache::sync::Cache;

use fetch::KeySet;
pub use fetch::{KeyHost, Publisher};

const FETCH_INTERVAL: TimeDelta = TimeDelta::minutes(1);
/// How long keys are used while their issuer cannot be reached.
const LONGEST_USE: TimeDelta = TimeDelta::hours(24);
const MAX_ISSUERS: usize = 10_000;

/// Why an issuer's key could not be found, in words fit to show to the caller.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum DiscoveryError {
    #[error("the issuer's {document} could not be read: {reason}; it is asked again after a minute")]
    Unavailable { document: &'static str, reason: String },
    #[error("the issuer's metadata has no `issuer`")]
    IssuerMissing,
    #[error("the issuer's metadata names another `issuer`")]
    IssuerMismatch,
    #[error("the issuer's metadata has no `jwks_uri`, or one that leads to another origin")]
    BadKeyUrl,
    #[error("the issuer publishes no usable key with the token's `kid`; its keys are fetched at most once a minute")]
    UnknownKey,
}

/// A cache of issuers' public keys.
#[derive(Clone)]
pub struct KeyCache<Id, Key> {
    issuers: Arc<Cache<Id, Arc<CacheEntry<Key>>>>,
    clock: Clock,
}

/// The cached keys of one issuer.
struct CacheEntry<Key> {
    known: RwLock<Known<Key>>,
    /// When the next fetch may start. Locked during a fetch, which requests that the known keys satisfy never wait for.
    next_fetch: Arc<tokio::sync::Mutex<Timestamp>>,
}

struct Known<Key> {
    keys: Option<Arc<KeySet<Key>>>,
    /// Of the latest fetch.
    failure: Option<DiscoveryError>,
}

impl<Id, Key> KeyCache<Id, Key>
where
    Id: Clone + Eq + Hash + Send + Sync + 'static,
    Key: Send + Sync + 'static,
{
    pub fn new(clock: Clock) -> Self {
        Self { issuers: Cache::new(MAX_ISSUERS).into(), clock }
    }

    /// Runs `check` with the key that `kid` names. Fetches the keys if they are stale, lack that one, or it fails.
    pub async fn check<T, E: From<DiscoveryError>>(
        &self,
        issuer: &Id,
        kid: Option<&str>,
        publisher: impl FnOnce() -> Publisher<Key>,
        check: impl Fn(&Key) -> Result<T, E>,
    ) -> Result<T, E> {
        let entry = self.entry(issuer);
        let fresh = entry.known.read().keys.clone().filter(|keys| self.clock.now() < keys.fetched_at + keys.max_age);
        if let Some(Ok(passed)) = fresh.and_then(|keys| keys.find(kid).map(&check)) {
            return Ok(passed);
        }

        self.refresh(&entry, publisher()).await;
        let known = entry.known.read();
        let usable = known.keys.as_ref().filter(|keys| self.clock.now() < keys.fetched_at + LONGEST_USE);
        match usable.and_then(|keys| keys.find(kid)) {
            Some(key) => check(key),
            None => Err(known.failure.clone().unwrap_or(DiscoveryError::UnknownKey).into()),
        }
    }

    /// Fetches the keys now, for someone who may ask more often than once a minute. A failure is not remembered.
    pub async fn test(&self, issuer: &Id, publisher: Publisher<Key>) -> Result<(), DiscoveryError> {
        let keys = publisher.fetch(self.clock.now()).await?;
        if keys.is_empty() {
            let reason = "none is of a kind that Postern can use".into();
            return Err(DiscoveryError::Unavailable { document: "keys", reason });
        }
        *self.entry(issuer).known.write() = Known { keys: Some(Arc::new(keys)), failure: None };
        Ok(())
    }

    fn entry(&self, issuer: &Id) -> Arc<CacheEntry<Key>> {
        let Ok(entry) = self.issuers.get_or_insert_with(issuer, || {
            let known = RwLock::new(Known { keys: None, failure: None });
            Ok::<_, Infallible>(Arc::new(CacheEntry { known, next_fetch: Arc::new(Timestamp::MIN_UTC.into()) }))
        });
        entry
    }

    async fn refresh(&self, entry: &Arc<CacheEntry<Key>>, publisher: Publisher<Key>) {
        let mut next_fetch = entry.next_fetch.clone().lock_owned().await;
        let now = self.clock.now();
        if now < *next_fetch {
            return;
        }
        let entry = entry.clone();
        // A task of its own, or a caller who hangs up would spend the minute's fetch for nothing.
        let fetch = tokio::spawn(async move {
            *next_fetch = now + FETCH_INTERVAL;
            match publisher.fetch(now).await {
                Ok(keys) => *entry.known.write() = Known { keys: Some(Arc::new(keys)), failure: None },
                Err(failure) => {
                    tracing::warn!(issuer = publisher.issuer, %failure, "could not fetch an issuer's keys");
                    entry.known.write().failure = Some(failure);
                }
            }
        });
        if let Err(error) = fetch.await {
            tracing::error!(%error, "a key fetch was cut short");
        }
    }
}
