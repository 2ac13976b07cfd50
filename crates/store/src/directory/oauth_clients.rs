//! OAuth clients, known by the digests of their secrets.

use postern_domain::{Email, Holder, OAuthClient, OAuthClientId, TenantId};
use sea_orm::{DatabaseExecutor, DatabaseTransaction, QueryResult, Value};
use uuid::Uuid;

use super::{
    Edit, Records,
    columns::{from_json, parsed, time, to_json},
};
use crate::{StoreError, TenantStore, sql::Sql};

impl<'a> Records<'a> {
    pub async fn oauth_client(&self, id: OAuthClientId) -> Result<Option<OAuthClient>, StoreError> {
        self.oauth_clients().bind(" AND id = ", Uuid::from(id)).first(read).await
    }

    /// The OAuth clients that admins have registered, oldest first.
    pub async fn registered_oauth_clients(&self) -> Result<Vec<OAuthClient>, StoreError> {
        self.oauth_clients().bind(" AND is_dynamic = ", false).push(" ORDER BY id").all(read).await
    }

    fn oauth_clients(&self) -> Sql<'_, DatabaseExecutor<'a>> {
        let select = "SELECT id, name, redirect_uris, is_dynamic, secret_digest, person, agent, created_by, \
            created_at FROM oauth_client";
        Sql::new(&self.database, select).bind(" WHERE tenant_id = ", Uuid::from(self.tenant))
    }
}

impl Edit {
    /// Adds or updates an OAuth client. Of one that exists, only the name and the redirects change.
    pub async fn save_oauth_client(&self, client: &OAuthClient) -> Result<(), StoreError> {
        save(&self.transaction, self.tenant, client).await
    }

    /// Deletes an OAuth client with its grants.
    pub async fn delete_oauth_client(&self, id: OAuthClientId) -> Result<(), StoreError> {
        let delete = Sql::new(&self.transaction, "DELETE FROM oauth_client").bind(" WHERE id = ", Uuid::from(id));
        delete.bind(" AND tenant_id = ", Uuid::from(self.tenant)).execute().await.map(drop)
    }
}

impl TenantStore {
    /// Adds a client that has registered itself. This is no edit. Of the dynamic clients before the newest `kept`, it
    /// deletes those that hold no grant.
    pub async fn add_dynamic_client(&self, client: &OAuthClient, kept: u32) -> Result<(), StoreError> {
        let (transaction, tenant) = (self.begin().await?, Uuid::from(self.tenant));
        save(&transaction, self.tenant, client).await?;
        Sql::new(&transaction, "DELETE FROM oauth_client")
            .bind(" WHERE is_dynamic AND tenant_id = ", tenant)
            .bind(" AND id <= (SELECT id FROM oauth_client WHERE is_dynamic = true AND tenant_id = ", tenant)
            .bind(" ORDER BY id DESC LIMIT 1 OFFSET ", i64::from(kept))
            .push(") AND NOT EXISTS (SELECT 1 FROM oauth_grant WHERE registration = oauth_client.id)")
            .execute()
            .await?;
        Ok(transaction.commit().await?)
    }
}

async fn save(transaction: &DatabaseTransaction, tenant: TenantId, client: &OAuthClient) -> Result<(), StoreError> {
    let (person, agent) = match &client.holder {
        Some(Holder::Person(email)) => (Some(email.to_string()), None),
        Some(Holder::Agent(name)) => (None, Some(name.to_string())),
        None => (None, None),
    };
    let row: [Value; 10] = [
        Uuid::from(client.id).into(),
        Uuid::from(tenant).into(),
        client.name.as_str().into(),
        to_json(&client.redirect_uris)?.into(),
        client.is_dynamic.into(),
        client.secret_digest.clone().into(),
        person.into(),
        agent.into(),
        client.created_by.as_ref().map(Email::to_string).into(),
        client.created_at.timestamp_millis().into(),
    ];
    let insert = "INSERT INTO oauth_client (id, tenant_id, name, redirect_uris, is_dynamic, secret_digest, person, \
        agent, created_by, created_at) VALUES";
    let replace = " ON CONFLICT (id) DO UPDATE SET name = excluded.name, redirect_uris = excluded.redirect_uris";
    Sql::new(transaction, insert).rows([row]).push(replace).execute().await.map(drop)
}

fn read(row: &QueryResult) -> Result<OAuthClient, StoreError> {
    let optional = |column| row.try_get_by::<Option<String>, _>(column);
    let person = optional("person")?.as_deref().map(parsed).transpose()?.map(Holder::Person);
    let agent = optional("agent")?.as_deref().map(parsed).transpose()?.map(Holder::Agent);
    Ok(OAuthClient {
        id: row.try_get_by::<Uuid, _>("id")?.into(),
        name: row.try_get_by("name")?,
        redirect_uris: from_json(&row.try_get_by::<String, _>("redirect_uris")?)?,
        is_dynamic: row.try_get_by("is_dynamic")?,
        secret_digest: row.try_get_by("secret_digest")?,
        holder: person.or(agent),
        created_by: optional("created_by")?.as_deref().map(parsed).transpose()?,
        created_at: time(row.try_get_by("created_at")?)?,
    })
}
