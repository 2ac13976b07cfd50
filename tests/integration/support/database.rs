//! A site's database behind its server's back, for what no door can bring about or show.

use sqlx::{Connection, PgConnection, SqliteConnection};

use super::Site;

impl Site {
    pub async fn sqlite(&self) -> SqliteConnection {
        SqliteConnection::connect(&format!("sqlite:{}", self.data_dir().join("postern.db").display())).await.unwrap()
    }

    /// The one value that `query` selects.
    pub async fn number(&self, query: &'static str) -> Option<i64> {
        match self.database_url() {
            Some(url) => sqlx::query_scalar(query).fetch_one(&mut PgConnection::connect(url).await.unwrap()).await,
            None => sqlx::query_scalar(query).fetch_one(&mut self.sqlite().await).await,
        }
        .unwrap()
    }

    /// Makes every insert and update in `table` fail, or lets them through again.
    pub async fn refuse_writes(&self, table: &str, refuses: bool) {
        let trigger = |write| {
            format!("CREATE TRIGGER no_{write} BEFORE {write} ON {table} BEGIN SELECT RAISE(ABORT, 'full'); END;")
        };
        let statements = match (self.database_url(), refuses) {
            (Some(_), true) => format!("ALTER TABLE {table} ADD CONSTRAINT is_full CHECK (false) NOT VALID"),
            (Some(_), false) => format!("ALTER TABLE {table} DROP CONSTRAINT is_full"),
            (None, true) => ["insert", "update"].map(trigger).concat(),
            (None, false) => "DROP TRIGGER no_insert; DROP TRIGGER no_update".into(),
        };
        self.sql(&statements).await;
    }
}
