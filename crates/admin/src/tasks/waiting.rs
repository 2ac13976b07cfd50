//! Tasks that wait: approving or rejecting one, and canceling many at once. An agent's owner decides, or an admin.

use postern_domain::{AgentName, EndpointName, TaskId};
use postern_store::ledger::WaitingFilter;
use postern_tasks::{TaskError, Verdict};
use serde::{Deserialize, Serialize};
use serde_json::json;
use utoipa::ToSchema;

use super::{TaskDetails, search::caller_name};
use crate::{Admin, Error, Member, input::line};

const MAX_REASON_CHARACTERS: usize = 1_000;

#[derive(Debug, Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Approval {
    /// The task's `message_number` when you read it. If another message waits by now, nothing is decided.
    pub message_number: Option<u32>,
}

#[derive(Debug, Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Rejection {
    /// Shown to the caller.
    pub reason: Option<String>,
    /// As in an approval.
    pub message_number: Option<u32>,
}

/// At least one field is needed, and each narrows the choice.
#[derive(Debug, Default, Deserialize, Serialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct WaitingTasks {
    /// Those sent to this agent.
    #[schema(value_type = Option<String>)]
    pub agent: Option<AgentName>,
    #[schema(value_type = Option<String>)]
    pub endpoint: Option<EndpointName>,
    /// An email address, `@alias` or `aauth:` identity.
    pub caller: Option<String>,
}

#[derive(Clone, Copy, Debug, Serialize, ToSchema)]
pub struct CanceledTasks {
    /// How many.
    pub canceled: u64,
}

impl Admin {
    pub async fn approve_task(&self, member: &Member, id: TaskId, approval: Approval) -> Result<TaskDetails, Error> {
        self.decide(member, id, approval.message_number, Verdict::Approve).await
    }

    pub async fn reject_task(&self, member: &Member, id: TaskId, rejection: Rejection) -> Result<TaskDetails, Error> {
        let reason = rejection.reason.filter(|reason| !reason.trim().is_empty());
        if reason.as_ref().is_some_and(|reason| reason.chars().count() > MAX_REASON_CHARACTERS) {
            return Err(Error::invalid("reason", format!("use at most {MAX_REASON_CHARACTERS} characters")));
        }
        self.decide(member, id, rejection.message_number, Verdict::Reject(reason)).await
    }

    /// Cancels those that wait, for a slot or for approval, and none that is at work.
    pub async fn cancel_waiting(&self, member: &Member, which: WaitingTasks) -> Result<CanceledTasks, Error> {
        let (filter, admin, member) = (self.waiting_filter(member, &which).await?, self.clone(), member.clone());
        to_the_end(async move {
            let canceled = admin.ledger.cancel_waiting(member.tenant.id, &filter).await?;
            let agent = match &which.agent {
                Some(name) => admin.directory.agent(member.tenant.id, name).await?.map(|agent| agent.target()),
                None => None,
            };
            let names = [which.agent.map(|name| name.to_string()), which.endpoint.map(|name| name.to_string())];
            let target = names.into_iter().chain([filter.caller_name.clone()]).flatten().next().unwrap_or_default();
            let values = json!({"caller": filter.caller_name, "canceled": canceled});
            let (tenant, actor) = (member.tenant.id, &member.actor);
            admin.directory.audit_tasks(tenant, actor, "task.cancel_waiting", target, agent.as_ref(), values).await?;
            Ok(CanceledTasks { canceled })
        })
        .await
    }

    async fn decide(
        &self,
        member: &Member,
        id: TaskId,
        message_number: Option<u32>,
        verdict: Verdict,
    ) -> Result<TaskDetails, Error> {
        let (tenant, task) = (member.tenant.id, self.overseen_task(member, id).await?);
        if !self.manages_target(member, &task.facts).await? {
            return Err(Error::Forbidden("only the owner of the agent that was called, or an admin, may decide"));
        }
        let Some(waiting) = task.waiting else { return Err(TaskError::NotAwaitingApproval.into()) };
        let (target, message_number) = (task.facts.target, message_number.unwrap_or(waiting.message_number));
        let (admin, actor, approver) = (self.clone(), member.actor.clone(), member.person.email.to_string());
        to_the_end(async move {
            let action = if matches!(verdict, Verdict::Approve) { "task.approve" } else { "task.reject" };
            admin.ledger.decide(tenant, id, message_number, approver, verdict).await?;
            let values = json!({"message_number": message_number});
            Ok(admin.directory.audit_tasks(tenant, &actor, action, id.to_string(), Some(&target), values).await?)
        })
        .await?;
        self.task(member, id).await
    }

    async fn waiting_filter(&self, member: &Member, which: &WaitingTasks) -> Result<WaitingFilter, Error> {
        let targets = match (&which.agent, &which.endpoint) {
            (Some(_), Some(_)) => return Err(Error::invalid("endpoint", "name an agent or an endpoint, not both")),
            (Some(name), None) => Some(vec![self.managed_agent(member, name).await?.id.into()]),
            (None, Some(name)) => Some(vec![self.find_endpoint(&member.clone().into_admin()?, name).await?.id.into()]),
            (None, None) if which.caller.is_some() => self.overseen_targets(member).await?,
            (None, None) => return Err(Error::invalid("agent", "name an agent, an endpoint or a caller")),
        };
        which.caller.iter().try_for_each(|caller| line("caller", caller))?;
        Ok(WaitingFilter { targets, caller_name: which.caller.as_deref().map(|caller| caller_name(caller.trim())) })
    }
}

/// Someone who hangs up must not leave a decision made and not audited.
async fn to_the_end<T: Send + 'static>(
    work: impl Future<Output = Result<T, Error>> + Send + 'static,
) -> Result<T, Error> {
    tokio::spawn(work).await.map_err(|_| TaskError::ShuttingDown)?
}
