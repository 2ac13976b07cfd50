//! Keeping data, and getting rid of it: retention, backups, the master key, recovery and released formats.

mod backups;
mod formats;
mod other_releases;
mod recovery;
mod retention;
mod rotation;
mod sample;

use std::{path::PathBuf, time::Duration};

use sqlx::{AssertSqlSafe, Connection, SqliteConnection, sqlite::SqliteConnectOptions};
use tokio::process::Command;

use crate::support::{Outcome, Site, postern, run, unique};

const DAY: Duration = Duration::from_secs(24 * 3600);

/// A command in the shell of the server at `site`.
pub fn local(site: &Site, arguments: &[&str]) -> Command {
    let mut command = postern(site.folder.path(), arguments);
    command.args(["--config", "postern.toml"]);
    command
}

/// Also how tests look into a database of either kind.
struct Backup(PathBuf);

impl Backup {
    async fn of(site: &Site) -> Self {
        let name = unique("backup");
        run(&mut local(site, &["backup", &name])).await.success();
        Self(site.folder.path().join(name))
    }

    async fn restore_at(&self, site: &Site) -> Outcome {
        run(local(site, &["restore"]).arg(&self.0)).await
    }

    /// The one column, of text, that `sql` gives.
    async fn query(&self, sql: &str) -> Vec<String> {
        let mut file = SqliteConnection::connect_with(&SqliteConnectOptions::new().filename(&self.0)).await.unwrap();
        let rows = sqlx::query_scalar(AssertSqlSafe(sql)).fetch_all(&mut file).await.unwrap();
        file.close().await.unwrap();
        rows
    }

    /// `rows` is a table, with any condition.
    async fn count(&self, rows: &str) -> usize {
        self.query(&format!("SELECT '' FROM {rows}")).await.len()
    }
}
