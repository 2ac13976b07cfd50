//! `postern serve`.

use std::{net::SocketAddr, path::PathBuf};

use ipnet::IpNet;
use postern_domain::{Clock, PublicUrl};
use postern_server::{Config, Server};
use postern_tls::AcmeConfig;
use rustix::process::Signal;
use tokio::signal::unix::{SignalKind, signal};

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// A TOML file of settings [env: POSTERN_CONFIG]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// The address to listen on [default: 127.0.0.1:7700]
    #[arg(long, value_name = "ADDR")]
    listen: Option<SocketAddr>,
    /// The URL at which callers reach this server [default: the address it listens on]
    #[arg(long, value_name = "URL")]
    public_url: Option<PublicUrl>,
    /// Serve HTTPS on the public URL's port, with a certificate from Let's Encrypt, whose terms this accepts
    #[arg(long)]
    tls: bool,
    /// The folder for the database and the keys [default: postern-data]
    #[arg(long, value_name = "DIR")]
    data_dir: Option<PathBuf>,
    /// Let registered agents and endpoints be on this private network; may be repeated
    #[arg(long, value_name = "CIDR|loopback", value_parser = networks)]
    allow_network: Vec<Networks>,
}

#[derive(Clone)]
struct Networks(Vec<IpNet>);

fn networks(text: &str) -> Result<Networks, &'static str> {
    let blocks = if text == "loopback" { vec!["127.0.0.0/8", "::1/128"] } else { vec![text] };
    let parsed: Result<_, _> = blocks.into_iter().map(str::parse).collect();
    parsed.map(Networks).map_err(|_| "expected `loopback`, or a network such as 10.0.0.0/8 or 10.0.0.7/32")
}

impl Args {
    pub async fn run(self) -> anyhow::Result<()> {
        let config = self.into_config()?;
        let _traces = config.log.install_with_traces()?;
        let stop = stop_signal()?;
        let server = Server::start(&config, Clock::system()).await?;
        server.announce_first_sign_in().await;
        Ok(server.serve(stop, next_stop_signal()).await?)
    }

    pub fn into_config(self) -> anyhow::Result<Config> {
        let mut config = Config::load_with(self.config, |config| {
            config.public_url = self.public_url.or(config.public_url.take());
            if self.tls && !config.tls.is_on() {
                config.tls.acme = Some(AcmeConfig::default());
            }
        })?;
        config.listen = self.listen.unwrap_or(config.listen);
        config.data_dir = self.data_dir.unwrap_or(config.data_dir);
        config.egress.allow_networks.extend(self.allow_network.into_iter().flat_map(|networks| networks.0));
        Ok(config)
    }
}

/// Resolves on Ctrl-C or SIGTERM. Both are caught from this call on, not from the first poll.
pub fn stop_signal() -> anyhow::Result<impl Future<Output = ()>> {
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    // Caught, a limit on file size is a full disk instead of the end of the process.
    drop(signal(SignalKind::from_raw(Signal::XFSZ.as_raw()))?);
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}

/// Resolves on a Ctrl-C or SIGTERM that comes after the first poll.
pub async fn next_stop_signal() {
    match stop_signal() {
        Ok(signal) => signal.await,
        Err(_) => std::future::pending().await,
    }
}
