//! Who is calling. A caller is an account, an agent or an identity, never a key.

use std::{fmt, sync::Arc};

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::{AgentId, AgentIdentity, AgentName, Email, EndUser, Groups, PersonId, TenantId, end_user::ID_PREFIX};

/// What a person may do in their tenant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    Admin,
    Member,
    Guest,
}

/// Who is calling, and in which tenant.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Caller {
    pub tenant: TenantId,
    pub principal: Principal,
}

/// The person, agent, signed identity or end user behind a call.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Principal {
    Person {
        id: PersonId,
        email: Email,
        role: Role,
        groups: Groups,
    },
    Agent {
        id: AgentId,
        name: AgentName,
    },
    /// A peer's agent that signed its request.
    Signed(AgentIdentity),
    /// Vouched for by the tenant's identity provider; never the account of the same email.
    EndUser(EndUser),
}

impl Principal {
    pub fn email(&self) -> Option<&Email> {
        match self {
            Self::Person { email, .. } => Some(email),
            Self::EndUser(user) => user.email(),
            Self::Agent { .. } | Self::Signed(_) => None,
        }
    }

    /// The caller's groups, or `None` for those who cannot be in any.
    pub fn groups(&self) -> Option<&Groups> {
        match self {
            Self::Person { groups, .. } | Self::EndUser(EndUser { groups, .. }) => Some(groups),
            Self::Agent { .. } | Self::Signed(_) => None,
        }
    }
}

/// What tasks belong to. Unique within a tenant, and never passed on to a later holder of the same name.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct CallerId(Arc<str>);

/// What a [`CallerId`] is the id of.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum CallerKind {
    /// One of the tenant's own people or agents.
    Local(Uuid),
    Signed(AgentIdentity),
    EndUser,
}

impl Caller {
    pub fn id(&self) -> CallerId {
        match &self.principal {
            Principal::Person { id, .. } => id.to_string().into(),
            Principal::Agent { id, .. } => (*id).into(),
            Principal::Signed(identity) => identity.to_string().into(),
            Principal::EndUser(user) => user.id.clone(),
        }
    }
}

/// The spelling that agents and people see: an email, `@alias`, `aauth:` identity or `app:` name.
impl fmt::Display for Caller {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.principal {
            Principal::Person { email, .. } => email.fmt(formatter),
            Principal::EndUser(user) => user.name.fmt(formatter),
            Principal::Agent { name, .. } => write!(formatter, "@{name}"),
            Principal::Signed(identity) => identity.fmt(formatter),
        }
    }
}

impl CallerId {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Undoes [`Caller::id`]. `None` for a kind of a later release.
    pub fn kind(&self) -> Option<CallerKind> {
        if self.is_end_user() {
            return Some(CallerKind::EndUser);
        }
        self.0.parse().map(CallerKind::Local).ok().or_else(|| self.0.parse().map(CallerKind::Signed).ok())
    }

    pub fn is_end_user(&self) -> bool {
        self.0.starts_with(ID_PREFIX)
    }

    /// The address that they were the first to call with, if this is an identity provider's user.
    pub fn end_user(&self) -> Option<Email> {
        self.0.strip_prefix(ID_PREFIX)?.parse().ok()
    }
}

impl From<String> for CallerId {
    fn from(stored: String) -> Self {
        Self(stored.into())
    }
}

impl From<AgentId> for CallerId {
    fn from(agent: AgentId) -> Self {
        agent.to_string().into()
    }
}
