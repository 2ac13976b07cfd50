//! Telling other replicas what has just changed, over PostgreSQL's NOTIFY. A notification can be lost, so it only
//! ever hastens what polling would find.

use std::time::Duration;

use sea_orm::{DbErr, RuntimeErr};
use sqlx::{
    Executor,
    postgres::{PgListener, PgPoolOptions},
};
use tokio::time::timeout;
use uuid::Uuid;

use crate::{Store, StoreError, sql::Sql};

/// A payload must stay under 8,000 bytes.
const IDS_PER_NOTIFICATION: usize = 200;
/// A connection that has died silently says nothing either, so after this long it is asked, and has as long to answer.
const LONGEST_SILENCE: Duration = Duration::from_secs(5);

/// What a notification between replicas is about.
#[derive(Clone, Copy)]
pub enum Topic {
    /// The ids are of tasks and mailboxes.
    Tasks,
    /// The ids are of tenants.
    Directory,
}

impl Topic {
    fn channel(self) -> &'static str {
        match self {
            Self::Tasks => "postern_tasks",
            Self::Directory => "postern_directory",
        }
    }
}

/// A connection that receives what other replicas announce, by PostgreSQL's LISTEN.
pub struct NotificationListener {
    listener: PgListener,
    own: Uuid,
}

impl Store {
    /// Tells other replicas which ids have changed. Never part of a write transaction: one that notifies holds a
    /// cluster-wide lock until after its commit.
    pub async fn announce(&self, topic: Topic, changed: &[Uuid]) -> Result<(), StoreError> {
        for some in changed.chunks(IDS_PER_NOTIFICATION) {
            let ids: Vec<_> = [self.0.connections.announcer].iter().chain(some).map(Uuid::to_string).collect();
            let notify =
                Sql::new(self.reader(), "SELECT pg_notify(").bind("", topic.channel()).bind(", ", ids.join(" "));
            notify.push(")").execute().await?;
        }
        Ok(())
    }

    /// The former name of [`Self::listen`].
    #[deprecated(note = "use `listen`")]
    pub async fn news(&self, topic: Topic) -> Result<NotificationListener, StoreError> {
        self.listen(topic).await
    }

    /// Starts listening to what other replicas announce on `topic`. Only for a shared store.
    pub async fn listen(&self, topic: Topic) -> Result<NotificationListener, StoreError> {
        // A pool of its own: a listener that is dropped waits for the server, however dead, before it lets go.
        let options = self.reader().get_postgres_connection_pool().connect_options();
        let pool = PgPoolOptions::new().max_connections(1).connect_lazy_with((*options).clone());
        let mut listener = promptly(PgListener::connect_with(&pool)).await?;
        listener.eager_reconnect(false);
        promptly(listener.listen(topic.channel())).await?;
        Ok(NotificationListener { listener, own: self.0.connections.announcer })
    }
}

impl NotificationListener {
    /// The ids in the next announcement; none if the connection is gone.
    pub async fn next(&mut self) -> Result<Option<Vec<Uuid>>, StoreError> {
        loop {
            let Ok(received) = timeout(LONGEST_SILENCE, self.listener.try_recv()).await else {
                promptly(self.listener.execute("SELECT 1")).await?;
                continue;
            };
            let Some(notification) = received.map_err(failed)? else { return Ok(None) };
            let mut ids = notification.payload().split(' ').filter_map(|id| id.parse().ok());
            if ids.next() != Some(self.own) {
                return Ok(Some(ids.collect()));
            }
        }
    }
}

async fn promptly<T>(exchange: impl Future<Output = Result<T, sqlx::Error>>) -> Result<T, StoreError> {
    let answer = timeout(LONGEST_SILENCE, exchange).await;
    answer.unwrap_or_else(|silence| Err(std::io::Error::from(silence).into())).map_err(failed)
}

fn failed(error: sqlx::Error) -> StoreError {
    DbErr::Conn(RuntimeErr::SqlxError(error.into())).into()
}
