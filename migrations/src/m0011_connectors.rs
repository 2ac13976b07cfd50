//! Which replica has which connector.

use sea_orm_migration::{
    DbErr, MigrationTrait, SchemaManager, async_trait::async_trait, prelude::DeriveMigrationName,
    sea_orm::ConnectionTrait,
};

#[derive(DeriveMigrationName)]
pub struct Migration;

#[async_trait]
impl MigrationTrait for Migration {
    async fn up(&self, manager: &SchemaManager) -> Result<(), DbErr> {
        manager.get_connection().execute_unprepared(include_str!("m0011_connectors.sql")).await.map(drop)
    }
}
