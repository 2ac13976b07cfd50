//! What `a2a` agents and endpoints share: registering a remote, and showing it without its credential.

mod auth;
mod backends;
mod cloud;
mod options;

use std::collections::BTreeMap;

use postern_domain::{
    Backend, Contact, CustomHeader, Remote, RemoteAuth, RemoteOptions, SendMode, TargetId, Tenant, TenantId, Timestamp,
};
use postern_outbound::ForbiddenUrl;
use postern_protocol::{Binding, Version};
use serde::{Deserialize, Serialize};
use url::Url;
use utoipa::ToSchema;

pub(crate) use self::{
    auth::secret,
    backends::OpenTasks,
    options::{with_options_of, with_remote_options},
};
pub use self::{
    auth::{AuthInput, AuthView},
    backends::{BackendInput, BackendView, Weight},
    options::{HeadersInput, read_header_lines},
};
use crate::{
    Admin, Error,
    input::{given, web_url},
};

pub(crate) const CREDENTIAL_DROPPED: &str =
    "the URL has another origin, so the stored credential was dropped; give it again";

with_remote_options! {
    /// In a change, what is left out stays as it is, as far as it still fits `url`.
    #[derive(Debug, Default, Deserialize, ToSchema)]
    #[serde(deny_unknown_fields, expecting = "a remote with a `url`")]
    pub struct RemoteInput {
        /// The agent's address, its origin or its card.
        pub url: Option<String>,
        /// Where its card is, if that is not a usual place.
        #[serde(default, deserialize_with = "given")]
        pub card_url: Option<Option<String>>,
        /// If absent, the stored credential stays for as long as `url` keeps its origin.
        #[serde(default, deserialize_with = "given")]
        #[schema(value_type = AuthInput)]
        pub auth: Option<AuthInput>,
    }
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct RemoteView {
    /// Absent for a `connected` agent.
    #[serde(skip_serializing_if = "postern_domain::is_connectors_url")]
    pub url: Url,
    pub card_url: Option<Url>,
    pub auth: AuthView,
    /// Null if the card decides, as with `binding`.
    #[schema(value_type = Option<String>)]
    pub protocol: Option<Version>,
    #[schema(value_type = Option<String>)]
    pub binding: Option<Binding>,
    #[schema(value_type = String)]
    pub send: SendMode,
    /// Each value is shown as null.
    #[schema(value_type = BTreeMap<String, Option<String>>)]
    pub headers: BTreeMap<CustomHeader, ()>,
    #[schema(value_type = Vec<String>)]
    pub forward_headers: Vec<CustomHeader>,
    #[schema(value_type = Option<String>)]
    pub session_header: Option<CustomHeader>,
    /// Empty if `url` is the only one. Otherwise `url` is the first that takes new contexts.
    pub backends: Vec<BackendView>,
    pub caller_token: bool,
}

/// How calls to a remote have gone lately.
#[derive(Clone, Debug, Default, Serialize, ToSchema)]
pub struct ContactView {
    /// To the minute.
    #[schema(value_type = Option<String>, format = DateTime)]
    pub last_contact_at: Option<Timestamp>,
    pub last_error: Option<String>,
    #[schema(value_type = Option<String>, format = DateTime)]
    pub last_error_at: Option<Timestamp>,
}

/// A remote whose URLs have passed the guard, and whose card has been looked for.
pub(crate) struct CheckedRemote {
    remote: Remote,
    keeps_credential: bool,
    keeps_headers: bool,
    answered: bool,
    pub warnings: Vec<String>,
}

impl Admin {
    /// Goes to the network, so it comes before the transaction that stores the result.
    pub(crate) async fn vet(
        &self,
        tenant: &Tenant,
        input: RemoteInput,
        stored: Option<&Remote>,
    ) -> Result<CheckedRemote, Error> {
        let (keeps_credential, keeps_headers) = (input.auth.is_none(), input.headers.is_none());
        let mut vetted =
            CheckedRemote { keeps_credential, keeps_headers, ..self.probe(tenant, input.over(stored)?).await? };
        let has_credential = |remote: &Remote| !matches!(remote.auth, RemoteAuth::None);
        if keeps_credential && stored.is_some_and(has_credential) && !has_credential(&vetted.remote) {
            vetted.warnings.push(CREDENTIAL_DROPPED.into());
        }
        let has_headers = |remote: &Remote| !remote.options.headers.is_empty();
        if keeps_headers && stored.is_some_and(has_headers) && !has_headers(&vetted.remote) {
            let warning = "the URL has another origin, so the stored headers were dropped; give them again";
            vetted.warnings.push(warning.into());
        }
        Ok(vetted)
    }

    /// Vets a remote that is complete as it stands.
    pub(crate) async fn probe(&self, tenant: &Tenant, mut remote: Remote) -> Result<CheckedRemote, Error> {
        if remote.is_behind_connectors() {
            let warnings = Vec::new();
            return Ok(CheckedRemote {
                remote,
                keeps_credential: false,
                keeps_headers: false,
                answered: false,
                warnings,
            });
        }
        let probe = self.outbound.probe(tenant, &remote).await;
        let probe = probe.map_err(|ForbiddenUrl { field, cause }| Error::ForbiddenUrl { field, cause })?;
        let answered = probe.found.is_some();
        if let Some(card) = probe.found {
            (remote.card, remote.profile) = (Some(card.json), Some(card.profile));
        }
        Ok(CheckedRemote { remote, keeps_credential: false, keeps_headers: false, answered, warnings: probe.warnings })
    }

    /// Notes that the card was found, now that the remote has an id. Returns the warnings.
    pub(crate) fn registered(&self, tenant: TenantId, target: TargetId, vetted: Option<CheckedRemote>) -> Vec<String> {
        let Some(vetted) = vetted else { return Vec::new() };
        if vetted.answered {
            self.directory.record_card_reading(tenant, target, Ok(()));
        }
        vetted.warnings
    }
}

impl RemoteInput {
    pub(crate) fn is_empty(&self) -> bool {
        matches!(
            self,
            Self {
                url: None,
                card_url: None,
                auth: None,
                protocol: None,
                binding: None,
                send: None,
                headers: None,
                forward_headers: None,
                session_header: None,
                backends: None,
                caller_token: None,
            }
        )
    }

    /// Makes this input a replacement: what is left out gets its default, except for what holds a secret.
    pub(crate) fn with_defaults(self) -> Self {
        let has_backends = self.backends.iter().flatten().flatten().next().is_some();
        Self {
            url: Some(self.url.unwrap_or_default()).filter(|url| !(has_backends && url.is_empty())),
            card_url: Some(self.card_url.flatten()),
            protocol: Some(self.protocol.flatten()),
            binding: Some(self.binding.flatten()),
            send: Some(self.send.flatten()),
            forward_headers: Some(self.forward_headers.flatten()),
            session_header: Some(self.session_header.flatten()),
            backends: Some(self.backends.flatten()),
            caller_token: Some(self.caller_token.flatten()),
            ..self
        }
    }

    pub(crate) fn over(self, stored: Option<&Remote>) -> Result<Remote, Error> {
        let (url, backends) = self.addresses_over(stored)?;
        let kept = stored.map(|stored| RemoteOptions { headers: stored.headers_for(&url), ..stored.options.clone() });
        let options = RemoteOptions { backends, ..self.options_over(kept.unwrap_or_default())? };
        let same = stored.filter(|stored| stored.url == url);
        let card_url = match self.card_url {
            Some(card_url) => card_url.map(|card_url| web_url("card_url", &card_url)).transpose()?,
            None => stored
                .filter(|stored| stored.addresses().any(|known| *known == url))
                .and_then(|stored| stored.card_url_at(&url)),
        };
        let auth = match self.auth {
            Some(auth) => auth.try_into()?,
            None => kept_credential(stored, &url),
        };
        options::check_overlaps(&options, &auth)?;
        let same = same.filter(|same| same.card_url == card_url);
        let (card, profile) = same.map(|same| (same.card.clone(), same.profile.clone())).unwrap_or_default();
        Ok(Remote { url, card_url, auth, options, card, profile })
    }
}

impl CheckedRemote {
    /// What replaces `current`, which may have been given new secrets while the card was being looked for.
    pub fn replacing(&self, current: Option<&Remote>) -> Remote {
        let mut remote = self.remote.clone();
        let current = current.filter(|current| self.remote.addresses().all(|url| current.has_origin_of(url)));
        if self.keeps_credential {
            remote.auth = kept_credential(current, &remote.url);
        }
        if self.keeps_headers {
            remote.options.headers = current.map(|current| current.headers_for(&remote.url)).unwrap_or_default();
        }
        remote
    }
}

fn kept_credential(stored: Option<&Remote>, url: &Url) -> RemoteAuth {
    stored.map(|stored| stored.auth_for(url)).unwrap_or_default()
}

impl From<&Remote> for RemoteView {
    fn from(remote: &Remote) -> Self {
        let RemoteOptions { protocol, binding, send, headers, forward_headers, session_header, backends, caller_token } =
            remote.options.clone();
        Self {
            url: remote.url.clone(),
            card_url: remote.card_url.clone(),
            auth: (&remote.auth).into(),
            protocol,
            binding,
            send,
            headers: headers.into_keys().map(|name| (name, ())).collect(),
            forward_headers,
            session_header,
            caller_token,
            backends: backends
                .into_iter()
                .map(|Backend { url, weight }| BackendView { url, weight, open_tasks: 0 })
                .collect(),
        }
    }
}

impl From<Option<Contact>> for ContactView {
    fn from(contact: Option<Contact>) -> Self {
        let Contact { last_contact_at, last_error, last_error_at } = contact.unwrap_or_default();
        Self { last_contact_at, last_error, last_error_at }
    }
}
