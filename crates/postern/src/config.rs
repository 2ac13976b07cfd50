//! The operator's configuration: defaults, then a TOML file, then `POSTERN_*` variables. Flags come on top.

use std::{
    fs,
    net::{Ipv4Addr, SocketAddr},
    path::{Path, PathBuf},
};

use anyhow::{Context, anyhow};
use figment::{
    Figment,
    providers::{Env, Format, Serialized, Toml},
};
use secrecy::SecretString;
use serde::Deserialize;
use url::Url;

use crate::logging::LogConfig;

const PREFIX: &str = "POSTERN_";

// Variables are picked by name, because others share the prefix: the commands' own `POSTERN_URL`, and whatever
// Kubernetes or a wrapper script sets.
const TEXT_KEYS: [&str; 7] =
    ["listen", "public_url", "data_dir", "database_url", "master_key", "admin_token", "admin_email"];
const TABLES: [&str; 6] = ["modules", "egress", "timeouts", "limits", "search", "log"];

#[derive(Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    pub listen: SocketAddr,
    /// The default tenant's. Without one, the address that the server listens on.
    pub public_url: Option<Url>,
    pub data_dir: PathBuf,
    /// Without one, SQLite in `data_dir`.
    pub database_url: Option<SecretString>,
    pub master_key: Option<SecretString>,
    pub admin_token: Option<SecretString>,
    pub log: LogConfig,
    pub egress: toml::Table,
    pub limits: toml::Table,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            listen: (Ipv4Addr::LOCALHOST, 7700).into(),
            public_url: None,
            data_dir: "postern-data".into(),
            database_url: None,
            master_key: None,
            admin_token: None,
            log: LogConfig::default(),
            egress: Default::default(),
            limits: Default::default(),
        }
    }
}

impl Config {
    pub fn load(file: Option<&Path>) -> anyhow::Result<Self> {
        let mut layers = Figment::new();
        if let Some(file) = file {
            layers = layers.merge(Toml::string(&read_checked(file)?));
        }
        // Taken as they are: figment would read a token made of digits as a number.
        for (key, text) in Env::prefixed(PREFIX).only(&TEXT_KEYS).iter() {
            layers = layers.merge(Serialized::default(key.as_str(), text));
        }
        let in_tables = Env::prefixed(PREFIX).split("__").filter(|key| {
            key.as_str().split_once('.').is_some_and(|(table, _)| TABLES.contains(&&*table.to_lowercase()))
        });
        // The file has passed on its own, so any fault is a variable's.
        layers.merge(in_tables).extract().map_err(|error| {
            let variable = error.path.join("__").to_uppercase();
            anyhow!("{PREFIX}{variable}: {}", error.kind)
        })
    }
}

/// The text of a valid file. An error gives the line's number and never the line, which may hold a secret.
fn read_checked(file: &Path) -> anyhow::Result<String> {
    let text = fs::read_to_string(file).with_context(|| format!("cannot read {}", file.display()))?;
    let Err(error) = toml::from_str::<Config>(&text) else { return Ok(text) };
    let offset = error.span().unwrap_or_default().start;
    let line = 1 + text.bytes().take(offset).filter(|&byte| byte == b'\n').count();
    Err(anyhow!("{}, line {line}: {}", file.display(), error.message().trim_end().replace('\n', "; ")))
}

/// The URL at which this machine reaches a server that listens on `address`.
pub(crate) fn local_url(mut address: SocketAddr) -> anyhow::Result<Url> {
    if address.ip().is_unspecified() {
        address.set_ip(if address.is_ipv4() {
            Ipv4Addr::LOCALHOST.into()
        } else {
            std::net::Ipv6Addr::LOCALHOST.into()
        });
    }
    format!("http://{address}").parse().with_context(|| format!("{address} cannot be part of a URL"))
}
