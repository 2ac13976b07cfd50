//! From a request's credential to who is calling.

use std::{future::ready, sync::Arc};

use http::request::Parts;
use postern_directory::{Access, Credential, Grantee, is_issued_token};
use postern_domain::{Actor, Agent, AgentName, Caller, GrantId, KeyId, Person, Principal, Scope, Tenant, Timestamp};
use postern_modules::Off;
use postern_telemetry::TraceParent;
use uuid::Uuid;

use crate::{
    Door, DoorPath, Gate, Refusal, RequestId, Room,
    federated::{CredentialRejection, FederatedCaller},
    refusal::Denial,
    request::{bearer, client_address},
    rule,
};

/// A caller whose credential has been checked.
#[derive(Clone, Debug)]
pub struct Authenticated {
    pub(crate) tenant: Arc<Tenant>,
    pub(crate) a2a: Result<(), Off>,
    pub(crate) caller: Caller,
    pub(crate) proof: Proof,
    pub(crate) expires_at: Option<Timestamp>,
    pub(crate) request_id: RequestId,
    pub(crate) trace: Option<TraceParent>,
}

/// What must go on holding for as long as the request is open.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Proof {
    Own(IssuedCredential),
    /// The caller is an agent, and the credential is its owner's.
    Owners(IssuedCredential),
    /// Someone else vouched for the caller, or the request is long over.
    Keyless,
}

/// A credential that Postern has issued.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum IssuedCredential {
    Key(KeyId),
    /// A request that has begun holds for as long as its token's grant does.
    Grant {
        id: GrantId,
        connection: Uuid,
    },
}

/// A person with a manage token, or signed in to the console.
#[derive(Clone, Debug)]
pub struct Manager {
    pub tenant: Arc<Tenant>,
    pub person: Arc<Person>,
    pub actor: Actor,
}

impl Authenticated {
    pub fn caller(&self) -> &Caller {
        &self.caller
    }

    /// The tenant as it was when the request arrived.
    pub fn tenant(&self) -> &Arc<Tenant> {
        &self.tenant
    }

    /// The request's place in a trace, if it has one.
    pub fn trace(&self) -> Option<&TraceParent> {
        self.trace.as_ref()
    }

    /// Whether the caller showed an agent's key, or an access token that was granted to act as the agent.
    pub fn holds_agent_key(&self) -> bool {
        matches!((self.proof, &self.caller.principal), (Proof::Own(_), Principal::Agent { .. }))
    }

    /// The key that the caller showed, if it was one.
    pub fn key(&self) -> Option<KeyId> {
        match self.proof {
            Proof::Own(IssuedCredential::Key(key)) | Proof::Owners(IssuedCredential::Key(key)) => Some(key),
            _ => None,
        }
    }

    /// Tells one caller's clients apart: by their keys, or their OAuth grants.
    pub fn connection(&self) -> Option<Uuid> {
        match self.proof {
            Proof::Own(IssuedCredential::Grant { connection, .. })
            | Proof::Owners(IssuedCredential::Grant { connection, .. }) => Some(connection),
            _ => self.key().map(Uuid::from),
        }
    }

    /// The access rule, for filtering lists. To call the agent, ask [`Gate::admit`].
    pub fn may_call(&self, agent: &Agent, door: Door) -> bool {
        rule::may_send(&self.caller.principal, agent, door, self.a2a).is_ok()
    }
}

impl Gate {
    /// Authenticates a request at an A2A door, by a call key, an access token, a signature or an end user's JWT.
    /// `addressee` is the agent or endpoint that the URL names, for the record of a refusal.
    pub async fn authenticate(
        &self,
        request: &Parts,
        body: &[u8],
        addressee: Option<&str>,
    ) -> Result<Authenticated, Refusal> {
        self.authenticate_and(request, body, addressee, |who| ready(Ok(who))).await
    }

    /// The same, followed by `check`, which must have no effect but to refuse. A signature is recorded as used only
    /// after that, so a caller who is not admitted, or is over its rate, causes no write.
    pub async fn authenticate_and<T, F: Future<Output = Result<T, Refusal>>>(
        &self,
        request: &Parts,
        body: &[u8],
        addressee: Option<&str>,
        check: impl FnOnce(Authenticated) -> F,
    ) -> Result<T, Refusal> {
        let (tenant, request_id) = (self.tenant(request).await?, RequestId::of(request));
        let tenant_id = tenant.id;
        let record = |claimed: Option<&str>, refusal: Refusal| {
            self.directory.record_strangers_refusal(tenant_id, request_id.0, claimed, addressee, &refusal.to_string());
            refusal
        };
        let (who, replay_id) = match self.federated.authenticate(&tenant, request, body).await {
            Some(Ok(FederatedCaller { principal, expires_at, replay_id })) => {
                let who = self.vouched_for(principal, expires_at, tenant, request)?;
                let replay_id = replay_id.map(|id| (id, who.caller.to_string()));
                (who, replay_id)
            }
            Some(Err(CredentialRejection { claimed, refusal })) => return Err(record(claimed.as_deref(), refusal)),
            None => {
                let may_sign = self.modules.signed_identity(&tenant).is_ok();
                let who = self.key_holder(tenant, request, addressee).await.map_err(|refusal| match refusal {
                    Refusal::Unauthenticated if may_sign => Refusal::KeyOrSignatureNeeded,
                    other => other,
                });
                (who?, None)
            }
        };
        let checked = check(who).await?;
        if let Some((id, signer)) = replay_id {
            Box::pin(id.claim(&self.directory, tenant_id)).await.map_err(|refusal| record(Some(&signer), refusal))?;
        }
        Ok(checked)
    }

    /// Authenticates a request at the MCP door, by a call key, an access token or an end user's JWT.
    pub async fn authenticate_bearer(&self, request: &Parts) -> Result<Authenticated, Refusal> {
        let tenant = self.tenant(request).await?;
        match self.federated.authenticate_token(&tenant, request).await {
            Some(Ok(FederatedCaller { principal, expires_at, .. })) => {
                self.vouched_for(principal, expires_at, tenant, request)
            }
            Some(Err(CredentialRejection { claimed, refusal })) => {
                let (request_id, cause) = (RequestId::of(request).0, refusal.to_string());
                self.directory.record_strangers_refusal(tenant.id, request_id, claimed.as_deref(), None, &cause);
                Err(refusal)
            }
            None => self.key_holder(tenant, request, None).await,
        }
    }

    /// Authenticates a request only by what Postern has issued: call keys and access tokens.
    pub async fn authenticate_key(&self, request: &Parts) -> Result<Authenticated, Refusal> {
        self.key_holder(self.tenant(request).await?, request, None).await
    }

    fn vouched_for(
        &self,
        principal: Principal,
        expires_at: Timestamp,
        tenant: Arc<Tenant>,
        request: &Parts,
    ) -> Result<Authenticated, Refusal> {
        let caller = Caller { tenant: tenant.id, principal };
        Room::move_to(request, (&caller).into())?;
        Ok(Authenticated {
            a2a: self.modules.a2a(&tenant),
            tenant,
            caller,
            proof: Proof::Keyless,
            expires_at: Some(expires_at),
            request_id: RequestId::of(request),
            trace: request.extensions.get().cloned(),
        })
    }

    async fn access_token_holder(
        &self,
        tenant: Arc<Tenant>,
        request: &Parts,
        addressee: Option<&str>,
    ) -> Result<Authenticated, Refusal> {
        let request_id = RequestId::of(request);
        let access = self.presented_access(request).await?.filter(|access| access.grantee.caller.tenant == tenant.id);
        let (identity, refusal) = match access {
            Some(access) if access.resource().covers(DoorPath::of(request)) => {
                let trace = request.extensions.get().cloned();
                return Ok(Authenticated { trace, ..self.grantee_of(&access.grantee, tenant, request_id) });
            }
            Some(access) => (Some(access.grantee.caller.to_string()), Refusal::OtherResource),
            None => (None, Refusal::AccessEnded),
        };
        self.directory.record_refusal(tenant.id, request_id.0, identity.as_deref(), addressee, &refusal.to_string());
        Err(refusal)
    }

    async fn key_holder(
        &self,
        tenant: Arc<Tenant>,
        request: &Parts,
        addressee: Option<&str>,
    ) -> Result<Authenticated, Refusal> {
        if bearer(request).is_some_and(Access::is_token) {
            return self.access_token_holder(tenant, request, addressee).await;
        }
        let request_id = RequestId::of(request);
        let (identity, cause) = match self.presented_key(request).await?.filter(|key| key.caller.tenant == tenant.id) {
            Some(credential) if credential.key.scope == Scope::Call => {
                let trace = request.extensions.get().cloned();
                return Ok(Authenticated { trace, ..self.holder_of(&credential, tenant, request_id) });
            }
            Some(credential) => {
                (Some(credential.caller.to_string()), "a manage token was sent in place of a call key".into())
            }
            None => Box::pin(self.explain_bad_key(&tenant, request)).await,
        };
        self.directory.record_refusal(tenant.id, request_id.0, identity.as_deref(), addressee, &cause);
        Err(Refusal::Unauthenticated)
    }

    /// Authenticates a request by a manage token, and by nothing else.
    pub async fn manager(&self, request: &Parts) -> Result<Manager, Refusal> {
        // Any form will do, because the configured admin token is any secret.
        let credential = self.directory.present_token(bearer(request).ok_or(Refusal::Unauthenticated)?).await?;
        let tenant = self.tenant(request).await?;
        let credential = credential.filter(|key| key.caller.tenant == tenant.id).ok_or(Refusal::Unauthenticated)?;
        let (Scope::Manage, Principal::Person { id, .. }) = (credential.key.scope, &credential.caller.principal) else {
            return Err(Refusal::WrongScope);
        };
        let person = self.directory.person_by_id(tenant.id, *id).await?.ok_or(Refusal::Unauthenticated)?;
        let address = client_address(request);
        let actor = Actor { email: Some(person.email.clone()), key: Some(credential.key.id), address };
        Ok(Manager { tenant, person, actor })
    }

    /// The calling agent: an agent's key implies it, and a person names one of their own.
    pub async fn act_as(&self, who: &Authenticated, agent: Option<&AgentName>) -> Result<Authenticated, Refusal> {
        let acting = match (&who.caller.principal, agent) {
            (Principal::Agent { name, .. }, _) if agent.is_none_or(|agent| agent == name) => Ok(who.clone()),
            (_, Some(agent)) => owner_acting_as(who, self.directory.agent(who.tenant.id, agent).await?.as_deref()),
            (_, None) => Err(Refusal::NoActingAgent.into()),
        };
        acting.map_err(|denial| self.record(who, agent.map(AgentName::as_str), denial))
    }

    /// What cannot be a key of ours costs no lookup.
    pub(crate) async fn presented_key(&self, request: &Parts) -> Result<Option<Arc<Credential>>, Refusal> {
        match bearer(request).filter(|token| is_issued_token(token)) {
            Some(token) => Ok(self.directory.present_token(token).await?),
            None => Ok(None),
        }
    }

    pub(crate) async fn presented_access(&self, request: &Parts) -> Result<Option<Access>, Refusal> {
        match bearer(request).filter(|token| Access::is_token(token)) {
            Some(token) => Ok(self.directory.present_access_token(token).await?),
            None => Ok(None),
        }
    }

    pub(crate) fn grantee_of(&self, grantee: &Grantee, tenant: Arc<Tenant>, request_id: RequestId) -> Authenticated {
        Authenticated {
            a2a: self.modules.a2a(&tenant),
            tenant,
            caller: grantee.caller.clone(),
            proof: Proof::Own(IssuedCredential::Grant { id: grantee.grant, connection: grantee.connection }),
            expires_at: None,
            request_id,
            trace: None,
        }
    }

    pub(crate) fn holder_of(
        &self,
        credential: &Credential,
        tenant: Arc<Tenant>,
        request_id: RequestId,
    ) -> Authenticated {
        Authenticated {
            a2a: self.modules.a2a(&tenant),
            tenant,
            caller: credential.caller.clone(),
            proof: Proof::Own(IssuedCredential::Key(credential.key.id)),
            expires_at: credential.key.expires_at,
            request_id,
            trace: None,
        }
    }

    /// Notes a denial for the tenant's admins, and returns what the caller may know of it.
    pub(crate) fn record(&self, who: &Authenticated, target: Option<&str>, denial: Denial) -> Refusal {
        self.record_refused_call(who, target, &denial.cause());
        denial.refusal
    }
}

pub(crate) fn owner_acting_as(who: &Authenticated, agent: Option<&Agent>) -> Result<Authenticated, Denial> {
    match (who.proof, agent) {
        (Proof::Own(held), Some(agent)) if rule::owns(&who.caller.principal, agent) => Ok(Authenticated {
            caller: Caller { tenant: who.tenant.id, principal: agent.principal() },
            proof: Proof::Owners(held),
            ..who.clone()
        }),
        _ => Err(Refusal::NoActingAgent.because("the caller tried to act as an agent that is not theirs")),
    }
}
