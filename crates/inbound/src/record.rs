//! The record of calls that were refused without the access rule: by a door, or for their credential.

use http::request::Parts;
use postern_directory::{EndedKey, is_issued_token};
use postern_domain::{Tenant, TenantId};

use crate::{Authenticated, Gate, RequestId, request::bearer};

impl Gate {
    /// Notes a call that a door refused before it checked the credential, under its key's holder if it has a key.
    /// `addressee` is the agent or endpoint that the URL names.
    pub async fn record_refused_request(&self, request: &Parts, addressee: Option<&str>, cause: &str) {
        let Ok(tenant) = self.tenant(request).await else { return };
        let key = self.presented_key(request).await.ok().flatten().filter(|key| key.caller.tenant == tenant.id);
        let identity = key.map(|key| key.caller.to_string());
        self.directory.record_refusal(tenant.id, RequestId::of(request).0, identity.as_deref(), addressee, cause);
    }

    /// Notes a call that a door refused after it had let the caller in.
    pub fn record_refused_call(&self, who: &Authenticated, addressee: Option<&str>, cause: &str) {
        self.directory.record_refusal(who.tenant.id, who.request_id.0, Some(&who.caller.to_string()), addressee, cause);
    }

    /// Explains a request without a key that works at `tenant`: whose key it once was, and what is wrong with it.
    pub(crate) async fn explain_bad_key(&self, tenant: &Tenant, request: &Parts) -> (Option<String>, String) {
        let Some(token) = bearer(request) else { return (None, "no credential was sent".into()) };
        match self.ended_key(tenant.id, token).await {
            Some(EndedKey { holder, is_revoked, ended_at }) => {
                let end = if is_revoked { "was revoked" } else { "expired" };
                (Some(holder), format!("the key {end} on {}", ended_at.format("%Y-%m-%d at %H:%M UTC")))
            }
            None => (None, "the key is unknown, or another tenant's".into()),
        }
    }

    /// What cannot be a key of ours costs no lookup, and the caller is refused whether or not the lookup works.
    async fn ended_key(&self, tenant: TenantId, token: &str) -> Option<EndedKey> {
        let token = Some(token).filter(|token| is_issued_token(token))?;
        self.directory.ended_key(tenant, token).await.ok()?
    }
}
