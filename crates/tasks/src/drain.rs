//! Winding the ledger down without losing an answer.

use std::time::Duration;

use tokio::time::{sleep, timeout};

use crate::{Delivery, Ledger, progress::Progress};

const RUN_GRACE: Duration = Duration::from_secs(5);
/// For the reply to the last send, or its absence, to be stored.
const STORE_GRACE: Duration = Duration::from_secs(5);
const DRAIN_CHECK: Duration = Duration::from_millis(100);

impl Ledger {
    /// Refuses new messages, gives running tasks a moment to finish, then ends every wait and stream. What is left
    /// stays stored, for another replica or the next start. But nobody could take up a send that has had no reply,
    /// so those are waited for as long as they may take, within `patience`.
    pub async fn drain(&self, patience: Duration) {
        if self.0.stopped.is_cancelled() {
            return;
        }
        self.0.draining.cancel();
        self.0.runs.close();
        let patience = patience.min(RUN_GRACE + self.timeouts().first_reply + STORE_GRACE);
        let settled = async {
            if timeout(RUN_GRACE, self.0.runs.wait()).await.is_err() {
                self.0.handing_over.cancel();
                self.wait_for_replies(patience).await;
            }
        };
        _ = timeout(patience, settled).await;
        if let sends @ 1.. = self.unanswered_sends() {
            tracing::warn!(sends, "stopping without the replies to some sends, which may have been delivered");
        }
        self.0.stopped.cancel();
    }

    /// Resolves when a drain begins.
    pub async fn draining(&self) {
        self.0.draining.cancelled().await;
    }

    /// Resolves when it is over.
    pub async fn stopped(&self) {
        self.0.stopped.cancelled().await;
    }

    async fn wait_for_replies(&self, patience: Duration) {
        // A mark that was drafted a moment ago shows only once it is stored.
        sleep(DRAIN_CHECK).await;
        if let sends @ 1.. = self.unanswered_sends() {
            let at_most_seconds = patience.saturating_sub(RUN_GRACE).as_secs();
            tracing::info!(sends, at_most_seconds, "waiting for agents' replies; signal again to stop without them");
        }
        while self.unanswered_sends() > 0 {
            sleep(DRAIN_CHECK).await;
        }
    }

    fn unanswered_sends(&self) -> usize {
        // Collected first: dropping the last handle on a task takes it out of the map.
        let tasks: Vec<_> = self.0.live.iter().filter_map(|task| task.upgrade()).collect();
        let is_sending = |progress: &Progress| {
            progress.holder == Some(self.0.replica)
                && (progress.delivery == Delivery::Sending || progress.remote.interjection == Some(Delivery::Sending))
        };
        tasks.iter().filter(|task| task.read(|state| is_sending(&state.progress))).count()
    }
}
