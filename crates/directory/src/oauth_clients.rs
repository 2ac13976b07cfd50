//! OAuth clients: those that an admin registers, and those that register themselves.

use postern_domain::{Actor, Agent, Holder, OAuthClient, OAuthClientId, TenantId};
use postern_store::StoreError;
use secrecy::{ExposeSecret, SecretString};
use serde_json::{Value, json};

use crate::{
    ChangeError, Directory,
    audit::{AuditEvent, Audited},
    change::AuditedEdit,
    features::OAUTH,
    token::{self, CLIENT_SECRET},
};

/// Per tenant.
const MAX_REGISTERED_CLIENTS: usize = 1_000;
/// Per tenant, beside those that hold a grant. Strangers register them, so the oldest make way.
const MAX_DYNAMIC_CLIENTS: u32 = 5_000;

/// What can be changed about a client.
#[derive(Clone, Debug)]
pub struct ClientTerms {
    pub name: String,
    pub redirect_uris: Vec<String>,
}

impl Directory {
    pub async fn oauth_client(&self, tenant: TenantId, id: OAuthClientId) -> Result<Option<OAuthClient>, StoreError> {
        self.records(tenant).oauth_client(id).await
    }

    /// The OAuth clients that admins have registered, oldest first.
    pub async fn registered_oauth_clients(&self, tenant: TenantId) -> Result<Vec<OAuthClient>, StoreError> {
        self.records(tenant).registered_oauth_clients().await
    }

    /// Registers an OAuth client. The secret cannot be had again.
    pub async fn create_oauth_client(
        &self,
        tenant: TenantId,
        actor: &Actor,
        terms: ClientTerms,
        holder: Option<Holder>,
    ) -> Result<(OAuthClient, SecretString), ChangeError> {
        let change = self.begin(tenant, actor).await?;
        change.require(OAUTH)?;
        if change.records().registered_oauth_clients().await?.len() >= MAX_REGISTERED_CLIENTS {
            return Err(ChangeError::invalid(format!("a tenant may have {MAX_REGISTERED_CLIENTS} OAuth clients")));
        }
        if let Some(Holder::Person(email)) = &holder
            && change.person(email).await?.disabled
        {
            return Err(ChangeError::invalid(format!("{email} is disabled; enable the account first")));
        }
        let (secret, created_by) = (token::issue_with(CLIENT_SECRET), actor.email.clone());
        let client = OAuthClient { is_dynamic: false, holder, created_by, ..self.new_client(terms, Some(&secret)) };
        let agent = change.agent_behind(&client).await?;
        change.edit.save_oauth_client(&client).await?;
        change.audit(AuditEvent::Created(&(&client, agent.as_ref()))).await?;
        self.commit(change).await?;
        Ok((client, secret))
    }

    /// A registration gives no access, so it is no change, and is not audited.
    pub async fn register_dynamic_client(
        &self,
        tenant: TenantId,
        terms: ClientTerms,
        is_confidential: bool,
    ) -> Result<(OAuthClient, Option<SecretString>), ChangeError> {
        self.inner.store.compatibility().require(OAUTH)?;
        let secret = is_confidential.then(|| token::issue_with(CLIENT_SECRET));
        let client = self.new_client(terms, secret.as_ref());
        self.inner.store.tenant(tenant).add_dynamic_client(&client, MAX_DYNAMIC_CLIENTS).await?;
        Ok((client, secret))
    }

    pub async fn update_oauth_client(
        &self,
        tenant: TenantId,
        actor: &Actor,
        id: OAuthClientId,
        name: Option<String>,
        redirect_uris: Option<Vec<String>>,
    ) -> Result<OAuthClient, ChangeError> {
        let change = self.begin(tenant, actor).await?;
        let before = change.records().oauth_client(id).await?.ok_or(ChangeError::NotFound("OAuth client"))?;
        let (name, redirect_uris) =
            (name.unwrap_or(before.name.clone()), redirect_uris.unwrap_or(before.redirect_uris.clone()));
        let (after, agent) =
            (OAuthClient { name, redirect_uris, ..before.clone() }, change.agent_behind(&before).await?);
        change.edit.save_oauth_client(&after).await?;
        change
            .audit(AuditEvent::Updated { before: &(&before, agent.as_ref()), after: &(&after, agent.as_ref()) })
            .await?;
        self.commit(change).await?;
        Ok(after)
    }

    /// Deletes an OAuth client with its grants.
    pub async fn delete_oauth_client(
        &self,
        tenant: TenantId,
        actor: &Actor,
        id: OAuthClientId,
    ) -> Result<(), ChangeError> {
        let change = self.begin(tenant, actor).await?;
        change.delete_oauth_clients(|client| client.id == id).await?;
        self.commit(change).await.map(drop)
    }

    fn new_client(
        &self,
        ClientTerms { name, redirect_uris }: ClientTerms,
        secret: Option<&SecretString>,
    ) -> OAuthClient {
        OAuthClient {
            id: OAuthClientId::generate(),
            name,
            redirect_uris,
            is_dynamic: true,
            secret_digest: secret.map(|secret| token::digest(secret.expose_secret()).into()),
            holder: None,
            created_by: None,
            created_at: self.inner.clock.now(),
        }
    }
}

/// Compares digests, so the time that it takes tells nothing about the secret.
pub fn has_secret(client: &OAuthClient, secret: &str) -> bool {
    client.secret_digest.as_deref() == Some(&token::digest(secret)[..])
}

impl AuditedEdit<'_> {
    /// Deletes some of the OAuth clients that admins have registered.
    pub async fn delete_oauth_clients(&self, which: impl Fn(&OAuthClient) -> bool) -> Result<(), ChangeError> {
        for client in self.records().registered_oauth_clients().await? {
            if which(&client) {
                self.edit.delete_oauth_client(client.id).await?;
                self.audit(AuditEvent::Deleted(&(&client, self.agent_behind(&client).await?.as_ref()))).await?;
            }
        }
        Ok(())
    }

    async fn agent_behind(&self, client: &OAuthClient) -> Result<Option<Agent>, ChangeError> {
        match &client.holder {
            Some(Holder::Agent(name)) => self.agent(name).await.map(Some),
            _ => Ok(None),
        }
    }
}

/// With the agent that it calls as, if it does.
impl Audited for (&OAuthClient, Option<&Agent>) {
    const KIND: &'static str = "oauth_client";

    fn target(&self) -> String {
        self.0.id.to_string()
    }

    fn values(&self) -> Value {
        json!({"name": self.0.name, "redirect_uris": self.0.redirect_uris, "holder": self.0.holder})
    }

    fn agent(&self) -> Option<&Agent> {
        self.1
    }
}
