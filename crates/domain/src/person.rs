//! A person's account in a tenant.

use serde::Serialize;

use crate::{Email, Groups, PersonId, Principal, Role, Subject, Timestamp};

/// A person's account in a tenant.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Person {
    pub id: PersonId,
    pub email: Email,
    pub role: Role,
    pub disabled: bool,
    /// The one admin of the default tenant who creates tenants and may act as any tenant's admin.
    pub operator: bool,
    /// By an admin.
    pub assigned_groups: Groups,
    /// As the provider last gave them.
    pub provider_groups: Groups,
    /// Who the person is at the provider that they have signed in through.
    #[serde(skip)]
    pub subject: Option<Subject>,
    pub created_at: Timestamp,
}

impl Person {
    pub fn is_active_admin(&self) -> bool {
        self.role == Role::Admin && !self.disabled
    }

    pub fn groups(&self) -> Groups {
        self.assigned_groups.union(&self.provider_groups)
    }

    pub fn principal(&self) -> Principal {
        Principal::Person { id: self.id, email: self.email.clone(), role: self.role, groups: self.groups() }
    }
}
