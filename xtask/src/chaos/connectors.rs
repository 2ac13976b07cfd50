//! The two connectors of [`Route::Connected`], one for each of its backends, and what can be done to them.

use std::{
    fs::{self, File},
    path::PathBuf,
    time::Duration,
};

use anyhow::{Context, ensure};
use reqwest::Method;
use rustix::process::Signal;
use serde_json::json;
use tokio::{
    process::{Child, Command},
    time::sleep,
};

use super::{
    cluster::{Cluster, signal},
    history::text,
    plan::{ConnectorFault, Route},
    remote::Remotes,
    tenant::Tenant,
};

pub struct Connectors {
    launcher: Launcher,
    /// Each with the replica that it connects to.
    running: [(Child, usize); 2],
}

struct Launcher {
    binary: PathBuf,
    origins: [String; 2],
    agent_urls: [String; 2],
    key: String,
    log: PathBuf,
}

impl Connectors {
    /// Adds the agent too. Each replica gets one.
    pub async fn start(cluster: &Cluster, tenant: &Tenant, remotes: &Remotes) -> anyhow::Result<Self> {
        let name = Route::Connected.name();
        tenant.manage(Method::POST, "/agents", json!({"name": name, "type": "connected", "exposed": true})).await?;
        let launcher = Launcher {
            binary: cluster.new_binary().into(),
            origins: cluster.origins(),
            agent_urls: [0, 1].map(|backend| remotes.backend_url(Route::Connected, backend)),
            key: text(&tenant.manage(Method::POST, "/keys", json!({"agent": name})).await?["key"]),
            log: cluster.logs().join("connectors.log"),
        };
        File::create(&launcher.log)?;
        Ok(Self { running: [(launcher.launch(0, 0)?, 0), (launcher.launch(1, 1)?, 1)], launcher })
    }

    /// One that is killed comes back at the other replica, where its tasks must follow it.
    pub async fn disturb(&mut self, fault: ConnectorFault, duration: Duration) -> anyhow::Result<()> {
        self.check_health()?;
        match fault {
            ConnectorFault::Kill(backend) => {
                let (process, replica) = &mut self.running[backend];
                process.kill().await?;
                sleep(duration).await;
                *replica = 1 - *replica;
                *process = self.launcher.launch(backend, *replica)?;
                Ok(())
            }
            ConnectorFault::Pause(backend) => {
                let (process, _) = &self.running[backend];
                signal(process, Signal::STOP)?;
                sleep(duration).await;
                signal(process, Signal::CONT)
            }
        }
    }

    pub fn check_health(&mut self) -> anyhow::Result<()> {
        let log = &self.launcher.log;
        for (process, _) in &mut self.running {
            ensure!(process.try_wait()?.is_none(), "a connector stopped by itself; see {}", log.display());
        }
        ensure!(!fs::read_to_string(log)?.contains("panicked"), "a panic in {}", log.display());
        Ok(())
    }
}

impl Launcher {
    fn launch(&self, backend: usize, replica: usize) -> anyhow::Result<Child> {
        let (output, mut command) = (File::options().append(true).open(&self.log)?, Command::new(&self.binary));
        command
            .args(["connect", &self.agent_urls[backend]])
            .env_clear()
            .env("POSTERN_URL", &self.origins[replica])
            .env("POSTERN_KEY", &self.key)
            .stdout(output.try_clone()?)
            .stderr(output)
            .kill_on_drop(true);
        command.spawn().with_context(|| format!("cannot run {}", self.binary.display()))
    }
}
