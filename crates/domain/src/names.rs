//! Names as people type them, parsed once into their one stored spelling.

use std::{fmt, str::FromStr, sync::Arc};

use serde::{Deserialize, Serialize};

/// The error for a value that does not parse. Says what was expected, in words fit to show to whoever typed the value.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct InvalidValue(pub String);

macro_rules! name {
    ($(#[$doc:meta])* $name:ident, $normalise:path) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(try_from = "String")]
        pub struct $name(Arc<str>);

        impl $name {
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl FromStr for $name {
            type Err = InvalidValue;

            fn from_str(text: &str) -> Result<Self, InvalidValue> {
                $normalise(text.trim()).map(|text| Self(text.into()))
            }
        }

        impl TryFrom<String> for $name {
            type Error = InvalidValue;

            fn try_from(text: String) -> Result<Self, InvalidValue> {
                text.parse()
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                formatter.write_str(&self.0)
            }
        }
    };
}

name!(
    /// Lower case, without the `@`.
    AgentName,
    alias
);
name!(
    /// Spelled like an agent's name.
    EndpointName,
    alias
);
name!(
    /// Spelled like an agent's name.
    TenantName,
    alias
);
name!(
    /// Spelled like an agent's name.
    CheckName,
    alias
);
name!(
    /// Lower case.
    Email,
    email
);
name!(
    /// `aauth:<agent>@<host>`. The agent part keeps its letter case, as the protocol demands.
    AgentIdentity,
    identity
);
name!(
    /// As its provider spells it, in the same letter case.
    GroupName,
    group
);
name!(
    /// `app:<client id>`: an application that calls with a token of the identity provider's.
    AppName,
    application
);

/// These are path segments of the A2A routes.
const RESERVED: [&str; 3] = ["v1", "agents", "grid"];

fn alias(text: &str) -> Result<String, InvalidValue> {
    let name = text.strip_prefix('@').unwrap_or(text).to_ascii_lowercase();
    if !(1..=63).contains(&name.len()) || !consists_of(&name, "-_") {
        return Err(InvalidValue("a name is 1 to 63 letters, digits, `-` and `_`".into()));
    }
    if RESERVED.contains(&name.as_str()) {
        return Err(InvalidValue(format!("the name `{name}` is reserved; choose another")));
    }
    Ok(name)
}

fn email(text: &str) -> Result<String, InvalidValue> {
    match text.split_once('@') {
        Some((local, host))
            if text.len() <= 254 && !local.is_empty() && consists_of(local, ".!#$%&'+-/=?^_`{|}~") && is_host(host) =>
        {
            Ok(text.to_ascii_lowercase())
        }
        _ => Err(InvalidValue("an email address looks like name@example.com, in ASCII".into())),
    }
}

fn identity(text: &str) -> Result<String, InvalidValue> {
    match text.strip_prefix("aauth:").and_then(|rest| rest.split_once('@')) {
        Some((local, host)) if (1..=255).contains(&local.len()) && consists_of(local, "-_.+") && is_host(host) => {
            Ok(format!("aauth:{local}@{}", host.to_ascii_lowercase()))
        }
        _ => Err(InvalidValue("a signed identity looks like aauth:agent@example.com, with no port".into())),
    }
}

fn group(text: &str) -> Result<String, InvalidValue> {
    if !(1..=256).contains(&text.len()) || text.contains(char::is_control) {
        return Err(InvalidValue("a group's name is 1 to 256 bytes, on one line".into()));
    }
    Ok(text.into())
}

fn application(text: &str) -> Result<String, InvalidValue> {
    match text.strip_prefix("app:") {
        Some(id) if (1..=255).contains(&id.len()) && consists_of(id, "-_.:/") => Ok(text.into()),
        _ => Err(InvalidValue("an application is named app:<its client id>".into())),
    }
}

pub(crate) fn is_host(text: &str) -> bool {
    text.len() <= 253 && text.split('.').all(|label| !label.is_empty() && consists_of(label, "-"))
}

fn consists_of(text: &str, punctuation: &str) -> bool {
    text.chars().all(|character| character.is_ascii_alphanumeric() || punctuation.contains(character))
}

impl Email {
    pub fn domain(&self) -> &str {
        after_at(&self.0)
    }
}

impl AgentIdentity {
    pub fn host(&self) -> &str {
        after_at(&self.0)
    }
}

fn after_at(text: &str) -> &str {
    text.split_once('@').map_or("", |(_, host)| host)
}
