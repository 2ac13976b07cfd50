//! `postern backup` and `postern restore`. A backup is a SQLite file, whichever database it came from.

use std::{
    fs::File,
    path::{self, Path},
};

use anyhow::{Context, ensure};
use postern_server::{
    Config,
    data_dir::{DATABASE, DataDir},
    storage,
};
use postern_store::{Database, upkeep::copy};
use tempfile::NamedTempFile;

pub async fn back_up(config: &Config, file: &Path) -> anyhow::Result<()> {
    ensure!(!file.exists(), "{} exists already; name a new file", file.display());
    let write = async {
        let partial = NamedTempFile::new_in(folder_of(file)?)?;
        copy_to_file(&storage::database(config), partial, file).await
    };
    write.await.with_context(|| format!("cannot back up to {}", file.display()))?;
    let source = match storage::database(config) {
        Database::Sqlite(path) => path.display().to_string(),
        Database::Postgres(_) => "PostgreSQL".into(),
    };
    println!("Wrote {} from {source}. The master key is not in it; keep that too, and elsewhere.", file.display());
    Ok(())
}

pub async fn restore(config: &Config, file: &Path) -> anyhow::Result<()> {
    let (backup, database) = (Database::Sqlite(file.into()), storage::database(config));
    let write = async {
        let Database::Sqlite(path) = &database else { return Ok(copy(&backup, &database).await?) };
        let files = DataDir(&config.data_dir);
        // SQLite would play another database's log over the restored one.
        for used in [files.prepare(DATABASE)?, files.path(&format!("{DATABASE}-wal"))] {
            ensure!(!used.exists(), "{} exists; stop the server, and move {DATABASE}* away", used.display());
        }
        copy_to_file(&backup, files.new_file()?, path).await
    };
    write.await.with_context(|| format!("cannot restore {}", file.display()))?;
    println!("Restored {}. Start the server with the master key that it had at the time.", file.display());
    Ok(())
}

/// The file gets its name only once it is whole and on disk.
async fn copy_to_file(database: &Database, partial: NamedTempFile, file: &Path) -> anyhow::Result<()> {
    copy(database, &Database::Sqlite(partial.path().into())).await?;
    partial.as_file().sync_all()?;
    partial.persist_noclobber(file)?;
    Ok(File::open(folder_of(file)?)?.sync_all()?)
}

fn folder_of(file: &Path) -> anyhow::Result<path::PathBuf> {
    Ok(path::absolute(file)?.parent().context("that is no name for a file")?.into())
}
