//! The identity provider's users who have called, each under the id that their tasks are stored with.

use postern_domain::{CallerId, EndUser, EndUserName, Groups, Subject, Timestamp};
use sea_orm::{DatabaseConnection, QueryResult, Value};
use uuid::Uuid;

use super::columns::{from_json, parsed, time, to_json};
use crate::{StoreError, TenantStore, sql::Sql};

impl TenantStore {
    /// Finds an end user, with the time at which they were last saved.
    pub async fn end_user(&self, subject: &Subject) -> Result<Option<(EndUser, Timestamp)>, StoreError> {
        let found = self.end_users().bind(" AND issuer = ", &*subject.issuer).bind(" AND subject = ", &*subject.id);
        found.first(|row| Ok((read(row)?, time(row.try_get_by("seen_at")?)?))).await
    }

    pub async fn end_user_by_id(&self, id: &CallerId) -> Result<Option<(EndUser, Subject)>, StoreError> {
        let subject = |row: &QueryResult| -> Result<Subject, StoreError> {
            Ok(Subject { issuer: row.try_get_by("issuer")?, id: row.try_get_by("subject")? })
        };
        self.end_users().bind(" AND caller_id = ", id.as_str()).first(|row| Ok((read(row)?, subject(row)?))).await
    }

    /// All who go by `name`, the latest seen first.
    pub async fn end_users_named(&self, name: &EndUserName) -> Result<Vec<EndUser>, StoreError> {
        self.end_users().bind(" AND name = ", name.to_string()).push(" ORDER BY seen_at DESC").all(read).await
    }

    /// Adds an end user, unless the subject has a row or another has that id.
    pub async fn add_end_user(&self, subject: &Subject, user: &EndUser, now: Timestamp) -> Result<(), StoreError> {
        let row: [Value; 7] = [
            Uuid::from(self.tenant).into(),
            subject.issuer.as_str().into(),
            subject.id.as_str().into(),
            user.id.as_str().into(),
            user.name.to_string().into(),
            to_json(&user.groups)?.into(),
            now.timestamp_millis().into(),
        ];
        let insert = "INSERT INTO end_user (tenant_id, issuer, subject, caller_id, name, group_names, seen_at) VALUES";
        let insert = Sql::new(&self.store.0.connections.writer, insert).rows([row]);
        insert.push(" ON CONFLICT DO NOTHING").execute().await.map(drop)
    }

    pub async fn update_end_user(&self, user: &EndUser, now: Timestamp) -> Result<(), StoreError> {
        Sql::new(&self.store.0.connections.writer, "UPDATE end_user")
            .bind(" SET name = ", user.name.to_string())
            .bind(", group_names = ", to_json(&user.groups)?)
            .bind(", seen_at = ", now.timestamp_millis())
            .bind(" WHERE tenant_id = ", Uuid::from(self.tenant))
            .bind(" AND caller_id = ", user.id.as_str())
            .execute()
            .await
            .map(drop)
    }

    fn end_users(&self) -> Sql<'_, DatabaseConnection> {
        Sql::new(self.reader(), "SELECT issuer, subject, caller_id, name, group_names, seen_at FROM end_user")
            .bind(" WHERE tenant_id = ", Uuid::from(self.tenant))
    }
}

fn read(row: &QueryResult) -> Result<EndUser, StoreError> {
    let text = |column| row.try_get_by::<String, _>(column);
    let groups: Groups = from_json(&text("group_names")?)?;
    Ok(EndUser { id: text("caller_id")?.into(), name: parsed(&text("name")?)?, groups })
}
