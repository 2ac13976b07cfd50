//! Storage on SQLite or PostgreSQL. The only user of sea-orm: entities and connections stay in here, and a tenant's
//! data is reached through its [`TenantStore`].

mod alerts;
mod certificates;
mod compatibility;
mod connection;
mod deletions;
pub mod directory;
mod error;
mod health;
pub mod json;
pub mod ledger;
mod notifications;
mod postgres;
mod schema;
mod sql;
mod tuning;
pub mod upkeep;
mod wal;

use std::sync::Arc;

use parking_lot::RwLock;
use postern_domain::TenantId;
use postern_supervisor::Supervisor;
use sea_orm::{DatabaseConnection, DatabaseTransaction, DbBackend};
use tokio::sync::Mutex;

pub use crate::{
    alerts::{Alert, AlertEvent},
    certificates::{CertificateRow, IssuedCertificate},
    compatibility::{Compatibility, Feature, UpgradePending},
    connection::Database,
    deletions::{Deleted, Deletion},
    error::{OpenError, StoreError},
    health::{Backlog, Condition},
    notifications::{NotificationListener, Topic},
};
use crate::{
    connection::ConnectionPools,
    health::Health,
    ledger::{DatabaseLimiter, Loader, Writer},
};

/// The former name of [`NotificationListener`].
#[deprecated(note = "use `NotificationListener`")]
pub type News = NotificationListener;

/// A handle to the database.
#[derive(Clone)]
pub struct Store(Arc<StoreParts>);

/// What the clones of a store share.
struct StoreParts {
    connections: Arc<ConnectionPools>,
    writer: Writer,
    loader: Loader,
    limiter: DatabaseLimiter,
    health: Health,
    compatibility: RwLock<Compatibility>,
    supervisor: Supervisor,
    /// Edits wait here, so that a burst of them does not hold the connections that tasks are written on.
    edits: Arc<Mutex<()>>,
}

/// A handle to one tenant's data.
#[derive(Clone)]
pub struct TenantStore {
    store: Store,
    tenant: TenantId,
}

impl Store {
    /// Connects, and brings the schema up to date.
    pub async fn open(database: &Database) -> Result<Self, OpenError> {
        ConnectionPools::open(database).await.map(Self::on)
    }

    /// Opens the database for a command that works beside a running server: creates, locks and upgrades nothing.
    pub async fn attach(database: &Database) -> Result<Self, OpenError> {
        ConnectionPools::attach(database).await.map(Self::on)
    }

    fn on(connections: ConnectionPools) -> Self {
        let limiter = DatabaseLimiter::new(connections.readers());
        let (connections, supervisor) = (Arc::new(connections), Supervisor::default());
        Self(Arc::new(StoreParts {
            writer: Writer::start(connections.clone(), &supervisor),
            loader: Loader::start(connections.clone(), &supervisor),
            connections,
            supervisor,
            limiter,
            health: Health::default(),
            compatibility: RwLock::default(),
            edits: Arc::default(),
        }))
    }

    pub fn tenant(&self, tenant: TenantId) -> TenantStore {
        TenantStore { store: self.clone(), tenant }
    }

    /// Runs the store's own background loops, and those of everything that is built on it.
    pub fn supervisor(&self) -> &Supervisor {
        &self.0.supervisor
    }

    /// Whether other replicas may be writing too. On SQLite a file lock rules that out.
    pub fn is_shared(&self) -> bool {
        self.reader().get_database_backend() == DbBackend::Postgres
    }

    /// Every clone fails from here on, and another process may open the database.
    pub async fn close(&self) -> Result<(), StoreError> {
        self.0.connections.close().await?;
        self.0.writer.close().await;
        self.0.connections.unlock();
        Ok(())
    }

    fn reader(&self) -> &DatabaseConnection {
        &self.0.connections.reader
    }

    /// On SQLite this holds the only writing connection: keep it brief, and never across a network call.
    async fn begin(&self) -> Result<DatabaseTransaction, StoreError> {
        self.0.connections.begin().await
    }
}

impl TenantStore {
    fn reader(&self) -> &DatabaseConnection {
        self.store.reader()
    }

    async fn begin(&self) -> Result<DatabaseTransaction, StoreError> {
        self.store.begin().await
    }
}
