//! Callers who come with a token of the tenant's identity provider: people, and applications.

use std::{fmt, str::FromStr};

use crate::{AppName, CallerId, Email, Groups, InvalidValue};

pub(crate) const ID_PREFIX: &str = "user:";

/// A caller who comes with a token of the tenant's identity provider.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct EndUser {
    /// Stands for the provider's issuer and subject, so it outlasts a change of name and is not passed on with one.
    pub id: CallerId,
    pub name: EndUserName,
    pub groups: Groups,
}

/// What allow-lists match, and agents are told.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum EndUserName {
    Person(Email),
    Application(AppName),
}

/// Whom a provider means. Unlike an address, it is never given to someone else.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Subject {
    pub issuer: String,
    pub id: String,
}

impl EndUser {
    /// The first holder of a name, in no group. Release 0.1.0 stored every holder's tasks under this id.
    pub fn first_named(name: EndUserName) -> Self {
        Self { id: format!("{ID_PREFIX}{name}").into(), name, groups: Groups::default() }
    }

    /// A fresh id, for a later holder of a name.
    pub fn unused_id() -> CallerId {
        format!("{ID_PREFIX}{}", uuid::Uuid::now_v7()).into()
    }

    pub fn email(&self) -> Option<&Email> {
        match &self.name {
            EndUserName::Person(email) => Some(email),
            EndUserName::Application(_) => None,
        }
    }
}

impl From<Email> for EndUser {
    fn from(email: Email) -> Self {
        Self::first_named(EndUserName::Person(email))
    }
}

impl FromStr for EndUserName {
    type Err = InvalidValue;

    fn from_str(text: &str) -> Result<Self, InvalidValue> {
        text.parse().map(Self::Application).or_else(|_| text.parse().map(Self::Person))
    }
}

impl fmt::Display for EndUserName {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Person(email) => email.fmt(formatter),
            Self::Application(name) => name.fmt(formatter),
        }
    }
}
