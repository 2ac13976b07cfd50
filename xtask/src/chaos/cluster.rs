//! The processes, and what can be done to them.

use std::{
    fs::{self, File},
    net::{Ipv4Addr, SocketAddr},
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, ensure};
use rustix::process::{Pid, Signal, kill_process};
use tokio::{
    net::TcpSocket,
    process::{Child, Command},
    time::{sleep, timeout},
};

use super::balancer::{Balancer, PATIENCE};
use crate::{postgres::Postgres, shell::target_dir};

pub const ADMIN_TOKEN: &str = "chaos-admin-token-0123456789abcdefghij";
const MASTER_KEY: &str = "AAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8=";
const LAZY_COMMITS: &str = "-c synchronous_commit=off -c wal_writer_delay=10s";
const READINESS_POLL: Duration = Duration::from_millis(100);

pub struct Binaries {
    pub new: PathBuf,
    /// The replicas start on this one, if there is one.
    pub old: Option<PathBuf>,
}

pub struct Cluster {
    new_binary: PathBuf,
    replicas: [Replica; 2],
    postgres: Postgres,
    logs: PathBuf,
    /// Keeps others off the ports while their servers are down.
    _ports: Vec<TcpSocket>,
}

struct Replica {
    binary: PathBuf,
    address: SocketAddr,
    process: Child,
    log: PathBuf,
}

impl Cluster {
    /// The replicas start at the same moment, on an empty database.
    pub async fn start(binaries: Binaries, lazy_commits: bool) -> anyhow::Result<Self> {
        let (logs, mut ports) = (target_dir().join("chaos"), Vec::new());
        fs::create_dir_all(&logs)?;
        let postgres = Postgres::on(reserve(&mut ports)?.port(), if lazy_commits { LAZY_COMMITS } else { "" })?;
        let binary = binaries.old.as_ref().unwrap_or(&binaries.new);
        let mut replica = |log| Replica::start(binary, reserve(&mut ports)?, &postgres, logs.join(log));
        let replicas = [replica("replica-0.log")?, replica("replica-1.log")?];
        let mut cluster = Self { new_binary: binaries.new, replicas, postgres, logs, _ports: ports };
        cluster.until_ready().await?;
        Ok(cluster)
    }

    pub fn balancer(&self) -> anyhow::Result<Balancer> {
        Balancer::new(self.origins())
    }

    pub fn origins(&self) -> [String; 2] {
        self.replicas.each_ref().map(Replica::origin)
    }

    pub fn new_binary(&self) -> &Path {
        &self.new_binary
    }

    pub fn logs(&self) -> &Path {
        &self.logs
    }

    pub async fn kill(&mut self, victims: &[usize], downtime: Duration) -> anyhow::Result<()> {
        for victim in victims {
            self.replicas[*victim].process.kill().await?;
        }
        self.revive(victims, downtime).await
    }

    pub async fn terminate(&mut self, victim: usize, downtime: Duration) -> anyhow::Result<()> {
        let replica = &mut self.replicas[victim];
        signal(&replica.process, Signal::TERM)?;
        let status = timeout(PATIENCE, replica.process.wait()).await.context("a replica ignores SIGTERM")??;
        ensure!(status.success(), "a replica ended with {status}; see {}", replica.log.display());
        self.revive(&[victim], downtime).await
    }

    pub async fn upgrade(&mut self, replica: usize, downtime: Duration) -> anyhow::Result<()> {
        self.replicas[replica].binary.clone_from(&self.new_binary);
        self.terminate(replica, downtime).await
    }

    pub fn has_old_replica(&self) -> bool {
        self.replicas.iter().any(|replica| replica.binary != self.new_binary)
    }

    pub async fn pause(&mut self, victim: usize, duration: Duration) -> anyhow::Result<()> {
        signal(&self.replicas[victim].process, Signal::STOP)?;
        sleep(duration).await;
        signal(&self.replicas[victim].process, Signal::CONT)
    }

    /// `mode` is `pg_ctl`'s. The replicas must recover unaided.
    pub async fn stop_database(&mut self, mode: &str, downtime: Duration) -> anyhow::Result<()> {
        self.postgres.stop(mode)?;
        sleep(downtime).await;
        self.postgres.resume()?;
        self.until_ready().await
    }

    pub fn check_health(&mut self) -> anyhow::Result<()> {
        for replica in &mut self.replicas {
            replica.check_running()?;
            ensure!(!fs::read_to_string(&replica.log)?.contains("panicked"), "a panic in {}", replica.log.display());
        }
        Ok(())
    }

    async fn revive(&mut self, victims: &[usize], downtime: Duration) -> anyhow::Result<()> {
        sleep(downtime).await;
        for victim in victims {
            let replica = &mut self.replicas[*victim];
            replica.process = serve(&replica.binary, replica.address, &self.postgres, &replica.log)?;
        }
        self.until_ready().await
    }

    async fn until_ready(&mut self) -> anyhow::Result<()> {
        let http = reqwest::Client::builder().no_proxy().build()?;
        let both = async {
            for replica in &mut self.replicas {
                let url = format!("{}/readyz", replica.origin());
                while !http.get(&url).send().await.is_ok_and(|response| response.status().is_success()) {
                    replica.check_running()?;
                    sleep(READINESS_POLL).await;
                }
            }
            Ok(())
        };
        timeout(PATIENCE, both).await.context("a replica does not become ready")?
    }
}

impl Replica {
    fn start(binary: &Path, address: SocketAddr, postgres: &Postgres, log: PathBuf) -> anyhow::Result<Self> {
        File::create(&log)?;
        Ok(Self { process: serve(binary, address, postgres, &log)?, binary: binary.into(), address, log })
    }

    fn origin(&self) -> String {
        format!("http://{}", self.address)
    }

    fn check_running(&mut self) -> anyhow::Result<()> {
        ensure!(self.process.try_wait()?.is_none(), "a replica stopped by itself; see {}", self.log.display());
        Ok(())
    }
}

pub fn signal(process: &Child, signal: Signal) -> anyhow::Result<()> {
    let pid = process.id().and_then(|id| Pid::from_raw(id.cast_signed())).context("the process is gone")?;
    Ok(kill_process(pid, signal)?)
}

fn serve(binary: &Path, address: SocketAddr, postgres: &Postgres, log: &Path) -> anyhow::Result<Child> {
    let (output, mut command) = (File::options().append(true).open(log)?, Command::new(binary));
    command
        .args(["serve", "--listen", &address.to_string(), "--allow-network", "loopback"])
        .env_clear()
        .env("POSTERN_DATABASE_URL", postgres.url())
        .env("POSTERN_MASTER_KEY", MASTER_KEY)
        .env("POSTERN_ADMIN_TOKEN", ADMIN_TOKEN)
        .env("POSTERN_PUBLIC_URL", "http://127.0.0.1")
        // Nobody can make this folder, so a replica that wants to write to disk does not start.
        .env("POSTERN_DATA_DIR", "/dev/null/data")
        // One caller stands for all clients, and its allowances would starve some of them.
        .env("POSTERN_LIMITS__REQUESTS_PER_SECOND", "0")
        .env("POSTERN_LIMITS__AGENT_SENDS_PER_MINUTE", "0")
        .stdout(output.try_clone()?)
        .stderr(output)
        .kill_on_drop(true);
    command.spawn().with_context(|| format!("cannot run {}", binary.display()))
}

/// Linux lets a listener share an address with a socket that only holds it. Elsewhere we trust to luck.
fn reserve(held: &mut Vec<TcpSocket>) -> anyhow::Result<SocketAddr> {
    let socket = TcpSocket::new_v4()?;
    socket.set_reuseaddr(true)?;
    socket.bind((Ipv4Addr::LOCALHOST, 0).into())?;
    let address = socket.local_addr()?;
    held.extend(cfg!(target_os = "linux").then_some(socket));
    Ok(address)
}
