//! What a caller is told when its claim does not fit.

use std::{error::Error, fmt, sync::Arc};

use crate::Claimant;

/// The error for a claim whose share is used up. The text says by whom, and names no caller but the one who reads it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Overloaded {
    pub(crate) used_by: UsedBy,
    pub(crate) share_of: LimitedResource,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum UsedBy {
    /// The refused caller itself.
    Caller(Arc<str>),
    OtherCallers,
    Tenant,
    OtherTenants,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum LimitedResource {
    /// A key under `[limits]`.
    Limit(&'static str),
    Readers,
}

impl Overloaded {
    /// The refusal for a claimant whose own reads have kept this one from the database for too long.
    pub fn readers(claimant: &Claimant) -> Self {
        Self {
            used_by: claimant.name.clone().map_or(UsedBy::Tenant, UsedBy::Caller),
            share_of: LimitedResource::Readers,
        }
    }
}

impl fmt::Display for Overloaded {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.used_by {
            UsedBy::Caller(name) => write!(formatter, "this caller, {name}, is using its whole share"),
            UsedBy::OtherCallers => write!(formatter, "other callers are using this tenant's whole share"),
            UsedBy::Tenant => write!(formatter, "this tenant is using its whole share"),
            UsedBy::OtherTenants => write!(formatter, "other tenants are using all"),
        }?;
        match self.share_of {
            LimitedResource::Limit(key) => write!(formatter, " of the server (limits.{key}); try again shortly"),
            LimitedResource::Readers => write!(formatter, " of the database's readers; try again shortly"),
        }
    }
}

impl Error for Overloaded {}
