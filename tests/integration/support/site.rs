//! What outlives a server's restart: its folder, port, database and configuration.

use std::{env, fs, path::PathBuf, sync::Arc};

use figment::{
    Figment,
    providers::{Format, Serialized, Toml},
};
use sqlx::{AssertSqlSafe, Connection, PgConnection, SqliteConnection, sqlite::SqliteConnectOptions};
use tempfile::TempDir;
use url::Url;

use super::{Admin, Port, postgres::Database};

pub const ADMIN_TOKEN: &str = "test-admin-token-0123456789abcdefghij";
pub const MASTER_KEY: &str = "AAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8=";

const POSTGRES_URL: &str = "TEST_POSTGRES_URL";

pub fn on_postgres() -> bool {
    env::var_os(POSTGRES_URL).is_some()
}

pub struct Site {
    pub folder: TempDir,
    pub port: Port,
    /// For a server in a process of its own.
    pub variables: Vec<(String, String)>,
    config: toml::Table,
    /// On PostgreSQL. Its replicas share it.
    database: Option<Arc<Database>>,
}

impl Site {
    /// Loopback is allowed and rates are unlimited, unless the TOML in `overrides` says otherwise.
    pub async fn new(port: Port, overrides: &str) -> Self {
        let config = toml::toml! {
            admin_token = ADMIN_TOKEN
            master_key = MASTER_KEY
            [egress]
            allow_networks = ["127.0.0.0/8"]
            webhook_networks = ["127.0.0.0/8"]
            [limits]
            requests_per_second = 0
        };
        let mut site = Self::empty(port, config);
        if let Ok(server) = env::var(POSTGRES_URL) {
            let database = Database::create(server).await;
            site.config.insert("database_url".into(), database.url().into());
            site.database = Some(Arc::new(database));
        }
        site.configure(overrides);
        site
    }

    /// Another site on the same PostgreSQL database.
    pub fn replica(&self, overrides: &str) -> Self {
        assert!(on_postgres(), "replicas need PostgreSQL");
        let mut site = Self { database: self.database.clone(), ..Self::empty(Port::reserve(), self.config.clone()) };
        site.configure(overrides);
        site
    }

    fn empty(port: Port, mut config: toml::Table) -> Self {
        let folder = TempDir::new().unwrap();
        config.insert("listen".into(), port.address.to_string().into());
        config.insert("data_dir".into(), folder.path().join("data").to_str().unwrap().into());
        Self { folder, port, variables: Vec::new(), config, database: None }
    }

    /// Lays the TOML in `overrides` over the configuration, for the next start.
    pub fn configure(&mut self, overrides: &str) {
        let layers = Figment::from(Serialized::defaults(&self.config)).merge(Toml::string(overrides));
        self.config = layers.extract().unwrap();
        fs::write(self.config_file(), self.config.to_string()).unwrap();
    }

    /// Takes a top-level key out of the configuration.
    pub fn without(mut self, key: &str) -> Self {
        self.config.remove(key);
        self.configure("");
        self
    }

    pub fn database_url(&self) -> Option<&str> {
        self.config.get("database_url")?.as_str()
    }

    /// Runs a statement in the database, behind the server's back. Returns the first column, which must be text.
    pub async fn sql(&self, statement: &str) -> Vec<String> {
        let statement = AssertSqlSafe(statement);
        if let Some(url) = self.database_url() {
            let mut postgres = PgConnection::connect(url).await.unwrap();
            return sqlx::query_scalar(statement).fetch_all(&mut postgres).await.unwrap();
        }
        let file = SqliteConnectOptions::new().filename(self.data_dir().join("postern.db"));
        let mut sqlite = SqliteConnection::connect_with(&file).await.unwrap();
        sqlx::query_scalar(statement).fetch_all(&mut sqlite).await.unwrap()
    }

    pub fn config_file(&self) -> PathBuf {
        self.folder.path().join("postern.toml")
    }

    pub fn data_dir(&self) -> PathBuf {
        self.config["data_dir"].as_str().unwrap().into()
    }

    /// The operator, who addresses the server by the host of its `public_url`.
    pub fn admin(&self) -> Admin {
        let public_url = self.config.get("public_url").map(|url| Url::parse(url.as_str().unwrap()).unwrap());
        Admin::new(self.port.url(), public_url.as_ref().and_then(Url::host_str), ADMIN_TOKEN)
    }
}
