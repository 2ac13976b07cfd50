//! A remote in two columns: what anyone with the database may read, and its sealed credential.

use postern_domain::{Place, Profile, Purpose, Remote, RemoteAuth};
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
    },
    Aauth,
}

#[derive(Serialize, Deserialize)]
struct Secret(#[serde(with = "AuthForm")] RemoteAuth);

fn expose<S: Serializer>(secret: &SecretString, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(secret.expose_secret())
}

impl Records<'_> {
    pub(super) fn seal_remote(&self, row: Uuid, remote: &Remote) -> Result<(String, Vec<u8>), StoreError> {
        let Remote { url, card_url, auth, card, profile } = remote.clone();
        let sealed = self.master_key.seal(self.auth_place(row), to_json(&Secret(auth))?.as_bytes());
        Ok((to_json(&Plain { url, card_url, card, profile })?, sealed))
    }

    pub(super) fn open_remote(&self, row: Uuid, plain: &str, sealed: &[u8]) -> Result<Remote, StoreError> {
        let Plain { url, card_url, card, profile } = from_json(plain)?;
        let opened = self.master_key.open(self.auth_place(row), sealed).map_err(StoreError::corrupt)?;
        // Serde's own message could quote the secret.
        let Secret(auth) = serde_json::from_slice(opened.expose_secret())
            .map_err(|_| StoreError::corrupt("a remote's credential has an unknown form"))?;
        Ok(Remote { url, card_url, auth, card, profile })
    }

    fn auth_place(&self, row: Uuid) -> Place {
        Place { tenant: self.tenant, row, purpose: Purpose::RemoteCredential }
    }
}
