//! The one lease under which a process holds all of its tasks. It only says when to take them over: what stops their
//! old holder from writing is each task's revision, whatever the clocks say.

use std::time::Duration;

use postern_store::StoreError;
use tokio::time::{Instant, sleep};

use crate::Ledger;

const LEASE: Duration = Duration::from_secs(15);
const RENEWAL: Duration = Duration::from_secs(5);
const RENEWAL_RETRY: Duration = Duration::from_secs(1);
/// An outage that can cost another replica its lease delays one of our own renewals by more than this.
const SUSPICIOUS_DELAY: Duration = Duration::from_secs(3);

impl Ledger {
    /// Takes this replica's lease. On a database that takes no writes the replica serves reads, and gets its lease when
    /// that is over.
    pub(super) async fn take_lease(&self) {
        let forgotten = self.store().forget_dead_replicas(self.clock().now()).await;
        let forgotten = forgotten.and(self.store().forget_orphaned_connectors().await);
        if forgotten.and(self.lease_for(LEASE).await).is_err() {
            self.store().report_failed_write();
        }
        self.repeat("renewing the lease", Duration::ZERO, async |ledger| {
            ledger.renew_and_rest().await;
            Ok(())
        });
    }

    /// Lets other replicas take this one's tasks at once.
    pub(crate) async fn leave_replicas(&self) {
        if let Err(error) = self.lease_for(Duration::ZERO).await {
            tracing::warn!(%error, "this replica's tasks will move when its lease runs out");
        }
    }

    /// Waits until an ended lease means a dead replica. After an outage every lease has ended. This waits until the
    /// living have had time to renew theirs.
    pub(crate) async fn leases_can_be_trusted(&self) {
        drop(self.0.replicas.in_doubt.lock().await);
    }

    async fn renew_and_rest(&self) {
        let (in_doubt, began) = (self.0.replicas.in_doubt.lock().await, Instant::now());
        while let Err(error) = self.lease_for(LEASE).await {
            tracing::warn!(%error, "cannot renew this replica's lease");
            sleep(RENEWAL_RETRY).await;
        }
        let _still_in_doubt = (began.elapsed() > SUSPICIOUS_DELAY).then_some(in_doubt);
        sleep(RENEWAL).await;
    }

    async fn lease_for(&self, duration: Duration) -> Result<(), StoreError> {
        self.store().lease_replica(self.0.replica, self.clock().now() + duration).await
    }
}
