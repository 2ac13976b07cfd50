//! The operator's `[tls]` settings.

use std::{io, path::PathBuf};

use instant_acme::LetsEncrypt;
use postern_domain::Email;
use serde::{Deserialize, Deserializer, de};
use url::Url;

use crate::certificate::Unusable;

/// The `[tls]` table: either both files or `acme`. With neither, the server speaks plain HTTP.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct TlsConfig {
    /// PEM: the server's certificate, then those of its issuers.
    pub cert_file: Option<PathBuf>,
    pub key_file: Option<PathBuf>,
    pub acme: Option<AcmeConfig>,
}

impl TlsConfig {
    pub fn is_on(&self) -> bool {
        self.cert_file.is_some() || self.key_file.is_some() || self.acme.is_some()
    }
}

/// The `[tls.acme]` table.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct AcmeConfig {
    /// Where the authority may write to the operator.
    #[serde(deserialize_with = "addresses")]
    pub contact: Vec<Email>,
    pub directory: Url,
    /// A PEM file of authorities to trust for the connection to `directory`.
    pub ca_file: Option<PathBuf>,
}

impl Default for AcmeConfig {
    fn default() -> Self {
        let directory = LetsEncrypt::Production.url().parse().expect("this is a URL");
        Self { contact: Vec::new(), directory, ca_file: None }
    }
}

/// One or several, each with or without `mailto:`.
fn addresses<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Email>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "expected an email address, or a list of them")]
    enum OneOrSeveral {
        One(String),
        Several(Vec<String>),
    }

    let given = match OneOrSeveral::deserialize(deserializer)? {
        OneOrSeveral::One(address) => vec![address],
        OneOrSeveral::Several(addresses) => addresses,
    };
    let given = given.iter().filter(|address| !address.is_empty());
    given.map(|address| address.trim_start_matches("mailto:").parse().map_err(de::Error::custom)).collect()
}

/// Why the `[tls]` table was refused.
#[derive(Debug, thiserror::Error)]
pub enum ConfigError {
    #[error("tls.cert_file and tls.key_file go together; set both")]
    OneFile,
    #[error("certificates come either from tls.cert_file and tls.key_file, or from [tls.acme]; remove one")]
    TwoSources,
    #[error("the server speaks TLS, so public_url must start with https://")]
    PlainPublicUrl,
    #[error("a certificate is ordered for a public host name; give one, as in --public-url https://agents.example.com")]
    NoHostName,
    #[error("cannot read {} ({setting}): {cause}", path.display())]
    Unreadable { setting: &'static str, path: PathBuf, cause: io::Error },
    #[error("cannot use the certificate {} with the key {}: {cause}", chain.display(), key.display())]
    Unusable { chain: PathBuf, key: PathBuf, cause: Unusable },
    #[error("tls.acme.ca_file must be a readable PEM file of one or more certificates: {0}")]
    CaFile(String),
    #[error("tls.acme.directory cannot be used: {0}")]
    Directory(postern_egress::Forbidden),
    #[error(transparent)]
    Egress(postern_egress::ConfigError),
}
