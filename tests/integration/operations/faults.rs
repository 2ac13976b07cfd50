//! A full disk and a database that is down: 503 while they last, and no restart afterwards.

use std::{env, net::SocketAddr};

use futures_util::future::join_all;
use serde_json::{Value, json};
use sqlx::{AssertSqlSafe, Connection, PgConnection};
use tokio::{
    io::copy_bidirectional,
    net::{TcpListener, TcpStream},
    sync::watch,
};
use url::Url;

use super::{assert_refused, try_send};
use crate::support::{
    Caller, Mock, Port, Process, Reply,
    a2a::{state, text},
    mock::completes,
    on_postgres, until,
};

async fn readiness(server: &Process, status: u16) {
    until(async || server.admin.get("/readyz").await.status == status).await;
    assert_eq!(server.admin.get("/healthz").await.status, 200);
}

/// A task whose remote answers in the middle of the fault.
struct Scene {
    remote: Mock,
    agent: String,
    caller: Caller,
    task: Value,
}

impl Scene {
    async fn at(server: &Process) -> Self {
        let remote = Mock::start(|_| Reply::Hold).await;
        let (agent, caller) = (server.admin.front(&remote.url).await, server.admin.member().await);
        let task = caller.submit(&agent, "before").await;
        until(async || !remote.sends().is_empty()).await;
        Self { remote, agent, caller, task }
    }

    async fn assert_nothing_is_taken(&self, server: &Process, cause: &str) {
        assert_eq!(try_send(&self.caller, &self.agent, "during").await.status, 503);
        readiness(server, 503).await;
        until(async || try_send(&self.caller, &self.agent, "during").await.header("retry-after").is_some()).await;
        assert_refused(&try_send(&self.caller, &self.agent, "during").await, 503, cause);
    }

    async fn assert_recovered(&self, server: &Process) {
        readiness(server, 200).await;
        assert_eq!(text(&self.caller.reach(&self.agent, &self.task, "completed").await), "done");
        assert_eq!(text(&self.caller.send(&server.admin.echo().await, "after").await), "echo: after");
        let sends = self.remote.sends();
        assert_eq!(sends.iter().filter(|send| send.body.to_string().contains("before")).count(), 1);
        assert!(server.log().contains("the database works again"));
    }
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_full_disk_refuses_writes_serves_reads_and_loses_no_answer() {
    use rustix::process::{Resource, Rlimit, getrlimit, prlimit};

    if on_postgres() {
        return;
    }
    let server = Process::start().await;
    let limit_files_to = |current| {
        let limit = Rlimit { current, ..getrlimit(Resource::Fsize) };
        prlimit(Some(server.pid()), Resource::Fsize, limit).unwrap();
    };
    let scene = Scene::at(&server).await;

    // Room for the log, which is short, and none for the database.
    limit_files_to(Some(std::fs::metadata(server.site.data_dir().join("postern.db-wal")).unwrap().len()));
    scene.assert_nothing_is_taken(&server, "nothing was stored").await;
    scene.remote.held().await.answer(completes);
    assert_eq!(server.admin.http("POST", "/api/v1/agents", json!({"name": "late"})).await.status, 503);
    assert_ne!(state(&scene.caller.get_task(&scene.agent, &scene.task).await), "completed");

    limit_files_to(getrlimit(Resource::Fsize).current);
    scene.assert_recovered(&server).await;
    assert_eq!(scene.remote.sends().len(), 1);
}

#[derive(Clone, Copy, PartialEq)]
enum Line {
    Open,
    Cut,
    /// Connections stay, and carry nothing.
    Silent,
}

/// A server that reaches PostgreSQL over a line that the test controls.
async fn server_on_a_line() -> (Process, watch::Sender<Line>) {
    let mut server = Process::start().await;
    let database = Url::parse(&env::var("TEST_POSTGRES_URL").unwrap()).unwrap().socket_addrs(|| Some(5432)).unwrap()[0];
    let listener = TcpListener::bind(Port::reserve().address).await.unwrap();
    let mut url = Url::parse(server.site.database_url().unwrap()).unwrap();
    url.set_ip_host(listener.local_addr().unwrap().ip()).unwrap();
    url.set_port(Some(listener.local_addr().unwrap().port())).unwrap();
    let (line, state) = watch::channel(Line::Open);
    tokio::spawn(async move {
        while let Ok((near, _)) = listener.accept().await {
            tokio::spawn(relay(near, database, state.clone()));
        }
    });
    server.site.configure(&format!("database_url = '{url}'"));
    server.restart().await;
    (server, line)
}

async fn relay(mut near: TcpStream, database: SocketAddr, mut line: watch::Receiver<Line>) {
    let mut far = TcpStream::connect(database).await.unwrap();
    let mut copying = std::pin::pin!(copy_bidirectional(&mut near, &mut far));
    loop {
        let state = *line.borrow_and_update();
        tokio::select! {
            biased;
            () = async {}, if state == Line::Cut => return,
            changed = line.changed() => if changed.is_err() { return },
            _ = &mut copying, if state == Line::Open => return,
        }
    }
}

async fn outlast(fault: Line) {
    let (server, line) = server_on_a_line().await;
    let scene = Scene::at(&server).await;

    line.send_replace(fault);
    scene.assert_nothing_is_taken(&server, "try again").await;
    scene.remote.held().await.answer(completes);
    assert_eq!(server.admin.get("/api/v1/agents").await.status, 503);

    line.send_replace(Line::Open);
    scene.assert_recovered(&server).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_database_that_is_down_gives_503_until_it_is_back() {
    outlast(Line::Cut).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_database_that_falls_silent_gives_503_until_it_is_back() {
    outlast(Line::Silent).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn no_connection_that_a_brief_outage_broke_is_used_after_it() {
    let (server, line) = server_on_a_line().await;
    let burst = async || join_all((0..12).map(|_| server.admin.read("/tasks"))).await;
    burst().await;

    line.send_replace(Line::Cut);
    readiness(&server, 503).await;
    line.send_replace(Line::Open);
    readiness(&server, 200).await;

    assert!(burst().await.iter().all(|page| page["items"] == json!([])));
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn sessions_that_began_read_only_do_not_outlast_the_fault() {
    let server = Process::start().await;
    let scene = Scene::at(&server).await;
    let name = server.site.database_url().unwrap().rsplit_once('/').unwrap().1;
    let mut postgres = PgConnection::connect(&env::var("TEST_POSTGRES_URL").unwrap()).await.unwrap();
    let mut run = async |sql: String| sqlx::raw_sql(AssertSqlSafe(sql)).execute(&mut postgres).await.unwrap();

    run(format!("ALTER DATABASE {name} SET default_transaction_read_only = on")).await;
    run(format!("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = '{name}'")).await;
    until(async || server.admin.get("/readyz").await.text.contains("takes no writes")).await;
    scene.remote.held().await.answer(completes);

    run(format!("ALTER DATABASE {name} RESET default_transaction_read_only")).await;
    scene.assert_recovered(&server).await;
}
