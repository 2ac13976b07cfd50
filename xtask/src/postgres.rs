//! A PostgreSQL server of our own, on loopback, gone when it is dropped.

use std::{
    net::{Ipv4Addr, TcpListener},
    path::PathBuf,
    process::{Command, Stdio},
};

use anyhow::Context;
use tempfile::TempDir;

use crate::shell::{Run, command};

/// Root may not run PostgreSQL, and hands it to the account that its package creates.
const ACCOUNT: &str = "postgres";

pub struct Postgres {
    programs: PathBuf,
    folder: TempDir,
    port: u16,
    options: String,
}

impl Postgres {
    pub fn start() -> anyhow::Result<Self> {
        Self::on(free_port()?, "")
    }

    /// `options` are for the `postgres` program.
    pub fn on(port: u16, options: &str) -> anyhow::Result<Self> {
        let found = Command::new("pg_config").arg("--bindir").output();
        let programs = String::from_utf8(found.context("cannot run pg_config: install PostgreSQL")?.stdout)?;
        // Tests kill processes and never the machine, so they need not wait for the disk.
        let options = format!("-h 127.0.0.1 -p {port} -k '' -c max_connections=500 -c fsync=off {options}");
        let server = Self { programs: programs.trim().into(), folder: TempDir::new()?, port, options };
        if is_root() {
            command("chown", &[ACCOUNT]).arg(server.folder.path()).run()?;
        }
        server.program("initdb").args(["--username=postern", "--auth=trust", "--encoding=UTF8", "--no-sync"]).run()?;
        server.resume()?;
        Ok(server)
    }

    /// `mode` is `fast`, or `immediate` for a crash.
    pub fn stop(&self, mode: &str) -> anyhow::Result<()> {
        self.program("pg_ctl").args(["stop", "--mode", mode]).run()
    }

    pub fn resume(&self) -> anyhow::Result<()> {
        self.program("pg_ctl").args(["start", "--wait", "--log=log", "--options", &self.options]).run()
    }

    pub fn url(&self) -> String {
        format!("postgres://postern@127.0.0.1:{}/postgres", self.port)
    }

    fn program(&self, name: &str) -> Command {
        let program = self.programs.join(name);
        let mut command = Command::new(if is_root() { "runuser".as_ref() } else { program.as_os_str() });
        if is_root() {
            command.args(["-u", ACCOUNT, "--"]).arg(&program);
        }
        command.current_dir(&self.folder).env("PGDATA", "data").stdout(Stdio::null());
        command
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        if let Err(error) = self.stop("immediate") {
            eprintln!("cannot stop PostgreSQL: {error:#}");
        }
    }
}

pub fn free_port() -> anyhow::Result<u16> {
    Ok(TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr()?.port())
}

fn is_root() -> bool {
    rustix::process::geteuid().is_root()
}
