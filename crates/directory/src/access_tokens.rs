//! Finding whose a presented access token is. As with a key, a warm lookup reads nothing.

use std::sync::Arc;

use postern_domain::{Caller, GrantId, Resource, TenantId};
use postern_store::{
    StoreError,
    directory::{StoredToken, TokenKind},
};
use uuid::Uuid;

use crate::{
    Directory,
    token::{self, ACCESS_TOKEN},
};

/// An access token that works.
#[derive(Debug)]
pub struct Access {
    token: Arc<StoredToken>,
    pub grantee: Arc<Grantee>,
}

/// Whom a grant's client calls as.
#[derive(Debug)]
pub struct Grantee {
    pub grant: GrantId,
    pub caller: Caller,
    /// The same for all the tokens of one installation of a client.
    pub connection: Uuid,
}

impl Access {
    /// Whether `text` has the form of an access token that Postern made.
    pub fn is_token(text: &str) -> bool {
        token::was_issued_with(ACCESS_TOKEN, text)
    }

    pub fn resource(&self) -> &Resource {
        &self.token.resource
    }
}

impl Directory {
    /// Looks up an access token. `None` if the token is unknown or has expired, or its grant has ended.
    pub async fn present_access_token(&self, token: &str) -> Result<Option<Access>, StoreError> {
        let (cache, digest) = (&self.inner.caches.access_tokens, token::digest(token));
        let token = match cache.get(&digest) {
            Some(known) => known,
            None => {
                let found = Box::pin(self.inner.store.find_oauth_token(&digest)).await?;
                let Some(found) = found.filter(|found| found.kind == TokenKind::Access).map(Arc::new) else {
                    return Ok(None);
                };
                cache.insert(digest, found.clone());
                found
            }
        };
        if token.expires_at <= self.inner.clock.now() {
            return Ok(None);
        }
        Ok(self.grantee(token.tenant, token.grant).await?.map(|grantee| Access { token, grantee }))
    }

    /// Whom a grant's client calls as, or `None` once the grant has ended.
    pub async fn grantee(&self, tenant: TenantId, id: GrantId) -> Result<Option<Arc<Grantee>>, StoreError> {
        self.cached(&self.inner.caches.grantees, tenant, id, |_| self.load_grantee(tenant, id)).await
    }

    async fn load_grantee(&self, tenant: TenantId, id: GrantId) -> Result<Option<Arc<Grantee>>, StoreError> {
        let records = self.records(tenant);
        let Some(grant) = records.grant(id).await? else { return Ok(None) };
        let principal = match (&grant.agent, &grant.person) {
            (Some((agent, _)), _) => records.agent_by_id(*agent).await?.map(|agent| agent.principal()),
            (None, Some((person, _))) => records.person_by_id(*person).await?.map(|person| person.principal()),
            (None, None) => None,
        };
        // With client credentials each token has a grant of its own.
        let client = grant.client_id.parse().ok().filter(|_| grant.redirect_host.is_none());
        let connection = client.unwrap_or(Uuid::from(id));
        Ok(principal.map(|principal| Arc::new(Grantee { grant: id, caller: Caller { tenant, principal }, connection })))
    }
}
