//! The tenant's settings. Of these, a member sees only the audit log of their own agents.

pub mod audit;
pub mod checks;
pub mod departures;
pub mod endpoints;
pub mod oauth_clients;
pub mod partners;
pub mod people;
pub mod providers;
pub mod switches;
pub mod tenants;
