//! The words that every other crate shares: ids, names, callers, the directory's records, time and secrets.
//! No I/O and no wire formats.

mod agent;
mod allow_list;
mod backend;
mod backoff;
mod caller;
mod check;
mod clock;
mod connector;
mod controls;
mod end_user;
mod groups;
mod header;
mod history;
mod ids;
mod key;
mod names;
mod oauth;
mod origin;
mod person;
mod profile;
mod remote;
mod remote_options;
mod rule;
mod secrets;
mod sign_in;
mod target;
mod tenant;

pub use agent::{Agent, AgentKind, Answers, Embedding};
pub use allow_list::{AllowEntry, AllowList};
pub use backend::{Backend, BackendId};
pub use backoff::Backoff;
pub use caller::{Caller, CallerId, CallerKind, Principal, Role};
pub use check::{Check, CheckSpec, CheckStage};
pub use clock::{Clock, Timestamp};
pub use connector::{Connector, is_connectors_url};
pub use controls::{CallerLimits, Controls, Limit, WaitingFor};
pub use end_user::{EndUser, EndUserName, Subject};
pub use groups::Groups;
pub use header::{CustomHeader, is_reserved_header};
pub use history::{Actor, AuditEntry, AuditFilter, RefusalFilter, RefusedCall};
pub use ids::{
    AgentId, CheckId, ConnectorId, EndpointId, GrantId, KeyId, OAuthClientId, PersonId, ReplicaId, TaskId, TenantId,
};
pub use key::{Holder, Key, KeyFilter, Scope};
pub use names::{
    AgentIdentity, AgentName, AppName, CheckName, Email, EndpointName, GroupName, InvalidValue, TenantName,
};
pub use oauth::{Grant, OAuthClient, Resource};
pub use origin::WebOrigin;
pub use person::Person;
pub use profile::{Extension, Profile, Skill};
pub use remote::{AwsKey, Contact, Endpoint, Remote, RemoteAuth, ServiceAccount};
pub use remote_options::{FixedHeaders, RemoteOptions, SendMode};
pub use rule::{Output, Rule, Rules};
pub use secrets::{MasterKey, OpenError, Place, Purpose, SigningKey, random_bytes};
pub use sign_in::{DEFAULT_GROUPS_CLAIM, RequiredClaims, SignInSettings};
pub use target::{Target, TargetId, TargetKind};
pub use tenant::{AlertUrl, IdentityProvider, Provider, PublicUrl, Revision, Settings, Tenant};
