//! People who call from the console, where a sign-in stands in for a call key.

use postern_domain::{Agent, Caller};

use crate::{
    Authenticated, Door, Gate, Manager, Permit, Refusal, RequestId, admit::PermitPurpose, authenticate::Proof, rule,
};

impl Gate {
    /// The caller that the person would be with a call key of their own.
    pub fn as_caller(&self, manager: &Manager) -> Authenticated {
        Authenticated {
            a2a: self.modules.a2a(&manager.tenant),
            tenant: manager.tenant.clone(),
            caller: Caller { tenant: manager.tenant.id, principal: manager.person.principal() },
            proof: Proof::Keyless,
            expires_at: None,
            request_id: RequestId::default(),
            trace: None,
        }
    }

    /// Lets those who manage an agent try it before anyone else may call it.
    pub fn admit_trial(&self, manager: &Manager, agent: &Agent) -> Result<Permit, Refusal> {
        let who = self.as_caller(manager);
        rule::may_try(&who.caller.principal, agent, who.a2a)?;
        Ok(Permit { who, target: agent.target(), door: Door::Agent, purpose: PermitPurpose::Send, deduplicates: true })
    }
}
