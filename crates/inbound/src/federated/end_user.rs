//! An end user or an application, known by a JWT from the tenant's OpenID Connect provider.

use postern_directory::Directory;
use postern_domain::{DEFAULT_GROUPS_CLAIM, EndUserName, IdentityProvider, Principal, Subject, Tenant};
use postern_oidc::{Claims, Providers, TokenFault};

use super::{CredentialRejection, FederatedCaller};
use crate::Refusal;

/// Whether a bearer token looks like a JWT. Postern's own keys and tokens have no dots.
pub(super) fn is_jwt(bearer: &str) -> bool {
    bearer.matches('.').count() == 2
}

/// Authenticates end users by their provider's tokens.
pub(super) struct EndUsers {
    pub directory: Directory,
    pub providers: Providers,
}

impl EndUsers {
    pub async fn authenticate(&self, tenant: &Tenant, token: &str) -> Result<FederatedCaller, CredentialRejection> {
        let Some(provider) = &tenant.settings.identity_provider else {
            return Err(CredentialRejection { claimed: None, refusal: TokenFault::NoProvider.into() });
        };
        self.verify(tenant, provider, token).await.map_err(|refusal| {
            let claimed = Claims::unproven(token).and_then(|claims| {
                name(&claims, provider).ok().or_else(|| claims.address_in(&provider.claim).map(EndUserName::Person))
            });
            CredentialRejection { claimed: claimed.map(|name| name.to_string()), refusal }
        })
    }

    async fn verify(
        &self,
        tenant: &Tenant,
        provider: &IdentityProvider,
        token: &str,
    ) -> Result<FederatedCaller, Refusal> {
        let (claims, expires_at) = self.providers.verify(tenant, &provider.issuer, &provider.audience, token).await?;
        claims.require(&provider.require_claims)?;
        let name = name(&claims, provider)?;
        let groups = match claims.groups(provider.groups_claim.as_deref().unwrap_or(DEFAULT_GROUPS_CLAIM)) {
            // Release 0.1.0 took such a token. Groups matter only to a tenant that names some.
            Err(_) if !self.directory.names_groups(tenant).await? => Default::default(),
            groups => groups?,
        };
        // A token without a subject says no more than its address.
        let id = claims.subject()?.map_or_else(|| format!("mailto:{name}"), Into::into);
        let subject = Subject { issuer: provider.issuer.clone(), id };
        let email = if let EndUserName::Person(email) = &name { Some(email) } else { None };
        if self.directory.is_disabled(tenant.id, email, Some(&subject)).await? {
            return Err(TokenFault::Disabled.into());
        }
        let user = self.directory.recognise_end_user(tenant.id, &subject, name, groups).await?;
        Ok(FederatedCaller { principal: Principal::EndUser(user), expires_at, replay_id: None })
    }
}

fn name(claims: &Claims, provider: &IdentityProvider) -> Result<EndUserName, TokenFault> {
    let address = claims.address(&provider.claim).map(EndUserName::Person);
    address.or_else(|fault| claims.application().map(EndUserName::Application).ok_or(fault))
}
