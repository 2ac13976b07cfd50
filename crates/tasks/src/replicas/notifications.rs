//! Keeping up with other replicas: by their notifications at once, and by polling for any that were lost.

use std::{collections::HashSet, mem, time::Duration};

use parking_lot::Mutex;
use postern_domain::{ReplicaId, TaskId};
use postern_store::{Topic, ledger::TaskRef};
use tokio::sync::Notify;
use uuid::Uuid;

use crate::{Ledger, TaskError, sweeper::for_each};

const POLL: Duration = Duration::from_secs(1);
/// A busy replica announces what changed in this time together.
const ANNOUNCE_PAUSE: Duration = Duration::from_millis(10);
const LISTEN_AGAIN: Duration = Duration::from_millis(50);

/// A set of the ids of changed tasks and mailboxes. One that changes again before it is taken still comes up once.
#[derive(Default)]
pub(super) struct ChangedIds {
    ids: Mutex<HashSet<Uuid>>,
    added: Notify,
}

impl ChangedIds {
    fn add(&self, ids: impl IntoIterator<Item = Uuid>) {
        self.ids.lock().extend(ids);
        self.added.notify_one();
    }

    async fn take(&self) -> Vec<Uuid> {
        self.added.notified().await;
        mem::take(&mut *self.ids.lock()).into_iter().collect()
    }
}

impl Ledger {
    pub(super) fn exchange_notifications(&self) {
        self.repeat("telling other replicas", ANNOUNCE_PAUSE, async |ledger| ledger.announce().await);
        self.repeat("listening to other replicas", LISTEN_AGAIN, async |ledger| ledger.listen().await);
        self.repeat("reading announced changes", Duration::ZERO, async |ledger| ledger.refresh_announced().await);
        self.repeat("polling for missed changes", POLL, async |ledger| ledger.catch_up().await);
    }

    pub(crate) fn tell_replicas(&self, changed: impl Into<Uuid>) {
        if self.store().is_shared() {
            self.0.replicas.unannounced.add([changed.into()]);
        }
    }

    /// Tells `holder` that it has been given `task`, which it would otherwise find only when it next looks.
    pub(crate) async fn tell_holder(&self, holder: ReplicaId, task: TaskRef) {
        _ = self.store().announce(Topic::Tasks, &[holder.into(), task.tenant.into(), task.id.into()]).await;
    }

    fn run_given(&self, task: TaskRef) {
        let ledger = self.clone();
        tokio::spawn(async move { ledger.load(task).await.map(|live| live.dispatch()) });
    }

    async fn announce(&self) -> Result<(), TaskError> {
        Ok(self.store().announce(Topic::Tasks, &self.0.replicas.unannounced.take().await).await?)
    }

    async fn listen(&self) -> Result<(), TaskError> {
        let mut listener = self.store().listen(Topic::Tasks).await?;
        while let Some(changed) = listener.next().await? {
            if let [holder, tenant, id] = changed[..]
                && self.0.replica == holder.into()
            {
                self.run_given(TaskRef { tenant: tenant.into(), id: id.into() });
                continue;
            }
            changed.iter().for_each(|id| self.0.wakers.wake((*id).into()));
            self.0.replicas.heard.add(changed.into_iter().filter(|id| self.registered((*id).into()).is_some()));
        }
        Ok(())
    }

    async fn refresh_announced(&self) -> Result<(), TaskError> {
        let heard = self.0.replicas.heard.take().await;
        let watched: Vec<_> = heard.into_iter().filter_map(|id| self.registered(id.into())).collect();
        for_each(watched, |live| async move { live.refresh().await }).await
    }

    /// Finds what this process's waiters have missed, its own commits that seemed to fail included.
    async fn catch_up(&self) -> Result<(), TaskError> {
        for mailbox in self.store().mailboxes_with_mail(&self.0.wakers.awaited()).await? {
            self.0.wakers.wake(mailbox);
        }
        let watched: Vec<_> = self.0.live.iter().map(|live| *live.key()).collect();
        let is_behind = |(id, stored): &(TaskId, i64)| {
            self.registered(*id).is_some_and(|live| live.read(|state| state.revision) < *stored)
        };
        let behind = self.store().revisions(&watched).await?.into_iter().filter(is_behind);
        self.0.replicas.heard.add(behind.map(|(id, _)| id.into()).collect::<Vec<_>>());
        Ok(())
    }
}
