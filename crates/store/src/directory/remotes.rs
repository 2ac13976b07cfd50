//! A remote in two columns: what anyone with the database may read, and its sealed credential and headers.

use postern_domain::{
    AgentName, AwsKey, Backend, CustomHeader, FixedHeaders, Place, Profile, Purpose, Remote, RemoteAuth, RemoteOptions,
    SendMode, ServiceAccount,
};
use postern_protocol::{Binding, Version};
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize, Serializer};
use serde_json::{Value, json};
use url::Url;
use uuid::Uuid;

use super::{Records, columns::from_json};
use crate::{
    StoreError,
    json::{known_or_default, rewrite},
};

#[derive(Serialize, Deserialize)]
struct Plain {
    url: Url,
    card_url: Option<Url>,
    card: Option<String>,
    profile: Option<Profile>,
    #[serde(default, deserialize_with = "known_or_default")]
    protocol: Option<Version>,
    #[serde(default, deserialize_with = "known_or_default")]
    binding: Option<Binding>,
    #[serde(default, deserialize_with = "known_or_default")]
    send: SendMode,
    #[serde(default)]
    forward_headers: Vec<CustomHeader>,
    session_header: Option<CustomHeader>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    backends: Vec<Backend>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    caller_token: bool,
}

/// The only way to serialise a credential, which `RemoteAuth` itself does not offer.
#[derive(Serialize, Deserialize)]
#[serde(remote = "RemoteAuth", rename_all = "lowercase")]
enum AuthForm {
    None,
    Bearer {
        #[serde(serialize_with = "expose")]
        token: SecretString,
    },
    Header {
        name: String,
        #[serde(serialize_with = "expose")]
        value: SecretString,
    },
    OAuth2 {
        token_url: Url,
        client_id: String,
        #[serde(serialize_with = "expose")]
        client_secret: SecretString,
        scope: Option<String>,
        audience: Option<String>,
        resource: Option<String>,
    },
    Aauth,
    #[serde(rename = "aauth_as")]
    AauthAs {
        agent: AgentName,
    },
    Aws(#[serde(with = "AwsKeyForm")] AwsKey),
    Google(#[serde(with = "ServiceAccountForm")] ServiceAccount),
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "AwsKey")]
struct AwsKeyForm {
    region: String,
    service: String,
    access_key_id: String,
    #[serde(serialize_with = "expose")]
    secret_access_key: SecretString,
    #[serde(serialize_with = "expose_if_any")]
    session_token: Option<SecretString>,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "ServiceAccount")]
struct ServiceAccountForm {
    client_email: String,
    #[serde(serialize_with = "expose")]
    private_key: SecretString,
    private_key_id: Option<String>,
    token_url: Url,
}

#[derive(Serialize, Deserialize)]
struct Secrets {
    #[serde(with = "AuthForm")]
    auth: RemoteAuth,
    #[serde(default, skip_serializing_if = "FixedHeaders::is_empty", serialize_with = "expose_all")]
    headers: FixedHeaders,
}

fn expose<S: Serializer>(secret: &SecretString, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(secret.expose_secret())
}

fn expose_if_any<S: Serializer>(secret: &Option<SecretString>, serializer: S) -> Result<S::Ok, S::Error> {
    secret.as_ref().map(ExposeSecret::expose_secret).serialize(serializer)
}

fn expose_all<S: Serializer>(headers: &FixedHeaders, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(headers.iter().map(|(name, value)| (name, value.expose_secret())))
}

/// Serde's own message could quote the secret.
fn unknown_form(_: serde_json::Error) -> StoreError {
    StoreError::corrupt("a remote's credential has an unknown form")
}

impl Records<'_> {
    /// Encodes a remote as its plain column and its sealed one. `stored` holds the two columns that these replace, if
    /// there are any.
    pub(super) fn seal_remote(
        &self,
        row: Uuid,
        remote: &Remote,
        stored: Option<(&str, &[u8])>,
    ) -> Result<(String, Vec<u8>), StoreError> {
        let Remote { url, card_url, auth, options, card, profile } = remote.clone();
        let RemoteOptions { protocol, binding, send, headers, forward_headers, session_header, backends, caller_token } =
            options;
        let plain = Plain {
            url,
            card_url,
            card,
            profile,
            protocol,
            binding,
            send,
            forward_headers,
            session_header,
            backends,
            caller_token,
        };

        // A secret belongs to its origin, also one that only a later release can read.
        let has_same_origin = |stored| from_json(stored).is_ok_and(|old: Plain| old.url.origin() == plain.url.origin());
        let kept =
            stored.filter(|(stored, _)| has_same_origin(stored)).map(|(_, sealed)| self.open_secrets(row, sealed));
        let secrets = rewrite(kept.transpose()?.as_deref(), &Secrets { auth, headers })?;
        Ok((rewrite(stored.map(|(stored, _)| stored), &plain)?, self.seal_secrets(row, &secrets)?))
    }

    pub(super) fn open_remote(&self, row: Uuid, plain: &str, sealed: &[u8]) -> Result<Remote, StoreError> {
        let Plain {
            url,
            card_url,
            card,
            profile,
            protocol,
            binding,
            send,
            forward_headers,
            session_header,
            backends,
            caller_token,
        } = from_json(plain)?;
        let Secrets { auth, headers } = serde_json::from_str(&self.open_secrets(row, sealed)?).map_err(unknown_form)?;
        let options =
            RemoteOptions { protocol, binding, send, headers, forward_headers, session_header, backends, caller_token };
        Ok(Remote { url, card_url, auth, options, card, profile })
    }

    /// Takes the JSON of [`Secrets`]. A credential with nothing beside it is sealed bare, the only form that 0.1.0 reads.
    fn seal_secrets(&self, row: Uuid, secrets: &str) -> Result<Vec<u8>, StoreError> {
        let secrets: Value = serde_json::from_str(secrets).map_err(unknown_form)?;
        let is_bare = secrets.as_object().is_some_and(|members| members.len() == 1);
        let stored = if is_bare { &secrets["auth"] } else { &secrets };
        Ok(self.master_key.seal(self.auth_place(row), stored.to_string().as_bytes()))
    }

    /// Returns the JSON of [`Secrets`].
    fn open_secrets(&self, row: Uuid, sealed: &[u8]) -> Result<String, StoreError> {
        let opened = self.master_key.open(self.auth_place(row), sealed).map_err(StoreError::corrupt)?;
        let stored: Value = serde_json::from_slice(opened.expose_secret()).map_err(unknown_form)?;
        let is_bare = stored.get("auth").is_none();
        Ok(if is_bare { json!({"auth": stored}) } else { stored }.to_string())
    }

    fn auth_place(&self, row: Uuid) -> Place {
        Place { tenant: self.tenant, row, purpose: Purpose::RemoteCredential }
    }
}
