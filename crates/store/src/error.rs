//! How storage fails. The causes are for the log, never for a caller.

use std::{io, path::PathBuf, sync::Arc};

use sea_orm::DbErr;

/// Why a read or a write failed. Cloneable, because one failed commit answers everyone who shared it.
#[derive(Clone, Debug, thiserror::Error)]
pub enum StoreError {
    #[error("the database failed: {0}")]
    Database(Arc<DbErr>),
    #[error("a stored value cannot be read: {0}")]
    Corrupt(String),
    #[error("the database does not answer")]
    Silent,
    #[error("the database has been closed")]
    Closed,
}

impl StoreError {
    pub fn corrupt(cause: impl ToString) -> Self {
        Self::Corrupt(cause.to_string())
    }
}

impl From<DbErr> for StoreError {
    fn from(error: DbErr) -> Self {
        Self::Database(Arc::new(error))
    }
}

/// Why the database could not be opened.
#[derive(Debug, thiserror::Error)]
pub enum OpenError {
    #[error("another Postern process is using {0}; stop it, or use PostgreSQL for several replicas")]
    InUse(PathBuf),
    #[error("cannot lock {0}")]
    Lock(PathBuf, #[source] io::Error),
    #[error("cannot connect to the database: {0}")]
    Connect(DbErr),
    #[error("cannot bring the database's schema up to date: {0}")]
    Migrate(DbErr),
    #[error("there is no file {0}")]
    Missing(PathBuf),
    #[error("cannot read the database: {0}")]
    Read(DbErr),
    #[error("the database holds no data of Postern's")]
    Empty,
    #[error("the database is in an earlier release's format; start the server once, which upgrades it")]
    Older,
    #[error("a later release of Postern has upgraded the database; run that release, or restore an earlier backup")]
    Newer,
}
