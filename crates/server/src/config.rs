//! The operator's configuration: defaults, then a TOML file, then `POSTERN_*` variables. Flags come on top.

use std::{
    net::{Ipv4Addr, Ipv6Addr, SocketAddr, UdpSocket},
    num::NonZeroUsize,
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, anyhow};
use figment::{
    Figment,
    providers::{Env, Format, Serialized, Toml},
};
use ipnet::IpNet;
use postern_domain::{Email, MasterKey, PublicUrl};
use postern_egress::EgressConfig;
use postern_modules::ModulesConfig;
use postern_outbound::OutboundConfig;
use postern_retention::Retention;
use postern_tls::TlsConfig;
use secrecy::SecretString;
use serde::Deserialize;
use url::Url;

use crate::{environment::variable, logging::LogConfig, text_file};

const PREFIX: &str = "POSTERN_";

// Variables are picked by name, because others share the prefix: the commands' own `POSTERN_URL`, and whatever
// Kubernetes or a wrapper script sets.
const TEXT_KEYS: [&str; 8] = [
    "listen",
    "public_url",
    "data_dir",
    "database_url",
    "master_key",
    "spare_master_key",
    "admin_token",
    "admin_email",
];
const TOML_KEYS: [&str; 12] = [
    "trusted_proxies",
    "tls",
    "modules",
    "egress",
    "remotes",
    "timeouts",
    "limits",
    "storage",
    "retention",
    "search",
    "log",
    "metrics",
];

/// The server's configuration.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    pub listen: SocketAddr,
    /// The default tenant's. Without one, the address that the server listens on.
    pub public_url: Option<PublicUrl>,
    /// Networks whose `X-Forwarded-For` is believed.
    pub trusted_proxies: Vec<IpNet>,
    pub tls: TlsConfig,
    pub data_dir: PathBuf,
    /// Without one, SQLite in `data_dir`.
    pub database_url: Option<PostgresUrl>,
    pub master_key: Option<MasterKey>,
    /// During a rotation, the other key.
    pub spare_master_key: Option<MasterKey>,
    pub admin_token: Option<SecretString>,
    pub admin_email: Email,
    pub modules: ModulesConfig,
    pub egress: EgressConfig,
    pub remotes: OutboundConfig,
    pub search: postern_catalog::Config,
    pub timeouts: Timeouts,
    pub limits: Limits,
    pub storage: postern_tasks::StorageCaps,
    pub retention: Retention,
    pub log: LogConfig,
    pub metrics: MetricsConfig,
}

/// Where Prometheus metrics are served, and in how much detail.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct MetricsConfig {
    /// Without one, nothing is counted.
    pub listen: Option<SocketAddr>,
    /// Adds six series for each agent and endpoint, which name it and its tenant.
    pub by_agent: bool,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            listen: (Ipv4Addr::LOCALHOST, 7700).into(),
            public_url: None,
            trusted_proxies: Vec::new(),
            tls: TlsConfig::default(),
            data_dir: "postern-data".into(),
            database_url: None,
            master_key: None,
            spare_master_key: None,
            admin_token: None,
            admin_email: "admin@localhost".parse().expect("this is an email address"),
            modules: ModulesConfig::default(),
            egress: EgressConfig::default(),
            remotes: OutboundConfig::default(),
            search: postern_catalog::Config::default(),
            timeouts: Timeouts::default(),
            limits: Limits::default(),
            storage: postern_tasks::StorageCaps::default(),
            retention: Retention::default(),
            log: LogConfig::default(),
            metrics: MetricsConfig::default(),
        }
    }
}

/// A PostgreSQL URL, which is secret since it may hold a password.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct PostgresUrl(pub SecretString);

impl TryFrom<String> for PostgresUrl {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        match Url::parse(&text) {
            Ok(url) if matches!(url.scheme(), "postgres" | "postgresql") => Ok(Self(text.into())),
            _ => Err("database_url looks like postgres://user:password@host/database; leave it out for SQLite"),
        }
    }
}

/// The `[timeouts]` table.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Timeouts {
    pub send_wait_seconds: u32,
    pub blocking_wait_seconds: u32,
    pub deliver_seconds: u32,
    pub first_reply_seconds: u32,
    pub task_seconds: u32,
    /// Cuts short a stop's wait for sends that have had no reply yet. By default they get as long as they may take.
    pub drain_seconds: u32,
}

impl Default for Timeouts {
    fn default() -> Self {
        Self {
            send_wait_seconds: 25,
            blocking_wait_seconds: 600,
            deliver_seconds: 120,
            first_reply_seconds: 600,
            task_seconds: 7 * 24 * 3600,
            drain_seconds: u32::MAX,
        }
    }
}

impl From<Timeouts> for postern_tasks::Timeouts {
    fn from(given: Timeouts) -> Self {
        let seconds = |count: u32| Duration::from_secs(count.into());
        Self {
            send_wait: seconds(given.send_wait_seconds),
            blocking_wait: seconds(given.blocking_wait_seconds),
            deliver: seconds(given.deliver_seconds),
            first_reply: seconds(given.first_reply_seconds),
            task: seconds(given.task_seconds),
        }
    }
}

/// The `[limits]` table.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    pub request_bytes: usize,
    pub task_bytes: usize,
    pub parts: NonZeroUsize,
    pub connections: NonZeroUsize,
    pub connectors_per_tenant: usize,
    pub buffer_bytes: NonZeroUsize,
    pub active_tasks: NonZeroUsize,
    pub active_task_bytes: NonZeroUsize,
    pub unread_messages: u64,
    pub requests_per_second: u32,
    pub agent_sends_per_minute: u32,
}

impl Default for Limits {
    fn default() -> Self {
        let share = |amount| NonZeroUsize::new(amount).expect("no default is zero");
        Self {
            request_bytes: 16 << 20,
            task_bytes: 64 << 20,
            parts: share(10_000),
            connections: share(32_768),
            connectors_per_tenant: 2_000,
            buffer_bytes: share(256 << 20),
            active_tasks: share(32_768),
            active_task_bytes: share(512 << 20),
            unread_messages: 10_000,
            requests_per_second: 200,
            agent_sends_per_minute: 120,
        }
    }
}

impl Config {
    /// Loads the configuration from the variables and `file`, or else the file that `POSTERN_CONFIG` names, if any.
    pub fn load(file: Option<PathBuf>) -> anyhow::Result<Self> {
        Self::load_with(file, |_| {})
    }

    /// The same, with the changes that `flags` makes on top.
    pub fn load_with(file: Option<PathBuf>, flags: impl FnOnce(&mut Self)) -> anyhow::Result<Self> {
        let mut layers = Figment::new();
        if let Some(file) = file.or_else(|| variable("POSTERN_CONFIG").map(PathBuf::from)) {
            layers = layers.merge(Toml::string(&read_checked(&file)?));
        }
        // Taken as they are: figment would read a token made of digits as a number.
        for key in TEXT_KEYS {
            if let Some(text) = variable(&format!("{PREFIX}{}", key.to_uppercase())) {
                layers = layers.merge(Serialized::default(key, text));
            }
        }
        let as_toml = Env::prefixed(PREFIX)
            .split("__")
            .filter(|key| key.as_str().split('.').next().is_some_and(|top| TOML_KEYS.contains(&&*top.to_lowercase())));
        // The file has passed on its own, so any fault is a variable's.
        let layers = layers.merge(as_toml);
        let mut config: Self = layers.extract().map_err(|error| {
            let variable = error.path.join("__").to_uppercase();
            anyhow!("{PREFIX}{variable}: {}", error.kind)
        })?;
        flags(&mut config);
        // With TLS there is no proxy in front, so the usual default of loopback would never do.
        if let (true, Some(url), false) = (config.tls.is_on(), &config.public_url, layers.contains("listen")) {
            config.listen = on_every_interface(url.as_url().port().unwrap_or(443));
        }
        Ok(config)
    }

    /// Where certificates come from, or `None` if the server speaks plain HTTP.
    pub fn tls_source(&self) -> Result<Option<postern_tls::Source>, postern_tls::ConfigError> {
        postern_tls::Source::open(&self.tls, &self.egress, self.public_url.as_ref())
    }

    /// Whether the server needs its data folder. If not, it writes nothing to disk.
    pub(crate) fn uses_data_dir(&self) -> bool {
        self.database_url.is_none() || self.master_key.is_none() || self.admin_token.is_none()
    }
}

/// IPv6's wildcard takes IPv4 too, but only where there is IPv6.
fn on_every_interface(port: u16) -> SocketAddr {
    match UdpSocket::bind((Ipv6Addr::LOCALHOST, 0)) {
        Ok(_) => (Ipv6Addr::UNSPECIFIED, port).into(),
        Err(_) => (Ipv4Addr::UNSPECIFIED, port).into(),
    }
}

/// The text of a valid file. An error gives the line's number and never the line, which may hold a secret.
fn read_checked(file: &Path) -> anyhow::Result<String> {
    let text = text_file::read(file)?;
    let Err(error) = toml::from_str::<Config>(&text) else { return Ok(text) };
    let line = text_file::line_at(text.as_bytes(), error.span().unwrap_or_default().start);
    Err(anyhow!("{}, line {line}: {}", file.display(), error.message().trim_end().replace('\n', "; ")))
}

/// The URL at which this machine reaches a server that listens on `address`.
pub fn local_url(mut address: SocketAddr) -> anyhow::Result<Url> {
    if address.ip().is_unspecified() {
        address.set_ip(if address.is_ipv4() { Ipv4Addr::LOCALHOST.into() } else { Ipv6Addr::LOCALHOST.into() });
    }
    format!("http://{address}").parse().with_context(|| format!("{address} cannot be part of a URL"))
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::Config;

    #[test]
    fn with_tls_the_server_listens_at_the_public_port_unless_it_is_told_where() {
        let listen = |settings: &str| {
            let file = tempfile::NamedTempFile::new().unwrap();
            fs::write(&file, format!("{settings}\n[tls.acme]")).unwrap();
            let address = Config::load(Some(file.path().into())).unwrap().listen;
            (address.ip().is_unspecified(), address.port())
        };
        assert_eq!(listen("public_url = 'https://acme.test'"), (true, 443));
        assert_eq!(listen("public_url = 'https://acme.test:8443'"), (true, 8443));
        assert_eq!(listen("public_url = 'https://acme.test'\nlisten = '127.0.0.1:7700'"), (false, 7700));
    }
}
