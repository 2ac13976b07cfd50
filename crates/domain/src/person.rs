//! A person's account in a tenant.

use serde::Serialize;

use crate::{Email, PersonId, Principal, Role, Timestamp};

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Person {
    pub id: PersonId,
    pub email: Email,
    pub role: Role,
    pub disabled: bool,
    /// The one admin of the default tenant who creates tenants and may act as any tenant's admin.
    pub operator: bool,
    pub created_at: Timestamp,
}

impl Person {
    pub fn is_active_admin(&self) -> bool {
        self.role == Role::Admin && !self.disabled
    }

    pub fn principal(&self) -> Principal {
        Principal::Person { id: self.id, email: self.email.clone(), role: self.role }
    }
}
