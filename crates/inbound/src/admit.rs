//! From who is calling to what they may call.

use postern_domain::{Agent, AgentName, Caller, Endpoint, EndpointName, Principal, Target};
use uuid::Uuid;

use crate::{Authenticated, Door, Gate, Refusal, refusal::Denial, rule};

/// The proof that one caller may use one target, through one door.
#[derive(Clone, Debug)]
pub struct Permit {
    pub(crate) who: Authenticated,
    pub(crate) target: Target,
    pub(crate) door: Door,
    pub(crate) purpose: PermitPurpose,
    pub(crate) deduplicates: bool,
}

/// What a permit is for: a new message, or work that has already been sent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum PermitPurpose {
    Send,
    /// Switches that only stop new work from going out do not hide the work that has.
    FollowUp,
}

impl Permit {
    pub fn authenticated(&self) -> &Authenticated {
        &self.who
    }

    pub fn caller(&self) -> &Caller {
        self.who.caller()
    }

    pub fn target(&self) -> &Target {
        &self.target
    }

    pub fn door(&self) -> Door {
        self.door
    }

    pub fn deduplicates(&self) -> bool {
        self.deduplicates
    }

    /// Whether the caller showed an agent's own credential. Only then may a call be signed as the calling agent.
    pub fn holds_agent_key(&self) -> bool {
        self.who.holds_agent_key()
    }
}

impl Gate {
    pub async fn admit(&self, who: &Authenticated, name: &AgentName, door: Door) -> Result<Permit, Refusal> {
        let agent = self.directory.agent(who.tenant.id, name).await?;
        permit_for_agent(who, agent.as_deref(), door, PermitPurpose::Send)
            .map_err(|denial| self.record(who, Some(name.as_str()), denial))
    }

    /// Admits a caller to an outbound endpoint. `who` must be an agent, by its own key or through [`Gate::act_as`].
    pub async fn admit_endpoint(&self, who: &Authenticated, name: &EndpointName) -> Result<Permit, Refusal> {
        let endpoint = self.directory.endpoint(who.tenant.id, name).await?;
        self.permit_for_endpoint(who, endpoint.as_deref(), None)
            .map_err(|denial| self.record(who, Some(name.as_str()), denial))
    }

    /// Admits a caller to the target of a task or context that it already has. An agent may still look at its calls to
    /// an endpoint once outbound calls are off, or the endpoint is gone.
    pub async fn admit_task(&self, who: &Authenticated, target: &Target, door: Door) -> Result<Permit, Refusal> {
        let permit = self.permit_for(who, target, door, PermitPurpose::FollowUp).await;
        permit.map_err(|denial| self.record(who, Some(&target.name), denial))
    }

    /// Goes by the target's id, so a later holder of its name does not count.
    pub(crate) async fn permit_for(
        &self,
        who: &Authenticated,
        target: &Target,
        door: Door,
        purpose: PermitPurpose,
    ) -> Result<Permit, Denial> {
        match (target.agent_id(), door) {
            (Some(_), Door::Endpoint) => Err(Refusal::EndpointNotFound.because("the task is an agent's")),
            (Some(id), _) => {
                permit_for_agent(who, self.directory.agent_by_id(who.tenant.id, id).await?.as_deref(), door, purpose)
            }
            (None, Door::Endpoint) => {
                let endpoint = self.directory.endpoint_by_id(who.tenant.id, Uuid::from(target.id).into()).await?;
                self.permit_for_endpoint(
                    who,
                    endpoint.as_deref(),
                    (purpose == PermitPurpose::FollowUp).then_some(target),
                )
            }
            (None, _) => Err(Refusal::AgentNotFound.because("the task is an endpoint's")),
        }
    }

    /// `earlier` is the target of the task that is being followed up, if one is.
    fn permit_for_endpoint(
        &self,
        who: &Authenticated,
        endpoint: Option<&Endpoint>,
        earlier: Option<&Target>,
    ) -> Result<Permit, Denial> {
        if earlier.is_none() {
            self.modules.outbound(&who.tenant)?;
        }
        let Principal::Agent { name, .. } = &who.caller.principal else { return Err(Refusal::NoActingAgent.into()) };
        if endpoint.is_some_and(|endpoint| !endpoint.is_open_to(name)) {
            return Err(Refusal::EndpointNotFound.because("the endpoint is limited to other agents"));
        }
        let (target, purpose) = match (earlier, endpoint) {
            (Some(target), _) => (target.clone(), PermitPurpose::FollowUp),
            (None, Some(endpoint)) => (endpoint.target(), PermitPurpose::Send),
            (None, None) => return Err(Refusal::EndpointNotFound.because("there is no such endpoint")),
        };
        Ok(Permit { who: who.clone(), target, door: Door::Endpoint, purpose, deduplicates: true })
    }
}

fn permit_for_agent(
    who: &Authenticated,
    agent: Option<&Agent>,
    door: Door,
    purpose: PermitPurpose,
) -> Result<Permit, Denial> {
    let agent = agent.ok_or_else(|| Refusal::AgentNotFound.because("there is no such agent"))?;
    match purpose {
        PermitPurpose::Send => rule::may_send(&who.caller.principal, agent, door, who.a2a)?,
        PermitPurpose::FollowUp => rule::may_reach(&who.caller.principal, agent, door, who.a2a)?,
    }
    Ok(Permit { who: who.clone(), target: agent.target(), door, purpose, deduplicates: agent.deduplicate })
}
