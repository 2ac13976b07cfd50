//! Memory for work that must be finished.
//!
//! Such a job claims as it goes, so a full share may hold nothing but half-read replies that all wait for more. To rule
//! out that deadlock, a waiting job may take a *pass*, with which it overdraws. There are few passes, and each
//! [`MemoryStage`] has its own: a job that holds one waits only for those of later stages, and the last waits for none.

use std::{
    sync::{Arc, Weak},
    time::Duration,
};

use parking_lot::Mutex;
use tokio::time::{Instant, sleep, sleep_until};

use crate::{Budget, Claim, Claimant, Limiter, LimiterPermit, SMALL_BYTES, WORKING_COPIES};

/// For each stage. A claimant gets only one, so that a job that stalls with its pass stops nobody else's.
const PASSES: usize = 2;
/// What a sender has, after a wait for memory, to show that it is still there.
const TIME_TO_RESUME: Duration = Duration::from_secs(5);

/// What a job needs memory for, in the order in which it may hold such claims.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum MemoryStage {
    /// A request's body.
    Receive,
    /// A message on its way to an agent.
    Send,
    /// What an agent says.
    Reply,
    /// A task's stored content, for a change to it.
    Load,
}

pub(crate) struct Passes {
    /// Only the first of a claimant's waiting jobs looks for room, or for a pass.
    waiting: Limiter<(Claimant, MemoryStage)>,
    of_claimant: Limiter<(Claimant, MemoryStage)>,
    of_stage: Limiter<MemoryStage>,
}

/// Permission for one job to overdraw.
pub(crate) struct OverdraftPass {
    _of_claimant: LimiterPermit<(Claimant, MemoryStage)>,
    _of_stage: LimiterPermit<MemoryStage>,
}

/// Makes one job's claims. They wait for room, and never for ever.
#[derive(Clone)]
pub struct Allowance(Arc<JobState>);

struct JobState {
    budget: Budget,
    claimant: Claimant,
    stage: MemoryStage,
    /// Locked while the job waits. Its claims share a pass, so that one never waits for another's.
    pass: tokio::sync::Mutex<Weak<OverdraftPass>>,
}

/// Counts content as it arrives, until its reader takes the claim.
#[derive(Clone)]
pub struct Meter {
    allowance: Allowance,
    claim: Arc<Mutex<Claim>>,
}

impl Default for Passes {
    fn default() -> Self {
        Self { waiting: Limiter::new(1), of_claimant: Limiter::new(1), of_stage: Limiter::new(PASSES) }
    }
}

impl Allowance {
    pub(crate) fn new(budget: Budget, claimant: Claimant, stage: MemoryStage) -> Self {
        Self(Arc::new(JobState { budget, claimant, stage, pass: tokio::sync::Mutex::default() }))
    }

    pub async fn claim(&self, bytes: usize) -> Claim {
        let mut claim = self.empty_claim();
        self.grow(&mut claim, bytes).await;
        claim
    }

    /// Adds `bytes` to a claim. `claim` is of the same budget and claimant.
    pub async fn grow(&self, claim: &mut Claim, bytes: usize) {
        if claim.amount() + bytes <= SMALL_BYTES {
            claim.add(bytes);
        } else if !claim.add_if_it_fits(bytes) {
            Box::pin(self.wait_and_grow(claim, bytes)).await;
        }
    }

    pub fn meter(&self) -> Meter {
        Meter { allowance: self.clone(), claim: Arc::new(Mutex::new(self.empty_claim())) }
    }

    /// Sleeps until a deadline for a sender, and on for as long as it is memory that keeps the sender waiting.
    pub async fn sleep_until(&self, deadline: Instant) {
        sleep_until(deadline).await;
        while self.0.pass.try_lock().is_err() {
            sleep(TIME_TO_RESUME).await;
        }
    }

    async fn wait_and_grow(&self, claim: &mut Claim, bytes: usize) {
        let JobState { budget, claimant, stage, pass: own_pass } = &*self.0;
        let mut own_pass = own_pass.lock().await;
        let pass = match own_pass.upgrade() {
            Some(pass) => pass,
            None => {
                let (passes, key) = (&budget.0.passes, (claimant.clone(), *stage));
                let _first = passes.waiting.enter(key.clone()).await;
                let take_pass = async {
                    let of_claimant = passes.of_claimant.enter(key).await;
                    OverdraftPass { _of_claimant: of_claimant, _of_stage: passes.of_stage.enter(*stage).await }
                };
                tokio::select! {
                    biased;
                    () = budget.until(|| claim.add_if_it_fits(bytes)) => return,
                    pass = take_pass => Arc::new(pass),
                }
            }
        };
        *own_pass = Arc::downgrade(&pass);
        claim.add(bytes);
        claim.pass = Some(pass);
    }

    pub fn empty_claim(&self) -> Claim {
        self.0.budget.claim(self.0.claimant.clone())
    }
}

impl Meter {
    /// Waits for room for `bytes` of content, with the copies that will be made of it.
    pub async fn count(&self, bytes: usize) {
        let mut claim = self.take();
        self.allowance.grow(&mut claim, bytes * WORKING_COPIES).await;
        *self.claim.lock() = claim;
    }

    /// All that has been counted since the last call.
    pub fn take(&self) -> Claim {
        self.claim.lock().take()
    }
}
