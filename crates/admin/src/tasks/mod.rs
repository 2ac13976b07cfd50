//! Tasks, as admins see them. An owner sees those sent to, or by, their agents.

mod cancel;
mod search;
mod timeline;
mod view;
mod waiting;

use std::time::Duration;

use postern_domain::{CallerId, TaskId};
use postern_protocol::{Measured, text_of};
use postern_tasks::{Summary, TaskError, TaskFacts};

use self::view::has_failed;
pub use self::{
    search::{TaskQuery, UNSUCCESSFUL},
    timeline::{EventKind, TaskEvent},
    view::{TaskDetails, TaskView},
    waiting::{Approval, CanceledTasks, Rejection, WaitingTasks},
};
use crate::{Admin, Error, Member};

const LONGEST_SHOWN_CHAIN: usize = 10;

/// Whom a task is shown to.
#[derive(Clone, Copy)]
pub(crate) enum Reader {
    Overseer,
    Caller,
}

impl Admin {
    pub async fn task(&self, member: &Member, id: TaskId) -> Result<TaskDetails, Error> {
        let task = self.overseen_task(member, id).await?;
        let reader = if self.manages_target(member, &task.facts).await? { Reader::Overseer } else { Reader::Caller };
        Ok(self.details(member, task, reader).await?.0)
    }

    /// The details of a task that the person has been found to be allowed to see. Also returns the size of its content.
    pub(crate) async fn details(
        &self,
        member: &Member,
        summary: Summary,
        reader: Reader,
    ) -> Result<(TaskDetails, usize), Error> {
        let inspection = async {
            let task = self.ledger.oversee(summary.facts.tenant, summary.facts.id).await?.read_by(member.claimant());
            match reader {
                Reader::Overseer => task.inspect().await,
                Reader::Caller => task.inspect_as_caller().await,
            }
        };
        match inspection.await {
            // Retention has taken the content, perhaps only since the summary was read.
            Err(TaskError::NotFound) => {
                let task = Summary { content_expired: true, ..summary }.into();
                Ok((TaskDetails { task, timeline: Vec::new(), revision: 0 }, 0))
            }
            Ok(inspection) => {
                let bytes = inspection.task.size().in_memory();
                Ok((inspection.into(), bytes))
            }
            Err(error) => Err(error.into()),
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
            self.ledger.oversee(member.tenant.id, id).await?.wait_for_change(revision, limit).await;
        }
        self.task(member, id).await
    }

    /// The tasks that led to `task`, the earliest first, as far back as the person may see them.
    pub async fn chain_of(&self, member: &Member, task: &TaskView) -> Result<Vec<TaskView>, Error> {
        let (mut chain, mut parent) = (Vec::new(), task.parent_task_id);
        while let Some(id) = parent.filter(|_| chain.len() < LONGEST_SHOWN_CHAIN) {
            let earlier = match self.overseen_task(member, id).await {
                Err(Error::NotFound(_)) => break,
                earlier => TaskView::from(earlier?),
            };
            parent = earlier.parent_task_id;
            chain.insert(0, earlier);
        }
        Ok(chain)
    }

    /// The view of a task, with the cause of its failure if it failed.
    pub(crate) async fn task_view(&self, summary: Summary) -> Result<TaskView, Error> {
        let last_words = if has_failed(summary.state) { self.ledger.last_words(&summary.facts).await? } else { None };
        Ok(TaskView::from(summary).failed_with(&last_words.map(|message| text_of(&message.parts)).unwrap_or_default()))
    }

    async fn overseen_task(&self, member: &Member, id: TaskId) -> Result<Summary, Error> {
        let task = self.ledger.summary(member.tenant.id, id).await?;
        let visible = member.is_admin() || self.concerns_an_agent_of(member, &task.facts).await?;
        visible.then_some(task).ok_or(Error::NotFound("task"))
    }

    /// False for someone who only owns the calling agent.
    async fn manages_target(&self, member: &Member, task: &TaskFacts) -> Result<bool, Error> {
        Ok(member.is_admin()
            || self.managed_agents(member).await?.iter().any(|agent| task.target.id == agent.id.into()))
    }

    async fn concerns_an_agent_of(&self, member: &Member, task: &TaskFacts) -> Result<bool, Error> {
        let agents = self.managed_agents(member).await?;
        Ok(agents.iter().any(|agent| task.target.id == agent.id.into() || task.caller == CallerId::from(agent.id)))
    }
}
