//! Sharing a database with other replicas: `lease` says which of them are alive, `notifications` what they have
//! changed, and `upgrade` whether one is of an earlier release.

mod lease;
mod notifications;
pub(crate) mod upgrade;

use postern_store::StoreError;
use tokio::sync::Mutex;

use self::notifications::ChangedIds;
use crate::Ledger;

/// What this process keeps in order to work beside other replicas.
#[derive(Default)]
pub(crate) struct Replicas {
    /// Held while this process cannot tell a dead replica from one that could not reach the database either.
    in_doubt: Mutex<()>,
    unannounced: ChangedIds,
    /// What others have announced, and this process has not looked at yet.
    heard: ChangedIds,
}

impl Ledger {
    pub(crate) async fn join_replicas(&self) -> Result<(), StoreError> {
        self.take_lease().await;
        self.watch_for_older_replicas().await?;
        self.exchange_notifications();
        self.start_listing_connectors();
        Ok(())
    }
}
