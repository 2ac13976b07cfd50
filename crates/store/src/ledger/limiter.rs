//! Each tenant's and each caller's share of the database, so that another's statement waits for a few of theirs at most.

use std::time::Duration;

use postern_budget::{Limiter, LimiterPermit};
use postern_domain::{CallerId, TenantId};
use tokio::time::Instant;

use super::Commit;
use crate::TenantStore;

/// A tenant's places in the writer's queue: enough to keep the writer busy with full groups.
const WRITER_PLACES: usize = 256;
/// A large commit takes a place for each of these.
const BYTES_PER_PLACE: usize = 16 * 1024;
/// After a commit of at least so many bytes, its caller leaves the writer to others for half as long as that took.
const LARGE_COMMIT_BYTES: usize = 2 * 1024 * 1024;
const SHORTEST_PAUSE: Duration = Duration::from_millis(15);
const LONGEST_PAUSE: Duration = Duration::from_millis(100);

/// Limits how many writes and long reads each tenant and each caller has under way.
pub(crate) struct DatabaseLimiter {
    writer: Queue,
    /// For reads that may be long. They leave a quarter of the connections to those that never are.
    readers: Queue,
    all_readers: Limiter<()>,
}

/// The places for one kind of database work. A caller waits for its own places before it waits for its tenant's.
struct Queue {
    of_caller: Limiter<(TenantId, CallerId)>,
    of_tenant: Limiter<TenantId>,
    caller_places: usize,
}

/// A permit to use the database, held until this is dropped.
pub(crate) struct DatabasePermit {
    _of_caller: LimiterPermit<(TenantId, CallerId)>,
    _of_tenant: LimiterPermit<TenantId>,
    _of_all: Option<LimiterPermit<()>>,
}

impl DatabaseLimiter {
    pub fn new(readers: usize) -> Self {
        let quarters = |count: usize| (readers * count / 4).max(1);
        Self {
            writer: Queue::new(WRITER_PLACES * 3 / 4, WRITER_PLACES),
            readers: Queue::new(quarters(1), quarters(2)),
            all_readers: Limiter::new(quarters(3)),
        }
    }

    /// Waits for room for `commit` in the writer's queue.
    pub async fn writer_for(&self, commit: &Commit) -> DatabasePermit {
        let places = 1 + commit.entry.as_deref().map_or(0, str::len) / BYTES_PER_PLACE;
        self.writer.enter(commit.facts.tenant, &commit.facts.caller, places).await
    }
}

impl DatabasePermit {
    /// Releases the permit, but after a large commit only once a pause has passed and its pages have left SQLite's log.
    /// So another caller's task waits behind one large commit at most, and seldom for the copying of one.
    pub fn end_after_writing(self, store: &TenantStore, bytes: usize, began: Instant) {
        if bytes >= LARGE_COMMIT_BYTES {
            let (store, pause) = (store.store.clone(), (began.elapsed() / 2).clamp(SHORTEST_PAUSE, LONGEST_PAUSE));
            tokio::spawn(async move {
                let paused = tokio::time::sleep(pause);
                if !store.is_shared() {
                    let _reader = store.0.limiter.all_readers.enter(()).await;
                    store.copy_wal().await;
                }
                paused.await;
                drop(self);
            });
        }
    }
}

impl Queue {
    fn new(caller_places: usize, tenant_places: usize) -> Self {
        Self { of_caller: Limiter::new(caller_places), of_tenant: Limiter::new(tenant_places), caller_places }
    }

    async fn enter(&self, tenant: TenantId, caller: &CallerId, places: usize) -> DatabasePermit {
        let places = places.min(self.caller_places);
        let of_caller = self.of_caller.enter_many((tenant, caller.clone()), places).await;
        DatabasePermit {
            _of_caller: of_caller,
            _of_tenant: self.of_tenant.enter_many(tenant, places).await,
            _of_all: None,
        }
    }
}

impl TenantStore {
    /// Waits for a permit to read. Hold it for one statement whose cost `caller` has a say in.
    pub(crate) async fn reader_for(&self, caller: &CallerId) -> DatabasePermit {
        let limiter = &self.store.0.limiter;
        let permit = limiter.readers.enter(self.tenant, caller, 1).await;
        DatabasePermit { _of_all: Some(limiter.all_readers.enter(()).await), ..permit }
    }

    /// The same for the tenant's admins and its upkeep, who together count as one more caller.
    pub(crate) async fn reader_for_tenant(&self) -> DatabasePermit {
        self.reader_for(&String::new().into()).await
    }
}
