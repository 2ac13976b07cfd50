//! Watching for replicas of an earlier release, and what the ledger does without while there is one.

use std::time::Duration;

use postern_store::{Feature, StoreError};
use tokio::time::sleep;

use crate::Ledger;

/// 0.1.0 would show a spliced event as an empty one.
pub(crate) const SPLICES: Feature = Feature::after_0_1_0("storing restatements as differences");
/// 0.1.0 would never forward it.
pub(crate) const INTERJECTIONS: Feature = Feature::after_0_1_0("a message to a working task");
/// 0.1.0 would send a retry of that answer.
pub(crate) const ANSWERS_IN_DOUBT: Feature =
    Feature::after_0_1_0("waiting again after an answer that may have arrived");
/// 0.1.0 could no longer read the task.
pub(crate) const CANCEL_METADATA: Feature = Feature::after_0_1_0("a cancellation's metadata");
/// 0.1.0 would continue a side thread in place of the main one.
pub(crate) const SIDE_THREADS: Feature = Feature::after_0_1_0("a named thread");

/// Whoever stops the last old replica wants the new features next.
const CHECK_DURING_UPGRADE: Duration = Duration::from_millis(200);
/// Finds an old replica that had only been paused or cut off.
const CHECK_OTHERWISE: Duration = Duration::from_secs(2);

impl Ledger {
    pub(super) async fn watch_for_older_replicas(&self) -> Result<(), StoreError> {
        self.look_for_older_replicas().await?;
        self.repeat("watching for older replicas", Duration::ZERO, async |ledger| {
            let is_upgrading = ledger.store().compatibility().has_older_replicas();
            sleep(if is_upgrading { CHECK_DURING_UPGRADE } else { CHECK_OTHERWISE }).await;
            ledger.leases_can_be_trusted().await;
            Ok(ledger.look_for_older_replicas().await?)
        });
        Ok(())
    }

    async fn look_for_older_replicas(&self) -> Result<(), StoreError> {
        let before = self.store().compatibility();
        self.store().update_compatibility(self.clock().now()).await?;
        match (before.has_older_replicas(), self.store().compatibility().has_older_replicas()) {
            (false, true) => {
                tracing::warn!("a replica of an older release is running; new features wait until it stops")
            }
            (true, false) => tracing::info!("no replica of an older release is left; all features can be used"),
            _ => {}
        }
        Ok(())
    }
}
