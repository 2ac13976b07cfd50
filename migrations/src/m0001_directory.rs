//! Tenants, people, keys, agents, endpoints and the audit log.

use sea_orm_migration::{DbErr, MigrationTrait, SchemaManager, async_trait::async_trait, prelude::DeriveMigrationName};

#[derive(DeriveMigrationName)]
pub struct Migration;

#[async_trait]
impl MigrationTrait for Migration {
    async fn up(&self, _manager: &SchemaManager) -> Result<(), DbErr> {
        Ok(())
    }
}
