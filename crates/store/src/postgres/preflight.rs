//! Finding out at the start what would otherwise fail later, and obscurely.

use sea_orm::{DbErr, RuntimeErr};
use secrecy::{ExposeSecret, SecretString};
use sqlx::{
    Connection, PgConnection, Row,
    postgres::{PgConnectOptions, PgPoolOptions},
};
use tokio::time::timeout;

use super::{ANSWER_TIMEOUT, PING_TIMEOUT, url, with_defaults};
use crate::{OpenError, tuning::ACQUIRE_TIMEOUT};

/// Checks the URL, that the server answers, that each connection keeps its session, and that there is a schema to use.
pub(super) async fn preflight(url: &SecretString) -> Result<(), OpenError> {
    let options = with_defaults(url::parse(url.expose_secret()).map_err(unusable)?, url);
    // A pool, because that waits a moment for a server that is starting.
    let pool = PgPoolOptions::new().acquire_timeout(ACQUIRE_TIMEOUT).connect_lazy_with(options.clone());
    let mut connections = match tokio::try_join!(pool.acquire(), pool.acquire()) {
        Ok((first, second)) => [first.detach(), second.detach()],
        Err(error) => return Err(failed(&options, why_unreachable(&options).await.unwrap_or(error.to_string()))),
    };
    let problem = match timeout(ANSWER_TIMEOUT, find_problem(&mut connections)).await {
        Ok(found) => found.map_err(|error| failed(&options, error.to_string()))?,
        Err(_) => return Err(failed(&options, "no answer; if this is a pooler, its pool may be used up".into())),
    };
    for connection in connections {
        _ = timeout(PING_TIMEOUT, connection.close()).await;
    }
    problem.map_or(Ok(()), |problem| Err(unusable(problem)))
}

/// Prepares no statement, since a pooler may be sharing the session with others.
async fn find_problem(connections: &mut [PgConnection; 2]) -> Result<Option<&'static str>, sqlx::Error> {
    let mut sessions = [None; 2];
    // In this order a pooler gives itself away whether it hands out its latest session or each in turn.
    for index in [0, 0, 1, 1, 0] {
        let row = sqlx::raw_sql("SELECT pg_backend_pid(), current_schema() IS NULL")
            .fetch_one(&mut connections[index])
            .await?;
        let session: i32 = row.try_get(0)?;
        if *sessions[index].get_or_insert(session) != session || sessions[0] == sessions[1] {
            return Ok(Some(
                "it leads to a pooler in transaction or statement mode, and Postern needs LISTEN, prepared statements \
                 and settings of its own; use session mode (PgBouncer's `pool_mode = session`), or connect directly",
            ));
        }
        if row.try_get(1)? {
            return Ok(Some("no schema on its search_path exists and is open to this user; create one first"));
        }
    }
    Ok(None)
}

/// A pool retries a refused connection until its time is up, and then reports only the time.
async fn why_unreachable(options: &PgConnectOptions) -> Option<String> {
    match timeout(PING_TIMEOUT, PgConnection::connect_with(options)).await {
        Ok(outcome) => outcome.err().map(|error| error.to_string()),
        Err(_) => Some("no answer".into()),
    }
}

fn failed(options: &PgConnectOptions, cause: String) -> OpenError {
    OpenError::Connect(DbErr::Conn(RuntimeErr::Internal(format!(
        "{}:{}: {cause}",
        options.get_host(),
        options.get_port()
    ))))
}

fn unusable(problem: impl std::fmt::Display) -> OpenError {
    OpenError::Connect(DbErr::Conn(RuntimeErr::Internal(format!("database_url: {problem}"))))
}
