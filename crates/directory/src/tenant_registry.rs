//! Every tenant, held in memory at its latest known revision, and the means of hearing about a newer one.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use parking_lot::RwLock;
use postern_domain::{Revision, Tenant, TenantId, TenantName};
use postern_store::StoreError;
use tokio::sync::watch;

use crate::{Directory, replicas::Freshness};

/// Every tenant in memory, by id and by host.
pub(crate) struct TenantRegistry {
    default: watch::Receiver<Arc<Tenant>>,
    tenants: RwLock<TenantMaps>,
    pub freshness: RwLock<Freshness>,
}

#[derive(Default)]
struct TenantMaps {
    by_id: HashMap<TenantId, watch::Sender<Arc<Tenant>>>,
    by_host: HashMap<String, TenantId>,
    /// So that word of an earlier change, arriving late, cannot bring one back.
    deleted: HashSet<TenantId>,
    /// Hosts that a tenant has left. One that is in `by_host` too has been taken again.
    retired_hosts: HashSet<String>,
}

/// Hears of every change to a tenant, or to anything in it, from the moment it is made.
pub struct Changes(Option<watch::Receiver<Arc<Tenant>>>);

impl Changes {
    /// Whether the tenant still exists, and has not changed since `revision`.
    pub fn is_at(&self, revision: Revision) -> bool {
        self.0.as_ref().is_some_and(|tenant| tenant.borrow().revision == revision)
    }

    /// The tenant after its next change. `None` once it has been deleted.
    pub async fn next(&mut self) -> Option<Arc<Tenant>> {
        let receiver = self.0.as_mut()?;
        receiver.changed().await.ok()?;
        Some(receiver.borrow_and_update().clone())
    }
}

impl TenantRegistry {
    pub fn new(default: Tenant) -> Self {
        let mut tenants = TenantMaps::default();
        tenants.by_host.insert(default.public_url.host().into(), default.id);
        let default = tenants.by_id.entry(default.id).or_insert(watch::Sender::new(Arc::new(default))).subscribe();
        Self { default, tenants: RwLock::new(tenants), freshness: Freshness::new().into() }
    }

    /// Keeps `tenant` unless a later revision is known: changes may arrive twice, and out of order.
    pub fn update(&self, tenant: Arc<Tenant>) {
        let mut tenants = self.tenants.write();
        if tenants.deleted.contains(&tenant.id)
            || tenants.get(tenant.id).is_some_and(|known| known.revision >= tenant.revision)
        {
            return;
        }
        tenants.release_host(tenant.id);
        tenants.by_host.insert(tenant.public_url.host().into(), tenant.id);
        tenants.by_id.entry(tenant.id).or_insert_with(|| watch::Sender::new(tenant.clone())).send_replace(tenant);
    }

    pub fn remove(&self, id: TenantId) {
        let mut tenants = self.tenants.write();
        tenants.release_host(id);
        tenants.by_id.remove(&id);
        tenants.deleted.insert(id);
    }

    pub fn retire_hosts(&self, hosts: impl IntoIterator<Item = String>) {
        self.tenants.write().retired_hosts.extend(hosts);
    }

    fn at_host(&self, host: &str) -> Option<Arc<Tenant>> {
        let tenants = self.tenants.read();
        tenants.get(*tenants.by_host.get(host)?)
    }
}

impl TenantMaps {
    fn get(&self, id: TenantId) -> Option<Arc<Tenant>> {
        self.by_id.get(&id).map(|tenant| tenant.borrow().clone())
    }

    fn release_host(&mut self, id: TenantId) {
        if let Some(tenant) = self.get(id)
            && self.by_host.get(tenant.public_url.host()) == Some(&id)
        {
            self.by_host.remove(tenant.public_url.host());
        }
    }
}

impl Directory {
    pub fn default_tenant(&self) -> Arc<Tenant> {
        self.inner.registry.default.borrow().clone()
    }

    pub async fn tenant(&self, id: TenantId) -> Result<Option<Arc<Tenant>>, StoreError> {
        self.find_tenant(|| self.inner.registry.tenants.read().get(id)).await
    }

    pub async fn tenant_by_name(&self, name: &TenantName) -> Result<Option<Arc<Tenant>>, StoreError> {
        self.find_tenant(|| self.tenants().into_iter().find(|tenant| tenant.name == *name)).await
    }

    /// Finds the tenant at a host. `host` is in lower case, without port or closing dot.
    pub async fn tenant_by_host(&self, host: &str) -> Result<Option<Arc<Tenant>>, StoreError> {
        self.find_tenant(|| self.inner.registry.at_host(host)).await
    }

    /// The same, but an unknown host costs no read, so this may miss a tenant that another replica has only just made.
    pub async fn known_tenant_by_host(&self, host: &str) -> Result<Option<Arc<Tenant>>, StoreError> {
        if self.is_out_of_touch() {
            Box::pin(self.refresh()).await?;
        }
        Ok(self.inner.registry.at_host(host))
    }

    /// Whether a tenant has moved away from `host`, or was deleted there.
    pub fn was_tenants_host(&self, host: &str) -> bool {
        self.inner.registry.tenants.read().retired_hosts.contains(host)
    }

    /// All tenants, by name.
    pub fn tenants(&self) -> Vec<Arc<Tenant>> {
        let mut all: Vec<_> =
            self.inner.registry.tenants.read().by_id.values().map(|tenant| tenant.borrow().clone()).collect();
        all.sort_by(|first, second| first.name.cmp(&second.name));
        all
    }

    /// Subscribes to a tenant's changes. Subscribe first and look second, or a change in between is missed.
    pub fn changes(&self, tenant: TenantId) -> Changes {
        Changes(self.inner.registry.tenants.read().by_id.get(&tenant).map(watch::Sender::subscribe))
    }

    async fn find_tenant(&self, find: impl Fn() -> Option<Arc<Tenant>>) -> Result<Option<Arc<Tenant>>, StoreError> {
        match find().filter(|_| !self.is_out_of_touch()) {
            Some(tenant) => Ok(Some(tenant)),
            None => Box::pin(self.refresh()).await.map(|()| find()),
        }
    }
}
