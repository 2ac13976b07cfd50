//! A2A servers elsewhere: the one behind an `a2a` agent, and the endpoints that agents may call.

use secrecy::SecretString;
use url::Url;

use crate::{
    AgentName, Controls, EndpointId, EndpointName, FixedHeaders, Profile, RemoteOptions, Target, TargetKind, Timestamp,
};

/// An A2A server that Postern calls: its address, its credential and its card.
#[derive(Clone, Debug)]
pub struct Remote {
    /// The agent's address, its origin or its card.
    pub url: Url,
    pub card_url: Option<Url>,
    pub auth: RemoteAuth,
    pub options: RemoteOptions,
    /// The remote's card as last found, as JSON.
    pub card: Option<String>,
    /// What that card says about the agent.
    pub profile: Option<Profile>,
}

/// How we prove ourselves to a remote.
#[derive(Clone, Debug, Default)]
pub enum RemoteAuth {
    #[default]
    None,
    Bearer {
        token: SecretString,
    },
    Header {
        name: String,
        value: SecretString,
    },
    /// The client credentials grant.
    OAuth2 {
        token_url: Url,
        client_id: String,
        client_secret: SecretString,
        scope: Option<String>,
        audience: Option<String>,
        /// As in RFC 8707.
        resource: Option<String>,
    },
    /// Signed as the calling agent.
    Aauth,
    /// Signed as this agent, whoever calls.
    AauthAs {
        agent: AgentName,
    },
    Aws(AwsKey),
    Google(ServiceAccount),
}

/// An AWS access key, with the region and the service that it signs for.
#[derive(Clone, Debug)]
pub struct AwsKey {
    pub region: String,
    pub service: String,
    pub access_key_id: String,
    pub secret_access_key: SecretString,
    pub session_token: Option<SecretString>,
}

/// What a Google service account's key file holds.
#[derive(Clone, Debug)]
pub struct ServiceAccount {
    pub client_email: String,
    /// RSA, in PEM.
    pub private_key: SecretString,
    pub private_key_id: Option<String>,
    pub token_url: Url,
}

impl RemoteAuth {
    pub fn secret(&self) -> Option<&SecretString> {
        match self {
            Self::None | Self::Aauth | Self::AauthAs { .. } => None,
            Self::Bearer { token: secret }
            | Self::Header { value: secret, .. }
            | Self::OAuth2 { client_secret: secret, .. }
            | Self::Aws(AwsKey { secret_access_key: secret, .. })
            | Self::Google(ServiceAccount { private_key: secret, .. }) => Some(secret),
        }
    }

    /// All of the credential's secrets: [`Self::secret`], and an AWS key's session token.
    pub fn secrets(&self) -> impl Iterator<Item = &SecretString> {
        let session_token = if let Self::Aws(key) = self { key.session_token.as_ref() } else { None };
        self.secret().into_iter().chain(session_token)
    }
}

impl Remote {
    /// The remote's own URL, and those of its other backends.
    pub fn addresses(&self) -> impl Iterator<Item = &Url> {
        let others = self.options.backends.iter().map(|backend| &backend.url).filter(|url| **url != self.url);
        [&self.url].into_iter().chain(others)
    }

    /// Whether its secrets may go to `url`.
    pub fn has_origin_of(&self, url: &Url) -> bool {
        self.addresses().any(|address| address.origin() == url.origin())
    }

    /// The `card_url` for the backend at `url`. A card that one backend serves is taken to be at the same path of the
    /// others.
    pub fn card_url_at(&self, url: &Url) -> Option<Url> {
        let card_url = self.card_url.as_ref()?;
        if *url != self.url && url.origin() == self.url.origin() {
            // The path in another backend's card would be followed.
            return None;
        }
        if *url == self.url || !self.has_origin_of(card_url) {
            return Some(card_url.clone());
        }
        let mut own = url.clone();
        own.set_path(card_url.path());
        own.set_query(card_url.query());
        Some(own)
    }

    /// Every URL that was registered with it, each with the name of its field.
    pub fn urls(&self) -> Vec<(&'static str, &Url)> {
        let mut urls = vec![("url", &self.url)];
        urls.extend(self.addresses().skip(1).map(|url| ("backends", url)));
        urls.extend(self.card_url.as_ref().map(|url| ("card_url", url)));
        match &self.auth {
            RemoteAuth::OAuth2 { token_url, .. } => urls.push(("auth.token_url", token_url)),
            RemoteAuth::Google(account) => urls.push(("auth.service_account", &account.token_url)),
            _ => {}
        }
        urls
    }

    /// The credential's secrets, and the values of the fixed headers.
    pub fn secrets(&self) -> impl Iterator<Item = &SecretString> {
        self.auth.secrets().chain(self.options.headers.values())
    }

    /// The credential to keep when the address becomes `url` and no new one is given: it belongs to its origin.
    pub fn auth_for(&self, url: &Url) -> RemoteAuth {
        if self.has_origin_of(url) { self.auth.clone() } else { RemoteAuth::None }
    }

    /// The fixed headers to keep in the same case, for the same reason.
    pub fn headers_for(&self, url: &Url) -> FixedHeaders {
        if self.has_origin_of(url) { self.options.headers.clone() } else { FixedHeaders::new() }
    }
}

/// A partner's A2A server that is registered for the tenant's agents to call.
#[derive(Clone, Debug)]
pub struct Endpoint {
    pub id: EndpointId,
    pub name: EndpointName,
    pub remote: Remote,
    /// The agents that may use it; `None` means all.
    pub agents: Option<Vec<AgentName>>,
    pub controls: Controls,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
}

impl Endpoint {
    pub fn target(&self) -> Target {
        Target { id: self.id.into(), name: self.name.as_str().into(), kind: TargetKind::Endpoint }
    }

    pub fn is_open_to(&self, agent: &AgentName) -> bool {
        self.agents.as_ref().is_none_or(|agents| agents.contains(agent))
    }
}

/// How calls to a remote have gone lately.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Contact {
    /// When it last answered, to the minute.
    pub last_contact_at: Option<Timestamp>,
    pub last_error: Option<String>,
    pub last_error_at: Option<Timestamp>,
}

impl Contact {
    pub fn is_failing(&self) -> bool {
        self.last_error_at.is_some() && self.last_error_at >= self.last_contact_at
    }
}
