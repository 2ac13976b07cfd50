//! Commands for the server's own shell. They open its database themselves, and need no token.

mod backup;
mod master_key;

use std::path::PathBuf;

use clap::{Args, Subcommand};
use postern_directory::Directory;
use postern_domain::Clock;
use postern_server::{
    Config,
    data_dir::{ADMIN_TOKEN, DataDir},
    storage,
};
use postern_store::Store;
use secrecy::ExposeSecret;

#[derive(Subcommand)]
pub enum Command {
    /// Copy the database to a new file; the server may go on serving
    Backup {
        file: PathBuf,
        #[command(flatten)]
        server: Location,
    },
    /// Load a backup into a new data directory, or into an empty PostgreSQL database
    Restore {
        file: PathBuf,
        #[command(flatten)]
        server: Location,
    },
    /// Encrypt every stored secret with a new master key
    RotateMasterKey(Location),
    /// Print a new manage token for the operator; the server may go on serving
    RecoverAdmin(Location),
}

#[derive(Args)]
pub struct Location {
    /// The server's configuration file [env: POSTERN_CONFIG]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// The server's data directory [default: postern-data]
    #[arg(long, value_name = "DIR")]
    data_dir: Option<PathBuf>,
}

impl Location {
    pub fn load(self) -> anyhow::Result<Config> {
        let config = Config::load(self.config)?;
        Ok(Config { data_dir: self.data_dir.unwrap_or(config.data_dir), ..config })
    }
}

impl Command {
    pub async fn run(self) -> anyhow::Result<()> {
        match self {
            Self::Backup { file, server } => backup::back_up(&server.load()?, &file).await,
            Self::Restore { file, server } => backup::restore(&server.load()?, &file).await,
            Self::RotateMasterKey(server) => master_key::rotate(&server.load()?).await,
            Self::RecoverAdmin(server) => recover_admin(&server.load()?).await,
        }
    }
}

async fn recover_admin(config: &Config) -> anyhow::Result<()> {
    let store = Store::attach(&storage::database(config)).await?;
    let master_key = storage::master_key(config, &store).await?;
    let directory = Directory::attach(store.clone(), master_key, Clock::system()).await?;
    let (operator, token) = directory.recover_operator().await?;
    println!("{}", token.expose_secret());
    if config.admin_token.is_some() {
        eprintln!("That is a new manage token of {operator}. Give it to commands as POSTERN_TOKEN.");
    } else {
        let files = DataDir(&config.data_dir);
        files.write(ADMIN_TOKEN, token.expose_secret())?;
        eprintln!("That is a new manage token of {operator}. It is also in {}.", files.path(ADMIN_TOKEN).display());
    }
    eprintln!("Their other tokens still work; `postern key list` shows them.");
    Ok(store.close().await?)
}
