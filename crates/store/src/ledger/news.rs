//! Telling other replicas what has just changed, over PostgreSQL's NOTIFY. News can be lost, so it only ever hastens
//! what polling would find.

use std::time::Duration;

use postern_domain::ReplicaId;
use sea_orm::{DbErr, RuntimeErr};
use sqlx::postgres::PgListener;
use uuid::Uuid;

use crate::{Store, StoreError, sql::Sql};

const CHANNEL: &str = "postern_tasks";
/// A payload must stay under 8,000 bytes.
const IDS_PER_NOTIFICATION: usize = 200;
/// A connection that has died silently says nothing either.
const LONGEST_SILENCE: Duration = Duration::from_secs(30);

/// What other replicas announce, from now on.
pub struct News {
    listener: PgListener,
    own: Uuid,
}

impl Store {
    /// Never part of a write transaction: one that notifies holds a cluster-wide lock until after its commit.
    pub async fn announce(&self, from: ReplicaId, changed: &[Uuid]) -> Result<(), StoreError> {
        for some in changed.chunks(IDS_PER_NOTIFICATION) {
            let ids: Vec<_> = [from.into()].iter().chain(some).map(Uuid::to_string).collect();
            let notify = Sql::new(self.reader(), "SELECT pg_notify(").bind("", CHANNEL).bind(", ", ids.join(" "));
            notify.push(")").execute().await?;
        }
        Ok(())
    }

    /// Only for a shared store.
    pub async fn news(&self, own: ReplicaId) -> Result<News, StoreError> {
        let mut listener =
            PgListener::connect_with(self.reader().get_postgres_connection_pool()).await.map_err(failed)?;
        listener.listen(CHANNEL).await.map_err(failed)?;
        Ok(News { listener, own: own.into() })
    }
}

impl News {
    /// The ids in the next announcement; none if the connection is gone or too quiet to trust.
    pub async fn next(&mut self) -> Result<Option<Vec<Uuid>>, StoreError> {
        loop {
            let Ok(received) = tokio::time::timeout(LONGEST_SILENCE, self.listener.try_recv()).await else {
                return Ok(None);
            };
            let Some(notification) = received.map_err(failed)? else { return Ok(None) };
            let mut ids = notification.payload().split(' ').filter_map(|id| id.parse().ok());
            if ids.next() != Some(self.own) {
                return Ok(Some(ids.collect()));
            }
        }
    }
}

fn failed(error: sqlx::Error) -> StoreError {
    DbErr::Conn(RuntimeErr::SqlxError(error.into())).into()
}
