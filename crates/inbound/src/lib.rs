//! Who is calling, and whether they may. A request's credential becomes an [`Authenticated`], and the one access rule
//! turns that into a [`Permit`], which the ledger demands and nothing outside this crate can make.

mod admit;
mod authenticate;
mod budget;
mod federated;
mod rate;
mod record;
mod refusal;
mod request;
mod revocation;
mod rule;
mod trial;

use std::sync::Arc;

use postern_directory::Directory;
use postern_domain::Clock;
use postern_egress::Egress;
use postern_modules::Modules;

pub use crate::{
    admit::Permit,
    authenticate::{Authenticated, Manager},
    budget::{Budget, Claim, Holder, Overloaded},
    federated::TokenFault,
    rate::RateLimits,
    refusal::{NOT_ON_ALLOW_LIST, Refusal},
    request::{RequestId, client_address, resolve_tenant, see_through_proxies},
    rule::Door,
};
use crate::{federated::Federated, rate::Throttles};

#[derive(Clone)]
pub struct Gate {
    directory: Directory,
    modules: Modules,
    clock: Clock,
    throttles: Arc<Throttles>,
    federated: Arc<Federated>,
}

impl Gate {
    pub fn new(directory: Directory, modules: Modules, egress: Egress, clock: Clock, limits: RateLimits) -> Self {
        let federated = Arc::new(Federated::new(directory.clone(), modules.clone(), egress, clock.clone()));
        Self { directory, modules, clock, throttles: Arc::new(Throttles::new(limits)), federated }
    }
}
