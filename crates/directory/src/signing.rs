//! A tenant's signing keys, and the record of signatures that have been used on it.

use std::sync::Arc;

use chrono::TimeDelta;
use postern_domain::{Actor, SigningKey, Tenant, TenantId, Timestamp};
use postern_store::StoreError;

use crate::{ChangeError, Directory, audit::AuditEvent, change::AuditedEdit};

/// How long a key stays published once it has a successor: longer than anything that it signed stays valid.
const OVERLAP: TimeDelta = TimeDelta::hours(3);

impl Directory {
    /// The keys to publish, oldest first.
    pub async fn signing_keys(&self, tenant: TenantId) -> Result<Vec<Arc<SigningKey>>, StoreError> {
        let load =
            |_| async { Ok(Some(self.records(tenant).signing_keys().await?.into_iter().map(Arc::new).collect())) };
        let keys = self.cached(&self.inner.caches.signing_keys, tenant, (), load).await?.unwrap_or_default();
        let retired = count_retired(keys.iter().map(Arc::as_ref), self.inner.clock.now());
        Ok(keys[retired..].to_vec())
    }

    /// Adds a key. The older ones stay published for a few hours, so calls in flight do not break.
    pub async fn rotate_signing_key(&self, tenant: TenantId, actor: &Actor) -> Result<SigningKey, ChangeError> {
        let change = self.begin(tenant, actor).await?;
        change.edit.save_tenant(&Tenant { updated_at: change.now, ..change.tenant().await? }).await?;
        let keys = change.records().signing_keys().await?;
        for retired in &keys[..count_retired(keys.iter(), change.now)] {
            change.edit.delete_signing_key(retired.id).await?;
        }
        let key = change.add_signing_key().await?;
        self.commit(change).await?;
        Ok(key)
    }

    /// Returns whether this is the first claim, on any replica. It is remembered until `expires_at`.
    pub async fn claim_replay_id(
        &self,
        tenant: TenantId,
        id: &[u8; 32],
        expires_at: Timestamp,
    ) -> Result<bool, StoreError> {
        self.inner.journal.note_replay_id();
        self.inner.store.tenant(tenant).claim_replay_id(id, expires_at).await
    }

    /// Whether it has been claimed so far.
    pub async fn has_replay_id(&self, tenant: TenantId, id: &[u8; 32]) -> Result<bool, StoreError> {
        self.inner.store.tenant(tenant).has_replay_id(id).await
    }
}

impl AuditedEdit<'_> {
    pub async fn add_signing_key(&self) -> Result<SigningKey, ChangeError> {
        let key = SigningKey::generate(self.now);
        self.edit.save_signing_key(&key).await?;
        self.audit(AuditEvent::Created(&key)).await?;
        Ok(key)
    }
}

/// How many of the oldest keys have had a successor for longer than the overlap.
fn count_retired<'a>(oldest_first: impl Iterator<Item = &'a SigningKey>, now: Timestamp) -> usize {
    oldest_first.skip(1).take_while(|successor| successor.created_at + OVERLAP <= now).count()
}
