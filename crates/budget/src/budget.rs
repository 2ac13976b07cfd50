//! One limit, and those who wait for a part of it.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use postern_telemetry::meters;
use tokio::{sync::Notify, time::timeout};

use crate::{
    Allowance, Claim, Claimant, Limiter, MemoryStage, Overloaded, SMALL_BYTES, allowance::Passes, holdings::Holdings,
    refusal::LimitedResource,
};

/// The least time between two lines in the log about one budget.
const LOG_PAUSE: Duration = Duration::from_secs(10);

/// A limit that tenants and their callers share.
#[derive(Clone)]
pub struct Budget(pub(crate) Arc<BudgetState>);

/// What the clones of a budget share.
pub(crate) struct BudgetState {
    /// Its key under `[limits]`.
    name: &'static str,
    pub capacity: usize,
    pub holdings: Mutex<Holdings>,
    pub released: Notify,
    /// Only the first of a claimant's waiting claims looks for room, so that a release wakes few.
    waiting: Limiter<Claimant>,
    pub passes: Passes,
    logged_at: Mutex<Option<Instant>>,
}

impl Budget {
    pub fn new(name: &'static str, capacity: usize) -> Self {
        Self(Arc::new(BudgetState {
            name,
            capacity,
            holdings: Mutex::default(),
            released: Notify::new(),
            waiting: Limiter::new(1),
            passes: Passes::default(),
            logged_at: Mutex::default(),
        }))
    }

    /// A claim that holds nothing yet.
    pub fn claim(&self, claimant: impl Into<Claimant>) -> Claim {
        Claim::new(self.clone(), claimant.into())
    }

    /// Whether `claimant` may begin something whose size is not known yet.
    pub fn admit(&self, claimant: impl Into<Claimant>) -> Result<(), Overloaded> {
        let claimant = claimant.into();
        let room = self.0.holdings.lock().position(&claimant).room(self.0.capacity);
        if room > 0 { Ok(()) } else { Err(self.refuse(&claimant, 1)) }
    }

    /// Claims `bytes` once `claimant` has any room, though they may not fit in it. The wait ends only as others let
    /// go, so whoever waits here must hold no other claim that it could be waiting for.
    pub async fn claim_in_turn(&self, claimant: &Claimant, bytes: usize) -> Claim {
        let mut claim = self.claim(claimant.clone());
        if bytes <= SMALL_BYTES {
            claim.add(bytes);
        } else if !claim.add_if_it_fits(bytes) {
            let wait = async {
                let _first = self.0.waiting.enter(claimant.clone()).await;
                self.until(|| claim.add_if_any_room(bytes)).await;
            };
            Box::pin(wait).await;
        }
        claim
    }

    /// The same, but refused after `patience`.
    pub async fn claim_within(
        &self,
        claimant: &Claimant,
        bytes: usize,
        patience: Duration,
    ) -> Result<Claim, Overloaded> {
        timeout(patience, self.claim_in_turn(claimant, bytes)).await.map_err(|_| self.refuse(claimant, bytes))
    }

    /// Makes an allowance for the claims of one job that must not be refused.
    pub fn allowance(&self, claimant: Claimant, stage: MemoryStage) -> Allowance {
        Allowance::new(self.clone(), claimant, stage)
    }

    /// Says who is using the share, for a claim that did not fit.
    pub fn shortage(&self, claimant: &Claimant, wanted: usize) -> Overloaded {
        let used_by = self.0.holdings.lock().position(claimant).used_by(claimant, wanted);
        Overloaded { used_by, share_of: LimitedResource::Limit(self.0.name) }
    }

    /// The same for a request that is refused, which is counted. The operator's log names the largest user of all.
    pub fn refuse(&self, claimant: &Claimant, wanted: usize) -> Overloaded {
        meters::overload_refusal(self.0.name);
        let mut logged_at = self.0.logged_at.lock();
        let is_due = logged_at.is_none_or(|time| time.elapsed() >= LOG_PAUSE);
        if let Some((Claimant { holder, name }, held)) = is_due.then(|| self.0.holdings.lock().largest()).flatten() {
            *logged_at = Some(Instant::now());
            let (limit, largest_user) = (self.0.name, name.as_deref());
            tracing::warn!(limit, largest_user, of = ?holder, held, "a share is used up, and requests are refused");
        }
        self.shortage(claimant, wanted)
    }

    /// Sets this budget's gauges.
    pub fn report(&self) {
        meters::limit(self.0.name, self.used(), self.0.capacity);
    }

    pub(crate) fn used(&self) -> usize {
        self.0.holdings.lock().total.sum()
    }

    /// Makes `attempt` now and after each release, until it succeeds.
    pub(crate) async fn until(&self, mut attempt: impl FnMut() -> bool) {
        loop {
            let released = self.0.released.notified();
            if attempt() {
                return;
            }
            released.await;
        }
    }
}
