//! Management use cases, and their JSON API.
//!
//! Every use case is a method of [`Admin`] whose first argument proves a role: [`Member`], [`TenantAdmin`] or
//! [`Operator`]. Only [`Admin::enter`] makes such a proof, so no door can skip a role check. What a use case returns is
//! safe to show to whoever asked for it: no view holds a stored secret.

mod access;
mod agents;
mod diagnosis;
mod endpoints;
mod error;
mod history;
mod http;
mod input;
mod keys;
mod page;
mod remote;
mod settings;
mod signing_keys;
mod tasks;
mod tenants;
mod users;

use std::sync::Arc;

use postern_directory::Directory;
use postern_domain::Clock;
use postern_egress::Egress;
use postern_modules::Modules;
use postern_outbound::Outbound;
use postern_tasks::Ledger;

use crate::diagnosis::TestQuota;
pub use crate::{
    access::{Member, Operator, TenantAdmin},
    agents::{AgentChanges, AgentView, AllowListEdit, NewAgent, SkillView},
    diagnosis::{TestRequest, TestResult},
    endpoints::{EndpointChanges, EndpointView, NewEndpoint},
    error::Error,
    history::{AuditQuery, AuditView, RefusalQuery, RefusalView},
    http::{TENANT_HEADER, router},
    keys::{CreatedKey, KeyChanges, KeyQuery, KeyView, NewKey},
    page::{MAX_PAGE_SIZE, Page, PageRequest},
    remote::{AuthInput, AuthView, ContactView, RemoteInput, RemoteView},
    settings::{IdentityProviderFields, ProviderFields, SettingsChanges, SettingsView},
    signing_keys::SigningKeyView,
    tasks::{EventKind, TaskDetails, TaskEvent, TaskQuery, TaskView},
    tenants::{CreatedTenant, NewTenant, TenantChanges, TenantView},
    users::{NewUser, UserChanges, UserView},
};

#[derive(Clone)]
pub struct Admin {
    directory: Directory,
    ledger: Ledger,
    outbound: Outbound,
    egress: Egress,
    modules: Modules,
    clock: Clock,
    tests: Arc<TestQuota>,
}

impl Admin {
    pub fn new(
        directory: Directory,
        ledger: Ledger,
        outbound: Outbound,
        egress: Egress,
        modules: Modules,
        clock: Clock,
    ) -> Self {
        Self { directory, ledger, outbound, egress, modules, clock, tests: Arc::default() }
    }
}
