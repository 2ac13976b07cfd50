//! Tasks, as admins see them. An owner sees those sent to, or by, their agents.

mod view;

use std::time::Duration;

use postern_domain::{
    AgentName, AllowEntry, Caller, CallerId, EndpointName, Principal, TargetId, TaskId, TenantId, Timestamp,
};
use postern_protocol::TaskState;
use postern_tasks::{Direction, Summary, TaskError, TaskFacts, TaskFilter};
use serde::Deserialize;
use utoipa::IntoParams;

pub use self::view::{EventKind, TaskDetails, TaskEvent, TaskView};
use crate::{Admin, Error, Member, Page, PageRequest, input::line};

#[derive(Debug, Default, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct TaskQuery {
    /// Only tasks sent to, or by, this agent.
    #[param(value_type = Option<String>)]
    pub agent: Option<AgentName>,
    /// Only calls to this endpoint.
    #[param(value_type = Option<String>)]
    pub endpoint: Option<EndpointName>,
    /// The caller: an email address, `@alias` or `aauth:` identity.
    pub actor: Option<String>,
    /// `inbound` (to agents) or `outbound` (to endpoints).
    pub direction: Option<String>,
    /// Such as `working`, `input-required` or `failed`.
    pub state: Option<String>,
    #[serde(default, deserialize_with = "crate::input::time")]
    #[param(value_type = Option<String>, format = DateTime)]
    pub since: Option<Timestamp>,
    #[serde(default, deserialize_with = "crate::input::time")]
    #[param(value_type = Option<String>, format = DateTime)]
    pub until: Option<Timestamp>,
}

impl Admin {
    /// One page searches a bounded number of tasks, so it may be short, even empty, and still not be the last.
    pub async fn tasks(&self, member: &Member, query: TaskQuery, page: &PageRequest) -> Result<Page<TaskView>, Error> {
        let cursor = page.cursor()?;
        let filter = TaskFilter { before: cursor.after, ..self.task_filter(member, query).await? };
        let found = self.ledger.summaries(member.tenant.id, &filter, cursor.limit()).await?;
        Ok(cursor.page(found.tasks, |summary| summary.facts.id).or_on_from(found.stopped_at).map(TaskView::from))
    }

    pub async fn task(&self, member: &Member, id: TaskId) -> Result<TaskDetails, Error> {
        let summary = self.overseen_task(member, id).await?;
        let inspection = async { self.ledger.oversee(member.tenant.id, id).await?.inspect().await };
        match inspection.await {
            // Retention has taken the content, perhaps only since the summary was read.
            Err(TaskError::NotFound) => {
                let task = Summary { content_expired: true, ..summary }.into();
                Ok(TaskDetails { task, timeline: Vec::new(), revision: 0 })
            }
            inspection => Ok(inspection?.into()),
        }
    }

    /// The task once it has ended or changed since `revision`, or as it is after `limit`.
    pub async fn task_after(
        &self,
        member: &Member,
        id: TaskId,
        revision: i64,
        limit: Duration,
    ) -> Result<TaskDetails, Error> {
        if !self.overseen_task(member, id).await?.state.is_terminal() {
            self.ledger.oversee(member.tenant.id, id).await?.outdates(revision, limit).await;
        }
        self.task(member, id).await
    }

    /// Waits for the remote's answer, as a caller's cancel does.
    pub async fn cancel_task(&self, member: &Member, id: TaskId) -> Result<TaskDetails, Error> {
        let summary = self.overseen_task(member, id).await?;
        if summary.state.is_terminal() {
            return Err(TaskError::NotCancelable(summary.state).into());
        }
        self.directory.audit_cancellation(member.tenant.id, &member.actor, id, &summary.facts.target).await?;
        let task = self.ledger.oversee(member.tenant.id, id).await?;
        task.cancel().await?;
        Ok(task.inspect().await?.into())
    }

    /// Ends the open tasks of targets that have just been deleted, even if the admin does not wait for that.
    pub(crate) async fn end_tasks(
        &self,
        tenant: TenantId,
        targets: Vec<TargetId>,
        reason: &'static str,
    ) -> Result<(), Error> {
        let ledger = self.ledger.clone();
        let ending = tokio::spawn(async move {
            for target in targets {
                ledger.cancel_all(tenant, target, reason).await?;
            }
            Ok(())
        });
        ending.await.unwrap_or(Err(TaskError::ShuttingDown.into()))
    }

    async fn task_filter(&self, member: &Member, query: TaskQuery) -> Result<TaskFilter, Error> {
        let mut filter = TaskFilter {
            caller_name: query.actor.map(caller_name).transpose()?,
            direction: query.direction.as_deref().map(direction).transpose()?,
            state: query.state.as_deref().map(state).transpose()?,
            since: query.since,
            until: query.until,
            ..TaskFilter::default()
        };
        if let Some(name) = &filter.caller_name {
            filter.callers = self.callers_named(member, name).await?;
        }
        if !member.is_admin() {
            let agents = self.managed_agents(member).await?;
            let wanted = agents.iter().filter(|agent| query.agent.as_ref().is_none_or(|name| *name == agent.name));
            filter.agents = Some(wanted.map(|agent| agent.id.into()).collect());
        } else if let Some(name) = &query.agent {
            // An id is indexed; a name also finds what has been deleted.
            match self.directory.agent(member.tenant.id, name).await? {
                Some(agent) => filter.agents = Some(vec![agent.id.into()]),
                None => filter.target_name = Some(name.to_string()),
            }
        }
        if let Some(name) = &query.endpoint {
            match self.directory.endpoint(member.tenant.id, name).await? {
                Some(endpoint) => filter.endpoint = Some(endpoint.id.into()),
                None => filter.target_name = Some(name.to_string()),
            }
        }
        Ok(filter)
    }

    /// The ids that go by `name` today, which unlike the name are indexed.
    async fn callers_named(&self, member: &Member, name: &str) -> Result<Option<Vec<CallerId>>, Error> {
        let tenant = member.tenant.id;
        let principals = match name.parse() {
            Ok(AllowEntry::Identity(identity)) => Some(vec![Principal::Signed(identity)]),
            Ok(AllowEntry::Agent(name)) => {
                self.directory.agent(tenant, &name).await?.map(|agent| vec![agent.principal()])
            }
            Ok(AllowEntry::Email(email)) => {
                let person = self.directory.person(tenant, &email).await?;
                person.map(|person| vec![person.principal(), Principal::EndUser(email)])
            }
            _ => None,
        };
        Ok(principals.map(|all| all.into_iter().map(|principal| Caller { tenant, principal }.id()).collect()))
    }

    async fn overseen_task(&self, member: &Member, id: TaskId) -> Result<Summary, Error> {
        let task = self.ledger.summary(member.tenant.id, id).await?;
        let visible = member.is_admin() || self.concerns_an_agent_of(member, &task.facts).await?;
        visible.then_some(task).ok_or(Error::NotFound("task"))
    }

    async fn concerns_an_agent_of(&self, member: &Member, task: &TaskFacts) -> Result<bool, Error> {
        let agents = self.managed_agents(member).await?;
        Ok(agents.iter().any(|agent| task.target.id == agent.id.into() || task.caller == CallerId::from(agent.id)))
    }
}

/// In the spelling that tasks are stored with. Only a signed identity keeps its letter case.
fn caller_name(actor: String) -> Result<String, Error> {
    line("actor", &actor)?;
    Ok(if actor.starts_with("aauth:") { actor } else { actor.to_ascii_lowercase() })
}

fn direction(text: &str) -> Result<Direction, Error> {
    match text {
        "inbound" => Ok(Direction::Inbound),
        "outbound" => Ok(Direction::Outbound),
        _ => Err(Error::invalid("direction", "use `inbound` or `outbound`")),
    }
}

fn state(text: &str) -> Result<TaskState, Error> {
    let state = TaskState::ALL.into_iter().find(|state| state.as_str() == text);
    state.ok_or_else(|| {
        Error::invalid("state", format!("use one of {}", TaskState::ALL.map(TaskState::as_str).join(", ")))
    })
}
