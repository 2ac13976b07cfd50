//! What a person does as a caller, without a call key: trying an agent, and searching the catalog.

use std::{sync::Arc, time::Duration};

use postern_catalog::{Page, Query, SearchError};
use postern_domain::{Agent, AgentName, TaskId};
use postern_inbound::{Door, Manager, Refusal};
use postern_protocol::{Message, Part};
use postern_tasks::{Submission, Summary, TaskFilter};
use tokio::task::JoinSet;

use crate::{Admin, Error, EventKind, Member, TaskDetails, tasks::Reader};

/// Marks the contexts that trials open, so that the latest can be found again.
const CONTEXT_PREFIX: &str = "console-";
/// Earlier tasks are no longer shown, but stay in the agent's context.
const MOST_TASKS_SHOWN: u32 = 20;
/// Older tasks are left out once the newer ones hold this much.
const MOST_BYTES_SHOWN: usize = 1024 * 1024;

/// A message to an agent that the person manages or may call.
#[derive(Debug)]
pub struct Trial {
    pub text: String,
    /// The same words under the same id are a retry.
    pub message_id: String,
    /// A task of the conversation to go on with. If it waits for input, the message is its answer.
    pub after: Option<TaskId>,
}

/// The latest tasks of a conversation.
#[derive(Debug, Default)]
pub struct ConversationView {
    /// Oldest first.
    pub tasks: Vec<TaskDetails>,
    /// Whether earlier tasks are left out.
    pub has_earlier: bool,
}

impl Trial {
    /// The context of the conversation that this message opens, if it follows no task.
    pub fn new_context(&self) -> String {
        format!("{CONTEXT_PREFIX}{}", self.message_id)
    }
}

impl Admin {
    /// An agent that the person manages, or that their own call key could call.
    pub async fn callable_agent(&self, member: &Member, name: &AgentName) -> Result<Arc<Agent>, Error> {
        let (who, agent) = (self.gate.as_caller(&member.as_manager()), self.directory.agent(member.tenant.id, name));
        let is_open = |agent: &Arc<Agent>| member.manages(&agent.owner) || who.may_call(agent, Door::Agent);
        agent.await?.filter(is_open).ok_or(Error::NotFound("agent"))
    }

    /// Returns once the message is stored. An agent that the person manages need not be exposed.
    pub async fn try_agent(&self, member: &Member, name: &AgentName, trial: Trial) -> Result<TaskId, Error> {
        let agent = self.callable_agent(member, name).await?;
        if trial.text.trim().is_empty() {
            return Err(Error::invalid("message", "write a message first"));
        }
        let permit = if member.manages(&agent.owner) {
            self.gate.admit_trial(&member.as_manager(), &agent)
        } else {
            self.gate.admit(&self.gate.as_caller(&member.as_manager()), name, Door::Agent).await
        };
        let permit = permit.map_err(refused)?;
        self.gate.throttle(permit.authenticated()).map_err(refused)?;

        let mut message = Message {
            context_id: Some(trial.new_context()),
            message_id: trial.message_id,
            parts: vec![Part::text(trial.text)],
            ..Message::default()
        };
        if let Some(id) = trial.after {
            let latest = self.ledger.open(&permit, &id.to_string()).await?;
            message.context_id = Some(latest.facts().context_id.clone());
            message.task_id = latest.state().is_interrupted().then(|| id.to_string());
        }
        let required = agent.profile.extensions.iter().filter(|extension| extension.required);
        let extensions = required.map(|extension| extension.uri.clone()).collect();
        Ok(self
            .ledger
            .send(&permit, Submission { message, extensions, ..Submission::default() })
            .await?
            .task
            .facts()
            .id)
    }

    /// The tasks of [`Self::conversation_view`].
    pub async fn conversation(
        &self,
        member: &Member,
        name: &AgentName,
        context: Option<&str>,
    ) -> Result<Vec<TaskDetails>, Error> {
        Ok(self.conversation_view(member, name, context).await?.tasks)
    }

    /// The person's own tasks in one context with `agent`; by default, in that of their latest trial.
    pub async fn conversation_view(
        &self,
        member: &Member,
        name: &AgentName,
        context: Option<&str>,
    ) -> Result<ConversationView, Error> {
        let agent = self.callable_agent(member, name).await?;
        let context = match context {
            Some(context) => context.into(),
            None => match self.own_tasks(member, &agent, CONTEXT_PREFIX, 1).await?.pop() {
                Some(latest) => latest.facts.context_id,
                None => return Ok(ConversationView::default()),
            },
        };
        let tasks = self.own_tasks(member, &agent, &context, MOST_TASKS_SHOWN + 1).await?;
        let reader = if member.manages(&agent.owner) { Reader::Overseer } else { Reader::Caller };
        let (mut conversation, mut shown_bytes) = (ConversationView::default(), 0);
        for task in tasks.into_iter().filter(|task| task.facts.context_id == context) {
            if conversation.tasks.len() == MOST_TASKS_SHOWN as usize || shown_bytes > MOST_BYTES_SHOWN {
                conversation.has_earlier = true;
                break;
            }
            let (mut details, bytes) = self.details(member, task, reader).await?;
            shown_bytes += bytes;
            details.timeline.retain(|event| event.kind != EventKind::Note || member.manages(&agent.owner));
            conversation.tasks.push(details);
        }
        conversation.tasks.reverse();
        Ok(conversation)
    }

    /// Waits until one of the open tasks of a [`conversation`](Self::conversation) changes, or for `limit`.
    pub async fn await_change(&self, member: &Member, open: &[(TaskId, i64)], limit: Duration) -> Result<(), Error> {
        let (caller, mut changes) = (self.gate.as_caller(&member.as_manager()).caller().id(), JoinSet::new());
        for &(id, revision) in open {
            let task = self.ledger.oversee(member.tenant.id, id).await?;
            if task.facts().caller == caller {
                changes.spawn(async move { task.wait_for_change(revision, limit).await });
            }
        }
        changes.join_next().await;
        Ok(())
    }

    /// Newest first, in the contexts whose ids contain `context`.
    async fn own_tasks(
        &self,
        member: &Member,
        agent: &Agent,
        context: &str,
        limit: u32,
    ) -> Result<Vec<Summary>, Error> {
        let filter = TaskFilter {
            callers: Some(vec![self.gate.as_caller(&member.as_manager()).caller().id()]),
            targets: Some(vec![agent.id.into()]),
            id_part: Some(context.to_ascii_lowercase()),
            ..TaskFilter::default()
        };
        Ok(self.ledger.summaries(member.tenant.id, &filter, limit).await?.tasks)
    }

    /// Finds what the person's own call key would.
    pub async fn search(&self, member: &Member, query: Query) -> Result<Page, Error> {
        let who = self.gate.as_caller(&member.as_manager());
        self.catalog.search(&who, Door::Agent, query).await.map_err(|error| match error {
            SearchError::Invalid(reason) => Error::invalid("query", reason),
            SearchError::Store(cause) => cause.into(),
        })
    }

    /// Whether the tenant's switch and the operator's are both on.
    pub fn serves_a2a(&self, member: &Member) -> bool {
        self.modules.a2a(&member.tenant).is_ok()
    }

    /// Whether the operator's switch is on, and so the tenant's has any effect.
    pub fn may_serve_a2a(&self) -> bool {
        self.modules.operator_allows_a2a()
    }
}

impl Member {
    /// This person as a [`Manager`], for [`Admin::enter`] when the operator goes on to act in another tenant.
    pub fn as_manager(&self) -> Manager {
        Manager { tenant: self.tenant.clone(), person: self.person.clone(), actor: self.actor.clone() }
    }
}

fn refused(refusal: Refusal) -> Error {
    match refusal {
        Refusal::RateLimited { retry_after } => Error::RateLimited { retry_after },
        other => Error::invalid("message", other),
    }
}
