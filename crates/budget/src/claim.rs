//! A part of a budget, and the ways in which it can grow.

use std::{mem, sync::Arc};

use crate::{
    Budget, Claimant, Overloaded, SMALL_BYTES,
    allowance::OverdraftPass,
    holdings::{Amount, Holdings},
};

/// A part of a budget, given back when it is dropped.
pub struct Claim {
    budget: Budget,
    claimant: Claimant,
    amount: Amount,
    /// Held for as long as the overdraft that it has allowed.
    pub(crate) pass: Option<Arc<OverdraftPass>>,
}

impl Claim {
    pub(crate) fn new(budget: Budget, claimant: Claimant) -> Self {
        Self { budget, claimant, amount: Amount::default(), pass: None }
    }

    pub fn amount(&self) -> usize {
        self.amount.sum()
    }

    pub fn claimant(&self) -> &Claimant {
        &self.claimant
    }

    /// Whether some of it is beyond its claimant's share.
    pub fn is_overdrawn(&self) -> bool {
        self.amount.overdraft > 0
    }

    /// Adds to the claim if there is room, for what can still be refused.
    pub fn try_add(&mut self, amount: usize) -> Result<(), Overloaded> {
        if self.add_if_it_fits(amount) { Ok(()) } else { Err(self.budget.refuse(&self.claimant, amount)) }
    }

    /// The same, where `false` leads to no refusal.
    pub fn add_if_it_fits(&mut self, amount: usize) -> bool {
        self.grow(amount, self.budget.0.capacity, |_, _| false)
    }

    /// Adds to the claim unconditionally, for what cannot be refused any more. It may overdraw, and then nothing new is
    /// admitted for its claimant.
    pub fn add(&mut self, amount: usize) {
        self.grow(amount, self.budget.0.capacity, |_, _| true);
    }

    /// Overdraws only for a claimant who is within its share, and only while all overdrafts are modest together.
    /// The largest is left out of that sum, so that no single slow reader can keep everyone else waiting.
    pub(crate) fn add_if_any_room(&mut self, amount: usize) -> bool {
        let capacity = self.budget.0.capacity;
        self.grow(amount, capacity, |holdings, room| room > 0 && holdings.are_overdrafts_within(capacity / 2))
    }

    /// Makes the claim `bytes` in all, for a cache. Caches get only half of a budget, since they may stay for ever.
    pub fn try_keep(&mut self, bytes: usize) -> bool {
        self.shrink_to(bytes);
        self.grow(bytes - self.amount(), self.budget.0.capacity / 2, |_, _| bytes <= SMALL_BYTES)
    }

    /// Makes the claim `amount` in all, and overdraws if it must.
    pub fn resize(&mut self, amount: usize) {
        self.shrink_to(amount);
        self.add(amount - self.amount());
    }

    /// Moves all that it holds to a new claim.
    pub fn take(&mut self) -> Self {
        let empty = self.budget.claim(self.claimant.clone());
        mem::replace(self, empty)
    }

    /// Moves it to the share of another claimant, if it fits there.
    pub fn try_transfer(&mut self, claimant: Claimant) -> Result<(), Overloaded> {
        let mut theirs = self.budget.claim(claimant);
        theirs.try_add(self.amount())?;
        *self = theirs;
        Ok(())
    }

    /// Adds `amount` if it fits in the claimant's share of `capacity`, or if `may_overdraw`, which is told the room.
    fn grow(&mut self, amount: usize, capacity: usize, may_overdraw: impl FnOnce(&Holdings, usize) -> bool) -> bool {
        if amount == 0 {
            return true;
        }
        let mut holdings = self.budget.0.holdings.lock();
        let room = holdings.position(&self.claimant).room(capacity);
        if amount > room && !may_overdraw(&holdings, room) {
            return false;
        }
        let added = Amount { within_share: amount.min(room), overdraft: amount.saturating_sub(room) };
        holdings.add(&self.claimant, added);
        self.amount += added;
        true
    }

    fn shrink_to(&mut self, amount: usize) {
        let excess = self.amount().saturating_sub(amount);
        if excess == 0 {
            return;
        }
        let overdraft = excess.min(self.amount.overdraft);
        let released = Amount { within_share: excess - overdraft, overdraft };
        self.budget.0.holdings.lock().remove(&self.claimant, released);
        self.amount -= released;
        if !self.is_overdrawn() {
            self.pass = None;
        }
        self.budget.0.released.notify_waiters();
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        self.shrink_to(0);
    }
}
