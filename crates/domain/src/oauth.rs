//! What a tenant keeps as an OAuth authorization server: its clients, and what they have been granted.

use crate::{AgentId, AgentName, Email, GrantId, Holder, OAuthClientId, PersonId, Timestamp};

/// An OAuth client that an admin has registered, or that has registered itself.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct OAuthClient {
    pub id: OAuthClientId,
    pub name: String,
    pub redirect_uris: Vec<String>,
    /// It registered itself, so its name is only its own word.
    pub is_dynamic: bool,
    /// A public client has no secret.
    pub secret_digest: Option<Vec<u8>>,
    /// Whom it calls as with the client credentials grant.
    pub holder: Option<Holder>,
    pub created_by: Option<Email>,
    pub created_at: Timestamp,
}

/// Permission for one client to call as a person or an agent. Its tokens end with it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Grant {
    pub id: GrantId,
    /// A registered client's id, or the URL of a client's metadata document.
    pub client_id: String,
    pub client_name: String,
    /// Where the code was sent. `None` for client credentials, to which nobody consents.
    pub redirect_host: Option<String>,
    /// Who consented, or whom the client's credentials stand for.
    pub person: Option<(PersonId, Email)>,
    /// If there is one, the client calls as this agent and not as the person.
    pub agent: Option<(AgentId, AgentName)>,
    pub created_at: Timestamp,
    /// When its client last got tokens.
    pub renewed_at: Timestamp,
    pub expires_at: Timestamp,
}

/// The doors that a token is for: a path below the public URL, in lower case. The empty path is all of them.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Resource(pub String);

impl Resource {
    /// Whether `path` is this one, or below it.
    pub fn covers(&self, path: &str) -> bool {
        path.split_at_checked(self.0.len()).is_some_and(|(start, rest)| {
            start.eq_ignore_ascii_case(&self.0) && (rest.is_empty() || rest.starts_with('/'))
        })
    }
}
