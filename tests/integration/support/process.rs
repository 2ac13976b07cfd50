//! The real binary: as a server that can be killed, and as a command.

use std::{
    env,
    fs::{self, File},
    path::{Path, PathBuf},
    process::{ExitStatus, Stdio},
};

use rustix::process::{Pid, Signal, kill_process};
use tokio::process::{Child, Command};

use super::{Admin, Port, Site, patiently, until};

/// `postern <arguments>` in `folder`, without the developer's own `POSTERN_*` and `OTEL_*`. It dies with its handle.
pub fn postern(folder: &Path, arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_postern"));
    command.args(arguments).current_dir(folder).stdin(Stdio::null()).kill_on_drop(true);
    for (name, _) in env::vars().filter(|(name, _)| name.starts_with("POSTERN_") || name.starts_with("OTEL_")) {
        command.env_remove(name);
    }
    command.env("RUST_BACKTRACE", "0");
    command
}

/// Runs a command to its end.
pub async fn run(command: &mut Command) -> Outcome {
    let output = patiently(command.output()).await.unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Outcome { status: output.status, stdout: text(output.stdout), stderr: text(output.stderr) }
}

#[derive(Debug)]
pub struct Outcome {
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
}

impl Outcome {
    /// The standard output of a command that must have succeeded.
    #[track_caller]
    pub fn success(self) -> String {
        assert!(self.status.success(), "{self:?}");
        self.stdout
    }

    /// The standard error of a command that must have failed.
    #[track_caller]
    pub fn failure(self) -> String {
        assert!(!self.status.success(), "{self:?}");
        self.stderr
    }
}

/// One `postern serve`.
pub struct Process {
    pub admin: Admin,
    pub site: Site,
    child: Child,
}

impl Process {
    pub async fn start() -> Self {
        Self::with("").await
    }

    /// Starts with the TOML in `overrides` laid over the tests' usual configuration.
    pub async fn with(overrides: &str) -> Self {
        Self::on(Port::reserve(), overrides).await
    }

    /// For servers that must know each other's addresses before they start.
    pub async fn on(port: Port, overrides: &str) -> Self {
        Self::at(Site::new(port, overrides).await).await
    }

    pub async fn at(site: Site) -> Self {
        Self { admin: site.admin(), child: serve(&site).await, site }
    }

    pub fn url(&self) -> String {
        self.site.port.url()
    }

    /// Everything that the server has printed, over all of its starts.
    pub fn log(&self) -> String {
        fs::read_to_string(log_file(&self.site)).unwrap()
    }

    pub fn pid(&self) -> Pid {
        Pid::from_raw(self.child.id().unwrap().cast_signed()).unwrap()
    }

    /// `kill -9`.
    pub async fn crash(&mut self) {
        self.child.kill().await.unwrap();
    }

    /// Sends SIGTERM at once; the future waits for the exit.
    pub fn terminate(&mut self) -> impl Future<Output = ExitStatus> {
        kill_process(self.pid(), Signal::TERM).unwrap();
        self.exit()
    }

    pub async fn exit(&mut self) -> ExitStatus {
        patiently(self.child.wait()).await.unwrap()
    }

    /// Crashes the server, if it runs, and starts it again on the same port and data.
    pub async fn restart(&mut self) {
        self.crash().await;
        self.child = serve(&self.site).await;
    }
}

fn log_file(site: &Site) -> PathBuf {
    site.folder.path().join("log")
}

async fn serve(site: &Site) -> Child {
    let log = File::options().create(true).append(true).open(log_file(site)).unwrap();
    let mut command = postern(site.folder.path(), &["serve", "--config", "postern.toml"]);
    let mut child = command.envs(site.variables.clone()).stdout(log.try_clone().unwrap()).stderr(log).spawn().unwrap();
    let anyone = site.admin().anyone();
    until(async || {
        assert!(child.try_wait().unwrap().is_none(), "{}", fs::read_to_string(log_file(site)).unwrap());
        anyone.request("GET", "/readyz").send().await.is_ok_and(|response| response.status() == 200)
    })
    .await;
    child
}
