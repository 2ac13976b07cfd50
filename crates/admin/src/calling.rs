//! What a person does as a caller, without a call key: trying an agent, and searching the catalog.

use postern_catalog::{Page, Query, SearchError};
use postern_domain::{AgentName, TaskId};
use postern_inbound::{Door, Manager, Refusal};
use postern_protocol::{Message, Part};
use postern_tasks::Submission;

use crate::{Admin, Error, Member};

/// A message to an agent that the person manages.
#[derive(Debug)]
pub struct Trial {
    pub text: String,
    /// The same words under the same id are a retry.
    pub message_id: String,
    /// The conversation's latest task. If it waits for input, the message is its answer.
    pub after: Option<TaskId>,
}

impl Admin {
    /// Returns once the message is stored. The agent need not be exposed.
    pub async fn try_agent(&self, member: &Member, name: &AgentName, trial: Trial) -> Result<TaskId, Error> {
        let agent = self.managed_agent(member, name).await?;
        if trial.text.trim().is_empty() {
            return Err(Error::invalid("message", "write a message first"));
        }
        let permit = self.gate.admit_trial(&member.as_manager(), &agent).map_err(refused)?;
        self.gate.throttle(permit.authenticated()).map_err(refused)?;

        let mut message =
            Message { message_id: trial.message_id, parts: vec![Part::text(trial.text)], ..Message::default() };
        if let Some(id) = trial.after {
            let latest = self.ledger.open(&permit, &id.to_string()).await?;
            message.context_id = Some(latest.facts().context_id.clone());
            message.task_id = latest.state().is_interrupted().then(|| id.to_string());
        }
        Ok(self.ledger.send(&permit, Submission { message, ..Submission::default() }).await?.task.facts().id)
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
}

impl Member {
    /// For [`Admin::enter`], when the operator goes on to act in another tenant.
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
