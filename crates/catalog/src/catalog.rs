//! Keeps an index for each tenant in step with the directory, and its vectors in step with the index.

use std::{collections::HashSet, error::Error, panic::resume_unwind, sync::Arc, time::Duration};

use dashmap::DashMap;
use futures_util::future::select_all;
use postern_directory::Directory;
use postern_domain::{Embedding, TenantId};
use postern_inbound::{Authenticated, Door};
use postern_store::StoreError;
use tokio::{
    sync::Mutex,
    task::spawn_blocking,
    time::{sleep, timeout},
};

use crate::{Index, Model, Page, Query, SearchError, Vector};

/// Then it is the next tenant's turn, so that one large import holds nobody else up.
const CARDS_PER_TURN: usize = 16;
/// How soon a new tenant is noticed, and a failure retried.
const PAUSE: Duration = Duration::from_secs(2);

/// Searches each tenant's agents, by keyword and by meaning.
#[derive(Clone)]
pub struct Catalog {
    directory: Directory,
    model: Option<Arc<Model>>,
    indexes: Arc<DashMap<TenantId, Arc<Mutex<Index>>>>,
}

impl Catalog {
    pub fn new(directory: Directory, model: Option<Model>) -> Self {
        Self { directory, model: model.map(Arc::new), indexes: Arc::default() }
    }

    /// Finds only agents that `caller` may call through `door`.
    pub async fn search(&self, caller: &Authenticated, door: Door, query: Query) -> Result<Page, SearchError> {
        query.check()?;
        let meaning = match (&self.model, query.text()) {
            (Some(model), Some(text)) => {
                model.embed_query(text).await.inspect_err(|error| tracing::error!(?error, "searching by keyword")).ok()
            }
            _ => None,
        };
        let (tenant, caller) = (caller.tenant().id, caller.clone());
        let search =
            move |index: &mut Index| index.search(&query, meaning.as_ref(), |agent| caller.may_call(agent, door));
        self.with_index(tenant, search).await?
    }

    /// Gives every new or changed card its vector, off the path of any request. Without a model, returns at once.
    pub async fn embed_cards(&self) {
        let Some(model) = &self.model else { return };
        loop {
            let tenants = self.directory.tenants();
            let mut changes: Vec<_> = tenants.iter().map(|tenant| self.directory.changes(tenant.id)).collect();
            let mut embedded = 0;
            for tenant in tenants.iter() {
                match self.embed_some(model, tenant.id).await {
                    Ok(count) => embedded += count,
                    Err(error) => {
                        tracing::warn!(tenant = %tenant.name, ?error, "could not embed an agent's card");
                        sleep(PAUSE).await;
                    }
                }
            }
            if embedded == 0 {
                timeout(PAUSE, select_all(changes.iter_mut().map(|changes| Box::pin(changes.next())))).await.ok();
            }
        }
    }

    async fn embed_some(&self, model: &Model, tenant: TenantId) -> Result<usize, Box<dyn Error + Send + Sync>> {
        let cards: Vec<_> =
            self.with_index(tenant, |index| index.lacking_vectors().take(CARDS_PER_TURN).collect()).await?;
        let count = cards.len();
        for (agent, summary) in cards {
            let digest = summary.digest();
            let vector = model.embed_card(summary).await?;
            let embedding =
                Embedding { agent, digest: [&digest, model.known.digest_suffix].concat(), vector: vector.to_bytes() };
            self.directory.save_embedding(tenant, embedding).await?;
            self.with_index(tenant, move |index| index.set_vector(agent, &digest, vector)).await?;
        }
        Ok(count)
    }

    /// Runs `work` on the tenant's up-to-date index, on a blocking thread, of which a tenant gets one at a time.
    async fn with_index<T: Send + 'static>(
        &self,
        tenant: TenantId,
        work: impl FnOnce(&mut Index) -> T + Send + 'static,
    ) -> Result<T, StoreError> {
        let mut index = self.index_of(tenant).lock_owned().await;
        let agents = self.directory.agents(tenant).await?;
        let restore = self.model.is_some() && index.is_empty() && !agents.is_empty();
        let stored = if restore { self.directory.embeddings(tenant).await? } else { Vec::new() };
        let suffix = self.model.as_ref().map(|model| model.known.digest_suffix).unwrap_or_default();
        let done = spawn_blocking(move || {
            index.follow(agents);
            for Embedding { agent, digest, vector } in stored {
                if let Some((digest, vector)) = digest.strip_suffix(suffix).zip(Vector::from_bytes(&vector)) {
                    index.set_vector(agent, digest, vector);
                }
            }
            work(&mut index)
        });
        Ok(done.await.unwrap_or_else(|error| resume_unwind(error.into_panic())))
    }

    /// A tenant's first search also frees the indexes of those that have been deleted.
    fn index_of(&self, tenant: TenantId) -> Arc<Mutex<Index>> {
        if !self.indexes.contains_key(&tenant) {
            let existing: HashSet<_> = self.directory.tenants().iter().map(|tenant| tenant.id).collect();
            self.indexes.retain(|tenant, _| existing.contains(tenant));
        }
        self.indexes.entry(tenant).or_default().clone()
    }
}
