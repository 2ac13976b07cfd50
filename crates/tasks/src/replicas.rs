//! Keeping up with other replicas on the same database: their news at once, and by polling whatever news was lost.

use std::{
    collections::{HashMap, HashSet},
    mem,
    sync::Arc,
    time::Duration,
};

use futures_util::{StreamExt, TryStreamExt, stream};
use parking_lot::Mutex;
use postern_store::StoreError;
use tokio::sync::Notify;
use uuid::Uuid;

use crate::{Ledger, TaskError, live::Live, sweeper::AT_ONCE};

const LEASE: Duration = Duration::from_secs(15);
const LEASE_RENEWAL: Duration = Duration::from_secs(5);
const POLL: Duration = Duration::from_secs(1);
/// A busy replica announces what changed in this time together.
const ANNOUNCE_PAUSE: Duration = Duration::from_millis(10);
const LISTEN_AGAIN: Duration = Duration::from_millis(50);

/// The ids of tasks and mailboxes that other replicas have not been told of yet.
#[derive(Default)]
pub(crate) struct Unannounced {
    ids: Mutex<HashSet<Uuid>>,
    added: Notify,
}

impl Ledger {
    pub(crate) async fn join_replicas(&self) -> Result<(), StoreError> {
        self.lease_for(LEASE).await?;
        self.repeat(LEASE_RENEWAL, async |ledger| Ok(ledger.lease_for(LEASE).await?));
        self.repeat(POLL, async |ledger| ledger.catch_up().await);
        self.repeat(ANNOUNCE_PAUSE, async |ledger| ledger.announce_changes().await);
        self.repeat(LISTEN_AGAIN, async |ledger| ledger.listen().await);
        Ok(())
    }

    /// Lets other replicas take this one's tasks at once.
    pub(crate) async fn leave_replicas(&self) {
        if let Err(error) = self.lease_for(Duration::ZERO).await {
            tracing::warn!(%error, "this replica's tasks will move when its lease runs out");
        }
    }

    pub(crate) fn tell_replicas(&self, changed: impl Into<Uuid>) {
        if self.store().is_shared() {
            self.0.unannounced.ids.lock().insert(changed.into());
            self.0.unannounced.added.notify_one();
        }
    }

    /// Shows this process's waiters whatever it did not store itself.
    pub(crate) async fn catch_up(&self) -> Result<(), TaskError> {
        for mailbox in self.store().mailboxes_with_mail(&self.0.bells.awaited()).await? {
            self.0.bells.ring(mailbox);
        }
        let mut live: HashMap<_, _> = self.all_live().into_iter().map(|live| (live.facts.id, live)).collect();
        let stored = self.store().revisions(&live.keys().copied().collect::<Vec<_>>()).await?;
        let behind = stored
            .into_iter()
            .filter_map(|(id, revision)| live.remove(&id).filter(|live| live.read(|state| state.revision) < revision));
        refresh(behind.collect()).await
    }

    async fn lease_for(&self, duration: Duration) -> Result<(), StoreError> {
        let now = self.clock().now();
        self.store().lease_replica(self.0.replica, now, now + duration).await
    }

    async fn announce_changes(&self) -> Result<(), TaskError> {
        self.0.unannounced.added.notified().await;
        let changed: Vec<_> = mem::take(&mut *self.0.unannounced.ids.lock()).into_iter().collect();
        Ok(self.store().announce(self.0.replica, &changed).await?)
    }

    async fn listen(&self) -> Result<(), TaskError> {
        let mut news = self.store().news(self.0.replica).await?;
        self.catch_up().await?;
        while let Some(changed) = news.next().await? {
            changed.iter().for_each(|id| self.0.bells.ring((*id).into()));
            refresh(changed.into_iter().filter_map(|id| self.registered(id.into())).collect()).await?;
        }
        Ok(())
    }
}

async fn refresh(tasks: Vec<Arc<Live>>) -> Result<(), TaskError> {
    stream::iter(tasks).map(Ok).try_for_each_concurrent(AT_ONCE, |live| async move { live.refresh().await }).await
}
