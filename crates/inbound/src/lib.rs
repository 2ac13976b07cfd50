//! Who is calling, and whether they may. A request's credential becomes an [`Authenticated`], and the one access rule
//! turns that into a [`Permit`], which the ledger demands and nothing outside this crate can make.

mod admit;
mod authenticate;
mod federated;
mod problem;
mod rate;
mod record;
mod refusal;
mod request;
mod revocation;
mod room;
mod rule;
mod trial;

use std::sync::Arc;

use postern_directory::Directory;
use postern_domain::Clock;
use postern_egress::Egress;
use postern_modules::Modules;
use postern_oidc::Providers;
pub use postern_oidc::TokenFault;

pub use crate::{
    admit::Permit,
    authenticate::{Authenticated, Manager},
    problem::Problem,
    rate::RateLimits,
    refusal::{HOST_ON_NO_ALLOW_LIST, NOT_ON_ALLOW_LIST, Refusal},
    request::{DoorPath, RequestId, client_address, resolve_tenant, see_through_proxies},
    room::Room,
    rule::{Door, is_welcome},
};
use crate::{federated::Federated, rate::Throttles};

#[deprecated(note = "moved to `postern_budget`")]
pub type Budget = postern_budget::Budget;
#[deprecated(note = "moved to `postern_budget`")]
pub type Claim = postern_budget::Claim;
#[deprecated(note = "moved to `postern_budget`")]
pub type Holder = postern_budget::ShareGroup;
#[deprecated(note = "moved to `postern_budget`")]
pub type Overloaded = postern_budget::Overloaded;

/// Authenticates callers, limits their rates, and admits them to targets.
#[derive(Clone)]
pub struct Gate {
    directory: Directory,
    modules: Modules,
    clock: Clock,
    throttles: Arc<Throttles>,
    federated: Arc<Federated>,
    providers: Providers,
}

impl Gate {
    pub fn new(directory: Directory, modules: Modules, egress: Egress, clock: Clock, limits: RateLimits) -> Self {
        let providers = Providers::new(egress.clone(), clock.clone());
        let federated = Federated::new(directory.clone(), modules.clone(), &egress, providers.clone(), clock.clone());
        Self {
            directory,
            modules,
            clock,
            throttles: Arc::new(Throttles::new(limits)),
            federated: federated.into(),
            providers,
        }
    }

    /// The client of identity providers. Whoever else talks to a tenant's provider shares its keys with the gate.
    pub fn providers(&self) -> &Providers {
        &self.providers
    }
}
