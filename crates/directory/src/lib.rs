//! Tenants, people, keys, agents, endpoints and the audit log.
//!
//! Every change is one audited transaction that raises its tenant's revision. Lookups are cached against that
//! revision, so a warm one reads nothing, and a change holds at once on the replica that made it and moments later
//! on the others. What is missing is never cached, so whatever is new works on every replica at once.
//!
//! The directory keeps the rules that need a transaction. Which role may ask for which change is for `admin` to say.

mod access_tokens;
mod agents;
mod audit;
mod audit_remote;
mod bootstrap;
mod cache;
mod cancellations;
mod change;
mod checks;
mod departures;
mod end_users;
mod endpoints;
mod error;
mod features;
mod grants;
mod journal;
mod keys;
mod oauth_clients;
mod pasted;
mod people;
mod profile;
mod provider_sign_ins;
mod replicas;
mod sign_ins;
mod signing;
mod template;
mod tenant_registry;
mod tenants;
mod token;
mod upkeep;

use std::sync::Arc;

use postern_domain::{Clock, MasterKey, TenantId};
use postern_store::{Store, directory::Records};

#[allow(deprecated, reason = "it is kept for programs that name it")]
pub use crate::endpoints::MAX_ENDPOINTS;
pub use crate::{
    access_tokens::{Access, Grantee},
    agents::AgentSpec,
    bootstrap::{Bootstrap, check_admin_token},
    cancellations::Cancellation,
    checks::MAX_CHECKS,
    departures::Departure,
    endpoints::EndpointSpec,
    error::{ChangeError, StartError},
    grants::{Consent, Tokens},
    keys::{Credential, EndedKey, KeyTerms},
    oauth_clients::{ClientTerms, has_secret},
    pasted::tidy_pasted,
    people::{PersonTerms, Standing},
    profile::complete_profile,
    provider_sign_ins::{Confirmation, SignInRefusal},
    sign_ins::{Invitation, Welcome},
    template::{TemplateError, parse_template, template_warnings, write_template},
    tenant_registry::Changes,
    tenants::TenantSpec,
    token::is_issued_token,
};
use crate::{cache::Caches, journal::Journal, tenant_registry::TenantRegistry};

/// A handle to the tenants and all that their admins manage, with its caches and its audit log.
#[derive(Clone)]
pub struct Directory {
    inner: Arc<DirectoryState>,
}

/// What the clones of a directory share.
struct DirectoryState {
    store: Store,
    master_key: MasterKey,
    clock: Clock,
    registry: TenantRegistry,
    caches: Caches,
    journal: Journal,
}

impl Directory {
    pub fn master_key(&self) -> &MasterKey {
        &self.inner.master_key
    }

    /// Follows other replicas' changes and writes the journal. Never returns.
    pub async fn run(&self) {
        tokio::join!(self.follow_replicas(), self.write_journal());
    }

    fn records(&self, tenant: TenantId) -> Records<'_> {
        self.inner.store.records(tenant, self.master_key())
    }
}
