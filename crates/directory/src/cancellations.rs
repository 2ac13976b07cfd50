//! The audit log's entries for what owners and admins do to tasks: canceling, approving and rejecting.

use postern_domain::{Actor, AuditEntry, Target, TaskId, TenantId};
use serde::Serialize;
use serde_json::{Value, json};
use uuid::Uuid;

use crate::{ChangeError, Directory};

/// The `outcome` in a `task.cancel` entry.
#[derive(Clone, Copy, Debug, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Cancellation {
    /// The agent has not answered, or has agreed and not stopped yet.
    Requested,
    Canceled,
    Refused,
    /// The task ended in another way first.
    TooLate,
}

impl Directory {
    /// Comes before the request is made, so that no crash can leave a cancellation that nobody asked for.
    pub async fn audit_cancel_request(
        &self,
        tenant: TenantId,
        actor: &Actor,
        task: TaskId,
        target: &Target,
    ) -> Result<AuditEntry, ChangeError> {
        let entry = AuditEntry {
            id: Uuid::now_v7(),
            at: self.inner.clock.now(),
            actor: actor.clone(),
            action: "task.cancel".into(),
            target: task.to_string(),
            agent: target.agent_id().zip(target.name.parse().ok()),
            before: None,
            after: None,
        };
        self.audit_cancel_outcome(tenant, entry.clone(), Cancellation::Requested).await?;
        Ok(entry)
    }

    /// Writes what came of it into the request's entry.
    pub async fn audit_cancel_outcome(
        &self,
        tenant: TenantId,
        request: AuditEntry,
        outcome: Cancellation,
    ) -> Result<(), ChangeError> {
        let change = self.begin(tenant, &request.actor).await?;
        let entry = AuditEntry { after: Some(json!({"outcome": outcome})), ..request.clone() };
        change.edit.append_audit(tenant, entry).await?;
        self.commit(change).await.map(drop)
    }

    /// Notes what has been done to a task, or to many. `subject` names them, and `target` is whom they were sent to.
    pub async fn audit_tasks(
        &self,
        tenant: TenantId,
        actor: &Actor,
        action: &'static str,
        subject: String,
        target: Option<&Target>,
        values: Value,
    ) -> Result<(), ChangeError> {
        let change = self.begin(tenant, actor).await?;
        let entry = AuditEntry {
            id: Uuid::now_v7(),
            at: change.now,
            actor: actor.clone(),
            action: action.into(),
            target: subject,
            agent: target.and_then(|target| target.agent_id().zip(target.name.parse().ok())),
            before: None,
            after: Some(values),
        };
        change.edit.append_audit(tenant, entry).await?;
        self.commit(change).await.map(drop)
    }

    #[deprecated(note = "use `audit_cancel_request`")]
    pub async fn audit_cancellation(
        &self,
        tenant: TenantId,
        actor: &Actor,
        task: TaskId,
        target: &Target,
    ) -> Result<(), ChangeError> {
        self.audit_cancel_request(tenant, actor, task, target).await.map(drop)
    }
}
