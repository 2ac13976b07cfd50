//! Who may call an agent, besides its owner.

use std::{collections::HashSet, fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use crate::{
    AgentIdentity, AgentName, AppName, Email, EndUser, EndUserName, GroupName, InvalidValue, Principal, Role,
    names::is_host,
};

/// Every call walks the list.
const MAX_ENTRIES: usize = 1_000;

/// Who may call an agent, besides its owner. An empty list means `tenant`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "Vec<AllowEntry>")]
pub struct AllowList(Vec<AllowEntry>);

/// One caller or one class of callers, as an allow-list or a rule names them.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub enum AllowEntry {
    /// `tenant`: its admins, members and agents.
    Tenant,
    /// `owner`: adds nobody, so a list of only this admits the owner alone.
    Owner,
    Email(Email),
    /// `*@domain`, without its subdomains.
    Domain(String),
    /// `@alias`.
    Agent(AgentName),
    Identity(AgentIdentity),
    /// `aauth:*@host`: every agent that this host signs for.
    SignedHost(String),
    /// `group:<name>`.
    Group(GroupName),
    Application(AppName),
}

impl AllowList {
    pub fn entries(&self) -> &[AllowEntry] {
        &self.0
    }

    pub fn admits(&self, principal: &Principal) -> bool {
        let entries = if self.0.is_empty() { &[AllowEntry::Tenant] } else { self.entries() };
        entries.iter().any(|entry| entry.admits(principal))
    }

    pub fn has_no_entries(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn remove(&mut self, entry: &AllowEntry) {
        self.0.retain(|kept| kept != entry);
    }

    /// Takes an entry out without ever widening the list, as leaving it empty would.
    pub fn withdraw(&mut self, entry: &AllowEntry) {
        if self.0 == std::slice::from_ref(entry) {
            self.0 = vec![AllowEntry::Owner];
        } else {
            self.remove(entry);
        }
    }
}

impl AllowEntry {
    /// The host whose signed agents it admits, or one of them.
    pub fn signing_host(&self) -> Option<&str> {
        match self {
            Self::Identity(identity) => Some(identity.host()),
            Self::SignedHost(host) => Some(host),
            _ => None,
        }
    }

    pub fn admits(&self, principal: &Principal) -> bool {
        match (self, principal) {
            (Self::Tenant, Principal::Person { role, .. }) => *role != Role::Guest,
            (Self::Tenant, Principal::Agent { .. }) => true,
            (Self::Email(listed), _) => principal.email() == Some(listed),
            (Self::Domain(listed), _) => principal.email().is_some_and(|email| email.domain() == listed),
            (Self::Group(listed), _) => principal.groups().is_some_and(|groups| groups.has(listed)),
            (Self::Application(listed), Principal::EndUser(EndUser { name: EndUserName::Application(name), .. })) => {
                listed == name
            }
            (Self::SignedHost(listed), Principal::Signed(identity)) => listed == identity.host(),
            (Self::Agent(listed), Principal::Agent { name, .. }) => listed == name,
            (Self::Identity(listed), Principal::Signed(identity)) => listed == identity,
            _ => false,
        }
    }
}

impl TryFrom<Vec<AllowEntry>> for AllowList {
    type Error = InvalidValue;

    fn try_from(mut entries: Vec<AllowEntry>) -> Result<Self, InvalidValue> {
        if entries.len() > MAX_ENTRIES {
            return Err(InvalidValue(format!("an allow-list holds at most {MAX_ENTRIES} entries; try `*@domain`")));
        }
        let mut seen = HashSet::new();
        entries.retain(|entry| seen.insert(entry.clone()));
        Ok(Self(entries))
    }
}

impl FromStr for AllowEntry {
    type Err = InvalidValue;

    fn from_str(text: &str) -> Result<Self, InvalidValue> {
        let text = text.trim();
        if let Some(group) = text.strip_prefix("group:") {
            return group.parse().map(Self::Group);
        }
        let entry = match text.split_once('@') {
            None if text.eq_ignore_ascii_case("tenant") => Some(Self::Tenant),
            None if text.eq_ignore_ascii_case("owner") => Some(Self::Owner),
            None => text.parse().map(Self::Application).ok(),
            Some(("aauth:*", host)) => is_host(host).then(|| Self::SignedHost(host.to_ascii_lowercase())),
            Some(("", _)) => text.parse().map(Self::Agent).ok(),
            Some(("*", domain)) => is_host(domain).then(|| Self::Domain(domain.to_ascii_lowercase())),
            Some(_) => text.parse().map(Self::Email).or_else(|_| text.parse().map(Self::Identity)).ok(),
        };
        entry.ok_or_else(|| {
            InvalidValue(format!(
                "`{text:.80}` is not an allow-list entry; use an email address, `*@domain`, `@alias`, \
                 `group:name`, `app:client-id`, `aauth:agent@host`, `aauth:*@host`, `tenant` or `owner`"
            ))
        })
    }
}

impl TryFrom<String> for AllowEntry {
    type Error = InvalidValue;

    fn try_from(text: String) -> Result<Self, InvalidValue> {
        text.parse()
    }
}

impl From<AllowEntry> for String {
    fn from(entry: AllowEntry) -> Self {
        entry.to_string()
    }
}

impl fmt::Display for AllowEntry {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Tenant => formatter.write_str("tenant"),
            Self::Owner => formatter.write_str("owner"),
            Self::Email(email) => email.fmt(formatter),
            Self::Domain(domain) => write!(formatter, "*@{domain}"),
            Self::Agent(name) => write!(formatter, "@{name}"),
            Self::Identity(identity) => identity.fmt(formatter),
            Self::SignedHost(host) => write!(formatter, "aauth:*@{host}"),
            Self::Group(name) => write!(formatter, "group:{name}"),
            Self::Application(name) => name.fmt(formatter),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{AllowEntry, AllowList};

    fn list(entries: &[&str]) -> AllowList {
        entries.iter().map(|entry| entry.parse().unwrap()).collect::<Vec<_>>().try_into().unwrap()
    }

    #[test]
    fn entries_have_one_spelling() {
        for (typed, stored) in [
            ("Tenant", "tenant"),
            (" ADA@Example.com ", "ada@example.com"),
            ("*@Example.COM", "*@example.com"),
            ("@Scout", "@scout"),
            ("aauth:Scout@Peer.test", "aauth:Scout@peer.test"),
            ("aauth:*@Peer.test", "aauth:*@peer.test"),
            ("group:Sales EMEA", "group:Sales EMEA"),
        ] {
            assert_eq!(typed.parse::<AllowEntry>().unwrap().to_string(), stored);
        }
    }

    #[test]
    fn near_misses_are_refused() {
        for text in ["", "*", "scout", "@", "*@", "*@*.example.com", "a*@example.com", "aauth:*@*.test", "a@b@c"] {
            assert!(text.parse::<AllowEntry>().is_err(), "{text}");
        }
    }

    #[test]
    fn withdrawing_never_widens() {
        for (before, after) in [
            (&["@scout", "@SCOUT"][..], &["owner"][..]),
            (&["@scout", "ada@example.com"], &["ada@example.com"]),
            (&[], &[]),
        ] {
            let mut allowed = list(before);
            allowed.withdraw(&"@scout".parse().unwrap());
            assert_eq!(allowed, list(after));
        }
    }
}
