//! From a task's target to its remote, and whether the tenant lets a call go there now.

use std::sync::Arc;

use postern_aauth::{Issuer, NotAnIssuer};
use postern_domain::{
    Agent, AgentName, Endpoint, Groups, Principal, Remote, RemoteAuth, Target, TargetKind, Tenant, TenantId, Timestamp,
};
use postern_egress::Forbidden;
use postern_inbound::Permit;
use postern_modules::Off;
use postern_store::StoreError;
use uuid::Uuid;

use crate::{
    Outbound,
    credentials::CallerStatement,
    known_remote::KnownRemote,
    link::{Link, Signing},
};

/// Why a call may not be made. The text is safe to show to the caller.
#[derive(Debug, thiserror::Error)]
pub enum Blocked {
    #[error(transparent)]
    Off(Off),
    #[error("the remote is no longer registered for this caller")]
    Gone,
    #[error("the backend that has this task has been removed")]
    BackendRemoved,
    #[error("the remote's URL is not allowed: {0}")]
    Forbidden(#[from] Forbidden),
    #[error("the remote takes signed calls, but {0}")]
    Signing(#[from] CannotSign),
    #[error("the database is unavailable")]
    Store(#[from] StoreError),
}

/// Why a call cannot be signed.
#[derive(Debug, thiserror::Error)]
pub enum CannotSign {
    #[error(transparent)]
    Off(Off),
    #[error(transparent)]
    PublicUrl(NotAnIssuer),
    #[error("only an agent's own key can sign as that agent")]
    NotTheAgentsKey,
    #[error("there is no agent @{0} to sign as")]
    NoSuchAgent(AgentName),
}

/// A target's remote, as the directory has it now.
pub(crate) struct RegisteredRemote {
    pub(crate) tenant: Arc<Tenant>,
    pub(crate) known: Arc<KnownRemote>,
    /// Absent for an `a2a` agent.
    endpoint: Option<Arc<Endpoint>>,
}

impl RegisteredRemote {
    pub(crate) fn is_open_to_nobody(&self) -> bool {
        self.endpoint.as_ref().is_some_and(|endpoint| endpoint.agents.as_ref().is_some_and(Vec::is_empty))
    }
}

impl Outbound {
    /// Lets the ledger refuse a call to an endpoint before it becomes a task. The runner checks again before it sends.
    pub async fn check(&self, permit: &Permit) -> Result<(), Blocked> {
        if permit.target().kind != TargetKind::Endpoint {
            return Ok(());
        }
        let agent = match &permit.caller().principal {
            Principal::Agent { name, .. } => Some(name),
            _ => None,
        };
        let registration = self.registration(permit.caller().tenant, permit.target()).await?;
        self.require_open(&registration, agent)?;
        let link = self.link(&registration, agent.filter(|_| permit.holds_agent_key())).await?;
        Ok(link.http.check_resolved(&link.known.route.url).await?)
    }

    pub(crate) async fn registration(&self, tenant: TenantId, target: &Target) -> Result<RegisteredRemote, Blocked> {
        let (directory, id) = (&self.0.directory, Uuid::from(target.id));
        let tenant = directory.tenant(tenant).await?.ok_or(Blocked::Gone)?;
        if target.kind == TargetKind::Endpoint {
            let endpoint = directory.endpoint_by_id(tenant.id, id.into()).await?.ok_or(Blocked::Gone)?;
            let known = self.known_remote(target, &endpoint.remote, endpoint.updated_at);
            return Ok(RegisteredRemote { tenant, known, endpoint: Some(endpoint) });
        }
        match directory.agent_by_id(tenant.id, id.into()).await?.as_deref() {
            Some(Agent { remote: Some(remote), updated_at, .. }) => {
                Ok(RegisteredRemote { tenant, known: self.known_remote(target, remote, *updated_at), endpoint: None })
            }
            _ => Err(Blocked::Gone),
        }
    }

    /// What was learnt about a remote lasts until it is saved again, or its card says otherwise how to call it.
    fn known_remote(&self, target: &Target, remote: &Remote, updated_at: Timestamp) -> Arc<KnownRemote> {
        let known = match self.0.known_remotes.get(&target.id) {
            Some((_, known)) if known.remote.card != remote.card => known.followed_by(remote.clone()),
            Some((since, known)) if since == updated_at => return known,
            _ => Arc::new(KnownRemote::new(remote.clone())),
        };
        self.0.known_remotes.insert(target.id, (updated_at, known.clone()));
        known
    }

    /// Whether anything new may be sent. A task that the remote already has is followed regardless.
    pub(crate) fn require_open(
        &self,
        registration: &RegisteredRemote,
        agent: Option<&AgentName>,
    ) -> Result<(), Blocked> {
        self.0.modules.a2a(&registration.tenant).map_err(Blocked::Off)?;
        let Some(endpoint) = &registration.endpoint else { return Ok(()) };
        self.0.modules.outbound(&registration.tenant).map_err(Blocked::Off)?;
        agent.is_none_or(|agent| endpoint.is_open_to(agent)).then_some(()).ok_or(Blocked::Gone)
    }

    /// Makes the link for calls to a registered remote. `key_holder` is the agent whose own key made the call, if one
    /// did.
    pub(crate) async fn link(
        &self,
        registration: &RegisteredRemote,
        key_holder: Option<&AgentName>,
    ) -> Result<Link, Blocked> {
        let RegisteredRemote { tenant, known, .. } = registration;
        let mut link = Link::new(self, tenant, known.clone());
        if matches!(known.remote.auth, RemoteAuth::Aauth | RemoteAuth::AauthAs { .. }) {
            let issuer = self.issuer(tenant)?;
            let identity = match &known.remote.auth {
                RemoteAuth::AauthAs { agent } if self.0.directory.agent(tenant.id, agent).await?.is_none() => {
                    return Err(CannotSign::NoSuchAgent(agent.clone()).into());
                }
                RemoteAuth::AauthAs { agent } => issuer.identity(agent),
                _ => issuer.identity(key_holder.ok_or(CannotSign::NotTheAgentsKey)?),
            };
            link.signing = Some(Signing { identity, keys: self.0.directory.signing_keys(tenant.id).await? });
        }
        Ok(link)
    }

    /// What tokens say of the caller, or `None` unless the remote takes caller tokens.
    pub(crate) async fn caller_statement(
        &self,
        RegisteredRemote { tenant, known, .. }: &RegisteredRemote,
        target: &Target,
        caller: &str,
        groups: Groups,
    ) -> Result<Option<CallerStatement>, Blocked> {
        if !known.remote.options.caller_token {
            return Ok(None);
        }
        let keys = self.0.directory.signing_keys(tenant.id).await?;
        Ok(Some(CallerStatement::new(tenant, target, caller, groups, keys)))
    }

    pub(crate) fn issuer(&self, tenant: &Tenant) -> Result<Issuer, CannotSign> {
        self.0.modules.signed_identity(tenant).map_err(CannotSign::Off)?;
        Issuer::at(&tenant.public_url).map_err(CannotSign::PublicUrl)
    }
}
