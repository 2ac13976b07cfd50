//! TLS, ACME and HTTP/2. gRPC's operations are tested with the official SDK, in tests/interop.

mod acme;
mod files;
pub mod grpc;
mod http2;
mod pebble;

use std::{fs, net::SocketAddr, path::Path};

use rcgen::{CertificateParams, KeyPair, date_time_ymd};
use reqwest::{Certificate, Client, ClientBuilder, RequestBuilder, tls::TlsInfo};

use crate::support::{Caller, Site, postern, run};

/// A self-signed certificate for `acme.test` and 127.0.0.1, with its key, in PEM.
struct Pair {
    certificate: String,
    key: String,
}

impl Pair {
    fn valid_until(year: i32) -> Self {
        let mut terms = CertificateParams::new(["acme.test".into(), "127.0.0.1".into()]).unwrap();
        terms.not_after = date_time_ymd(year, 1, 1);
        let key = KeyPair::generate().unwrap();
        Self { certificate: terms.self_signed(&key).unwrap().pem(), key: key.serialize_pem() }
    }

    fn write_to(&self, folder: &Path) {
        fs::write(folder.join("cert.pem"), &self.certificate).unwrap();
        fs::write(folder.join("key.pem"), &self.key).unwrap();
    }
}

fn trusting(authority: &str) -> ClientBuilder {
    Client::builder().no_proxy().tls_info(true).tls_certs_only([Certificate::from_pem(authority.as_bytes()).unwrap()])
}

/// The certificate that `host` shows at `address`, if `authority` has signed it for that host.
async fn shown(authority: &str, host: &str, address: SocketAddr) -> Option<Vec<u8>> {
    let client = trusting(authority).resolve(host, address).build().unwrap();
    let reply = client.get(format!("https://{host}:{}/readyz", address.port())).send().await.ok()?;
    Some(reply.extensions().get::<TlsInfo>()?.peer_certificate()?.into())
}

/// One connection of HTTP/2 without TLS, on which every request is for `host`.
struct Http2 {
    client: Client,
    origin: String,
}

impl Http2 {
    fn to(site: &Site, host: &str) -> Self {
        let client = Client::builder().no_proxy().http2_prior_knowledge().resolve(host, site.port.address);
        Self { client: client.build().unwrap(), origin: format!("http://{host}:{}", site.port.address.port()) }
    }

    fn get(&self, path: &str) -> RequestBuilder {
        self.client.get(format!("{}{path}", self.origin))
    }

    fn post(&self, caller: &Caller, path: &str) -> RequestBuilder {
        self.client.post(format!("{}{path}", self.origin)).bearer_auth(caller.key.as_ref().unwrap())
    }
}

/// What `postern doctor` says of certificates.
async fn doctors_lines(site: &Site) -> String {
    let printed = run(&mut postern(site.folder.path(), &["doctor", "--tenant", "default", "--config", "postern.toml"]))
        .await
        .stdout;
    Vec::from_iter(printed.lines().filter(|line| line[8..].starts_with("certificate"))).join("\n")
}
