//! Forwards a caller's cancellation. The ledger keeps the deadline for the remote's answer.

use std::{future::pending, time::Duration};

use postern_protocol::StreamEvent;
use postern_tasks::Released;

use super::Job;
use crate::{fault::FaultKind, link::Link};

const RETRY_PAUSE: Duration = Duration::from_secs(1);
/// How long the caller waits for a remote that has agreed to cancel, before it is shown the task as it stands.
const WINDING_UP: Duration = Duration::from_secs(5);

impl Job<'_> {
    pub(super) async fn forward_cancellation(&self, first_link: &Link, task_id: &str) -> Result<(), Released> {
        loop {
            self.run.cancel_requested().await;
            if !self.run.is_held() {
                return Err(Released);
            }
            // Boxed, since every run keeps this future and few are cancelled.
            Box::pin(self.ask_to_cancel(first_link, task_id)).await?;
        }
    }

    async fn ask_to_cancel(&self, first_link: &Link, task_id: &str) -> Result<(), Released> {
        let link = self.current_link().await.ok().filter(|link| link.has_origin_of(first_link));
        let link = link.as_ref().unwrap_or(first_link);
        let outcome = match link.cancel(task_id).await {
            // Some agents acknowledge with `null`, or with a status update.
            Err(fault) if fault.kind == FaultKind::Garbled => link.get(task_id).await,
            outcome => outcome,
        };
        match outcome {
            Ok(task) if task.status.state.is_terminal() => self.run.report(vec![StreamEvent::Task(task)]).await,
            // The remote is working on it, and following the task will show how that ends.
            Ok(_) => {
                tokio::time::sleep(WINDING_UP).await;
                self.run.cancel_pending().await?;
                pending().await
            }
            Err(fault) if fault.is_unknown_task() => Err(self.lose_track(&fault).await),
            // Many agents refuse by raising an error of their own.
            Err(fault) if fault.may_pass() && !fault.is_from_the_agent() => {
                tokio::time::sleep(RETRY_PAUSE.max(fault.retry_after.unwrap_or_default())).await;
                Ok(())
            }
            Err(_) => self.run.cancel_refused().await,
        }
    }
}
