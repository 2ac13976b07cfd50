//! Forwards a caller's cancellation. The ledger keeps the deadline for the remote's answer.

use std::{future::pending, time::Duration};

use postern_protocol::StreamEvent;
use postern_tasks::Released;

use super::Job;
use crate::link::Link;

const RETRY_PAUSE: Duration = Duration::from_secs(1);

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
        // Deleting an agent cancels its tasks, so its registration may be gone by now.
        let link = self.current_link().await.unwrap_or_else(|_| first_link.clone());
        match link.cancel(task_id).await {
            Ok(task) if task.status.state.is_terminal() => self.run.report(vec![StreamEvent::Task(task)]).await,
            // The remote is working on it, and following the task will show how that ends.
            Ok(_) => pending().await,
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
