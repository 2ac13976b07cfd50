//! A server inside the test's own process, on a clock that the test can move.

use std::{fs, future::pending, time::Duration};

use postern::{Config, Server};
use postern_domain::Clock;
use tokio::runtime::{Builder, Runtime};

use super::{Admin, Caller, Port, Site, eventually};

pub struct World {
    pub admin: Admin,
    pub clock: Clock,
    pub site: Site,
    /// The server's own, so that dropping it stops every task of the server at once, as a crash would.
    runtime: Option<Runtime>,
}

impl World {
    pub async fn start() -> Self {
        Self::with("").await
    }

    /// Starts with the TOML in `overrides` laid over the tests' usual configuration.
    pub async fn with(overrides: &str) -> Self {
        Self::on(Port::reserve(), overrides).await
    }

    /// Like [`Self::with`], just after midnight UTC, so that no day or month ends during the test.
    pub async fn at_start_of_day(overrides: &str) -> Self {
        let clock = Clock::system();
        clock.advance(Duration::from_secs(86_400 - clock.now().timestamp().unsigned_abs() % 86_400));
        Self::at(Site::new(Port::reserve(), overrides).await, clock).await
    }

    /// For servers that must know each other's addresses before they start.
    pub async fn on(port: Port, overrides: &str) -> Self {
        Self::at(Site::new(port, overrides).await, Clock::system()).await
    }

    /// A second server on the same PostgreSQL database and the same clock.
    pub async fn replica(&self) -> Self {
        self.replica_with("").await
    }

    pub async fn replica_with(&self, overrides: &str) -> Self {
        Self::at(self.site.replica(overrides), self.clock.clone()).await
    }

    /// `caller`, with its requests going to this server.
    pub fn serving(&self, caller: &Caller) -> Caller {
        Caller { origin: self.url(), ..caller.clone() }
    }

    pub async fn at(site: Site, clock: Clock) -> Self {
        let mut world = Self { admin: site.admin(), clock, site, runtime: None };
        world.restart().await;
        world
    }

    pub fn url(&self) -> String {
        self.site.port.url()
    }

    /// Stops the server with no chance to tidy up.
    pub async fn crash(&mut self) {
        let runtime = self.runtime.take();
        tokio::task::spawn_blocking(move || drop(runtime)).await.unwrap();
    }

    /// Crashes the server, if it runs, and starts it again on the same port and data.
    pub async fn restart(&mut self) {
        self.crash().await;
        let config: Config = toml::from_str(&fs::read_to_string(self.site.config_file()).unwrap()).unwrap();
        let runtime = self.runtime.insert(Builder::new_multi_thread().worker_threads(2).enable_all().build().unwrap());
        // A child that another test is spawning shares the last server's port and lock until it has begun to run.
        let is_taken = |error: String| error.contains("cannot listen on") || error.contains("another Postern process");
        let server = eventually(async || {
            let (config, clock) = (config.clone(), self.clock.clone());
            match runtime.spawn(async move { Server::start(&config, clock).await }).await.unwrap() {
                Err(error) if is_taken(format!("{error:#}")) => {
                    eprintln!("{error:#}");
                    None
                }
                started => Some(started.unwrap()),
            }
        })
        .await;
        runtime.spawn(server.serve_until(pending::<()>()));
    }

    pub async fn restart_with(&mut self, overrides: &str) {
        self.site.configure(overrides);
        self.admin = self.site.admin();
        self.restart().await;
    }
}

impl Drop for World {
    fn drop(&mut self) {
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}
