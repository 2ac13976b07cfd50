//! One test's PostgreSQL database. Left to the end of a run, they would take gigabytes, and minutes to delete.

use std::thread;

use sqlx::{AssertSqlSafe, Connection, PgConnection};
use tokio::runtime::Builder;
use url::Url;
use uuid::Uuid;

pub struct Database {
    server: String,
    name: String,
}

impl Database {
    pub async fn create(server: String) -> Self {
        let name = format!("test_{}", Uuid::new_v4().simple());
        execute(&server, format!("CREATE DATABASE {name}")).await.unwrap();
        Self { server, name }
    }

    pub fn url(&self) -> String {
        let mut url = Url::parse(&self.server).unwrap();
        url.set_path(&self.name);
        url.into()
    }
}

impl Drop for Database {
    fn drop(&mut self) {
        let (server, statement) = (self.server.clone(), format!("DROP DATABASE {} WITH (FORCE)", self.name));
        // The test's own runtime is about to end.
        thread::spawn(move || {
            Builder::new_current_thread().enable_all().build().unwrap().block_on(execute(&server, statement))
        });
    }
}

async fn execute(server: &str, statement: String) -> sqlx::Result<()> {
    sqlx::raw_sql(AssertSqlSafe(statement)).execute(&mut PgConnection::connect(server).await?).await.map(drop)
}
