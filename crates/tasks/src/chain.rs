//! Chains of tasks: an agent that calls another may say which of its own tasks that is for. This grants nothing.

use http::{HeaderMap, HeaderName};
use postern_domain::{Principal, TaskId};
use postern_inbound::Permit;
use postern_store::Feature;
use serde::{Deserialize, Serialize};

use crate::{Ledger, TaskError, progress::Progress};

/// Its value is a task's id. With `; optional` after that, a task that cannot be the parent is passed over.
pub const PARENT_TASK_HEADER: HeaderName = HeaderName::from_static("postern-parent-task");

const CHAINS: Feature = Feature::after_0_1_0("a parent task");

/// A task's place in a chain. It never changes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Chain {
    pub parent: TaskId,
    /// The name of the chain's first caller.
    pub on_behalf_of: String,
}

impl Ledger {
    /// Finds the chain of a new task whose sender has `named` a parent, or else has one in its `headers`.
    pub(crate) async fn chain_for(
        &self,
        permit: &Permit,
        named: Option<&str>,
        headers: &HeaderMap,
    ) -> Result<Option<Chain>, TaskError> {
        if let Some(id) = named {
            return Box::pin(self.chain_below(permit, "parent_task_id", id)).await.map(Some);
        }
        let Some(value) = headers.get(PARENT_TASK_HEADER) else { return Ok(None) };
        let value = value.to_str().unwrap_or_default();
        let optional = value.split_once(';').filter(|(_, mark)| mark.trim() == "optional").map(|(id, _)| id);
        match Box::pin(self.chain_below(permit, "Postern-Parent-Task", optional.unwrap_or(value).trim())).await {
            Err(TaskError::Invalid { .. }) if optional.is_some() => Ok(None),
            chain => chain.map(Some),
        }
    }

    async fn chain_below(&self, permit: &Permit, field: &'static str, id: &str) -> Result<Chain, TaskError> {
        self.store().compatibility().require(CHAINS).map_err(|pending| TaskError::invalid(field, pending))?;
        // The same words for each fault, so that they tell nothing of others' tasks.
        let unfit = || TaskError::invalid(field, "must be the id of an open task that was sent to the calling agent");
        let (Principal::Agent { id: agent, .. }, Ok(id)) = (&permit.caller().principal, id.parse()) else {
            return Err(unfit());
        };
        let parent = self.store().tenant(permit.caller().tenant).task(id).await?;
        let parent = parent.filter(|row| row.facts.target.agent_id() == Some(*agent)).ok_or_else(unfit)?;
        let progress = Progress::read(&parent)?;
        if progress.state.is_terminal() {
            return Err(unfit());
        }
        Ok(Chain {
            parent: id,
            on_behalf_of: progress.chain.map_or(parent.facts.caller_name, |chain| chain.on_behalf_of),
        })
    }
}
