//! Lookups that hold for as long as their tenant's revision does.

use std::{hash::Hash, sync::Arc};

use postern_domain::{
    Agent, AgentId, AgentName, Check, EndUser, Endpoint, EndpointId, EndpointName, GrantId, KeyId, Person, PersonId,
    Revision, SigningKey, Subject, TenantId, Timestamp,
};
use postern_store::{
    StoreError,
    directory::{Mention, StoredToken},
};
use quick_cache::sync::{Cache, EntryAction, EntryResult};

use crate::{Credential, Directory, Grantee, end_users::Disabled, token::TokenDigest};

/// Of each cache. Only what exists gets in, so strangers cannot push anything out.
const CAPACITY: usize = 100_000;

/// The directory's in-memory caches.
pub(crate) struct Caches {
    /// Only says where to look: whether the key still exists is for `credentials` to say.
    pub key_ids: Cache<TokenDigest, (TenantId, KeyId)>,
    pub credentials: TenantCache<KeyId, Arc<Credential>>,
    /// These never change. Whether one's grant still holds is for `grantees` to say.
    pub access_tokens: Cache<TokenDigest, Arc<StoredToken>>,
    pub grantees: TenantCache<GrantId, Arc<Grantee>>,
    /// As this replica last read or wrote them, with the time at which they were saved.
    pub end_users: Cache<(TenantId, Subject), (EndUser, Timestamp)>,
    pub disabled: TenantCache<(), Arc<Disabled>>,
    pub people: TenantCache<PersonId, Arc<Person>>,
    pub agents_by_name: TenantCache<AgentName, Arc<Agent>>,
    pub agents_by_id: TenantCache<AgentId, Arc<Agent>>,
    pub agent_lists: TenantCache<(), Arc<[Arc<Agent>]>>,
    pub mentions: TenantCache<Mention, ()>,
    pub endpoints_by_name: TenantCache<EndpointName, Arc<Endpoint>>,
    pub endpoints_by_id: TenantCache<EndpointId, Arc<Endpoint>>,
    pub endpoint_lists: TenantCache<(), Arc<[Arc<Endpoint>]>>,
    pub checks: TenantCache<(), Arc<[Check]>>,
    pub signing_keys: TenantCache<(), Arc<[Arc<SigningKey>]>>,
}

/// Values that hold until their tenant changes.
pub(crate) type TenantCache<K, V> = Cache<(TenantId, K), Loaded<V>>;

#[derive(Clone, Default)]
pub(crate) struct Loaded<V> {
    /// Noted before the read, so a read that a change overtakes is out of date as soon as it is stored.
    pub revision: Revision,
    pub value: V,
}

impl Caches {
    pub fn new() -> Self {
        Self {
            key_ids: Cache::new(CAPACITY),
            credentials: Cache::new(CAPACITY),
            access_tokens: Cache::new(CAPACITY),
            grantees: Cache::new(CAPACITY),
            end_users: Cache::new(CAPACITY),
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
    /// Returns a cached value, loading it if need be. `load` is given the entry that is out of date, if there is one.
    /// Those who miss together share one load.
    pub(crate) async fn cached<K, V, F>(
        &self,
        cache: &TenantCache<K, V>,
        tenant: TenantId,
        key: K,
        load: impl FnOnce(Option<Loaded<V>>) -> F,
    ) -> Result<Option<V>, StoreError>
    where
        K: Clone + Hash + Eq,
        V: Clone,
        F: Future<Output = Result<Option<V>, StoreError>>,
    {
        let Some(revision) = self.tenant(tenant).await?.map(|tenant| tenant.revision) else { return Ok(None) };
        let key = (tenant, key);
        if let Some(hit) = cache.get(&key).filter(|hit| hit.revision >= revision) {
            return Ok(Some(hit.value));
        }

        let reload = async {
            let keep_if_current = |_: &_, known: &mut Loaded<V>| match known.revision >= revision {
                true => EntryAction::Retain(known.value.clone()),
                false => EntryAction::ReplaceWithGuard,
            };
            let (vacancy, outdated) = match cache.entry_async(&key, keep_if_current).await {
                EntryResult::Retained(value) => return Ok(Some(value)),
                EntryResult::Replaced(vacancy, outdated) => (vacancy, Some(outdated)),
                EntryResult::Vacant(vacancy) => (vacancy, None),
                EntryResult::Removed(..) | EntryResult::Timeout => unreachable!("neither was asked for"),
            };
            let found = load(outdated).await?;
            if let Some(value) = found.clone() {
                _ = vacancy.insert(Loaded { revision, value });
            }
            Ok(found)
        };
        // Boxed, so that the futures of warm requests do not carry a database query's state.
        Box::pin(reload).await
    }
}
