//! `postern demo`: two servers in a temporary folder, and a tour of what they do, all over real HTTP.

mod party;
mod story;

use std::net::{Ipv4Addr, SocketAddr};

use anyhow::Context;
use postern_domain::Clock;
use postern_server::{
    Config, Server, bind,
    config::local_url,
    logging::{LogConfig, LogLevel},
};
use tempfile::TempDir;

use self::party::Party;
use super::{
    client,
    serve::{next_stop_signal, stop_signal},
};

/// Signed identity needs `https://host`. Nobody owns these names, and each server is told where the other listens.
const ACME: &str = "acme.test";
const GLOBEX: &str = "globex.test";

#[derive(clap::Args)]
pub struct Args {
    /// Exit after the tour instead of serving on
    #[arg(long)]
    once: bool,
    /// The first server's address; port 0 is any free one
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:0")]
    listen: SocketAddr,
}

impl Args {
    pub async fn run(self) -> anyhow::Result<()> {
        LogConfig { level: LogLevel::Warn, ..LogConfig::default() }.install(None)?;
        let stop = stop_signal()?;
        let folder = TempDir::with_prefix("postern-demo-").context("cannot create a temporary folder")?;
        let first = bind(self.listen)?;
        let second = bind((Ipv4Addr::LOCALHOST, 0).into())?;
        let (first_url, second_url) = (local_url(first.local_addr()?)?, local_url(second.local_addr()?)?);

        let mut ours = Config { data_dir: folder.path().join("first"), ..Config::default() };
        ours.egress.connect_to.insert(GLOBEX.into(), second_url.as_str().parse()?);
        let mut theirs = Config { data_dir: folder.path().join("second"), ..Config::default() };
        theirs.public_url = Some(format!("https://{GLOBEX}").parse()?);
        theirs.egress.connect_to.insert(ACME.into(), first_url.as_str().parse()?);

        let first = Server::on(first, &ours, Clock::system()).await?;
        let second = Server::on(second, &theirs, Clock::system()).await?;
        let operator = Party::new(first_url, client::admin_token(&ours)?)?;
        let globex = Party::new(second_url, client::admin_token(&theirs)?)?;
        let tour = async {
            story::tell(&operator, &globex, &ours.data_dir).await?;
            if self.once {
                println!("\nThe servers stop now. To try these lines, run the demo without --once.");
            } else {
                println!("\nServing until Ctrl-C, which also deletes the temporary folder.");
                std::future::pending::<()>().await;
            }
            Ok(())
        };
        let over = async {
            tokio::select! {
                outcome = tour => outcome,
                () = stop => Ok(()),
            }
        };
        first.serve(second.serve(over, next_stop_signal()), next_stop_signal()).await??
    }
}
