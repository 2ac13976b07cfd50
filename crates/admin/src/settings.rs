//! A tenant's switches and providers. Members read them; admins change them.

use std::{collections::BTreeMap, sync::Arc};

use postern_aauth::Issuer;
use postern_domain::{
    AlertUrl, DEFAULT_GROUPS_CLAIM, IdentityProvider, Provider, PublicUrl, Rules, Settings, Tenant, WebOrigin,
};
use postern_egress::Client;
use secrecy::SecretString;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use url::Url;
use utoipa::ToSchema;

use crate::{
    Admin, Error, Member, SignInFields, SignInView, TenantAdmin,
    controls::RuleFields,
    input::{given, line, set, web_url},
    single_sign_on::required_claims,
};

/// Each request from a page is compared with all of them.
const MAX_BROWSER_ORIGINS: usize = 100;

#[derive(Debug, Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields, expecting = "settings by name")]
pub struct SettingsChanges {
    #[serde(default, deserialize_with = "given")]
    #[schema(value_type = bool)]
    pub a2a_enabled: Option<bool>,
    #[serde(default, deserialize_with = "given")]
    #[schema(value_type = bool)]
    pub outbound_enabled: Option<bool>,
    #[serde(default, deserialize_with = "given")]
    #[schema(value_type = bool)]
    pub signed_identity_enabled: Option<bool>,
    /// Serve A2A over gRPC too, on the same port, and list it on cards.
    #[serde(default, deserialize_with = "given")]
    #[schema(value_type = bool)]
    pub grpc_enabled: Option<bool>,
    #[serde(default, deserialize_with = "given")]
    #[schema(value_type = Option<ProviderFields>)]
    pub provider: Option<Option<ProviderFields>>,
    #[serde(default, deserialize_with = "given")]
    #[schema(value_type = Option<IdentityProviderFields>)]
    pub identity_provider: Option<Option<IdentityProviderFields>>,
    /// A new client or secret is tried at the provider, and refused if it does not work.
    #[serde(default, deserialize_with = "given")]
    #[schema(value_type = Option<SignInFields>)]
    pub sign_in: Option<Option<SignInFields>>,
    /// The origins, such as `https://app.example.com`, whose pages may call the A2A and MCP doors. Replaces the list.
    #[serde(default, deserialize_with = "given")]
    #[schema(value_type = Vec<String>)]
    pub browser_origins: Option<Vec<WebOrigin>>,
    /// They hold at every agent and endpoint, and count a caller's tasks at all of them together. Replaces the list.
    #[serde(default, deserialize_with = "given")]
    #[schema(value_type = Vec<RuleFields>)]
    pub rules: Option<Rules>,
    /// Gets a POST when an approval waits, an agent starts or stops failing, or a quota is spent.
    #[serde(default, deserialize_with = "given")]
    pub alert_url: Option<Option<String>>,
}

/// The organization that cards name.
#[derive(Clone, Debug, Deserialize, Serialize, ToSchema)]
#[serde(deny_unknown_fields, expecting = "an `organization` and a `url`")]
pub struct ProviderFields {
    pub organization: String,
    pub url: String,
}

/// The OpenID Connect issuer whose tokens name the tenant's end users.
#[derive(Clone, Debug, Deserialize, Serialize, ToSchema)]
#[serde(deny_unknown_fields, expecting = "an `issuer` and an `audience`")]
pub struct IdentityProviderFields {
    /// Exactly as in its tokens' `iss`.
    pub issuer: String,
    pub audience: String,
    /// The claim that holds the user's email address; by default, `email`.
    pub claim: Option<String>,
    /// By default `groups`.
    pub groups_claim: Option<String>,
    /// Claims, each with the value that it must be, or hold in its list.
    #[schema(value_type = Option<BTreeMap<String, String>>)]
    pub require_claims: Option<BTreeMap<String, Value>>,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct SettingsView {
    #[schema(value_type = String)]
    pub public_url: PublicUrl,
    pub a2a_enabled: bool,
    pub outbound_enabled: bool,
    pub signed_identity_enabled: bool,
    pub grpc_enabled: bool,
    pub provider: Option<ProviderFields>,
    pub identity_provider: Option<IdentityProviderFields>,
    pub sign_in: Option<SignInView>,
    #[schema(value_type = Vec<String>)]
    pub browser_origins: Vec<WebOrigin>,
    #[schema(value_type = Vec<RuleFields>)]
    pub rules: Rules,
    /// Only an admin sees more than its origin.
    pub alert_url: Option<String>,
    /// Why a switch that is on has no effect.
    pub warnings: Vec<String>,
}

impl Admin {
    pub fn settings(&self, member: &Member) -> SettingsView {
        self.settings_view(&member.tenant, member.is_admin())
    }

    pub async fn update_settings(&self, admin: &TenantAdmin, changes: SettingsChanges) -> Result<SettingsView, Error> {
        let client_secret = changes.client_secret();
        let alter = changes.check(&self.egress.registered(admin.tenant.id, &admin.tenant.allow_networks)).await?;
        let (tenant, warnings) = self.save_settings(admin, client_secret, alter).await?;
        if tenant.settings.rules != admin.tenant.settings.rules {
            self.ledger.follow_controls(tenant.id, None).await?;
        }
        let mut view = self.settings_view(&tenant, true);
        view.warnings.extend(warnings);
        Ok(view)
    }

    /// Tests each provider that `alter` brings in. Returns warnings about one that was saved though it failed.
    pub(crate) async fn save_settings(
        &self,
        admin: &TenantAdmin,
        client_secret: Option<SecretString>,
        alter: impl FnOnce(&mut Settings) + Clone,
    ) -> Result<(Arc<Tenant>, Vec<String>), Error> {
        let (before, mut wanted, mut warnings) = (&admin.tenant, admin.tenant.settings.clone(), Vec::new());
        alter.clone()(&mut wanted);
        let client_secret = match &wanted.sign_in {
            Some(sign_in) => self.test_sign_in(before, sign_in, client_secret).await?,
            None => None,
        };
        if wanted.identity_provider != before.settings.identity_provider
            && let Some(provider) = &wanted.identity_provider
            && let Err(fault) = self.gate.providers().test_keys(before, &provider.issuer).await
        {
            warnings.push(format!("the identity provider's tokens cannot be verified: {fault}"));
        }
        Ok((self.directory.update_settings_and_secret(before.id, &admin.actor, client_secret, alter).await?, warnings))
    }

    fn settings_view(&self, tenant: &Tenant, for_admin: bool) -> SettingsView {
        let settings = tenant.settings.clone();
        let overruled = self.modules.a2a(tenant).err().filter(|_| settings.a2a_enabled);
        let cannot_sign = Issuer::at(&tenant.public_url).err().filter(|_| settings.signed_identity_enabled);
        SettingsView {
            public_url: tenant.public_url.clone(),
            a2a_enabled: settings.a2a_enabled,
            outbound_enabled: settings.outbound_enabled,
            signed_identity_enabled: settings.signed_identity_enabled,
            grpc_enabled: settings.grpc_enabled,
            provider: settings.provider.map(|Provider { organization, url }| ProviderFields { organization, url }),
            identity_provider: settings.identity_provider.map(Into::into),
            sign_in: settings.sign_in.map(Into::into),
            browser_origins: settings.browser_origins,
            rules: settings.rules,
            alert_url: settings.alert_url.map(|url| if for_admin { url.0.into() } else { url.to_string() }),
            warnings: overruled
                .iter()
                .map(ToString::to_string)
                .chain(cannot_sign.map(|cause| cause.to_string()))
                .collect(),
        }
    }
}

impl From<IdentityProvider> for IdentityProviderFields {
    fn from(IdentityProvider { issuer, audience, claim, groups_claim, require_claims }: IdentityProvider) -> Self {
        Self {
            issuer,
            audience,
            claim: Some(claim),
            groups_claim: groups_claim.or_else(|| Some(DEFAULT_GROUPS_CLAIM.into())),
            require_claims: Some(require_claims.into_iter().map(|(claim, value)| (claim, value.into())).collect()),
        }
    }
}

impl SettingsChanges {
    pub(crate) fn client_secret(&self) -> Option<SecretString> {
        self.sign_in.as_ref()?.as_ref()?.client_secret.clone()
    }

    /// Returns the function that makes the changes. `guard` judges the URLs that the server would call.
    pub(crate) async fn check(self, guard: &Client) -> Result<impl FnOnce(&mut Settings) + Clone + use<>, Error> {
        let provider = self.provider.map(|fields| fields.map(provider).transpose()).transpose()?;
        let identity_provider = match self.identity_provider {
            Some(Some(fields)) => Some(Some(identity_provider(fields, guard).await?)),
            Some(None) => Some(None),
            None => None,
        };
        let sign_in = match self.sign_in {
            Some(Some(fields)) => Some(Some(fields.check(guard).await?)),
            Some(None) => Some(None),
            None => None,
        };
        let browser_origins = self.browser_origins.map(browser_origins).transpose()?;
        let alert_url = match self.alert_url {
            Some(Some(url)) => Some(Some(AlertUrl(guarded_url("alert_url", &url, guard).await?))),
            Some(None) => Some(None),
            None => None,
        };
        Ok(move |settings: &mut Settings| {
            set(&mut settings.a2a_enabled, self.a2a_enabled);
            set(&mut settings.outbound_enabled, self.outbound_enabled);
            set(&mut settings.signed_identity_enabled, self.signed_identity_enabled);
            set(&mut settings.grpc_enabled, self.grpc_enabled);
            set(&mut settings.provider, provider);
            set(&mut settings.identity_provider, identity_provider);
            set(&mut settings.sign_in, sign_in);
            set(&mut settings.browser_origins, browser_origins);
            set(&mut settings.rules, self.rules);
            set(&mut settings.alert_url, alert_url);
        })
    }
}

async fn identity_provider(fields: IdentityProviderFields, guard: &Client) -> Result<IdentityProvider, Error> {
    let (issuer, audience) = (fields.issuer, fields.audience);
    let claim = fields.claim.unwrap_or_else(|| "email".into());
    line("identity_provider.audience", &audience)?;
    line("identity_provider.claim", &claim)?;

    let groups_claim = fields.groups_claim.filter(|claim| claim != DEFAULT_GROUPS_CLAIM);
    groups_claim.iter().try_for_each(|claim| line("identity_provider.groups_claim", claim))?;
    let require_claims = required_claims("identity_provider.require_claims", fields.require_claims)?;
    guarded_url("identity_provider.issuer", &issuer, guard).await?;
    Ok(IdentityProvider { issuer, audience, claim, groups_claim, require_claims })
}

pub(crate) async fn guarded_url(field: &'static str, text: &str, guard: &Client) -> Result<Url, Error> {
    let url = web_url(field, text)?;
    guard.check_resolved(&url).await.map_err(|cause| Error::ForbiddenUrl { field, cause })?;
    Ok(url)
}

/// Without repeats.
fn browser_origins(given: Vec<WebOrigin>) -> Result<Vec<WebOrigin>, Error> {
    if given.len() > MAX_BROWSER_ORIGINS {
        return Err(Error::invalid("browser_origins", format!("list at most {MAX_BROWSER_ORIGINS} origins")));
    }
    let mut origins = Vec::new();
    for origin in given {
        if !origins.contains(&origin) {
            origins.push(origin);
        }
    }
    Ok(origins)
}

fn provider(ProviderFields { organization, url }: ProviderFields) -> Result<Provider, Error> {
    line("provider.organization", &organization)?;
    web_url("provider.url", &url)?;
    Ok(Provider { organization, url })
}
