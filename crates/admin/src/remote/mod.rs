//! What `a2a` agents and endpoints share: registering a remote, and showing it without its credential.

mod auth;

use postern_domain::{Contact, Remote, RemoteAuth, TargetId, Tenant, TenantId, Timestamp};
use postern_outbound::ForbiddenUrl;
use serde::{Deserialize, Serialize};
use url::Url;
use utoipa::ToSchema;

pub use self::auth::{AuthInput, AuthView};
use crate::{
    Admin, Error,
    input::{given, web_url},
};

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

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct RemoteView {
    pub url: Url,
    pub card_url: Option<Url>,
    pub auth: AuthView,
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
pub(crate) struct Vetted {
    remote: Remote,
    keeps_credential: bool,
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
    ) -> Result<Vetted, Error> {
        let keeps_credential = input.auth.is_none();
        let mut vetted = Vetted { keeps_credential, ..self.probe(tenant, input.over(stored)?).await? };
        let has_credential = |remote: &Remote| !matches!(remote.auth, RemoteAuth::None);
        if keeps_credential && stored.is_some_and(has_credential) && !has_credential(&vetted.remote) {
            let warning = "the URL has another origin, so the stored credential was dropped; give `auth` again";
            vetted.warnings.push(warning.into());
        }
        Ok(vetted)
    }

    /// Vets a remote that is complete as it stands.
    pub(crate) async fn probe(&self, tenant: &Tenant, mut remote: Remote) -> Result<Vetted, Error> {
        let probe = self.outbound.probe(tenant, &remote).await;
        let probe = probe.map_err(|ForbiddenUrl { field, cause }| Error::ForbiddenUrl { field, cause })?;
        let answered = probe.found.is_some();
        if let Some(card) = probe.found {
            (remote.card, remote.profile) = (Some(card.json), Some(card.profile));
        }
        Ok(Vetted { remote, keeps_credential: false, answered, warnings: probe.warnings })
    }

    /// Counts finding the card as a contact, now that the remote has an id. Returns the warnings.
    pub(crate) fn registered(&self, tenant: TenantId, target: TargetId, vetted: Option<Vetted>) -> Vec<String> {
        let Some(vetted) = vetted else { return Vec::new() };
        if vetted.answered {
            self.directory.record_contact(tenant, target, Ok(()));
        }
        vetted.warnings
    }
}

impl RemoteInput {
    pub(crate) fn is_empty(&self) -> bool {
        self.url.is_none() && self.card_url.is_none() && self.auth.is_none()
    }

    pub(crate) fn over(self, stored: Option<&Remote>) -> Result<Remote, Error> {
        let url = match self.url {
            Some(url) => web_url("url", &url)?,
            None => stored.ok_or_else(|| Error::invalid("url", "give the remote's address"))?.url.clone(),
        };
        let same = stored.filter(|stored| stored.url == url);
        let card_url = match self.card_url {
            Some(card_url) => card_url.map(|card_url| web_url("card_url", &card_url)).transpose()?,
            None => same.and_then(|same| same.card_url.clone()),
        };
        let auth = match self.auth {
            Some(auth) => auth.try_into()?,
            None => kept_credential(stored, &url),
        };
        let same = same.filter(|same| same.card_url == card_url);
        let (card, profile) = same.map(|same| (same.card.clone(), same.profile.clone())).unwrap_or_default();
        let options = stored.map(|stored| stored.options.clone()).unwrap_or_default();
        Ok(Remote { url, card_url, auth, options, card, profile })
    }
}

impl Vetted {
    /// What replaces `current`, which may have been given a new credential while the card was being looked for.
    pub fn replacing(&self, current: Option<&Remote>) -> Remote {
        let mut remote = self.remote.clone();
        if self.keeps_credential {
            remote.auth = kept_credential(current, &remote.url);
        }
        remote
    }
}

fn kept_credential(stored: Option<&Remote>, url: &Url) -> RemoteAuth {
    stored.map(|stored| stored.auth_for(url)).unwrap_or_default()
}

impl From<&Remote> for RemoteView {
    fn from(remote: &Remote) -> Self {
        Self { url: remote.url.clone(), card_url: remote.card_url.clone(), auth: (&remote.auth).into() }
    }
}

impl From<Option<Contact>> for ContactView {
    fn from(contact: Option<Contact>) -> Self {
        let Contact { last_contact_at, last_error, last_error_at } = contact.unwrap_or_default();
        Self { last_contact_at, last_error, last_error_at }
    }
}
