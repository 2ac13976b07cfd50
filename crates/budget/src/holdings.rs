//! The rule of shares, which needs no knowledge of how many tenants or callers there are.
//!
//! A tenant may hold three quarters of what other tenants have left, and a caller three quarters of what the tenant's
//! other callers have left of that. So the greedy are refused while there is still room for the modest.

use std::{
    collections::hash_map::Entry,
    ops::{AddAssign, SubAssign},
};

use foldhash::HashMap;

use crate::{Claimant, ShareGroup, refusal::UsedBy};

/// What somebody holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Amount {
    pub within_share: usize,
    /// Taken though it did not fit. It counts against its claimant alone, and makes nobody else's share smaller.
    pub overdraft: usize,
}

/// How much of a budget each tenant, group and claimant holds.
#[derive(Default)]
pub(crate) struct Holdings {
    pub total: Amount,
    /// Without overdrafts.
    by_holder: HashMap<ShareGroup, usize>,
    by_claimant: HashMap<Claimant, Amount>,
}

/// Who holds how much, as one claimant sees it.
pub(crate) struct Position {
    own: usize,
    other_members: usize,
    other_holders: usize,
    is_member: bool,
}

impl Holdings {
    pub fn position(&self, claimant: &Claimant) -> Position {
        let own = self.by_claimant.get(claimant).copied().unwrap_or_default();
        let group = self.by_holder.get(&claimant.holder).copied().unwrap_or_default();
        Position {
            own: own.sum(),
            other_members: group - own.within_share,
            other_holders: self.total.within_share - group,
            is_member: claimant.name.is_some(),
        }
    }

    pub fn add(&mut self, claimant: &Claimant, amount: Amount) {
        self.total += amount;
        if amount.within_share > 0 {
            *self.by_holder.entry(claimant.holder).or_default() += amount.within_share;
        }
        match self.by_claimant.get_mut(claimant) {
            Some(own) => *own += amount,
            None => _ = self.by_claimant.insert(claimant.clone(), amount),
        }
    }

    pub fn remove(&mut self, claimant: &Claimant, amount: Amount) {
        self.total -= amount;
        if let Entry::Occupied(mut group) = self.by_holder.entry(claimant.holder) {
            *group.get_mut() -= amount.within_share;
            if *group.get() == 0 {
                group.remove();
            }
        }
        if let Some(own) = self.by_claimant.get_mut(claimant) {
            *own -= amount;
            if own.sum() == 0 {
                self.by_claimant.remove(claimant);
            }
        }
    }

    /// Whether all overdrafts but the largest come to no more than `limit`.
    pub(crate) fn are_overdrafts_within(&self, limit: usize) -> bool {
        let largest = || self.by_claimant.values().map(|held| held.overdraft).max().unwrap_or_default();
        self.total.overdraft <= limit || self.total.overdraft - largest() <= limit
    }

    pub fn largest(&self) -> Option<(Claimant, usize)> {
        let (claimant, held) = self.by_claimant.iter().max_by_key(|(_, held)| held.sum())?;
        Some((claimant.clone(), held.sum()))
    }
}

impl Position {
    /// How much more the claimant may take of `capacity`.
    pub fn room(&self, capacity: usize) -> usize {
        let left_in_group = share_of(capacity.saturating_sub(self.other_holders)).saturating_sub(self.other_members);
        let share = if self.is_member { share_of(left_in_group) } else { left_in_group };
        share.saturating_sub(self.own)
    }

    /// Who is most in the way of `wanted`.
    pub(crate) fn used_by(&self, claimant: &Claimant, wanted: usize) -> UsedBy {
        match &claimant.name {
            _ if self.other_holders > self.own + wanted + self.other_members => UsedBy::OtherTenants,
            Some(_) if self.other_members > self.own + wanted => UsedBy::OtherCallers,
            Some(name) => UsedBy::Caller(name.clone()),
            None => UsedBy::Tenant,
        }
    }
}

/// Three quarters. The last one goes to whoever asks, so that even the smallest limit admits somebody.
fn share_of(left: usize) -> usize {
    if left == 1 { 1 } else { left - left.div_ceil(4) }
}

impl Amount {
    pub fn sum(self) -> usize {
        self.within_share + self.overdraft
    }
}

impl AddAssign for Amount {
    fn add_assign(&mut self, other: Self) {
        self.within_share += other.within_share;
        self.overdraft += other.overdraft;
    }
}

impl SubAssign for Amount {
    fn sub_assign(&mut self, other: Self) {
        self.within_share -= other.within_share;
        self.overdraft -= other.overdraft;
    }
}
