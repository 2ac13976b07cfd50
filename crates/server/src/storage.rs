//! Opening the database with its master key, and the files that a first start leaves for the operator.

use anyhow::{Context, ensure};
use postern_directory::{Bootstrap, Directory};
use postern_domain::{Clock, MasterKey, PublicUrl};
use postern_store::{Database, Store};
use secrecy::ExposeSecret;

use crate::{
    Config,
    data_dir::{ADMIN_TOKEN, DATABASE, DataDir, MASTER_KEY, NEXT_MASTER_KEY},
};

pub(crate) async fn open(config: &Config, public_url: PublicUrl, clock: Clock) -> anyhow::Result<(Store, Directory)> {
    let files = DataDir(&config.data_dir);
    if config.database_url.is_none() {
        files.reserve(DATABASE)?;
    }
    let store = Store::open(&database(config)).await?;
    let master_key = master_key(config, &store).await?;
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

pub fn database(config: &Config) -> Database {
    match &config.database_url {
        Some(url) => Database::Postgres(url.0.clone()),
        None => Database::Sqlite(DataDir(&config.data_dir).path(DATABASE)),
    }
}

/// Loads the master key, with its spare during a rotation.
pub async fn master_key(config: &Config, store: &Store) -> anyhow::Result<MasterKey> {
    let (files, spare) = (DataDir(&config.data_dir), config.spare_master_key.clone());
    Ok(match &config.master_key {
        Some(key) => key.clone().with_spare(spare),
        None => master_key_in(&files, store).await?.with_spare(spare.or(key_in(&files, NEXT_MASTER_KEY)?)),
    })
}

pub fn key_in(files: &DataDir<'_>, name: &str) -> anyhow::Result<Option<MasterKey>> {
    let parsed = files.read(name)?.map(|text| text.parse());
    parsed.transpose().with_context(|| format!("{} is damaged", files.path(name).display()))
}

async fn master_key_in(files: &DataDir<'_>, store: &Store) -> anyhow::Result<MasterKey> {
    if let Some(key) = key_in(files, MASTER_KEY)? {
        return Ok(key);
    }
    let path = files.path(MASTER_KEY);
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
