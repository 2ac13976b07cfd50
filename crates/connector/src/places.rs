//! How many connectors one agent, and one tenant, may have at this replica.

use std::{collections::HashMap, hash::Hash, sync::Arc};

use parking_lot::Mutex;

/// Counts the places that each holder has taken, up to a limit.
pub(crate) struct ConnectionSlots<K> {
    pub(crate) limit: usize,
    taken: Arc<Mutex<HashMap<K, usize>>>,
}

/// One of a holder's limited connections, given back when it is dropped.
pub(crate) struct ConnectionSlot<K: Copy + Eq + Hash> {
    holder: K,
    taken: Arc<Mutex<HashMap<K, usize>>>,
}

impl<K: Copy + Eq + Hash> ConnectionSlots<K> {
    pub(crate) fn new(limit: usize) -> Self {
        Self { limit, taken: Arc::default() }
    }

    pub(crate) fn take(&self, holder: K) -> Option<ConnectionSlot<K>> {
        let mut taken = self.taken.lock();
        let count = taken.get(&holder).copied().unwrap_or_default();
        (count < self.limit).then(|| {
            taken.insert(holder, count + 1);
            ConnectionSlot { holder, taken: self.taken.clone() }
        })
    }
}

impl<K: Copy + Eq + Hash> Drop for ConnectionSlot<K> {
    fn drop(&mut self) {
        let mut taken = self.taken.lock();
        if let Some(count @ 2..) = taken.remove(&self.holder) {
            taken.insert(self.holder, count - 1);
        }
    }
}
