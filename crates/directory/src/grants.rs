//! OAuth grants, and issuing their codes and tokens. Making or ending a grant is a change; a new token is none.

use chrono::TimeDelta;
use postern_domain::{Actor, Agent, AgentName, Email, Grant, GrantId, Holder, OAuthClient, Resource, TenantId};
use postern_store::{
    StoreError,
    directory::{GrantFilter, StoredToken, TokenKind},
};
use secrecy::{ExposeSecret, SecretString};
use serde_json::{Value, json};

use crate::{
    ChangeError, Directory,
    audit::{AuditEvent, Audited},
    change::AuditedEdit,
    features::OAUTH,
    token::{self, ACCESS_TOKEN, CODE, REFRESH_TOKEN},
};

const CODE_LIFE: TimeDelta = TimeDelta::minutes(5);
const ACCESS_TOKEN_LIFE: TimeDelta = TimeDelta::hours(1);
/// A grant that is not used for so long ends.
const REFRESH_TOKEN_LIFE: TimeDelta = TimeDelta::days(30);
/// Clients refresh in parallel with one token, up to a minute or so apart.
const REFRESH_GRACE: TimeDelta = TimeDelta::minutes(2);
/// For how long a second use of a code or a refresh token is noticed.
const SPENT_TOKEN_LIFE: TimeDelta = TimeDelta::days(7);
/// Per person. Some clients ask anew with each connection, so the least recently renewed makes way.
const MAX_GRANTS: usize = 100;

/// What a person has agreed to.
#[derive(Debug)]
pub struct Consent {
    pub person: Email,
    /// One of theirs, if the client is to call as that.
    pub agent: Option<AgentName>,
    pub client_id: String,
    pub client_name: String,
    pub redirect_host: String,
    /// As the request gave it, if it did.
    pub redirect_uri: Option<String>,
    pub challenge: Option<String>,
    pub resource: Resource,
}

/// The tokens that a client is issued under a grant.
#[derive(Debug)]
pub struct Tokens {
    pub access_token: SecretString,
    pub refresh_token: Option<SecretString>,
    /// Of the access token.
    pub life: TimeDelta,
}

impl Directory {
    pub async fn grant(&self, tenant: TenantId, id: GrantId) -> Result<Option<Grant>, StoreError> {
        self.records(tenant).grant(id).await
    }

    /// The grants that people have consented to, oldest first.
    pub async fn grants(&self, tenant: TenantId, filter: &GrantFilter, limit: u32) -> Result<Vec<Grant>, StoreError> {
        self.records(tenant).consents(filter, self.inner.clock.now(), limit).await
    }

    /// Makes the grant, and returns the code for its first tokens.
    pub async fn consent(
        &self,
        tenant: TenantId,
        actor: &Actor,
        consent: Consent,
    ) -> Result<SecretString, ChangeError> {
        let change = self.begin(tenant, actor).await?;
        change.require(OAUTH)?;
        let person = Some(change.person(&consent.person).await?).filter(|person| !person.disabled);
        let person = person.ok_or(ChangeError::NotFound("user"))?;
        let agent = match &consent.agent {
            Some(name) => Some(change.agent(name).await?),
            None => None,
        };
        if agent.as_ref().is_some_and(|agent| agent.owner != person.email) {
            return Err(ChangeError::NotFound("agent"));
        }
        let held =
            change.consents(GrantFilter { person: Some(person.email.clone()), ..GrantFilter::default() }).await?;
        if let Some(stalest) = held.iter().min_by_key(|grant| grant.renewed_at).filter(|_| held.len() >= MAX_GRANTS) {
            change.end_grant(stalest).await?;
        }
        let grant = Grant {
            id: GrantId::generate(),
            client_id: consent.client_id,
            client_name: consent.client_name,
            redirect_host: Some(consent.redirect_host),
            person: Some((person.id, person.email)),
            agent: agent.as_ref().map(|agent| (agent.id, agent.name.clone())),
            created_at: change.now,
            renewed_at: change.now,
            expires_at: change.now + CODE_LIFE,
        };
        let (code, stored) = self.new_token(tenant, grant.id, TokenKind::Code, consent.resource);
        let stored = StoredToken { redirect_uri: consent.redirect_uri, challenge: consent.challenge, ..stored };
        change.edit.add_grant(&grant, &stored).await?;
        change.audit(AuditEvent::Created(&(&grant, agent.as_ref()))).await?;
        self.commit(change).await?;
        Ok(code)
    }

    /// Issues tokens to a client that has proved itself, and calls as its holder. `None` if it has none.
    pub async fn grant_to_client(
        &self,
        tenant: TenantId,
        client: &OAuthClient,
        resource: Resource,
    ) -> Result<Option<Tokens>, StoreError> {
        let records = self.records(tenant);
        let (person, agent) = match &client.holder {
            Some(Holder::Person(email)) => (records.person(email).await?.map(|it| (it.id, it.email)), None),
            Some(Holder::Agent(name)) => (None, records.agent(name).await?.map(|it| (it.id, it.name))),
            None => (None, None),
        };
        if person.is_none() && agent.is_none() {
            return Ok(None);
        }
        let (id, now) = (GrantId::generate(), self.inner.clock.now());
        let (access_token, stored) = self.new_token(tenant, id, TokenKind::Access, resource);
        let grant = Grant {
            id,
            client_id: client.id.to_string(),
            client_name: client.name.clone(),
            redirect_host: None,
            person,
            agent,
            created_at: now,
            renewed_at: now,
            expires_at: stored.expires_at,
        };
        self.inner.store.tenant(tenant).add_grant(&grant, &stored).await?;
        Ok(Some(Tokens { access_token, refresh_token: None, life: ACCESS_TOKEN_LIFE }))
    }

    /// A code or a token of this tenant's that has not expired, with its grant. It may have been used.
    pub async fn find_grant(&self, tenant: TenantId, secret: &str) -> Result<Option<(StoredToken, Grant)>, StoreError> {
        let found = self.inner.store.find_oauth_token(&token::digest(secret)).await?;
        let Some(token) = found.filter(|token| token.tenant == tenant && self.inner.clock.now() < token.expires_at)
        else {
            return Ok(None);
        };
        Ok(self.grant(tenant, token.grant).await?.map(|grant| (token, grant)))
    }

    /// Whether using this refresh token now would end its grant.
    pub fn is_past_grace(&self, token: &StoredToken) -> bool {
        token.used_at.is_some_and(|used_at| used_at <= self.inner.clock.now() - REFRESH_GRACE)
    }

    /// Gives new tokens for a code or a refresh token; the access token is for `resource`. `None` if that one has been
    /// used already, which ends its grant: one of its two users has stolen it.
    pub async fn exchange_token(&self, spent: &StoredToken, resource: Resource) -> Result<Option<Tokens>, ChangeError> {
        let (tenant, now) = (spent.tenant, self.inner.clock.now());
        let (access_token, access) = self.new_token(tenant, spent.grant, TokenKind::Access, resource);
        let (refresh_token, refresh) = self.new_token(tenant, spent.grant, TokenKind::Refresh, spent.resource.clone());
        let reusable_since = (spent.kind == TokenKind::Refresh).then(|| now - REFRESH_GRACE);
        let store = self.inner.store.tenant(tenant);
        if store.exchange_oauth_token(spent, &[access, refresh], now, reusable_since, now + SPENT_TOKEN_LIFE).await? {
            return Ok(Some(Tokens { access_token, refresh_token: Some(refresh_token), life: ACCESS_TOKEN_LIFE }));
        }
        tracing::warn!(%tenant, grant = %spent.grant, "an OAuth code or refresh token was used twice, so its grant ends");
        self.end_grant(tenant, &Actor::default(), spent.grant).await.map(|()| None)
    }

    /// Ends a grant, unless it has ended already.
    pub async fn end_grant(&self, tenant: TenantId, actor: &Actor, id: GrantId) -> Result<(), ChangeError> {
        let change = self.begin(tenant, actor).await?;
        let Some(grant) = change.records().grant(id).await? else { return Ok(()) };
        change.end_grant(&grant).await?;
        self.commit(change).await.map(drop)
    }

    fn new_token(
        &self,
        tenant: TenantId,
        grant: GrantId,
        kind: TokenKind,
        resource: Resource,
    ) -> (SecretString, StoredToken) {
        let (prefix, life) = match kind {
            TokenKind::Code => (CODE, CODE_LIFE),
            TokenKind::Access => (ACCESS_TOKEN, ACCESS_TOKEN_LIFE),
            TokenKind::Refresh => (REFRESH_TOKEN, REFRESH_TOKEN_LIFE),
        };
        let secret = token::issue_with(prefix);
        let stored = StoredToken {
            digest: token::digest(secret.expose_secret()).into(),
            tenant,
            grant,
            kind,
            resource,
            redirect_uri: None,
            challenge: None,
            used_at: None,
            expires_at: self.inner.clock.now() + life,
        };
        (secret, stored)
    }
}

impl AuditedEdit<'_> {
    /// Ends the grants that match `filter`. Each gets its own entry in the audit log.
    pub async fn end_grants(&self, filter: GrantFilter) -> Result<(), ChangeError> {
        for grant in self.consents(filter).await? {
            self.end_grant(&grant).await?;
        }
        Ok(())
    }

    async fn consents(&self, filter: GrantFilter) -> Result<Vec<Grant>, StoreError> {
        self.records().consents(&filter, self.now, u32::MAX).await
    }

    async fn end_grant(&self, grant: &Grant) -> Result<(), ChangeError> {
        let agent = match &grant.agent {
            Some((id, _)) => self.records().agent_by_id(*id).await?,
            None => None,
        };
        self.edit.delete_grant(grant.id).await?;
        self.audit(AuditEvent::Deleted(&(grant, agent.as_ref()))).await
    }
}

/// With the agent that its client calls as, if it does.
impl Audited for (&Grant, Option<&Agent>) {
    const KIND: &'static str = "grant";

    fn target(&self) -> String {
        self.0.id.to_string()
    }

    fn values(&self) -> Value {
        let Grant { client_id, client_name, redirect_host, person, agent, .. } = self.0;
        json!({
            "client_id": client_id,
            "client_name": client_name,
            "redirect_host": redirect_host,
            "user": person.as_ref().map(|(_, email)| email),
            "agent": agent.as_ref().map(|(_, name)| name),
        })
    }

    fn agent(&self) -> Option<&Agent> {
        self.1
    }
}
