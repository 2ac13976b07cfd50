//! A semaphore for each key, which exists only while it is in use.

use std::{hash::Hash, sync::Arc};

use foldhash::HashMap;
use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

/// Gives each key the same number of places, in the order of asking.
pub struct Limiter<K> {
    places: usize,
    in_use: Arc<Mutex<HashMap<K, Arc<Semaphore>>>>,
}

/// A permit for some places of one key, which are given back when this is dropped.
pub struct LimiterPermit<K: Eq + Hash> {
    key: K,
    permit: Option<OwnedSemaphorePermit>,
    in_use: Arc<Mutex<HashMap<K, Arc<Semaphore>>>>,
}

impl<K: Clone + Eq + Hash> Limiter<K> {
    pub fn new(places: usize) -> Self {
        Self { places, in_use: Arc::default() }
    }

    pub async fn enter(&self, key: K) -> LimiterPermit<K> {
        self.enter_many(key, 1).await
    }

    /// Takes `count` places, or all if there are fewer.
    pub async fn enter_many(&self, key: K, count: usize) -> LimiterPermit<K> {
        // Made before the wait, so that a waiter who gives up tidies up too.
        let mut place = LimiterPermit { key: key.clone(), permit: None, in_use: self.in_use.clone() };
        let semaphore = self.in_use.lock().entry(key).or_insert_with(|| Semaphore::new(self.places).into()).clone();
        let permit = semaphore.acquire_many_owned(count.min(self.places) as u32).await;
        place.permit = Some(permit.expect("these semaphores are never closed"));
        place
    }

    #[cfg(test)]
    pub(crate) fn is_idle(&self) -> bool {
        self.in_use.lock().is_empty()
    }
}

impl<K: Eq + Hash> Drop for LimiterPermit<K> {
    fn drop(&mut self) {
        self.permit = None;
        let mut in_use = self.in_use.lock();
        if in_use.get(&self.key).is_some_and(|semaphore| Arc::strong_count(semaphore) == 1) {
            in_use.remove(&self.key);
        }
    }
}
