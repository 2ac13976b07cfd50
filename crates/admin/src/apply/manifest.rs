//! What a manifest holds, and how to point at a place in one.

use std::collections::BTreeSet;

use ipnet::IpNet;
use postern_domain::{AgentName, CheckName, CheckStage, Email, EndpointName, PublicUrl, TenantName};
use serde::Deserialize;
use utoipa::ToSchema;

use super::ApplyError;
use crate::{AuthInput, Error, NewAgent, NewUser, SettingsChanges, controls::with_controls};

/// An absent section is left alone. Inside one, whatever is left out has its default; only an agent's `owner` and
/// `answers`, a user's `disabled` and the `client_secret` of `sign_in` stay.
#[derive(Debug, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Manifest {
    settings: Option<SettingsChanges>,
    users: Option<Vec<NewUser>>,
    agents: Option<Vec<NewAgent>>,
    endpoints: Option<Vec<ListedEndpoint>>,
    checks: Option<Vec<ListedCheck>>,
    /// The other tenants. Only for the operator.
    tenants: Option<Vec<ListedTenant>>,
}

#[derive(Debug, Deserialize, ToSchema)]
#[serde(deny_unknown_fields, expecting = "a tenant with a `name`")]
pub struct ListedTenant {
    #[schema(value_type = String)]
    pub name: TenantName,
    #[schema(value_type = String)]
    pub public_url: PublicUrl,
    /// Always an admin, and the owner of new agents that name none.
    #[schema(value_type = String)]
    pub admin_email: Email,
    #[serde(default)]
    #[schema(value_type = Vec<String>)]
    pub allow_networks: Vec<IpNet>,
    settings: Option<SettingsChanges>,
    users: Option<Vec<NewUser>>,
    agents: Option<Vec<NewAgent>>,
    endpoints: Option<Vec<ListedEndpoint>>,
    checks: Option<Vec<ListedCheck>>,
}

with_controls! {
    remote
    #[derive(Debug, Deserialize, ToSchema)]
    #[serde(deny_unknown_fields, expecting = "an endpoint with a `name` and a `url`")]
    pub struct ListedEndpoint {
        #[schema(value_type = String)]
        pub name: EndpointName,
        #[serde(default)]
        pub url: String,
        pub card_url: Option<String>,
        pub auth: Option<AuthInput>,
        /// The agents that may use it; if absent, all.
        #[schema(value_type = Option<Vec<String>>)]
        pub agents: Option<Vec<AgentName>>,
    }
}

#[derive(Debug, Deserialize, ToSchema)]
#[serde(deny_unknown_fields, expecting = "a check with a `name` and a `url`")]
pub struct ListedCheck {
    #[schema(value_type = String)]
    pub name: CheckName,
    pub url: String,
    pub auth: Option<AuthInput>,
    #[schema(value_type = Option<Vec<String>>)]
    pub stages: Option<Vec<CheckStage>>,
    pub timeout_seconds: Option<u32>,
}

/// What a manifest says of the inside of one tenant.
pub(super) struct Contents {
    pub settings: Option<SettingsChanges>,
    pub users: Option<Vec<NewUser>>,
    pub agents: Option<Vec<NewAgent>>,
    pub endpoints: Option<Vec<ListedEndpoint>>,
    pub checks: Option<Vec<ListedCheck>>,
}

impl Manifest {
    pub(super) fn into_parts(self) -> (Contents, Option<Vec<ListedTenant>>) {
        let Self { settings, users, agents, endpoints, checks, tenants } = self;
        (Contents { settings, users, agents, endpoints, checks }, tenants)
    }
}

impl ListedTenant {
    pub(super) fn into_contents(self) -> Contents {
        let Self { settings, users, agents, endpoints, checks, .. } = self;
        Contents { settings, users, agents, endpoints, checks }
    }
}

/// A path such as `tenants[0].agents[2]`, spelled as the errors of reading JSON spell theirs.
#[derive(Clone, Default)]
pub(super) struct ManifestPath(String);

impl ManifestPath {
    pub fn field(&self, name: &str) -> Self {
        Self(if self.0.is_empty() { name.into() } else { format!("{}.{name}", self.0) })
    }

    pub fn item(&self, index: usize) -> Self {
        Self(format!("{}[{index}]", self.0))
    }

    /// Blames this place, or the field of it that `cause` names.
    pub fn refuse(&self, cause: impl Into<Error>) -> ApplyError {
        let cause = cause.into();
        let Self(field) = cause.field().map_or_else(|| self.clone(), |name| self.field(name));
        ApplyError::Refused { field, cause }
    }

    /// The names in the list at this place, none of which may be there twice.
    pub fn distinct<T, N: Ord + Clone>(
        &self,
        list: &[T],
        field: &'static str,
        name: impl Fn(&T) -> &N,
    ) -> Result<BTreeSet<N>, ApplyError> {
        let mut names = BTreeSet::new();
        match list.iter().position(|item| !names.insert(name(item).clone())) {
            Some(index) => Err(self.item(index).refuse(Error::invalid(field, "an earlier entry has the same"))),
            None => Ok(names),
        }
    }
}
