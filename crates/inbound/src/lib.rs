//! Who is calling, and whether they may. A request's credential becomes an [`Authenticated`], and the one access rule
//! turns that into a [`Permit`], which the ledger demands and nothing outside this crate can make.

mod admit;
mod authenticate;
mod rate;
mod refusal;
mod request;
mod revocation;
mod rule;

use std::sync::Arc;

use postern_directory::Directory;
use postern_domain::Clock;
use postern_modules::Modules;

use crate::rate::Throttles;
pub use crate::{
    admit::Permit,
    authenticate::{Authenticated, Manager},
    rate::RateLimits,
    refusal::Refusal,
    request::{RequestId, resolve_tenant},
    rule::Door,
};

#[derive(Clone)]
pub struct Gate {
    directory: Directory,
    modules: Modules,
    clock: Clock,
    throttles: Arc<Throttles>,
}

impl Gate {
    pub fn new(directory: Directory, modules: Modules, clock: Clock, limits: RateLimits) -> Self {
        Self { directory, modules, clock, throttles: Arc::new(Throttles::new(limits)) }
    }
}
