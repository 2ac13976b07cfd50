//! How tasks have gone lately. A member's figures are of the tasks sent to their agents.

use std::{cmp::Reverse, collections::BTreeMap};

use postern_domain::{AgentName, TargetId, TargetKind};
use postern_store::ledger::Ending;
use postern_tasks::{Period, Summary, TaskFilter, Totals, Trend};
use uuid::Uuid;

use crate::{Admin, ContactView, Error, Member, TaskView};

/// The length at which [`Admin::failing`] stops.
pub const MOST_FAILING: u32 = 6;
/// Of the tasks that a member's agents sent to others, which no tally counts for the sender.
const MOST_SENT_FAILURES: u32 = 10_000;

/// An agent or endpoint whose tasks have failed.
#[derive(Clone, Debug)]
pub struct Failing {
    pub id: TargetId,
    /// Empty if it has been deleted, and so have its tasks.
    pub name: String,
    pub is_endpoint: bool,
    pub is_deleted: bool,
    /// False for someone else's, where `totals` holds only the failed tasks that the member's agents sent it.
    pub is_managed: bool,
    pub totals: Totals,
    pub latest_failure: Option<TaskView>,
    pub contact: ContactView,
}

impl Admin {
    /// The trend of one agent, or of all that the person manages.
    pub async fn trend(&self, member: &Member, agent: Option<&AgentName>, period: Period) -> Result<Trend, Error> {
        let targets = match agent {
            Some(name) => Some(vec![self.managed_agent(member, name).await?.id.into()]),
            None => self.overseen_targets(member).await?,
        };
        Ok(self.ledger.statistics().trend(member.tenant.id, targets.as_deref(), period).await?)
    }

    /// The agents and endpoints whose tasks have failed, most failures first.
    pub async fn failing(&self, member: &Member, period: Period) -> Result<Vec<Failing>, Error> {
        let (tenant, overseen) = (member.tenant.id, self.overseen_targets(member).await?);
        let failures = TaskFilter {
            agents: overseen.clone(),
            ending: Some(Ending::Failed),
            ended_since: Some(period.start(self.clock.now())),
            ..TaskFilter::default()
        };
        let mut ranking = self.failures_elsewhere(member, &failures).await?;
        for id in self.ledger.statistics().failing(tenant, overseen.as_deref(), period, MOST_FAILING).await? {
            ranking.push((id, self.ledger.statistics().trend(tenant, Some(&[id]), period).await?.totals));
        }
        ranking.sort_by_key(|(_, totals)| Reverse(totals.failed));

        let mut failing = Vec::new();
        for (id, totals) in ranking.into_iter().take(MOST_FAILING as usize) {
            failing.push(self.describe_failing(member, id, totals, &failures).await?);
        }
        Ok(failing)
    }

    /// How many of the `failures` a member's agents sent to each endpoint, and to each agent of someone else.
    async fn failures_elsewhere(
        &self,
        member: &Member,
        failures: &TaskFilter,
    ) -> Result<Vec<(TargetId, Totals)>, Error> {
        let Some(own) = &failures.agents else { return Ok(Vec::new()) };
        let sent = TaskFilter {
            callers: Some(own.iter().map(|agent| agent.to_string().into()).collect()),
            ..failures.clone()
        };
        let mut counts = BTreeMap::<TargetId, Totals>::new();
        for task in self.ledger.summaries(member.tenant.id, &sent, MOST_SENT_FAILURES).await?.tasks {
            counts.entry(task.facts.target.id).or_default().failed += 1;
        }
        Ok(counts.into_iter().filter(|(target, _)| !own.contains(target)).collect())
    }

    async fn describe_failing(
        &self,
        member: &Member,
        id: TargetId,
        totals: Totals,
        failures: &TaskFilter,
    ) -> Result<Failing, Error> {
        let tenant = member.tenant.id;
        let agent = self.directory.agent_by_id(tenant, Uuid::from(id).into()).await?;
        let endpoint = self.directory.endpoint_by_id(tenant, Uuid::from(id).into()).await?;
        let registered = agent.map(|agent| agent.target()).or(endpoint.map(|endpoint| endpoint.target()));
        let latest = self.latest_to_end(member, TaskFilter { targets: Some(vec![id]), ..failures.clone() }).await?;
        let target = registered.as_ref().or(latest.as_ref().map(|task| &task.facts.target));
        let is_managed = failures.agents.as_ref().is_none_or(|own| own.contains(&id));
        Ok(Failing {
            id,
            name: target.map(|target| target.name.to_string()).unwrap_or_default(),
            is_endpoint: target.is_some_and(|target| target.kind == TargetKind::Endpoint),
            is_deleted: registered.is_none(),
            is_managed,
            totals,
            contact: self.directory.contacts(tenant, &[id]).await?.remove(&id).filter(|_| is_managed).into(),
            latest_failure: match latest {
                Some(task) => Some(self.task_view(task).await?),
                None => None,
            },
        })
    }

    /// Tasks are found in the order in which they began, so this looks among the newest.
    async fn latest_to_end(&self, member: &Member, filter: TaskFilter) -> Result<Option<Summary>, Error> {
        const CANDIDATES: u32 = 200;
        let newest = self.ledger.summaries(member.tenant.id, &filter, CANDIDATES).await?.tasks;
        Ok(newest.into_iter().max_by_key(|task| (task.status_at, task.facts.id)))
    }

    /// The targets that `member` oversees, or `None` for the whole tenant.
    pub(crate) async fn overseen_targets(&self, member: &Member) -> Result<Option<Vec<TargetId>>, Error> {
        if member.is_admin() {
            return Ok(None);
        }
        Ok(Some(self.managed_agents(member).await?.iter().map(|agent| agent.id.into()).collect()))
    }
}
