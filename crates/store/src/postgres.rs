//! What a database across a network needs. After a failover the old server may vanish without closing its
//! connections, and nothing but a deadline of our own ends the wait for it.

use std::time::Duration;

use sea_orm::{ConnectOptions, ConnectionTrait, DatabaseConnection, DbBackend, DbErr, RuntimeErr};
use secrecy::{ExposeSecret, SecretString};
use sqlx::{Connection, PgConnection, postgres::PgConnectOptions};
use tokio::time::timeout;

use crate::{StoreError, connection::CACHED_STATEMENTS};

const ANSWER_TIMEOUT: Duration = Duration::from_secs(10);
const PING_TIMEOUT: Duration = Duration::from_secs(2);
/// A connection that was in use a moment ago is not tested again.
const TRUSTED_IDLE: Duration = Duration::from_secs(1);

const SETTINGS: [(&str, &str); 2] = [
    ("statement_timeout", "30s"),
    // A replica that is paused in mid-commit holds up the others' writes to those rows for this long.
    ("idle_in_transaction_session_timeout", "5s"),
];

pub(crate) fn options(url: &SecretString) -> ConnectOptions {
    let mut options = ConnectOptions::new(url.expose_secret());
    options.map_sqlx_postgres_opts(|postgres| {
        postgres.application_name("postern").statement_cache_capacity(CACHED_STATEMENTS).options(SETTINGS)
    });
    // The pool's own tests have no deadline, so a dead connection would keep its place for good.
    options.map_sqlx_postgres_pool_opts(|pool| {
        pool.after_release(|connection, _| Box::pin(ping(connection))).before_acquire(|connection, metadata| {
            Box::pin(async move { if metadata.idle_for < TRUSTED_IDLE { Ok(true) } else { ping(connection).await } })
        })
    });
    options
}

async fn ping(connection: &mut PgConnection) -> Result<bool, sqlx::Error> {
    timeout(PING_TIMEOUT, connection.ping()).await.map_err(std::io::Error::from)?.map(|()| true)
}

/// A pool retries a refused connection until its time is up, and then reports only the time.
pub(crate) async fn why_unreachable(url: &str) -> Option<DbErr> {
    let options: PgConnectOptions = url.parse().ok()?;
    let cause = match timeout(PING_TIMEOUT, PgConnection::connect_with(&options)).await {
        Ok(outcome) => outcome.err()?.to_string(),
        Err(_) => "no answer".into(),
    };
    Some(DbErr::Conn(RuntimeErr::Internal(format!("{}:{}: {cause}", options.get_host(), options.get_port()))))
}

/// A session stays read-only if it began so, and stays with a primary that has since become a standby. One that a brief
/// outage broke is still trusted.
pub(crate) fn close_idle_sessions(database: &DatabaseConnection) {
    let pool = database.get_postgres_connection_pool();
    for mut session in (0..pool.num_idle()).filter_map(|_| pool.try_acquire()) {
        session.close_on_drop();
    }
}

/// Gives up on an exchange that PostgreSQL does not answer. A write that is given up on may still take effect.
pub(crate) async fn in_time<T>(
    database: &impl ConnectionTrait,
    exchange: impl Future<Output = Result<T, DbErr>>,
) -> Result<T, StoreError> {
    if database.get_database_backend() != DbBackend::Postgres {
        return Ok(exchange.await?);
    }
    let silent = || DbErr::Conn(RuntimeErr::Internal(format!("no answer in {ANSWER_TIMEOUT:?}")));
    Ok(timeout(ANSWER_TIMEOUT, exchange).await.map_err(|_| silent())??)
}
