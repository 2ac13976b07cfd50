//! Canceling someone else's task, and recording what came of it.

use std::time::Duration;

use postern_directory::Cancellation;
use postern_domain::TaskId;
use postern_protocol::TaskState;
use postern_tasks::TaskError;

use super::TaskDetails;
use crate::{Admin, Error, Member};

impl Admin {
    /// Waits for the remote's answer, as a caller's cancel does.
    pub async fn cancel_task(&self, member: &Member, id: TaskId) -> Result<TaskDetails, Error> {
        self.cancel_task_within(member, id, Duration::MAX).await
    }

    /// The same, but after `patience` it gives the task as it stands, and the cancellation goes on.
    pub async fn cancel_task_within(
        &self,
        member: &Member,
        id: TaskId,
        patience: Duration,
    ) -> Result<TaskDetails, Error> {
        let (tenant, summary) = (member.tenant.id, self.overseen_task(member, id).await?);
        if summary.state.is_terminal() {
            return Err(TaskError::NotCancelable(summary.state).into());
        }
        let task = self.ledger.oversee(tenant, id).await?;
        let entry = self.directory.audit_cancel_request(tenant, &member.actor, id, &summary.facts.target).await?;

        let directory = self.directory.clone();
        let canceling = tokio::spawn(async move {
            let answer = task.cancel().await;
            let outcome = match &answer {
                Ok(()) if task.state() == TaskState::Canceled => Some(Cancellation::Canceled),
                Err(TaskError::CancelRefused) => Some(Cancellation::Refused),
                Err(TaskError::NotCancelable(_)) => Some(Cancellation::TooLate),
                _ => None,
            };
            if let Some(outcome) = outcome
                && let Err(error) = directory.audit_cancel_outcome(tenant, entry, outcome).await
            {
                tracing::warn!(?error, task = %id, "the audit log shows a cancellation without its outcome");
            }
            answer.map_err(Error::from)
        });
        if let Ok(ended) = tokio::time::timeout(patience, canceling).await {
            ended.map_err(|_| TaskError::ShuttingDown)??;
        }
        self.task(member, id).await
    }
}
