//! The tenant's settings. Of these, a member sees only the audit log of their own agents.

pub mod audit;
pub mod checks;
pub mod endpoints;
pub mod people;
pub mod switches;
pub mod tenants;
