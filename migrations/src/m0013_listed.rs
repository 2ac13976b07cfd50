//! Which agents are in their tenant's public catalog.

use sea_orm_migration::{
    DbErr, MigrationTrait, SchemaManager, async_trait::async_trait, prelude::DeriveMigrationName,
    sea_orm::ConnectionTrait,
};

#[derive(DeriveMigrationName)]
pub struct Migration;

#[async_trait]
impl MigrationTrait for Migration {
    async fn up(&self, manager: &SchemaManager) -> Result<(), DbErr> {
        let add_column = "ALTER TABLE agent ADD COLUMN listed boolean NOT NULL DEFAULT false";
        manager.get_connection().execute_unprepared(add_column).await.map(drop)
    }
}
