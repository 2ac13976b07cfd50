//! A tenant: one organisation's instance, with its own address and switches.

use std::{fmt, str::FromStr};

use ipnet::IpNet;
use serde::{Deserialize, Serialize};
use url::Url;

use crate::{InvalidValue, RequiredClaims, Rules, SignInSettings, TenantId, TenantName, Timestamp, WebOrigin};

/// Counts changes to the directory. A later change has a higher number, whichever replica made it.
pub type Revision = i64;

/// One organisation's part of a server, with its own address and settings.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tenant {
    pub id: TenantId,
    pub name: TenantName,
    pub public_url: PublicUrl,
    /// Private networks that this tenant's registered URLs may use.
    pub allow_networks: Vec<IpNet>,
    pub settings: Settings,
    /// Of the last change to the tenant or to anything in it.
    pub revision: Revision,
    pub created_at: Timestamp,
    /// When one of the tenant's own fields or its signing key last changed.
    pub updated_at: Timestamp,
}

impl Tenant {
    /// The name of the tenant that the first start creates.
    pub const DEFAULT_NAME: &str = "default";

    pub fn is_default(&self) -> bool {
        self.name.as_str() == Self::DEFAULT_NAME
    }

    /// Whether pages from `origin`, as a browser sent it, may call the doors: the tenant's own, and those listed.
    pub fn admits_origin(&self, origin: &str) -> bool {
        let own = WebOrigin::of(self.public_url.as_url());
        self.settings.browser_origins.iter().chain([&own]).any(|admitted| admitted.as_str() == origin)
    }

    /// The public URL of `path`, which starts with `/`.
    pub fn url(&self, path: &str) -> String {
        format!("{}{path}", self.public_url)
    }
}

/// What a tenant's admins may change.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Settings {
    pub a2a_enabled: bool,
    pub outbound_enabled: bool,
    pub signed_identity_enabled: bool,
    #[serde(default)]
    pub grpc_enabled: bool,
    pub provider: Option<Provider>,
    pub identity_provider: Option<IdentityProvider>,
    /// The origins whose pages may call the A2A and MCP doors.
    #[serde(default)]
    pub browser_origins: Vec<WebOrigin>,
    /// They hold at every agent and endpoint.
    #[serde(default)]
    pub rules: Rules,
    /// Is told of what needs a person.
    #[serde(default)]
    pub alert_url: Option<AlertUrl>,
    #[serde(default)]
    pub sign_in: Option<SignInSettings>,
}

impl Settings {
    /// The operator's works regardless.
    pub fn takes_passwords(&self) -> bool {
        self.sign_in.as_ref().is_none_or(|sign_in| sign_in.passwords)
    }
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            a2a_enabled: true,
            outbound_enabled: false,
            signed_identity_enabled: false,
            grpc_enabled: false,
            provider: None,
            identity_provider: None,
            browser_origins: Vec::new(),
            rules: Rules::default(),
            alert_url: None,
            sign_in: None,
        }
    }
}

/// Where a tenant's alerts are posted. A chat service's webhook has its secret in its path, so this prints only its
/// origin.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct AlertUrl(pub Url);

impl fmt::Display for AlertUrl {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}/...", self.0.origin().ascii_serialization())
    }
}

impl fmt::Debug for AlertUrl {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

/// The organisation that cards name.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Provider {
    pub organization: String,
    pub url: String,
}

/// The OpenID Connect issuer whose tokens name the tenant's end users.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct IdentityProvider {
    /// As typed, because a token's `iss` must match it exactly.
    pub issuer: String,
    pub audience: String,
    /// The claim that holds the user's email address.
    pub claim: String,
    /// `None` is the default one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub groups_claim: Option<String>,
    #[serde(default, skip_serializing_if = "RequiredClaims::is_empty")]
    pub require_claims: RequiredClaims,
}

/// Where callers reach a tenant. Shown without a closing `/`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct PublicUrl(Url);

impl PublicUrl {
    pub fn as_url(&self) -> &Url {
        &self.0
    }

    pub fn as_str(&self) -> &str {
        self.0.as_str().trim_end_matches('/')
    }

    /// The host in lower case, without port or closing dot.
    pub fn host(&self) -> &str {
        self.0.host_str().unwrap_or_default().trim_end_matches('.')
    }
}

impl FromStr for PublicUrl {
    type Err = InvalidValue;

    fn from_str(text: &str) -> Result<Self, InvalidValue> {
        let is_plain = |url: &Url| {
            matches!(url.scheme(), "http" | "https")
                && url.as_str().len() <= 2048
                && (url.username(), url.password(), url.query(), url.fragment()) == ("", None, None, None)
        };
        Url::parse(text).ok().filter(is_plain).map(Self).ok_or_else(|| {
            InvalidValue("a public URL looks like https://agents.example.com, with no user, query or fragment".into())
        })
    }
}

impl TryFrom<String> for PublicUrl {
    type Error = InvalidValue;

    fn try_from(text: String) -> Result<Self, InvalidValue> {
        text.parse()
    }
}

impl From<PublicUrl> for String {
    fn from(url: PublicUrl) -> Self {
        url.as_str().into()
    }
}

impl fmt::Display for PublicUrl {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.as_str())
    }
}

#[cfg(test)]
mod tests {
    use super::PublicUrl;

    #[test]
    fn a_public_url_keeps_its_path_and_drops_the_closing_slash() {
        let url: PublicUrl = "https://Gate.Example.:8443/agents/".parse().unwrap();
        assert_eq!((url.as_str(), url.host()), ("https://gate.example.:8443/agents", "gate.example"));
    }

    #[test]
    fn a_public_url_is_a_plain_http_address() {
        for text in ["gate.example", "ftp://gate.example", "https://a@gate.example", "https://gate.example/?a"] {
            assert!(text.parse::<PublicUrl>().is_err(), "{text}");
        }
    }
}
