//! Management use cases, and their JSON API.
//!
//! Every use case is a method of [`Admin`] whose first argument proves a role: [`Member`], [`TenantAdmin`] or
//! [`Operator`]. Only [`Admin::enter`] makes such a proof, so no door can skip a role check. What a use case returns is
//! safe to show to whoever asked for it: no view holds a stored secret.

mod access;
mod agents;
mod apply;
mod calling;
mod checks;
mod controls;
mod departures;
mod diagnosis;
mod discovery;
mod endpoints;
mod error;
mod grants;
mod history;
mod http;
mod input;
mod keys;
mod oauth_clients;
mod page;
mod passwords;
mod remote;
mod settings;
mod sign_in;
mod signing_keys;
mod single_sign_on;
mod statistics;
mod tasks;
mod tenants;
mod usage;
mod users;

use std::sync::Arc;

use postern_catalog::Catalog;
pub use postern_directory::ChangeError;
use postern_directory::Directory;
use postern_domain::Clock;
use postern_egress::Egress;
use postern_inbound::Gate;
use postern_modules::Modules;
pub use postern_outbound::MAX_ENDPOINTS;
use postern_outbound::Outbound;
use postern_tasks::Ledger;
pub use postern_tasks::{Period, Totals, Trend};

pub use crate::{
    access::{Member, Operator, TenantAdmin},
    agents::{AgentChanges, AgentView, AllowListEdit, ConnectorView, NewAgent, SkillView, check_template},
    apply::{ApplyError, ApplyOptions, Change, FieldChange, Manifest, Report, Verb},
    calling::{ConversationView, Trial},
    checks::{CheckView, NewCheck},
    controls::{ControlChanges, ControlsView, QueueView},
    departures::{DepartureView, HandOver, HandedOver, UserRemoval},
    diagnosis::{TestRequest, TestResult},
    discovery::{Discovery, DiscoveryRequest, PartnerAgent},
    endpoints::{EndpointChanges, EndpointView, NewEndpoint},
    error::Error,
    grants::{GrantQuery, GrantView},
    history::{AuditQuery, AuditView, RefusalQuery, RefusalView},
    http::{MAX_BODY_BYTES, TENANT_HEADER, router},
    keys::{CreatedKey, KeyChanges, KeyQuery, KeyView, NewKey},
    oauth_clients::{CreatedOAuthClient, NewOAuthClient, OAuthClientChanges, OAuthClientView},
    page::{MAX_PAGE_SIZE, NameQuery, Page, PageRequest},
    passwords::MIN_PASSWORD_CHARACTERS,
    remote::{
        AuthInput, AuthView, BackendInput, BackendView, ContactView, HeadersInput, RemoteInput, RemoteView, Weight,
        read_header_lines,
    },
    settings::{IdentityProviderFields, ProviderFields, SettingsChanges, SettingsView},
    sign_in::{InvitationView, Visitor},
    signing_keys::SigningKeyView,
    single_sign_on::{ProviderAnswer, SignInError, SignInFields, SignInView},
    statistics::{Failing, MOST_FAILING},
    tasks::{
        Approval, CanceledTasks, EventKind, Rejection, TaskDetails, TaskEvent, TaskQuery, TaskView, UNSUCCESSFUL,
        WaitingTasks,
    },
    tenants::{CreatedTenant, NewTenant, TenantChanges, TenantView},
    usage::{UsageFormat, UsageGroup, UsageQuery, UsageView},
    users::{NewUser, UserChanges, UserView},
};
use crate::{diagnosis::TestQuota, passwords::Passwords};

/// The management use cases, which the JSON API and the console both call.
#[derive(Clone)]
pub struct Admin {
    directory: Directory,
    ledger: Ledger,
    outbound: Outbound,
    egress: Egress,
    modules: Modules,
    gate: Gate,
    catalog: Catalog,
    clock: Clock,
    tests: Arc<TestQuota>,
    passwords: Arc<Passwords>,
}

/// What the use cases work with.
pub struct AdminServices {
    pub directory: Directory,
    pub ledger: Ledger,
    pub outbound: Outbound,
    pub egress: Egress,
    pub modules: Modules,
    pub gate: Gate,
    pub catalog: Catalog,
    pub clock: Clock,
}

/// The former name of [`AdminServices`].
#[deprecated(note = "use `AdminServices`")]
pub type Services = AdminServices;

impl Admin {
    pub fn new(
        AdminServices { directory, ledger, outbound, egress, modules, gate, catalog, clock }: AdminServices,
    ) -> Self {
        let (tests, passwords) = Default::default();
        Self { directory, ledger, outbound, egress, modules, gate, catalog, clock, tests, passwords }
    }

    /// A new one, with rates of its own. The consent page and the OAuth routes count different things, so each has one.
    pub fn authorization_server(&self) -> postern_oauth::AuthorizationServer {
        postern_oauth::AuthorizationServer::new(self.directory.clone(), &self.egress, self.clock.clone())
    }
}
