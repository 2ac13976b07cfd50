//! A tenant's `sign_in`: checked on the way in, tested at the provider, and shown without its secret.

use std::collections::BTreeMap;

use postern_domain::{DEFAULT_GROUPS_CLAIM, Groups, RequiredClaims, SignInSettings, Tenant};
use postern_egress::Client;
use postern_oidc::{ProviderFault, Registration};
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use super::redirect_uri;
use crate::{Admin, Error, input::line, remote::secret, settings::guarded_url};

const MAX_SCOPES: usize = 20;
const MAX_REQUIRED_CLAIMS: usize = 20;

/// The OpenID Connect provider that people sign in through. It replaces the last; what is left out has its default.
#[derive(Debug, Deserialize, ToSchema)]
#[serde(deny_unknown_fields, expecting = "an `issuer`, a `client_id` and a `client_secret`")]
pub struct SignInFields {
    /// Exactly as in its tokens' `iss`.
    pub issuer: String,
    pub client_id: String,
    /// If absent, the stored one stays for as long as `issuer` and `client_id` do.
    #[schema(value_type = Option<String>, write_only)]
    pub client_secret: Option<SecretString>,
    /// By default `openid`, `email` and `profile`, with `groups` and `offline_access` if the provider lists them.
    pub scopes: Option<Vec<String>>,
    /// By default `groups`.
    pub groups_claim: Option<String>,
    /// Claims, each with the value that it must be, or hold in its list.
    #[schema(value_type = Option<BTreeMap<String, String>>)]
    pub require_claims: Option<BTreeMap<String, Value>>,
    /// Whether a first sign-in makes a member's account. False by default.
    pub create_accounts: Option<bool>,
    /// If there are any, those in one of them are made admins, and other admins who sign in members.
    #[schema(value_type = Option<Vec<String>>)]
    pub admin_groups: Option<Groups>,
    /// True by default. If false, only the operator's password works.
    pub passwords: Option<bool>,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct SignInView {
    pub issuer: String,
    pub client_id: String,
    /// Empty if they are chosen by what the provider lists.
    pub scopes: Vec<String>,
    pub groups_claim: String,
    #[schema(value_type = BTreeMap<String, String>)]
    pub require_claims: RequiredClaims,
    pub create_accounts: bool,
    #[schema(value_type = Vec<String>)]
    pub admin_groups: Groups,
    pub passwords: bool,
}

impl SignInFields {
    /// Validates the fields, and makes settings of them. `guard` judges the issuer's URL.
    pub(crate) async fn check(self, guard: &Client) -> Result<SignInSettings, Error> {
        line("sign_in.client_id", &self.client_id)?;
        self.client_secret.map(|given| secret("sign_in.client_secret", given)).transpose()?;
        let scopes =
            Vec::from_iter(self.scopes.iter().flatten().flat_map(|text| text.split_whitespace()).map(String::from));
        scopes.iter().try_for_each(|scope| line("sign_in.scopes", scope))?;
        if scopes.len() > MAX_SCOPES {
            return Err(Error::invalid("sign_in.scopes", format!("give at most {MAX_SCOPES}")));
        }
        let groups_claim = self.groups_claim.unwrap_or_else(|| DEFAULT_GROUPS_CLAIM.into());
        line("sign_in.groups_claim", &groups_claim)?;
        guarded_url("sign_in.issuer", &self.issuer, guard).await?;
        Ok(SignInSettings {
            issuer: self.issuer,
            client_id: self.client_id,
            scopes,
            groups_claim,
            require_claims: required_claims("sign_in.require_claims", self.require_claims)?,
            create_accounts: self.create_accounts.unwrap_or(false),
            admin_groups: self.admin_groups.unwrap_or_default(),
            passwords: self.passwords.unwrap_or(true),
        })
    }
}

/// A number, `true` and `false` are kept as their text.
pub(crate) fn required_claims(
    field: &'static str,
    given: Option<BTreeMap<String, Value>>,
) -> Result<RequiredClaims, Error> {
    let given = given.unwrap_or_default();
    if given.len() > MAX_REQUIRED_CLAIMS {
        return Err(Error::invalid(field, format!("give at most {MAX_REQUIRED_CLAIMS}")));
    }
    let read = |(claim, value): (String, Value)| {
        let value = match value {
            Value::String(text) => text,
            Value::Bool(_) | Value::Number(_) => value.to_string(),
            _ => return Err(Error::invalid(field, "give each claim one value: text, a number, true or false")),
        };
        line(field, &claim).and(line(field, &value)).map(|()| (claim, value))
    };
    given.into_iter().map(read).collect()
}

impl Admin {
    /// Tries a client or a secret that is new at the provider, and returns the secret to store. Other changes are not
    /// tested, so that passwords can be turned on again while the provider is down.
    pub(crate) async fn test_sign_in(
        &self,
        tenant: &Tenant,
        settings: &SignInSettings,
        given: Option<SecretString>,
    ) -> Result<Option<SecretString>, Error> {
        let is_same_client = tenant.settings.sign_in.as_ref().is_some_and(|stored| stored.is_same_client(settings));
        let stored = self.directory.sign_in_secret(tenant.id).await?.filter(|_| is_same_client);
        let secret = match (given, stored) {
            (Some(given), Some(stored)) if given.expose_secret() == stored.expose_secret() => return Ok(None),
            (Some(given), _) => given,
            (None, Some(_)) => return Ok(None),
            (None, None) => return Err(Error::invalid("sign_in.client_secret", "give the secret of this client")),
        };
        let client = Registration { tenant, settings, secret: &secret, redirect_uri: &redirect_uri(tenant) };
        match self.gate.providers().test_sign_in(client).await {
            Ok(()) => Ok(Some(secret)),
            Err(fault @ ProviderFault::WrongSecret) => Err(Error::invalid("sign_in.client_secret", fault)),
            Err(fault) => Err(Error::invalid("sign_in.issuer", fault)),
        }
    }
}

impl From<SignInSettings> for SignInView {
    fn from(settings: SignInSettings) -> Self {
        let SignInSettings {
            issuer,
            client_id,
            scopes,
            groups_claim,
            require_claims,
            create_accounts,
            admin_groups,
            passwords,
        } = settings;
        Self { issuer, client_id, scopes, groups_claim, require_claims, create_accounts, admin_groups, passwords }
    }
}
