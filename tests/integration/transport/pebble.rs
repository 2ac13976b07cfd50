//! Pebble, the test authority of Let's Encrypt, with a name server for which every host is 127.0.0.1.

use std::{
    fs::{self, File},
    net::SocketAddr,
    process::Stdio,
    sync::Arc,
};

use parking_lot::Mutex;
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::{
    io::copy_bidirectional,
    net::{TcpListener, TcpStream},
    process::{Child, Command},
};

use super::{Pair, trusting};
use crate::support::{Port, eventually, until};

pub struct Pebble {
    /// It signs what Pebble issues.
    pub root: String,
    pub directory: Value,
    /// Where its checks of a challenge go: to each in turn, as through a load balancer.
    servers: Arc<Mutex<Vec<SocketAddr>>>,
    folder: TempDir,
    ports: [Port; 4],
    _processes: [Child; 2],
}

impl Pebble {
    pub async fn start() -> Self {
        let (folder, own, servers) = (TempDir::new().unwrap(), Pair::valid_until(2200), Arc::default());
        let ports = [(); 4].map(|()| Port::reserve());
        let [api, management, names, names_management] = ports.each_ref().map(|port| port.address.to_string());
        let checks = balance(Arc::clone(&servers)).await;
        let config = json!({"pebble": {
            "listenAddress": api,
            "managementListenAddress": management,
            "certificate": "cert.pem",
            "privateKey": "key.pem",
            "httpPort": checks,
            "tlsPort": checks,
        }});
        own.write_to(folder.path());
        fs::write(folder.path().join("pebble.json"), config.to_string()).unwrap();

        let name_server = Command::new("pebble-challtestsrv")
            .args(["-dns01", &names, "-management", &names_management, "-defaultIPv4", "127.0.0.1"])
            .args(["-defaultIPv6=", "-http01=", "-https01=", "-tlsalpn01="])
            .stdout(Stdio::null())
            .kill_on_drop(true)
            .spawn();
        let authority = Command::new("pebble")
            .args(["-config", "pebble.json", "-dnsserver", &names])
            .envs([("PEBBLE_VA_NOSLEEP", "1"), ("PEBBLE_AUTHZREUSE", "0"), ("PEBBLE_WFE_NONCEREJECT", "0")])
            .current_dir(&folder)
            .stdout(File::create(folder.path().join("log")).unwrap())
            .kill_on_drop(true)
            .spawn();
        let _processes = [name_server, authority].map(|process| process.expect("install Debian's `pebble`"));

        let client = trusting(&own.certificate).build().unwrap();
        let get = async |url: String| eventually(async || client.get(&url).send().await.ok()?.text().await.ok()).await;
        let root = get(format!("https://{management}/roots/0")).await;
        let directory = serde_json::from_str(&get(format!("https://{api}/dir")).await).unwrap();
        until(async || TcpStream::connect(&names_management).await.is_ok()).await;
        Self { root, directory, servers, folder, ports, _processes }
    }

    /// For a server at `https://acme.test`.
    pub fn settings(&self) -> String {
        self.settings_with_directory(&format!("https://{}/dir", self.ports[0].address))
    }

    pub fn settings_with_directory(&self, url: &str) -> String {
        let ca_file = self.folder.path().join("cert.pem");
        let acme = format!("contact = 'ops@acme.test'\ndirectory = '{url}'\nca_file = '{}'", ca_file.display());
        format!("public_url = 'https://acme.test'\n[tls.acme]\n{acme}")
    }

    pub fn check_at(&self, servers: &[SocketAddr]) {
        *self.servers.lock() = servers.into();
    }

    /// How many orders it has taken, and how many accounts.
    pub fn counts(&self) -> [usize; 2] {
        let log = fs::read_to_string(self.folder.path().join("log")).unwrap();
        ["orders in the db", "accounts in memory"].map(|line| log.matches(line).count())
    }
}

/// Returns its port.
async fn balance(servers: Arc<Mutex<Vec<SocketAddr>>>) -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let port = listener.local_addr().unwrap().port();
    tokio::spawn(async move {
        for turn in 0.. {
            let (mut check, _) = listener.accept().await.unwrap();
            let Some(server) = servers.lock().iter().copied().cycle().nth(turn) else { continue };
            tokio::spawn(async move { copy_bidirectional(&mut check, &mut TcpStream::connect(server).await?).await });
        }
    });
    port
}
