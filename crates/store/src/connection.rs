//! Opening either database with the settings that the promises rest on.

use std::{
    fs::{File, TryLockError},
    io::Write,
    path::{Path, PathBuf},
};

use sea_orm::{
    ConnectOptions, DatabaseConnection, DatabaseTransaction, SqliteTransactionMode, TransactionOptions,
    TransactionTrait,
};
use secrecy::SecretString;
use sqlx::sqlite::SqliteJournalMode;
use uuid::Uuid;

use crate::{
    OpenError, StoreError,
    postgres::{self, in_time},
    schema,
    tuning::{ACQUIRE_TIMEOUT, CACHED_STATEMENTS, sqlite_pragmas},
};

/// Twice what SQLite needs for the index of an empty write-ahead log.
const ROOM_TO_OPEN: usize = 64 * 1024;

/// Which database to open: a SQLite file, or a PostgreSQL server.
#[derive(Clone, Debug)]
pub enum Database {
    Sqlite(PathBuf),
    /// The URL may hold a password.
    Postgres(SecretString),
}

/// Whether a database is opened to be read or to be written.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum AccessMode {
    Read,
    Write,
}

impl Database {
    /// Keeps servers off a SQLite database until the file is dropped.
    pub fn lock(&self) -> Result<Option<File>, OpenError> {
        match self {
            Self::Sqlite(path) => lock_beside(path).map(Some),
            Self::Postgres(_) => Ok(None),
        }
    }

    /// Opens one connection to a database that exists, which keeps the journal mode that it has.
    pub(crate) async fn connect_once(&self, access: AccessMode) -> Result<DatabaseConnection, OpenError> {
        let mut options = match self {
            Self::Sqlite(path) if !path.is_file() => return Err(OpenError::Missing(path.clone())),
            Self::Sqlite(path) => {
                let (path, mut options) = (path.clone(), ConnectOptions::new("sqlite:"));
                options.map_sqlx_sqlite_opts(move |sqlite| {
                    sqlite.filename(&path).read_only(access == AccessMode::Read).pragma("secure_delete", "on")
                });
                options
            }
            Self::Postgres(url) => postgres::checked_options(url).await?,
        };
        connect(options.acquire_timeout(ACQUIRE_TIMEOUT).sqlx_logging(false), 1).await
    }
}

/// A store's connections to its database.
pub(crate) struct ConnectionPools {
    pub reader: DatabaseConnection,
    /// A pool of its own, so that a burst of reads cannot hold up commits.
    pub writer: DatabaseConnection,
    /// The SQLite database that this process has locked, as a server does.
    pub locked_file: Option<PathBuf>,
    /// Tells this process's announcements from other replicas'.
    pub announcer: Uuid,
    lock: Option<File>,
}

impl ConnectionPools {
    pub async fn open(database: &Database) -> Result<Self, OpenError> {
        let (lock, mut options, writers, readers) = match database {
            Database::Sqlite(path) => (Some(lock_beside(path)?), sqlite(path), 1, 4),
            Database::Postgres(url) => (None, postgres::checked_options(url).await?, 4, 12),
        };
        options.acquire_timeout(ACQUIRE_TIMEOUT).sqlx_logging(false).test_before_acquire(false);

        let upgrader = connect(&options, 1).await?;
        schema::upgrade(&upgrader).await?;
        upgrader.close().await.map_err(OpenError::Connect)?;

        let (reader, writer) = (connect(&options, readers).await?, connect(&options, writers).await?);
        let locked_file = match database {
            Database::Sqlite(path) => Some(path.clone()),
            Database::Postgres(_) => None,
        };
        Ok(Self { reader, writer, locked_file, announcer: Uuid::new_v4(), lock })
    }

    pub async fn attach(database: &Database) -> Result<Self, OpenError> {
        let writer = database.connect_once(AccessMode::Write).await?;
        schema::require_latest(&writer).await?;
        let reader = database.connect_once(AccessMode::Read).await?;
        Ok(Self { reader, writer, locked_file: None, announcer: Uuid::new_v4(), lock: None })
    }

    /// How many connections there are for reading.
    pub fn readers(&self) -> usize {
        match self.reader.get_database_backend() {
            sea_orm::DbBackend::Postgres => {
                self.reader.get_postgres_connection_pool().options().get_max_connections() as usize
            }
            _ => self.reader.get_sqlite_connection_pool().options().get_max_connections() as usize,
        }
    }

    pub async fn begin(&self) -> Result<DatabaseTransaction, StoreError> {
        let options = TransactionOptions {
            sqlite_transaction_mode: Some(SqliteTransactionMode::Immediate),
            ..Default::default()
        };
        in_time(&self.writer, self.writer.begin_with_options(options)).await
    }

    pub async fn close(&self) -> Result<(), StoreError> {
        self.reader.close_by_ref().await?;
        Ok(self.writer.close_by_ref().await?)
    }

    /// Lets another process open a SQLite database, once every connection to it has been closed.
    pub fn unlock(&self) {
        if let Some(mut lock) = self.lock.as_ref() {
            // SQLite has just deleted the files beside the database, and cannot even read without making them again.
            // This keeps their room, should the disk fill up meanwhile: taking the lock empties its file.
            _ = lock.write_all(&vec![0; ROOM_TO_OPEN]);
            if let Err(error) = lock.unlock() {
                tracing::warn!(%error, "the database stays locked until this process ends");
            }
        }
    }
}

async fn connect(options: &ConnectOptions, connections: u32) -> Result<DatabaseConnection, OpenError> {
    let mut options = options.clone();
    options.max_connections(connections);
    sea_orm::Database::connect(options).await.map_err(OpenError::Connect)
}

fn sqlite(path: &Path) -> ConnectOptions {
    let path = path.to_owned();
    let mut options = ConnectOptions::new("sqlite:");
    options.map_sqlx_sqlite_opts(move |sqlite| {
        let sqlite = sqlite
            .filename(&path)
            .create_if_missing(true)
            .journal_mode(SqliteJournalMode::Wal)
            .statement_cache_capacity(CACHED_STATEMENTS);
        sqlite_pragmas().into_iter().fold(sqlite, |sqlite, (name, value)| sqlite.pragma(name, value))
    });
    options
}

fn lock_beside(database: &Path) -> Result<File, OpenError> {
    let path = database.with_added_extension("lock");
    let file = File::create(&path).map_err(|error| OpenError::Lock(path.clone(), error))?;
    match file.try_lock() {
        Ok(()) => Ok(file),
        Err(TryLockError::WouldBlock) => Err(OpenError::InUse(database.to_owned())),
        Err(TryLockError::Error(error)) => Err(OpenError::Lock(path, error)),
    }
}
