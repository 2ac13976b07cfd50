//! The OAuth clients that admins register, for hosted callers that need an id and a secret.

use postern_directory::ClientTerms;
use postern_domain::{AgentName, Email, OAuthClient, OAuthClientId, Timestamp};
use secrecy::SecretString;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    Admin, Error, Page, PageRequest, TenantAdmin,
    input::{given, line},
    keys::{holder, reveal, user_or_agent},
};

/// With a `user` or an `agent`, it may use the client credentials grant, and then calls as that one.
#[derive(Debug, Deserialize, ToSchema)]
#[serde(deny_unknown_fields, expecting = "a client with a `name`")]
pub struct NewOAuthClient {
    /// Shown to those who are asked to consent.
    pub name: String,
    /// For the authorization code grant.
    #[serde(default)]
    pub redirect_uris: Vec<String>,
    #[schema(value_type = Option<String>)]
    pub user: Option<Email>,
    #[schema(value_type = Option<String>)]
    pub agent: Option<AgentName>,
}

#[derive(Debug, Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct OAuthClientChanges {
    #[serde(default, deserialize_with = "given")]
    #[schema(value_type = String)]
    pub name: Option<String>,
    /// Replaces the list.
    #[serde(default, deserialize_with = "given")]
    #[schema(value_type = Vec<String>)]
    pub redirect_uris: Option<Vec<String>>,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct OAuthClientView {
    #[schema(value_type = Uuid)]
    pub client_id: OAuthClientId,
    pub name: String,
    pub redirect_uris: Vec<String>,
    #[schema(value_type = Option<String>)]
    pub user: Option<Email>,
    #[schema(value_type = Option<String>)]
    pub agent: Option<AgentName>,
    #[schema(value_type = Option<String>)]
    pub created_by: Option<Email>,
    #[schema(value_type = String, format = DateTime)]
    pub created_at: Timestamp,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct CreatedOAuthClient {
    #[serde(flatten)]
    pub details: OAuthClientView,
    #[serde(serialize_with = "reveal")]
    #[schema(value_type = String)]
    pub client_secret: SecretString,
}

impl Admin {
    pub async fn oauth_clients(&self, admin: &TenantAdmin, page: &PageRequest) -> Result<Page<OAuthClientView>, Error> {
        let clients = self.directory.registered_oauth_clients(admin.tenant.id).await?;
        Ok(page.cursor()?.cut(clients, |client| client.id).map(Into::into))
    }

    pub async fn oauth_client(&self, admin: &TenantAdmin, id: OAuthClientId) -> Result<OAuthClientView, Error> {
        let client = self.directory.oauth_client(admin.tenant.id, id).await?;
        client.filter(|client| !client.is_dynamic).map(Into::into).ok_or(Error::NotFound("OAuth client"))
    }

    pub async fn create_oauth_client(
        &self,
        admin: &TenantAdmin,
        new: NewOAuthClient,
    ) -> Result<CreatedOAuthClient, Error> {
        check(Some(&new.name), Some(&new.redirect_uris))?;
        let holder = holder(new.user, new.agent)?;
        if let Some(holder) = &holder {
            self.require_keys_of(admin, holder).await?;
        }
        let terms = ClientTerms { name: new.name, redirect_uris: new.redirect_uris };
        let (client, client_secret) =
            self.directory.create_oauth_client(admin.tenant.id, &admin.actor, terms, holder).await?;
        Ok(CreatedOAuthClient { details: client.into(), client_secret })
    }

    pub async fn update_oauth_client(
        &self,
        admin: &TenantAdmin,
        id: OAuthClientId,
        OAuthClientChanges { name, redirect_uris }: OAuthClientChanges,
    ) -> Result<OAuthClientView, Error> {
        self.require_say_over_client(admin, id).await?;
        check(name.as_deref(), redirect_uris.as_deref())?;
        Ok(self.directory.update_oauth_client(admin.tenant.id, &admin.actor, id, name, redirect_uris).await?.into())
    }

    pub async fn delete_oauth_client(&self, admin: &TenantAdmin, id: OAuthClientId) -> Result<(), Error> {
        self.require_say_over_client(admin, id).await?;
        Ok(self.directory.delete_oauth_client(admin.tenant.id, &admin.actor, id).await?)
    }

    async fn require_say_over_client(&self, admin: &TenantAdmin, id: OAuthClientId) -> Result<(), Error> {
        match self.oauth_client(admin, id).await?.user {
            Some(email) => self.require_say_over(admin, &email).await,
            None => Ok(()),
        }
    }
}

fn check(name: Option<&str>, redirect_uris: Option<&[String]>) -> Result<(), Error> {
    name.map_or(Ok(()), |name| line("name", name))?;
    postern_oauth::check_redirect_uris(redirect_uris.unwrap_or_default())
        .map_err(|cause| Error::invalid("redirect_uris", cause))
}

impl From<OAuthClient> for OAuthClientView {
    fn from(OAuthClient { id, name, redirect_uris, holder, created_by, created_at, .. }: OAuthClient) -> Self {
        let (user, agent) = user_or_agent(holder);
        Self { client_id: id, name, redirect_uris, user, agent, created_by, created_at }
    }
}
