//! Finding tasks: from what a person asks for to the ledger's filter.

use std::collections::HashSet;

use postern_domain::{
    AgentName, AllowEntry, Caller, CallerId, EndUserName, EndpointName, Principal, TargetId, Timestamp, WaitingFor,
};
use postern_protocol::TaskState;
use postern_store::ledger::Ending;
use postern_tasks::{Direction, TaskFilter};
use serde::Deserialize;
use utoipa::IntoParams;

use super::TaskView;
use crate::{Admin, Error, Member, Page, PageRequest, input::line};

/// The `state` that finds what the figures count as failed: `failed` and `rejected`.
pub const UNSUCCESSFUL: &str = "unsuccessful";

#[derive(Debug, Default, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct TaskQuery {
    /// A task's id or its context's, or part of either.
    pub id: Option<String>,
    /// Only tasks sent to, or by, this agent.
    #[param(value_type = Option<String>)]
    pub agent: Option<AgentName>,
    /// Only calls to this endpoint.
    #[param(value_type = Option<String>)]
    pub endpoint: Option<EndpointName>,
    /// Only tasks with this `target_id`, which unlike a name is never used again.
    #[param(value_type = Option<Uuid>)]
    pub target_id: Option<TargetId>,
    /// The caller: an email address, `@alias` or `aauth:` identity; without `@`, an agent's name or part of any name.
    pub actor: Option<String>,
    /// `inbound` (to agents), `outbound` (to endpoints), or `received` (to `agent`, or to any agent that you manage).
    pub direction: Option<String>,
    /// Such as `working`, `input-required` or `failed`; `unsuccessful` is `failed` or `rejected`.
    pub state: Option<String>,
    /// Only tasks that wait: for `approval`, or in a `queue`.
    #[param(value_type = Option<String>)]
    pub waiting: Option<WaitingFor>,
    #[serde(default, deserialize_with = "crate::input::time")]
    #[param(value_type = Option<String>, format = DateTime)]
    pub since: Option<Timestamp>,
    #[serde(default, deserialize_with = "crate::input::time")]
    #[param(value_type = Option<String>, format = DateTime)]
    pub until: Option<Timestamp>,
    /// Only tasks that ended from this time on. Like the console's figures, it leaves out answers posted to a mailbox.
    #[serde(default, deserialize_with = "crate::input::time")]
    #[param(value_type = Option<String>, format = DateTime)]
    pub ended_since: Option<Timestamp>,
}

impl Admin {
    /// Searches the tasks that `member` may see. One page searches a bounded number of tasks, so it may be short, even
    /// empty, and still not be the last.
    pub async fn tasks(&self, member: &Member, query: TaskQuery, page: &PageRequest) -> Result<Page<TaskView>, Error> {
        let cursor = page.cursor()?;
        let filter = TaskFilter { before: cursor.after, ..self.task_filter(member, query).await? };
        let found = self.ledger.summaries(member.tenant.id, &filter, cursor.limit()).await?;
        let Page { items: summaries, next_page_token } =
            cursor.page(found.tasks, |summary| summary.facts.id).or_on_from(found.stopped_at);
        let mut items = Vec::new();
        for summary in summaries {
            items.push(self.task_view(summary).await?);
        }
        Ok(Page { items, next_page_token })
    }

    async fn task_filter(&self, member: &Member, query: TaskQuery) -> Result<TaskFilter, Error> {
        let mut filter = TaskFilter {
            agents: self.agents_in_question(member, query.agent.as_ref()).await?,
            targets: query.target_id.map(|target| vec![target]),
            waiting: query.waiting,
            since: query.since,
            until: query.until,
            ended_since: query.ended_since,
            ..TaskFilter::default()
        };
        // An id is indexed; a name also finds what has been deleted.
        if filter.agents.is_none() {
            filter.target_name = query.agent.map(|name| name.to_string());
        }
        if let Some(name) = &query.endpoint {
            match self.directory.endpoint(member.tenant.id, name).await? {
                Some(endpoint) => filter.endpoint = Some(endpoint.id.into()),
                None => filter.target_name = Some(name.to_string()),
            }
        }
        match query.state.as_deref() {
            Some(UNSUCCESSFUL) => filter.ending = Some(Ending::Failed),
            other => filter.state = other.map(state).transpose()?,
        }
        if let Some(direction) = &query.direction {
            narrow_to_direction(&mut filter, direction)?;
        }
        if let Some(actor) = &query.actor {
            self.narrow_to_caller(member, &mut filter, actor.trim()).await?;
        }
        if let Some(id) = &query.id {
            self.narrow_to_id(member, &mut filter, id.trim()).await?;
        }
        Ok(filter)
    }

    /// `None` if an admin names no agent, or one that does not exist.
    async fn agents_in_question(
        &self,
        member: &Member,
        named: Option<&AgentName>,
    ) -> Result<Option<Vec<TargetId>>, Error> {
        match named {
            Some(name) => {
                let agent = self.directory.agent(member.tenant.id, name).await?;
                let found = agent.filter(|agent| member.manages(&agent.owner)).map(|agent| vec![agent.id.into()]);
                Ok(if member.is_admin() { found } else { found.or(Some(Vec::new())) })
            }
            None => self.overseen_targets(member).await,
        }
    }

    async fn narrow_to_id(&self, member: &Member, filter: &mut TaskFilter, text: &str) -> Result<(), Error> {
        line("id", text)?;
        if let Ok(id) = text.parse() {
            match self.overseen_task(member, id).await {
                Ok(_) => filter.id = Some(id),
                Err(Error::NotFound(_)) => {}
                Err(error) => return Err(error),
            }
        }
        filter.id_part = filter.id.is_none().then(|| text.to_ascii_lowercase());
        Ok(())
    }

    async fn narrow_to_caller(&self, member: &Member, filter: &mut TaskFilter, actor: &str) -> Result<(), Error> {
        line("actor", actor)?;
        let name = caller_name(actor);
        filter.callers = self.callers_named(member, &name).await?;
        let is_whole = actor.contains('@') && matches!(name.parse(), Ok(AllowEntry::Agent(_) | AllowEntry::Email(_)));
        if filter.callers.is_none() && !is_whole {
            filter.caller_part = Some(actor.to_ascii_lowercase());
        } else {
            filter.caller_name = Some(name);
        }
        Ok(())
    }

    /// The ids that go by `name` today, which unlike the name are indexed.
    async fn callers_named(&self, member: &Member, name: &str) -> Result<Option<Vec<CallerId>>, Error> {
        let tenant = member.tenant.id;
        let principals = match name.parse() {
            Ok(AllowEntry::Identity(identity)) => Some(vec![Principal::Signed(identity)]),
            Ok(AllowEntry::Agent(name)) => {
                self.directory.agent(tenant, &name).await?.map(|agent| vec![agent.principal()])
            }
            Ok(AllowEntry::Email(email)) => match self.directory.person(tenant, &email).await? {
                Some(person) => {
                    let mut users = self.directory.end_users_named(tenant, &EndUserName::Person(email.clone())).await?;
                    users.push(email.into());
                    Some(users.into_iter().map(Principal::EndUser).chain([person.principal()]).collect())
                }
                None => None,
            },
            _ => None,
        };
        let id = |principal| Caller { tenant, principal }.id();
        Ok(principals.map(|all: Vec<_>| HashSet::<CallerId>::from_iter(all.into_iter().map(id)).into_iter().collect()))
    }
}

/// A caller's name in the spelling that tasks are stored with. Only a signed identity and an application keep their
/// letter case.
pub(super) fn caller_name(actor: &str) -> String {
    match actor {
        _ if actor.starts_with("app:") => actor.into(),
        _ if !actor.contains('@') => format!("@{}", actor.to_ascii_lowercase()),
        _ if actor.starts_with("aauth:") => actor.into(),
        _ => actor.to_ascii_lowercase(),
    }
}

fn narrow_to_direction(filter: &mut TaskFilter, direction: &str) -> Result<(), Error> {
    filter.direction = Some(match direction {
        "inbound" | "received" => Direction::Inbound,
        "outbound" => Direction::Outbound,
        _ => return Err(Error::invalid("direction", "use `inbound`, `outbound` or `received`")),
    });
    if let Some(agents) = filter.agents.as_ref().filter(|_| direction == "received") {
        let is_wanted = |agent: &TargetId| filter.targets.as_ref().is_none_or(|targets| targets.contains(agent));
        filter.targets = Some(agents.iter().copied().filter(is_wanted).collect());
    }
    Ok(())
}

fn state(text: &str) -> Result<TaskState, Error> {
    let state = TaskState::ALL.into_iter().find(|state| state.as_str() == text);
    state.ok_or_else(|| {
        let states = TaskState::ALL.map(TaskState::as_str).join(", ");
        Error::invalid("state", format!("use one of {states}, {UNSUCCESSFUL}"))
    })
}
