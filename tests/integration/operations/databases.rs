//! PostgreSQL as people run it: behind a pooler, over TLS, and in a schema of its own.

use std::{fs, net::SocketAddr, process::Stdio};

use futures_util::future::join_all;
use postern_domain::Clock;
use sqlx::{Connection, PgConnection};
use tempfile::TempDir;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt, copy_bidirectional},
    net::{TcpListener, TcpStream},
    process::{Child, Command},
};
use url::Url;

use super::authorities::{TEST_DATA, partner_tls};
use crate::support::{
    Port, Process, Site, World,
    a2a::{state, text},
    postern, run, until,
};

/// A site on a fresh database, and that database's URL.
async fn site() -> (Site, Url) {
    let site = Site::new(Port::reserve(), "public_url = 'https://gate.test'").await;
    let url = site.database_url().unwrap().parse().unwrap();
    (site, url)
}

fn with_url(site: &Site, url: &str) -> Site {
    site.replica(&format!("database_url = '{url}'"))
}

async fn failure_to_start(site: Site) -> String {
    run(&mut postern(site.folder.path(), &["serve", "--config", "postern.toml"])).await.failure()
}

async fn assert_echoes(server: &Process) {
    assert_eq!(text(&server.admin.member().await.send(&server.admin.echo().await, "hi").await), "echo: hi");
}

fn address_of(url: &Url) -> SocketAddr {
    url.socket_addrs(|| Some(5432)).unwrap()[0]
}

struct PgBouncer {
    url: String,
    _process: Child,
    _folder: TempDir,
}

impl PgBouncer {
    /// With its defaults, but for `settings`.
    async fn before(database: &Url, settings: &str) -> Self {
        let (folder, port, server) = (TempDir::new().unwrap(), Port::reserve(), address_of(database));
        let password = database.password().map(|password| format!("password={password}")).unwrap_or_default();
        let config = format!(
            "[databases]\n* = host={} port={} user={} {password}\n\
             [pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {}\nunix_socket_dir =\nauth_type = any\n{settings}\n",
            server.ip(),
            server.port(),
            database.username(),
            port.address.port()
        );
        fs::write(folder.path().join("pgbouncer.ini"), config).unwrap();
        let mut command = Command::new("pgbouncer");
        if rustix::process::geteuid().is_root() {
            command.args(["--user", "nobody"]);
        }
        let command = command.arg(folder.path().join("pgbouncer.ini")).stderr(Stdio::null()).kill_on_drop(true);
        let process = command.spawn().expect("these tests need pgbouncer");
        until(async || TcpStream::connect(port.address).await.is_ok()).await;
        let url = format!("postgres://{}@{}{}", database.username(), port.address, database.path());
        Self { url, _process: process, _folder: folder }
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn replicas_work_behind_pgbouncer_in_session_mode_with_20_connections_each() {
    let (site, url) = site().await;
    let pooler = PgBouncer::before(&url, "default_pool_size = 40").await;
    let a = World::at(with_url(&site, &pooler.url), Clock::system()).await;
    let b = a.replica().await;
    let (agent, echo, caller) = (a.admin.mailbox().await, a.admin.echo().await, a.admin.member().await);

    let callers = [caller.clone(), b.serving(&caller)];
    let busy = callers.iter().cycle().take(60).map(async |caller| {
        let task = caller.send(&echo, "hi").await;
        a.admin.read("/tasks").await;
        b.admin.read("/tasks").await;
        state(&task)
    });
    assert_eq!(join_all(busy).await, ["completed"; 60]);

    let reader = b.serving(&agent);
    let (message, task) = tokio::join!(reader.read_one(), caller.submit(&agent.name, "hello"));
    assert_eq!(message["message_id"], task["id"]);
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_pooler_that_shares_sessions_is_refused_with_what_to_use() {
    let (site, url) = site().await;
    for settings in [
        "pool_mode = transaction",
        "pool_mode = transaction\ndefault_pool_size = 1",
        "pool_mode = transaction\nserver_round_robin = 1\nmin_pool_size = 2",
        "pool_mode = statement",
    ] {
        let pooler = PgBouncer::before(&url, settings).await;
        let error = failure_to_start(with_url(&site, &pooler.url)).await;
        assert!(error.contains("pool_mode = session"), "{settings}: {error}");
    }
}

/// Takes PostgreSQL's request for TLS as `partner.test`, and passes everything on.
async fn tls_in_front_of(database: SocketAddr) -> u16 {
    let (tls, listener) = (partner_tls(), TcpListener::bind("127.0.0.1:0").await.unwrap());
    let port = listener.local_addr().unwrap().port();
    tokio::spawn(async move {
        while let Ok((mut socket, _)) = listener.accept().await {
            let tls = tls.clone();
            tokio::spawn(async move {
                let _request = socket.read_u64().await?;
                socket.write_all(b"S").await?;
                copy_bidirectional(&mut tls.accept(socket).await?, &mut TcpStream::connect(database).await?).await
            });
        }
    });
    port
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_database_is_trusted_once_sslrootcert_names_its_authority_and_only_under_its_own_name() {
    let (site, mut url) = site().await;
    url.set_port(Some(tls_in_front_of(address_of(&url)).await)).unwrap();
    let mut reached_as = |host, more: &str| {
        url.set_host(Some(host)).unwrap();
        with_url(&site, &format!("{url}?hostaddr=127.0.0.1&sslmode=verify-full{more}"))
    };
    let authority = format!("&sslrootcert={TEST_DATA}/authority.pem");

    for untrusted in [reached_as("partner.test", ""), reached_as("127.0.0.1", &authority)] {
        let error = failure_to_start(untrusted).await;
        assert!(error.contains("certificate"), "{error}");
    }
    assert_echoes(&Process::at(reached_as("partner.test", &authority)).await).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn each_schema_holds_an_installation_of_its_own() {
    let (site, url) = site().await;
    let in_schema = |name| with_url(&site, &format!("{url}?options=-csearch_path%3D{name}"));
    assert!(failure_to_start(in_schema("blue")).await.contains("no schema on its search_path exists"));

    let mut database = PgConnection::connect(url.as_str()).await.unwrap();
    sqlx::raw_sql("CREATE SCHEMA blue; CREATE SCHEMA green").execute(&mut database).await.unwrap();
    let (blue, green) = (Process::at(in_schema("blue")).await, Process::at(in_schema("green")).await);
    assert_echoes(&blue).await;

    assert_eq!(green.admin.read("/tasks").await["items"], serde_json::json!([]));
    let in_public = sqlx::query_scalar::<_, i64>("SELECT count(*) FROM pg_tables WHERE schemaname = 'public'");
    assert_eq!(in_public.fetch_one(&mut database).await.unwrap(), 0);
    let backup = ["backup", "copy.db", "--config", "postern.toml"];
    run(&mut postern(blue.site.folder.path(), &backup)).await.success();
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_urls_own_application_name_is_used() {
    let (site, url) = site().await;
    let _server = Process::at(with_url(&site, &format!("{url}?application_name=gate"))).await;
    let others = "SELECT DISTINCT application_name FROM pg_stat_activity \
                  WHERE datname = current_database() AND pid <> pg_backend_pid() AND backend_type = 'client backend'";
    let mut database = PgConnection::connect(url.as_str()).await.unwrap();
    assert_eq!(sqlx::query_scalar::<_, String>(others).fetch_all(&mut database).await.unwrap(), ["gate"]);
}

#[tokio::test]
async fn a_parameter_that_would_be_ignored_stops_the_start() {
    let (mut site, nobody) = (Site::new(Port::reserve(), "").await, Port::reserve());
    site.configure(&format!("database_url = 'postgres://me:hidden@{}/gate?channel_binding=require'", nobody.address));
    let error = failure_to_start(site).await;
    assert!(error.contains("`channel_binding` would be ignored") && !error.contains("hidden"), "{error}");
}
