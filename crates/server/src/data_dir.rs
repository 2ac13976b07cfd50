//! The small files that the server keeps beside its database, readable by their owner alone.

use std::{
    fs::{self, DirBuilder, File},
    io::{self, ErrorKind, Write},
    os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, fchown},
    path::{Path, PathBuf},
};

use anyhow::Context;
use tempfile::NamedTempFile;

pub const DATABASE: &str = "postern.db";
pub const MASTER_KEY: &str = "master.key";
/// Exists only while a rotation is unfinished.
pub const NEXT_MASTER_KEY: &str = "master.key.next";
pub const ADMIN_TOKEN: &str = "admin.token";
/// Where the server listens, so that commands on this machine find it.
pub const SERVER_URL: &str = "server.url";

/// The folder of the server's own files.
pub struct DataDir<'a>(pub &'a Path);

impl DataDir<'_> {
    pub fn path(&self, name: &str) -> PathBuf {
        self.0.join(name)
    }

    /// The path of a file that is about to be written; the folder is made if need be.
    pub fn prepare(&self, name: &str) -> anyhow::Result<PathBuf> {
        let created = DirBuilder::new().recursive(true).mode(0o700).create(self.0);
        created.with_context(|| format!("cannot create the data directory {}", self.0.display()))?;
        Ok(self.path(name))
    }

    /// Makes an empty file with mode 0600, unless there is one. SQLite gives its other files the mode of that.
    pub fn reserve(&self, name: &str) -> anyhow::Result<()> {
        let path = self.prepare(name)?;
        match File::options().write(true).create_new(true).mode(0o600).open(&path) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(()),
            made => made.map(drop).with_context(|| format!("cannot create {}", path.display())),
        }
    }

    pub fn read(&self, name: &str) -> anyhow::Result<Option<String>> {
        let path = self.path(name);
        match fs::read_to_string(&path) {
            Ok(text) => Ok(Some(text.trim().to_owned())),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            Err(error) => Err(error).with_context(|| format!("cannot read {}", path.display())),
        }
    }

    /// Writes all of `line` or none of it, durably, with mode 0600.
    pub fn write(&self, name: &str, line: &str) -> anyhow::Result<()> {
        let path = self.prepare(name)?;
        let write = || {
            let mut file = self.new_file()?;
            writeln!(file, "{line}")?;
            file.as_file().sync_all()?;
            file.persist(&path)?;
            File::open(self.0)?.sync_all()
        };
        write().with_context(|| format!("cannot write {}", path.display()))
    }

    /// A temporary file that the server can read, even if root runs the command that makes it.
    pub fn new_file(&self) -> io::Result<NamedTempFile> {
        let file = NamedTempFile::new_in(self.0)?;
        if rustix::process::geteuid().is_root() {
            let folder = fs::metadata(self.0)?;
            fchown(&file, Some(folder.uid()), Some(folder.gid()))?;
        }
        Ok(file)
    }
}
