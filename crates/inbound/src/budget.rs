//! Sharing something scarce between tenants, with no need to know how many there are.
//!
//! A tenant may hold three times what is still free. One that is alone gets three quarters of the whole, a second three
//! quarters of the rest, and so on: the greedy are refused while there is still room for the modest.

use std::{
    collections::{HashMap, hash_map::Entry},
    sync::Arc,
};

use parking_lot::Mutex;
use postern_domain::TenantId;
use postern_telemetry::meters;

const TIMES_FREE: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Holder {
    Callers(TenantId),
    /// Apart from its callers, so that an admin can still revoke the key of one that floods.
    Managers(TenantId),
    /// Those who come to its host without a key.
    Strangers(TenantId),
}

#[derive(Clone)]
pub struct Budget(Arc<Shared>);

struct Shared {
    /// Its key under `[limits]`.
    name: &'static str,
    capacity: usize,
    holdings: Mutex<Holdings>,
}

#[derive(Default)]
struct Holdings {
    by_holder: HashMap<Holder, usize>,
    /// Without what any holder has overdrawn, which counts against that holder alone.
    counted: usize,
}

/// A part of a budget, given back when it is dropped.
pub struct Claim {
    budget: Budget,
    holder: Holder,
    amount: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("this tenant is using its whole share of the server (limits.{0}); try again shortly")]
pub struct Overloaded(&'static str);

impl Budget {
    pub fn new(name: &'static str, capacity: usize) -> Self {
        Self(Arc::new(Shared { name, capacity, holdings: Mutex::default() }))
    }

    /// One that holds nothing yet.
    pub fn claim(&self, holder: Holder) -> Claim {
        Claim { budget: self.clone(), holder, amount: 0 }
    }

    /// Whether `holder` may begin something whose size is not known yet. One who holds nothing always may.
    pub fn admit(&self, holder: Holder) -> Result<(), Overloaded> {
        let holdings = self.0.holdings.lock();
        if holdings.by_holder.contains_key(&holder) { self.0.check(&holdings, holder, 1) } else { Ok(()) }
    }

    /// Sets this budget's gauges.
    pub fn report(&self) {
        let used = self.0.holdings.lock().by_holder.values().sum();
        meters::limit(self.0.name, used, self.0.capacity);
    }
}

impl Claim {
    pub fn amount(&self) -> usize {
        self.amount
    }

    pub fn try_add(&mut self, amount: usize) -> Result<(), Overloaded> {
        let (budget, mut holdings) = (&self.budget.0, self.budget.0.holdings.lock());
        budget.check(&holdings, self.holder, amount)?;
        budget.adjust(&mut holdings, self.holder, |held| held + amount);
        self.amount += amount;
        Ok(())
    }

    /// For what cannot be refused any more. It may overdraw, and then nothing new is admitted for its holder.
    pub fn add(&mut self, amount: usize) {
        self.budget.0.adjust(&mut self.budget.0.holdings.lock(), self.holder, |held| held + amount);
        self.amount += amount;
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        if self.amount > 0 {
            self.budget.0.adjust(&mut self.budget.0.holdings.lock(), self.holder, |held| held - self.amount);
        }
    }
}

impl Shared {
    fn check(&self, holdings: &Holdings, holder: Holder, amount: usize) -> Result<(), Overloaded> {
        let held = holdings.by_holder.get(&holder).copied().unwrap_or_default();
        let free = self.capacity.saturating_sub(holdings.counted + amount);
        if held + amount > free.saturating_mul(TIMES_FREE) {
            meters::overload_refusal(self.name);
            return Err(Overloaded(self.name));
        }
        Ok(())
    }

    fn adjust(&self, holdings: &mut Holdings, holder: Holder, change: impl FnOnce(usize) -> usize) {
        let largest_share = self.capacity - self.capacity / (TIMES_FREE + 1);
        let mut entry = match holdings.by_holder.entry(holder) {
            Entry::Occupied(entry) => entry,
            Entry::Vacant(entry) => entry.insert_entry(0),
        };
        let (before, after) = (*entry.get(), change(*entry.get()));
        holdings.counted = holdings.counted - before.min(largest_share) + after.min(largest_share);
        _ = if after == 0 { entry.remove() } else { entry.insert(after) };
    }
}

#[cfg(test)]
mod tests {
    use postern_domain::TenantId;

    use super::{Budget, Claim, Holder};

    fn greedy(budget: &Budget) -> Claim {
        let mut claim = budget.claim(Holder::Callers(TenantId::generate()));
        while claim.try_add(1).is_ok() {}
        claim
    }

    #[test]
    fn each_greedy_tenant_leaves_a_quarter_of_what_it_found_and_gives_all_back() {
        let budget = Budget::new("test", 6400);
        for _ in 0..2 {
            let claims = [greedy(&budget), greedy(&budget), greedy(&budget)];
            assert_eq!(claims.each_ref().map(Claim::amount), [4800, 1200, 300]);
        }
    }

    #[test]
    fn an_overdraft_counts_against_its_holder_alone() {
        let budget = Budget::new("test", 6400);
        let holder = Holder::Strangers(TenantId::generate());
        let mut overdrawn = budget.claim(holder);
        overdrawn.add(1_000_000);
        assert!(budget.admit(holder).is_err());
        assert_eq!(greedy(&budget).amount(), 1200);
        drop(overdrawn);
        assert!(budget.admit(holder).is_ok());
    }
}
