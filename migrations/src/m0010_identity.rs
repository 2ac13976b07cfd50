//! Groups, single sign-on, OAuth, end users, and who made each key.

use sea_orm_migration::{
    DbErr, MigrationTrait, SchemaManager,
    async_trait::async_trait,
    prelude::DeriveMigrationName,
    sea_orm::{ConnectionTrait, DbBackend},
};

#[derive(DeriveMigrationName)]
pub struct Migration;

#[async_trait]
impl MigrationTrait for Migration {
    async fn up(&self, manager: &SchemaManager) -> Result<(), DbErr> {
        let database = manager.get_connection();
        database.execute_unprepared(include_str!("m0010_identity.sql")).await?;
        // The audit log spells a key's id as text.
        let is_same_key = match manager.get_database_backend() {
            DbBackend::Postgres => "a.target = api_key.id::text",
            _ => "api_key.id = unhex(a.target, '-')",
        };
        let makers = "UPDATE api_key SET created_by = a.actor FROM audit_entry a WHERE a.action = 'key.create' AND";
        database.execute_unprepared(&format!("{makers} {is_same_key}")).await.map(drop)
    }
}
