//! What a message must satisfy before it is stored, whichever door it came through.

use std::sync::Arc;

use http::HeaderMap;
use postern_domain::{Agent, Controls, Endpoint, Groups, Principal, Profile, Remote, Target, TenantId};
use postern_inbound::{Door, Permit};
use postern_protocol::{Measured, too_many_parts};
use postern_store::StoreError;

use crate::{
    Ledger, Submission, TaskError,
    error::{check_id, check_small},
};

/// A target as the directory has it now.
pub(crate) enum Recipient {
    Agent(Arc<Agent>),
    Endpoint(Arc<Endpoint>),
}

impl Ledger {
    /// Returns the recipient, unless that has just been deleted.
    pub(crate) async fn apply_send_rules(
        &self,
        permit: &Permit,
        submission: &Submission,
    ) -> Result<Option<Recipient>, TaskError> {
        let (services, tenant) = (&self.0.services, permit.caller().tenant);
        if matches!(permit.door(), Door::Mcp | Door::Endpoint) {
            services.gate.throttle_send(permit.authenticated())?;
        }
        if submission.refuse_if_blocked {
            services.remote.check(permit).await?;
        }
        let recipient = self.recipient(tenant, permit.target()).await?;
        if let Some(profile) = recipient.as_ref().and_then(Recipient::profile) {
            require_extensions(profile, &submission.extensions)?;
        }
        if submission.message.parts.is_empty() {
            return Err(TaskError::invalid("message.parts", "must have at least one part"));
        }
        let (parts, limit) = (submission.message.parts.len(), self.0.config.parts);
        if parts > limit {
            return Err(TaskError::invalid("message.parts", too_many_parts(parts, limit)));
        }
        check_id("message.contextId", submission.message.context_id.as_deref().unwrap_or_default())?;
        check_small("configuration.acceptedOutputModes", submission.accepted_output_modes.size())?;
        check_small("A2A-Extensions", submission.extensions.size())?;
        check_id("dedup_label", submission.label.as_deref().unwrap_or_default())?;
        Ok(recipient)
    }

    pub(crate) async fn recipient(&self, tenant: TenantId, target: &Target) -> Result<Option<Recipient>, StoreError> {
        let directory = &self.0.services.directory;
        Ok(match (target.agent_id(), target.endpoint_id()) {
            (Some(id), _) => directory.agent_by_id(tenant, id).await?.map(Recipient::Agent),
            (_, Some(id)) => directory.endpoint_by_id(tenant, id).await?.map(Recipient::Endpoint),
            _ => None,
        })
    }
}

impl Recipient {
    /// Which of a request's `headers` are to reach the recipient.
    pub fn forwarded(&self, headers: &HeaderMap) -> Vec<(String, String)> {
        let named = self.remote().into_iter().flat_map(|remote| &remote.options.forward_headers);
        let values = named.flat_map(|name| headers.get_all(name.as_str()).iter().map(move |value| (name, value)));
        values.map(|(name, value)| (name.as_str().into(), String::from_utf8_lossy(value.as_bytes()).into())).collect()
    }

    /// Which of `caller`'s groups are to reach the recipient: all or none.
    pub fn told_groups(&self, caller: &Principal) -> Groups {
        let is_told = self.remote().is_some_and(|remote| remote.options.caller_token);
        caller.groups().filter(|_| is_told).cloned().unwrap_or_default()
    }

    pub fn controls(&self) -> &Controls {
        match self {
            Self::Agent(agent) => &agent.controls,
            Self::Endpoint(endpoint) => &endpoint.controls,
        }
    }

    fn remote(&self) -> Option<&Remote> {
        match self {
            Self::Agent(agent) => agent.remote.as_ref(),
            Self::Endpoint(endpoint) => Some(&endpoint.remote),
        }
    }

    fn profile(&self) -> Option<&Profile> {
        match self {
            Self::Agent(agent) => Some(&agent.profile),
            Self::Endpoint(endpoint) => endpoint.remote.profile.as_ref(),
        }
    }
}

fn require_extensions(profile: &Profile, asked_for: &[String]) -> Result<(), TaskError> {
    let missing = profile.extensions.iter().find(|extension| extension.required && !asked_for.contains(&extension.uri));
    missing.map_or(Ok(()), |extension| Err(TaskError::ExtensionRequired(extension.uri.clone())))
}
