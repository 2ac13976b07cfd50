//! A database's format, which is how many migrations it has had, and bringing it up to date.

use postern_migrations::Migrator;
use sea_orm::{
    ConnectionTrait, DatabaseConnection, DatabaseTransaction, DbBackend, DbErr, EntityTrait, RuntimeErr,
    TransactionTrait,
};
use sea_orm_migration::{MigratorTrait, SchemaManager, seaql_migrations};

use crate::OpenError;

pub(crate) const MIGRATIONS_TABLE: &str = "seaql_migrations";
/// Any number, as long as every replica uses the same one.
const MIGRATION_LOCK: i64 = 0x0070_6f73_7465_726e;
const DEADLOCK_DETECTED: &str = "40P01";
const DEADLOCK_RETRIES: usize = 5;

/// The format that this build writes.
pub(crate) fn latest_format() -> usize {
    Migrator::migrations().len()
}

/// Replicas of the last release go on working meanwhile, and may lock the same tables in another order.
pub(crate) async fn upgrade(database: &DatabaseConnection) -> Result<(), OpenError> {
    for _ in 0..DEADLOCK_RETRIES {
        match migrate(database).await {
            Err(OpenError::Migrate(error)) if is_deadlock(&error) => {}
            outcome => return outcome,
        }
    }
    migrate(database).await
}

fn is_deadlock(error: &DbErr) -> bool {
    let (DbErr::Exec(RuntimeErr::SqlxError(cause)) | DbErr::Query(RuntimeErr::SqlxError(cause))) = error else {
        return false;
    };
    cause.as_database_error().and_then(|cause| cause.code()).is_some_and(|code| code == DEADLOCK_DETECTED)
}

/// In one transaction, so that a crash leaves the old schema whole.
async fn migrate(database: &DatabaseConnection) -> Result<(), OpenError> {
    let transaction = begin_in_turn(database).await.map_err(OpenError::Migrate)?;
    // Asked first, so that a database that takes no writes can be opened.
    if format_of(&transaction).await? < Migrator::migrations().len() {
        Migrator::up(&transaction, None).await.map_err(OpenError::Migrate)?;
    }
    transaction.commit().await.map_err(OpenError::Migrate)
}

pub(crate) async fn require_latest(database: &DatabaseConnection) -> Result<(), OpenError> {
    match format_of(&database.begin().await.map_err(OpenError::Read)?).await? {
        0 => Err(OpenError::Empty),
        format if format < latest_format() => Err(OpenError::Older),
        _ => Ok(()),
    }
}

/// Replicas that start together take turns, for as long as a migration takes.
pub(crate) async fn begin_in_turn(database: &DatabaseConnection) -> Result<DatabaseTransaction, DbErr> {
    let transaction = database.begin().await?;
    if transaction.get_database_backend() == DbBackend::Postgres {
        let take_turn = format!("SET LOCAL statement_timeout = 0; SELECT pg_advisory_xact_lock({MIGRATION_LOCK})");
        transaction.execute_unprepared(&take_turn).await?;
    }
    Ok(transaction)
}

/// The database's format, which is zero if Postern has never used it. Refuses a format that this build does not know.
pub(crate) async fn format_of(database: &DatabaseTransaction) -> Result<usize, OpenError> {
    if !SchemaManager::new(database).has_table(MIGRATIONS_TABLE).await.map_err(OpenError::Read)? {
        return Ok(0);
    }
    let format = seaql_migrations::Entity::find().all(database).await.map_err(OpenError::Read)?.len();
    if format > latest_format() { Err(OpenError::Newer) } else { Ok(format) }
}
