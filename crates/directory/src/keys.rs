//! Call keys and manage tokens: issuing them, and finding whose a presented one is.

use std::sync::{
    Arc,
    atomic::{AtomicI64, Ordering},
};

use postern_domain::{Actor, Agent, Caller, Holder, Key, KeyFilter, KeyId, Scope, TenantId, Timestamp};
use postern_store::StoreError;
use secrecy::{ExposeSecret, SecretString};

use crate::{
    ChangeError, Directory,
    audit::AuditEvent,
    change::AuditedEdit,
    error::check_text,
    token::{self, TokenDigest},
};

const MAX_LABEL_CHARACTERS: usize = 200;
const MILLISECONDS_BETWEEN_RECORDED_USES: i64 = 60_000;

/// What can be changed about a key.
#[derive(Clone, Debug, Default)]
pub struct KeyTerms {
    pub label: Option<String>,
    pub expires_at: Option<Timestamp>,
}

/// A key that works, and the caller it stands for.
#[derive(Debug)]
pub struct Credential {
    pub key: Key,
    pub caller: Caller,
    recorded_use: AtomicI64,
}

/// A key that no longer works.
#[derive(Debug)]
pub struct EndedKey {
    /// An email address or `@alias`.
    pub holder: String,
    /// If not, it expired.
    pub is_revoked: bool,
    pub ended_at: Timestamp,
}

impl Directory {
    /// What became of a token that [`Self::present_token`] did not take, if it was ever this tenant's.
    pub async fn ended_key(&self, tenant: TenantId, token: &str) -> Result<Option<EndedKey>, StoreError> {
        let (records, digest) = (self.records(tenant), token::digest(token));
        if let Some(Key { holder, expires_at: Some(ended_at), .. }) = records.key_with_digest(&digest).await? {
            return Ok(Some(EndedKey { holder: holder.to_string(), is_revoked: false, ended_at }));
        }
        Ok(records.revocation(&digest).await?.map(|(holder, ended_at)| EndedKey { holder, is_revoked: true, ended_at }))
    }

    /// Finds the key that a request presents, and notes that it was used. `None` if it is unknown, revoked or expired.
    pub async fn present_token(&self, token: &str) -> Result<Option<Arc<Credential>>, StoreError> {
        let Some(credential) = self.find_credential(token::digest(token)).await? else { return Ok(None) };
        let now = self.inner.clock.now();
        if now.timestamp_millis() - credential.recorded_use.load(Ordering::Relaxed)
            >= MILLISECONDS_BETWEEN_RECORDED_USES
        {
            credential.recorded_use.store(now.timestamp_millis(), Ordering::Relaxed);
            self.inner.journal.note_key_use(credential.caller.tenant, credential.key.id, now);
        }
        Ok(Some(credential))
    }

    /// A key with its caller, or `None` once it is revoked or has expired.
    pub async fn credential(&self, tenant: TenantId, id: KeyId) -> Result<Option<Arc<Credential>>, StoreError> {
        let found =
            self.cached(&self.inner.caches.credentials, tenant, id, |_| self.load_credential(tenant, id)).await?;
        Ok(found.filter(|credential| credential.key.expires_at.is_none_or(|expiry| self.inner.clock.now() < expiry)))
    }

    pub(crate) async fn find_credential(&self, digest: TokenDigest) -> Result<Option<Arc<Credential>>, StoreError> {
        let key_ids = &self.inner.caches.key_ids;
        if let Some((tenant, id)) = key_ids.get(&digest)
            && let Some(credential) = self.credential(tenant, id).await?
        {
            return Ok(Some(credential));
        }
        let Some((tenant, id)) = Box::pin(self.inner.store.find_key(&digest)).await? else { return Ok(None) };
        key_ids.insert(digest, (tenant, id));
        self.credential(tenant, id).await
    }

    async fn load_credential(&self, tenant: TenantId, id: KeyId) -> Result<Option<Arc<Credential>>, StoreError> {
        let records = self.records(tenant);
        let Some(key) = records.key(id).await? else { return Ok(None) };
        let principal = match &key.holder {
            Holder::Person(email) => records.person(email).await?.map(|person| person.principal()),
            Holder::Agent(name) => records.agent(name).await?.map(|agent| agent.principal()),
        };
        // A key dies with its holder. If it is still there, the name did not change hands between the two reads.
        Ok(records.key(id).await?.zip(principal).map(|(key, principal)| {
            let recorded_use = key.last_used_at.map_or(0, |at| at.timestamp_millis()).into();
            Arc::new(Credential { key, caller: Caller { tenant, principal }, recorded_use })
        }))
    }

    pub async fn key(&self, tenant: TenantId, id: KeyId) -> Result<Option<Key>, StoreError> {
        self.records(tenant).key(id).await
    }

    /// Lists keys, oldest first.
    pub async fn keys(
        &self,
        tenant: TenantId,
        filter: &KeyFilter,
        after: Option<KeyId>,
        limit: u64,
    ) -> Result<Vec<Key>, StoreError> {
        self.records(tenant).keys(filter, after, limit).await
    }

    /// Creates a key, and returns it with its secret. The secret cannot be had again.
    pub async fn create_key(
        &self,
        tenant: TenantId,
        actor: &Actor,
        holder: Holder,
        scope: Scope,
        terms: KeyTerms,
    ) -> Result<(Key, SecretString), ChangeError> {
        let change = self.begin(tenant, actor).await?;
        let issued = change.issue_key(holder, scope, terms, None).await?;
        self.commit(change).await?;
        Ok(issued)
    }

    pub async fn update_key(
        &self,
        tenant: TenantId,
        actor: &Actor,
        id: KeyId,
        alter: impl FnOnce(&mut KeyTerms),
    ) -> Result<Key, ChangeError> {
        let change = self.begin(tenant, actor).await?;
        let before = change.key(id).await?;
        let mut terms = KeyTerms { label: before.label.clone(), expires_at: before.expires_at };
        alter(&mut terms);
        check_text("label", terms.label.as_deref(), MAX_LABEL_CHARACTERS)?;

        let after = Key { label: terms.label, expires_at: terms.expires_at, ..before.clone() };
        change.edit.update_key(&after).await?;
        let agent = change.agent_holding(&after).await?;
        change
            .audit(AuditEvent::Updated { before: &(&before, agent.as_ref()), after: &(&after, agent.as_ref()) })
            .await?;
        self.commit(change).await?;
        Ok(after)
    }

    pub async fn revoke_key(&self, tenant: TenantId, actor: &Actor, id: KeyId) -> Result<(), ChangeError> {
        let change = self.begin(tenant, actor).await?;
        change.revoke_key(&change.key(id).await?).await?;
        self.commit(change).await.map(drop)
    }
}

impl AuditedEdit<'_> {
    /// Makes up the secret, unless one is given.
    pub async fn issue_key(
        &self,
        holder: Holder,
        scope: Scope,
        KeyTerms { label, expires_at }: KeyTerms,
        secret: Option<SecretString>,
    ) -> Result<(Key, SecretString), ChangeError> {
        check_text("label", label.as_deref(), MAX_LABEL_CHARACTERS)?;
        if expires_at.is_some_and(|expiry| expiry <= self.now) {
            return Err(ChangeError::invalid("`expires_at` is in the past"));
        }
        match &holder {
            Holder::Person(email) if self.person(email).await?.disabled => {
                return Err(ChangeError::invalid(format!("{email} is disabled; enable the account first")));
            }
            Holder::Agent(_) if scope == Scope::Manage => {
                return Err(ChangeError::invalid(
                    "only people hold manage tokens; an agent's key has the scope `call`",
                ));
            }
            Holder::Person(_) | Holder::Agent(_) => {}
        }

        let id = KeyId::generate();
        let created_by = self.actor.email.clone();
        let key = Key { id, holder, scope, label, created_by, created_at: self.now, expires_at, last_used_at: None };
        let agent = self.agent_holding(&key).await?;
        let secret = secret.unwrap_or_else(|| token::issue(id));
        self.edit.insert_key(&key, &token::digest(secret.expose_secret())).await?;
        self.audit(AuditEvent::Created(&(&key, agent.as_ref()))).await?;
        Ok((key, secret))
    }

    /// Revokes a holder's keys, and the OAuth clients that call as them. Each gets its own entry in the audit log.
    pub async fn revoke_credentials_of(&self, holder: Holder) -> Result<(), ChangeError> {
        self.delete_oauth_clients(|client| client.holder.as_ref() == Some(&holder)).await?;
        for key in self.keys_of(holder).await? {
            self.revoke_key(&key).await?;
        }
        Ok(())
    }

    pub async fn keys_of(&self, holder: Holder) -> Result<Vec<Key>, StoreError> {
        let theirs = KeyFilter { holder: Some(holder), ..KeyFilter::default() };
        self.records().keys(&theirs, None, u32::MAX.into()).await
    }

    pub async fn revoke_key(&self, key: &Key) -> Result<(), ChangeError> {
        self.edit.revoke_key(key, self.now).await?;
        self.audit(AuditEvent::Deleted(&(key, self.agent_holding(key).await?.as_ref()))).await
    }

    async fn key(&self, id: KeyId) -> Result<Key, ChangeError> {
        self.records().key(id).await?.ok_or(ChangeError::NotFound("key"))
    }

    async fn agent_holding(&self, key: &Key) -> Result<Option<Agent>, ChangeError> {
        match &key.holder {
            Holder::Agent(name) => self.agent(name).await.map(Some),
            Holder::Person(_) => Ok(None),
        }
    }
}
