//! What a database across a network needs. After a failover the old server may vanish without closing its
//! connections, and nothing but a deadline of our own ends the wait for it.

mod preflight;
mod url;

use std::time::Duration;

use sea_orm::{ConnectOptions, ConnectionTrait, DatabaseConnection, DbBackend, DbErr, RuntimeErr};
use secrecy::{ExposeSecret, SecretString};
use sqlx::{Connection, Executor, PgConnection, postgres::PgConnectOptions};
use tokio::time::timeout;

use self::preflight::preflight;
use crate::{OpenError, StoreError, tuning::CACHED_STATEMENTS};

const ANSWER_TIMEOUT: Duration = Duration::from_secs(10);
const PING_TIMEOUT: Duration = Duration::from_secs(2);
/// A connection that was in use a moment ago is not tested again.
const TRUSTED_IDLE: Duration = Duration::from_secs(1);

/// Run on each connection, since a pooler refuses settings in the greeting. One that the URL's `options` names stays.
/// A replica that is paused in mid-commit holds up the others' writes for the second of these times.
const SETTINGS: &str = "
    SELECT set_config(name, wanted, false) FROM pg_settings
    JOIN (VALUES ('statement_timeout', '30s'), ('idle_in_transaction_session_timeout', '5s')) AS ours (name, wanted)
        USING (name)
    WHERE source <> 'client'";

/// How to connect, once the server has been found fit for use.
pub(crate) async fn checked_options(url: &SecretString) -> Result<ConnectOptions, OpenError> {
    preflight(url).await?;
    let (url, mut options) = (url.clone(), ConnectOptions::new(url.expose_secret()));
    options.map_sqlx_postgres_opts(move |postgres| with_defaults(postgres, &url));
    // The pool's own tests have no deadline, so a dead connection would keep its place for good.
    options.map_sqlx_postgres_pool_opts(|pool| {
        let pool = pool.after_connect(|connection, _| Box::pin(async { connection.execute(SETTINGS).await.map(drop) }));
        pool.after_release(|connection, _| {
            // Or each connection would keep buffers of the largest content that it has ever carried.
            connection.shrink_buffers();
            Box::pin(ping(connection))
        })
        .before_acquire(|connection, metadata| {
            Box::pin(async move { if metadata.idle_for < TRUSTED_IDLE { Ok(true) } else { ping(connection).await } })
        })
    });
    Ok(options)
}

fn with_defaults(mut options: PgConnectOptions, url: &SecretString) -> PgConnectOptions {
    if options.get_application_name().is_none() {
        options = options.application_name("postern");
    }
    if !url::has_parameter(url.expose_secret(), url::STATEMENT_CACHE) {
        options = options.statement_cache_capacity(CACHED_STATEMENTS);
    }
    // PgBouncer refuses a connection that sets this, and no column holds a float.
    options.extra_float_digits(None)
}

async fn ping(connection: &mut PgConnection) -> Result<bool, sqlx::Error> {
    timeout(PING_TIMEOUT, connection.ping()).await.map_err(std::io::Error::from)?.map(|()| true)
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
