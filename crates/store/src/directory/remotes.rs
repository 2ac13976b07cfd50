//! A remote in two columns: what anyone with the database may read, and its sealed credential and headers.

use postern_domain::{
    AwsKey, CustomHeader, FixedHeaders, Place, Profile, Purpose, Remote, RemoteAuth, RemoteOptions, SendMode,
    ServiceAccount,
};
use postern_protocol::{Binding, Version};
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize, Serializer};
use url::Url;
use uuid::Uuid;

use super::{
    Records,
    columns::{from_json, to_json},
};
use crate::StoreError;

#[derive(Serialize, Deserialize)]
struct Plain {
    url: Url,
    card_url: Option<Url>,
    card: Option<String>,
    profile: Option<Profile>,
    protocol: Option<Version>,
    binding: Option<Binding>,
    #[serde(default)]
    send: SendMode,
    #[serde(default)]
    forward_headers: Vec<CustomHeader>,
    session_header: Option<CustomHeader>,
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
#[serde(untagged)]
enum Secrets {
    WithHeaders {
        #[serde(with = "AuthForm")]
        auth: RemoteAuth,
        #[serde(serialize_with = "expose_all")]
        headers: FixedHeaders,
    },
    /// As 0.1.0 wrote it.
    AuthAlone(#[serde(with = "AuthForm")] RemoteAuth),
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

impl Records<'_> {
    pub(super) fn seal_remote(&self, row: Uuid, remote: &Remote) -> Result<(String, Vec<u8>), StoreError> {
        let Remote { url, card_url, auth, options, card, profile } = remote.clone();
        let RemoteOptions { protocol, binding, send, headers, forward_headers, session_header } = options;
        let plain = Plain { url, card_url, card, profile, protocol, binding, send, forward_headers, session_header };
        let secrets = to_json(&Secrets::WithHeaders { auth, headers })?;
        Ok((to_json(&plain)?, self.master_key.seal(self.auth_place(row), secrets.as_bytes())))
    }

    pub(super) fn open_remote(&self, row: Uuid, plain: &str, sealed: &[u8]) -> Result<Remote, StoreError> {
        let Plain { url, card_url, card, profile, protocol, binding, send, forward_headers, session_header } =
            from_json(plain)?;
        let opened = self.master_key.open(self.auth_place(row), sealed).map_err(StoreError::corrupt)?;
        let (auth, headers) = match serde_json::from_slice(opened.expose_secret()) {
            Ok(Secrets::WithHeaders { auth, headers }) => (auth, headers),
            Ok(Secrets::AuthAlone(auth)) => (auth, FixedHeaders::new()),
            // Serde's own message could quote the secret.
            Err(_) => return Err(StoreError::corrupt("a remote's credential has an unknown form")),
        };
        let options = RemoteOptions { protocol, binding, send, headers, forward_headers, session_header };
        Ok(Remote { url, card_url, auth, options, card, profile })
    }

    fn auth_place(&self, row: Uuid) -> Place {
        Place { tenant: self.tenant, row, purpose: Purpose::RemoteCredential }
    }
}
