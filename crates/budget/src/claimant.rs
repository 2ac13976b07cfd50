//! Whose share a claim counts against.

use std::sync::Arc;

use postern_domain::{Caller, TenantId};

/// One of a tenant's three groups, each of which has a share of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ShareGroup {
    Callers(TenantId),
    /// Apart from its callers, so that an admin can still revoke the key of one that floods.
    Managers(TenantId),
    /// Those who come to its host without a key.
    Strangers(TenantId),
}

/// A member of a [`ShareGroup`], or without a name the whole of it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Claimant {
    pub(crate) holder: ShareGroup,
    pub(crate) name: Option<Arc<str>>,
}

impl ShareGroup {
    /// A member of this group, by the name that a refusal shows: a caller's, or a stranger's address.
    pub fn member(self, name: impl Into<Arc<str>>) -> Claimant {
        Claimant { holder: self, name: Some(name.into()) }
    }
}

impl Claimant {
    pub fn holder(&self) -> ShareGroup {
        self.holder
    }
}

impl From<ShareGroup> for Claimant {
    fn from(holder: ShareGroup) -> Self {
        Self { holder, name: None }
    }
}

impl From<&Caller> for Claimant {
    fn from(caller: &Caller) -> Self {
        ShareGroup::Callers(caller.tenant).member(caller.to_string())
    }
}
