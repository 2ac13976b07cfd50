//! Opening the database with its master key, and the files that a first start leaves for the operator.

use anyhow::{Context, ensure};
use postern_directory::{Bootstrap, Directory};
use postern_domain::{Clock, MasterKey, PublicUrl};
use postern_store::{Database, Store};
use secrecy::ExposeSecret;

use crate::{
    Config,
    data_dir::{ADMIN_TOKEN, DATABASE, DataDir, MASTER_KEY},
};

pub async fn open(config: &Config, public_url: PublicUrl, clock: Clock) -> anyhow::Result<(Store, Directory)> {
    let files = DataDir(&config.data_dir);
    let database = match &config.database_url {
        Some(url) => Database::Postgres(url.0.clone()),
        None => Database::Sqlite(files.prepare(DATABASE)?),
    };
    let store = Store::open(&database).await?;
    let master_key = match &config.master_key {
        Some(key) => key.clone(),
        None => master_key_in(&files, &store).await?,
    };
    if config.admin_token.is_none() {
        // A new token is shown once, so find out now whether there is nowhere to put it.
        files.prepare(ADMIN_TOKEN)?;
    }
    let bootstrap = Bootstrap {
        public_url,
        allow_networks: config.egress.allow_networks.clone(),
        admin_email: config.admin_email.clone(),
        admin_token: config.admin_token.clone(),
    };
    let (directory, new_token) = Directory::open(store.clone(), master_key, clock, bootstrap).await?;
    if let Some(token) = new_token {
        files.write(ADMIN_TOKEN, token.expose_secret())?;
        tracing::info!(file = %files.path(ADMIN_TOKEN).display(), "wrote the admin's manage token");
    }
    Ok((store, directory))
}

async fn master_key_in(files: &DataDir<'_>, store: &Store) -> anyhow::Result<MasterKey> {
    let path = files.path(MASTER_KEY);
    if let Some(text) = files.read(MASTER_KEY)? {
        return text.parse().with_context(|| format!("{} is damaged", path.display()));
    }
    ensure!(
        !store.is_set_up().await?,
        "the database was set up with a master key, but there is no {}; restore it, or give it as `master_key`",
        path.display()
    );
    let text = MasterKey::generate();
    files.write(MASTER_KEY, text.expose_secret())?;
    tracing::info!(file = %path.display(), "wrote the master key; back it up, because the database needs it");
    Ok(text.expose_secret().parse()?)
}
