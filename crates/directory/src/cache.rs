//! Lookups that hold for as long as their tenant's revision does.

use std::{hash::Hash, sync::Arc};

use moka::ops::compute::Op;
use postern_domain::{
    Agent, AgentId, AgentName, Check, EndUser, Endpoint, EndpointId, EndpointName, GrantId, KeyId, Person, PersonId,
    Revision, SigningKey, Subject, TenantId, Timestamp,
};
use postern_store::{
    StoreError,
    directory::{Mention, StoredToken},
};

use crate::{Credential, Directory, Grantee, end_users::Disabled, token::TokenDigest};

/// Of each cache. Only what exists gets in, so strangers cannot push anything out.
const CAPACITY: u64 = 100_000;

pub(crate) struct Caches {
    /// Only says where to look: whether the key still exists is for `credentials` to say.
    pub key_ids: moka::future::Cache<TokenDigest, (TenantId, KeyId)>,
    pub credentials: Cache<KeyId, Arc<Credential>>,
    /// These never change. Whether one's grant still holds is for `grantees` to say.
    pub access_tokens: moka::future::Cache<TokenDigest, Arc<StoredToken>>,
    pub grantees: Cache<GrantId, Arc<Grantee>>,
    /// As this replica last read or wrote them, with the time at which they were saved.
    pub end_users: moka::future::Cache<(TenantId, Subject), (EndUser, Timestamp)>,
    pub disabled: Cache<(), Arc<Disabled>>,
    pub people: Cache<PersonId, Arc<Person>>,
    pub agents_by_name: Cache<AgentName, Arc<Agent>>,
    pub agents_by_id: Cache<AgentId, Arc<Agent>>,
    pub agent_lists: Cache<(), Arc<[Arc<Agent>]>>,
    pub mentions: Cache<Mention, ()>,
    pub endpoints_by_name: Cache<EndpointName, Arc<Endpoint>>,
    pub endpoints_by_id: Cache<EndpointId, Arc<Endpoint>>,
    pub endpoint_lists: Cache<(), Arc<[Arc<Endpoint>]>>,
    pub checks: Cache<(), Arc<[Check]>>,
    pub signing_keys: Cache<(), Arc<[Arc<SigningKey>]>>,
}

pub(crate) type Cache<K, V> = moka::future::Cache<(TenantId, K), Loaded<V>>;

#[derive(Clone, Default)]
pub(crate) struct Loaded<V> {
    /// Noted before the read, so a read that a change overtakes is out of date as soon as it is stored.
    pub revision: Revision,
    pub value: V,
}

impl Caches {
    pub fn new() -> Self {
        Self {
            key_ids: moka::future::Cache::new(CAPACITY),
            credentials: Cache::new(CAPACITY),
            access_tokens: moka::future::Cache::new(CAPACITY),
            grantees: Cache::new(CAPACITY),
            end_users: moka::future::Cache::new(CAPACITY),
            disabled: Cache::new(CAPACITY),
            people: Cache::new(CAPACITY),
            agents_by_name: Cache::new(CAPACITY),
            agents_by_id: Cache::new(CAPACITY),
            agent_lists: Cache::new(CAPACITY),
            mentions: Cache::new(CAPACITY),
            endpoints_by_name: Cache::new(CAPACITY),
            endpoints_by_id: Cache::new(CAPACITY),
            endpoint_lists: Cache::new(CAPACITY),
            checks: Cache::new(CAPACITY),
            signing_keys: Cache::new(CAPACITY),
        }
    }
}

impl Directory {
    /// `load` is given the entry that is out of date, if there is one. Those who miss together share one load.
    pub(crate) async fn cached<K, V, F>(
        &self,
        cache: &Cache<K, V>,
        tenant: TenantId,
        key: K,
        load: impl FnOnce(Option<Loaded<V>>) -> F,
    ) -> Result<Option<V>, StoreError>
    where
        K: Hash + Eq + Send + Sync + 'static,
        V: Clone + Send + Sync + 'static,
        F: Future<Output = Result<Option<V>, StoreError>>,
    {
        let Some(revision) = self.tenant(tenant).await?.map(|tenant| tenant.revision) else { return Ok(None) };
        let key = (tenant, key);
        if let Some(hit) = cache.get(&key).await.filter(|hit| hit.revision >= revision) {
            return Ok(Some(hit.value));
        }

        let mut found = None;
        let reload = cache.entry(key).and_try_compute_with(|entry| async {
            match entry.map(moka::Entry::into_value) {
                Some(hit) if hit.revision >= revision => {
                    found = Some(hit.value);
                    Ok::<_, StoreError>(Op::Nop)
                }
                outdated => {
                    found = load(outdated).await?;
                    Ok(found.clone().map_or(Op::Remove, |value| Op::Put(Loaded { revision, value })))
                }
            }
        });
        // Boxed, so that the futures of warm requests do not carry a database query's state.
        Box::pin(reload).await?;
        Ok(found)
    }
}
