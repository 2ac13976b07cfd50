//! `postern rotate-master-key`. Postern replaces a key that it keeps in a file; a configured one is the operator's to
//! replace, and only the secrets are moved here.

use std::fs;

use anyhow::{Context, ensure};
use postern_directory::Directory;
use postern_domain::{Clock, MasterKey};
use postern_server::{
    Config,
    data_dir::{DataDir, MASTER_KEY, NEXT_MASTER_KEY},
    storage,
};
use postern_store::{Database, OpenError, Store};
use secrecy::ExposeSecret;

const STOP_FIRST: &str = "a running server could not read what the new key encrypts; stop it first";

pub async fn rotate(config: &Config) -> anyhow::Result<()> {
    let database = storage::database(config);
    let store = Store::attach(&database).await?;
    if config.master_key.is_some() || config.spare_master_key.is_some() {
        move_to_configured_key(config, &store).await?;
    } else {
        replace_key_file(config, &database, &store).await?;
    }
    Ok(store.close().await?)
}

async fn move_to_configured_key(config: &Config, store: &Store) -> anyhow::Result<()> {
    ensure!(
        config.spare_master_key.is_some(),
        "the master key is configured, so the new one is yours to make: give it as `master_key` and the old one as \
         `spare_master_key`, restart every server, and run this again"
    );
    let secrets = reseal(store, storage::master_key(config, store).await?).await?;
    println!("Secrets moved to the master key: {secrets}. Only earlier backups still need `spare_master_key`.");
    Ok(())
}

/// Both keys are on disk before anything is encrypted with the new one, and a start reads both. So an interrupted
/// rotation loses nothing, and the next one finishes it.
async fn replace_key_file(config: &Config, database: &Database, store: &Store) -> anyhow::Result<()> {
    let (files, now) = (DataDir(&config.data_dir), Clock::system().now());
    let lock = database.lock();
    ensure!(!matches!(lock, Err(OpenError::InUse(_))) && !store.has_running_replicas(now).await?, STOP_FIRST);
    let _lock = lock?;

    let old = storage::master_key(config, store).await?;
    Directory::attach(store.clone(), old.clone(), Clock::system()).await?;
    if files.read(NEXT_MASTER_KEY)?.is_none() {
        files.write(NEXT_MASTER_KEY, MasterKey::generate().expose_secret())?;
    }
    let new = storage::key_in(&files, NEXT_MASTER_KEY)?.context("the new key has disappeared")?;
    let secrets = reseal(store, new.with_spare(Some(old))).await?;

    let retired = format!("{MASTER_KEY}.until-{}", now.format("%Y%m%dT%H%M%S%.3fZ"));
    files.write(&retired, &files.read(MASTER_KEY)?.context("the old key has disappeared")?)?;
    fs::rename(files.path(NEXT_MASTER_KEY), files.path(MASTER_KEY)).context("cannot replace the old key")?;
    println!("Secrets moved to the new key: {secrets}. Back up {}.", files.path(MASTER_KEY).display());
    println!("Earlier backups need the old key, which is now {}.", files.path(&retired).display());
    Ok(())
}

async fn reseal(store: &Store, key: MasterKey) -> anyhow::Result<u64> {
    Ok(Directory::attach(store.clone(), key, Clock::system()).await?.rotate_master_key().await?)
}
