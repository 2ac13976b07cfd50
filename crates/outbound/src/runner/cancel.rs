//! Forwards a caller's cancellation. The ledger keeps the deadline for the remote's answer.

use std::{future::pending, time::Duration};

use postern_budget::Held;
use postern_protocol::Task;
use postern_tasks::Released;
use tokio::time::{Instant, sleep};

use super::RemoteJob;
use crate::{
    client::A2aClient,
    fault::{FaultKind, RemoteFault},
    following::{MISSING_PATIENCE, MISSING_PAUSE},
};

const RETRY_PAUSE: Duration = Duration::from_secs(1);
/// How long the caller waits for a remote that has agreed to cancel, before it is shown the task as it stands.
const WINDING_UP: Duration = Duration::from_secs(5);

impl RemoteJob<'_> {
    pub(super) async fn forward_cancellation(&self, first: &A2aClient) -> Result<(), Released> {
        loop {
            self.run.cancel_requested().await;
            self.run.remote_task_known().await;
            if !self.run.is_held() {
                return Err(Released);
            }
            // Boxed, since every run keeps this future and few are cancelled.
            Box::pin(self.ask_to_cancel(first)).await?;
        }
    }

    async fn ask_to_cancel(&self, first: &A2aClient) -> Result<(), Released> {
        match self.cancel(&self.client_at_origin_of(first).await).await {
            Ok(task) if task.status.state.is_terminal() => self.report_ending(task.value).await,
            // The remote is working on it, and following the task will show how that ends.
            Ok(working) => {
                drop(working);
                sleep(WINDING_UP).await;
                self.run.cancel_pending().await?;
                pending().await
            }
            Err(fault) if fault.is_unknown_task() => Err(self.lose_track(&fault).await),
            // Many agents refuse by raising an error of their own.
            Err(fault) if fault.may_pass() && !fault.is_from_the_agent() => {
                sleep(RETRY_PAUSE.max(fault.retry_after.unwrap_or_default())).await;
                Ok(())
            }
            Err(_) => self.run.cancel_refused().await,
        }
    }

    async fn cancel(&self, client: &A2aClient) -> Result<Held<Task>, RemoteFault> {
        let (task, metadata, began) = (self.remote_task(), self.run.cancel_metadata(), Instant::now());
        loop {
            match client.cancel(&task, &metadata).await {
                Err(fault) if fault.is_unknown_task() && began.elapsed() < MISSING_PATIENCE => {
                    sleep(MISSING_PAUSE).await
                }
                // Some agents acknowledge with `null`, or with a status update.
                Err(fault) if fault.kind == FaultKind::Garbled => return client.get(&task).await,
                outcome => return outcome,
            }
        }
    }
}
