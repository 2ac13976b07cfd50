//! How tasks have gone lately. A member's figures are of the tasks sent to their agents.

use postern_domain::{AgentName, TargetId};
use postern_tasks::{Period, Totals, Trend};
use uuid::Uuid;

use crate::{Admin, ContactView, Error, Member};

const MOST_FAILING: u32 = 6;

/// An agent or endpoint whose tasks have failed.
#[derive(Clone, Debug)]
pub struct Failing {
    pub name: String,
    pub is_endpoint: bool,
    pub totals: Totals,
    pub contact: ContactView,
}

impl Admin {
    /// Of one agent, or of all that the person manages.
    pub async fn trend(&self, member: &Member, agent: Option<&AgentName>, period: Period) -> Result<Trend, Error> {
        let targets = match agent {
            Some(name) => Some(vec![self.managed_agent(member, name).await?.id.into()]),
            None => self.overseen_targets(member).await?,
        };
        Ok(self.ledger.trend(member.tenant.id, targets.as_deref(), period).await?)
    }

    /// Most failures first. Leaves out what has been deleted.
    pub async fn failing(&self, member: &Member, period: Period) -> Result<Vec<Failing>, Error> {
        let (tenant, overseen) = (member.tenant.id, self.overseen_targets(member).await?);
        let targets = self.ledger.failing(tenant, overseen.as_deref(), period, MOST_FAILING).await?;
        let mut contacts = self.directory.contacts(tenant, &targets).await?;
        let mut failing = Vec::new();
        for id in targets {
            let agent = self.directory.agent_by_id(tenant, Uuid::from(id).into()).await?;
            let endpoint = self.directory.endpoint_by_id(tenant, Uuid::from(id).into()).await?;
            let is_endpoint = endpoint.is_some();
            if let Some(target) = agent.map(|agent| agent.target()).or(endpoint.map(|endpoint| endpoint.target())) {
                let totals = self.ledger.trend(tenant, Some(&[id]), period).await?.totals;
                failing.push(Failing {
                    name: target.name.to_string(),
                    is_endpoint,
                    totals,
                    contact: contacts.remove(&id).into(),
                });
            }
        }
        Ok(failing)
    }

    /// `None` for the whole tenant.
    async fn overseen_targets(&self, member: &Member) -> Result<Option<Vec<TargetId>>, Error> {
        if member.is_admin() {
            return Ok(None);
        }
        Ok(Some(self.managed_agents(member).await?.iter().map(|agent| agent.id.into()).collect()))
    }
}
