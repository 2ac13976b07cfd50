//! OAuth grants.

use postern_domain::{AgentId, Email, Grant, GrantId, TenantId, Timestamp};
use sea_orm::{DatabaseExecutor, DatabaseTransaction, QueryResult, Value};
use uuid::Uuid;

use super::{
    Edit, Records, StoredToken,
    columns::{parsed, time},
    oauth_tokens,
};
use crate::{StoreError, TenantStore, sql::Sql};

/// A filter on grants. Every condition that is given must hold.
#[derive(Clone, Debug, Default)]
pub struct GrantFilter {
    pub person: Option<Email>,
    pub agent: Option<AgentId>,
    pub after: Option<GrantId>,
}

impl<'a> Records<'a> {
    /// Finds a grant, even if it has expired.
    pub async fn grant(&self, id: GrantId) -> Result<Option<Grant>, StoreError> {
        self.grants().bind(" AND g.id = ", Uuid::from(id)).first(read).await
    }

    /// The grants that people have consented to and that last beyond `now`, oldest first.
    pub async fn consents(&self, filter: &GrantFilter, now: Timestamp, limit: u32) -> Result<Vec<Grant>, StoreError> {
        self.grants()
            .bind(" AND g.redirect_host IS NOT NULL AND g.expires_at > ", now.timestamp_millis())
            .bind_some(" AND p.email = ", filter.person.as_ref().map(Email::as_str))
            .bind_some(" AND g.agent_id = ", filter.agent.map(Uuid::from))
            .bind_some(" AND g.id > ", filter.after.map(Uuid::from))
            .bind(" ORDER BY g.id LIMIT ", i64::from(limit))
            .all(read)
            .await
    }

    fn grants(&self) -> Sql<'_, DatabaseExecutor<'a>> {
        let select = "SELECT g.id, g.client_id, g.client_name, g.redirect_host, g.person_id, p.email, g.agent_id, \
            a.name, g.created_at, g.renewed_at, g.expires_at FROM oauth_grant g \
            LEFT JOIN person p ON p.id = g.person_id LEFT JOIN agent a ON a.id = g.agent_id";
        Sql::new(&self.database, select).bind(" WHERE g.tenant_id = ", Uuid::from(self.tenant))
    }
}

impl Edit {
    pub async fn add_grant(&self, grant: &Grant, code: &StoredToken) -> Result<(), StoreError> {
        insert(&self.transaction, self.tenant, grant, code).await
    }

    /// Deletes a grant with its tokens.
    pub async fn delete_grant(&self, id: GrantId) -> Result<(), StoreError> {
        let delete = Sql::new(&self.transaction, "DELETE FROM oauth_grant").bind(" WHERE id = ", Uuid::from(id));
        delete.bind(" AND tenant_id = ", Uuid::from(self.tenant)).execute().await.map(drop)
    }
}

impl TenantStore {
    /// Adds a grant for client credentials. This is no edit, so it invalidates no cache.
    pub async fn add_grant(&self, grant: &Grant, access_token: &StoredToken) -> Result<(), StoreError> {
        let transaction = self.begin().await?;
        insert(&transaction, self.tenant, grant, access_token).await?;
        Ok(transaction.commit().await?)
    }
}

async fn insert(
    transaction: &DatabaseTransaction,
    tenant: TenantId,
    grant: &Grant,
    first_token: &StoredToken,
) -> Result<(), StoreError> {
    let row: [Value; 11] = [
        Uuid::from(grant.id).into(),
        Uuid::from(tenant).into(),
        grant.client_id.as_str().into(),
        grant.client_id.parse::<Uuid>().ok().into(),
        grant.client_name.as_str().into(),
        grant.redirect_host.clone().into(),
        grant.person.as_ref().map(|(id, _)| Uuid::from(*id)).into(),
        grant.agent.as_ref().map(|(id, _)| Uuid::from(*id)).into(),
        grant.created_at.timestamp_millis().into(),
        grant.renewed_at.timestamp_millis().into(),
        grant.expires_at.timestamp_millis().into(),
    ];
    let insert = "INSERT INTO oauth_grant (id, tenant_id, client_id, registration, client_name, redirect_host, \
        person_id, agent_id, created_at, renewed_at, expires_at) VALUES";
    Sql::new(transaction, insert).rows([row]).execute().await?;
    oauth_tokens::insert(transaction, std::slice::from_ref(first_token)).await
}

fn read(row: &QueryResult) -> Result<Grant, StoreError> {
    let (id, text) =
        (|column| row.try_get_by::<Option<Uuid>, _>(column), |column| row.try_get_by::<Option<String>, _>(column));
    Ok(Grant {
        id: row.try_get_by::<Uuid, _>("id")?.into(),
        client_id: row.try_get_by("client_id")?,
        client_name: row.try_get_by("client_name")?,
        redirect_host: text("redirect_host")?,
        person: id("person_id")?.map(Into::into).zip(text("email")?.as_deref().map(parsed).transpose()?),
        agent: id("agent_id")?.map(Into::into).zip(text("name")?.as_deref().map(parsed).transpose()?),
        created_at: time(row.try_get_by("created_at")?)?,
        renewed_at: time(row.try_get_by("renewed_at")?)?,
        expires_at: time(row.try_get_by("expires_at")?)?,
    })
}
