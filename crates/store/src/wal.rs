//! Keeping SQLite's write-ahead log short. It grows with large commits, and for as long as any reader, such as a backup,
//! is behind.

use std::{path::Path, time::Duration};

use sqlx::{ConnectOptions, Connection, sqlite::SqliteConnectOptions};
use tokio::{fs, time::sleep};

use crate::Store;

/// In steady use the log is 32 MiB.
pub(crate) const MAX_WAL_BYTES: u64 = 48 << 20;
const CHECK_EVERY: Duration = Duration::from_secs(5);
/// Writes wait for as long as a checkpoint waits for readers.
const READERS_WAIT: Duration = Duration::from_millis(100);

impl Store {
    /// Copies the log's pages to the database beside the writer, which would otherwise do that inside a later commit.
    /// Does nothing while another copy is under way. Only for a store that is not shared.
    pub(crate) async fn copy_wal(&self) {
        // The second takes what was written during the first, so that the writer can start the log afresh.
        const TWICE: &str = "PRAGMA wal_checkpoint(PASSIVE); PRAGMA wal_checkpoint(PASSIVE)";
        _ = sqlx::raw_sql(TWICE).execute(self.reader().get_sqlite_connection_pool()).await;
    }

    /// Empties a log that has grown too large. SQLite alone cuts it back only at a write that finds no reader, which an
    /// idle server and a very busy one both lack. Never returns; only for a store that is not shared.
    pub async fn trim_wal(self) {
        let options = self.reader().get_sqlite_connection_pool().connect_options();
        let mut wal = options.get_filename().as_os_str().to_owned();
        wal.push("-wal");
        loop {
            sleep(CHECK_EVERY).await;
            if fs::metadata(&wal).await.is_ok_and(|wal| wal.len() > MAX_WAL_BYTES)
                && let Err(error) = checkpoint(options.get_filename()).await
            {
                tracing::warn!(%error, "the database's write-ahead log cannot be emptied");
            }
        }
    }
}

/// Leaves the log as it is if a reader still needs it.
async fn checkpoint(database: &Path) -> Result<(), sqlx::Error> {
    let mut connection = SqliteConnectOptions::new().filename(database).busy_timeout(READERS_WAIT).connect().await?;
    // The first does the copying, and holds up no write.
    sqlx::raw_sql("PRAGMA wal_checkpoint(PASSIVE); PRAGMA wal_checkpoint(TRUNCATE)").execute(&mut connection).await?;
    connection.close().await
}
