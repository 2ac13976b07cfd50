//! Keeps one tenant's backlog out of the writer's queue, so that another's commit waits for a few groups at most.

use std::{collections::HashMap, sync::Arc};

use parking_lot::Mutex;
use postern_domain::TenantId;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::Commit;

/// Enough to keep the writer busy with full groups.
const PLACES: usize = 256;
/// A large commit takes a place for each of these.
const BYTES_PER_PLACE: usize = 16 * 1024;

#[derive(Default)]
pub(crate) struct Turns(Mutex<HashMap<TenantId, Arc<Semaphore>>>);

impl Turns {
    pub async fn take(&self, commit: &Commit) -> OwnedSemaphorePermit {
        let queue = self.0.lock().entry(commit.facts.tenant).or_insert_with(|| Semaphore::new(PLACES).into()).clone();
        let places = PLACES.min(1 + commit.entry.as_deref().map_or(0, str::len) / BYTES_PER_PLACE);
        queue.acquire_many_owned(places as u32).await.expect("these semaphores are never closed")
    }
}
