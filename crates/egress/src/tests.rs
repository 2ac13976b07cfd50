//! The guard on real connections. Names resolve through a table, and only to this test's own loopback listeners.

use std::{
    io::{self, BufRead, BufReader, Read, Write},
    net::{IpAddr, SocketAddr, TcpListener, TcpStream},
    path::PathBuf,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::SeqCst},
        mpsc::{self, Receiver},
    },
    thread,
    time::Duration,
};

use futures_util::{StreamExt, future::BoxFuture};
use postern_domain::TenantId;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject};
use url::Url;

use crate::{
    Client, ConfigError, Destination, Egress, EgressConfig, EgressError, EgressRequest, Forbidden, ProxyConfig,
    Response, StreamLimits, Unreachable,
};

const OK: &str = "HTTP/1.1 200 OK\r\nconnection: close\r\n\r\n";
const LISTED: IpAddr = IpAddr::V4(std::net::Ipv4Addr::LOCALHOST);
const UNLISTED: IpAddr = IpAddr::V6(std::net::Ipv6Addr::LOCALHOST);

fn lookup(name: &str) -> BoxFuture<'_, io::Result<Vec<IpAddr>>> {
    static ASKED_BEFORE: AtomicBool = AtomicBool::new(false);
    Box::pin(async move {
        match name {
            "listed.test" => Ok(vec![LISTED]),
            "mixed.test" => Ok(vec![LISTED, UNLISTED]),
            "changing.test" => Ok(vec![if ASKED_BEFORE.swap(true, SeqCst) { UNLISTED } else { LISTED }]),
            _ => Err(io::ErrorKind::NotFound.into()),
        }
    })
}

fn egress(config: EgressConfig) -> Egress {
    Egress::with_lookup(config, lookup).unwrap()
}

fn client(config: EgressConfig) -> Client {
    egress(config).registered(TenantId::generate(), &[LISTED.into()])
}

fn connect_to(host: &str, destination: String) -> EgressConfig {
    EgressConfig { connect_to: [(host.into(), destination.parse().unwrap())].into(), ..EgressConfig::default() }
}

/// Serves each connection with `serve`, and passes on what that returns.
fn listen(serve: impl Fn(TcpStream) -> io::Result<String> + Send + 'static) -> (SocketAddr, Receiver<String>) {
    let listener = TcpListener::bind((LISTED, 0)).unwrap();
    let (address, (seen, requests)) = (listener.local_addr().unwrap(), mpsc::channel());
    thread::spawn(move || {
        for connection in listener.incoming() {
            seen.send(connection.and_then(&serve).unwrap_or_default()).ok();
        }
    });
    (address, requests)
}

fn answer(connection: &mut (impl Read + Write), with: &str) -> io::Result<String> {
    let head: Vec<_> =
        BufReader::new(&mut *connection).lines().map_while(|line| line.ok().filter(|line| !line.is_empty())).collect();
    connection.write_all(with.as_bytes())?;
    Ok(head.join("\n"))
}

fn answering(with: impl Into<String>) -> (SocketAddr, Receiver<String>) {
    let with = with.into();
    listen(move |mut connection| answer(&mut connection, &with))
}

/// Answers with `start`, then `piece` again and again.
fn endless(start: &'static str, piece: &'static str, pause: Duration) -> String {
    let (address, _) = listen(move |mut connection| {
        answer(&mut connection, &format!("{OK}{start}"))?;
        loop {
            connection.write_all(piece.as_bytes())?;
            thread::sleep(pause);
        }
    });
    format!("http://{address}")
}

async fn get(client: &Client, url: impl AsRef<str>) -> Result<Response, EgressError> {
    client.send(EgressRequest::get(url.as_ref().parse().unwrap())).await
}

fn is_private(outcome: Result<Response, EgressError>) -> bool {
    matches!(outcome, Err(EgressError::Forbidden(Forbidden::Private { .. })))
}

#[test]
fn urls_are_judged_without_dialling() {
    let everything = ["0.0.0.0/0".parse().unwrap(), "::/0".parse().unwrap()];
    let egress = egress(EgressConfig { deny_networks: vec!["8.8.4.0/24".parse().unwrap()], ..EgressConfig::default() });
    let (strict, open) = (egress.strangers(), egress.registered(TenantId::generate(), &everything));
    let check = |client: &Client, url: &str| client.check(&Url::parse(url).unwrap());

    for url in ["https://a.test/x?y", "https://8.8.8.8"] {
        assert_eq!(check(&strict, url), Ok(()), "{url}");
    }
    let long = format!("https://a.test/{}", "x".repeat(2048));
    for url in ["ftp://a.test", "https://u:p@a.test", "https://a.test/#x", "https://a.test:0", &long] {
        assert!(matches!(check(&open, url), Err(Forbidden::Url(_))), "{url}");
    }
    for host in ["127.1", "2130706433", "0x7f.0.0.1", "0177.0.0.1", "127.0.0.1.", "[::ffff:7f00:1]", "[::]"] {
        assert!(matches!(check(&strict, &format!("https://{host}")), Err(Forbidden::Private { .. })), "{host}");
    }
    for host in ["169.254.169.254", "168.63.129.16", "100.100.100.200", "192.0.0.192", "[fd00:ec2::254]"] {
        assert_eq!(check(&open, &format!("https://{host}")), Err(Forbidden::Metadata), "{host}");
    }
    for url in ["http://a.test", "http://8.8.8.8"] {
        assert!(matches!(check(&strict, url), Err(Forbidden::PlainHttp { .. })), "{url}");
    }
    assert_eq!(check(&open, "https://8.8.4.4"), Err(Forbidden::Denied));
}

#[test]
fn unsafe_settings_are_refused() {
    assert!(matches!("http://10.0.0.7:80".parse::<Destination>(), Err(ConfigError::PlainDestination)));
    assert!(matches!("169.254.169.254:443".parse::<Destination>(), Err(ConfigError::MetadataDestination)));
    let proxy = Some(ProxyConfig { url: "http://proxy.test".into(), filters_addresses: false });
    assert!(matches!(
        Egress::new(EgressConfig { proxy, ..EgressConfig::default() }),
        Err(ConfigError::UnfilteredProxy)
    ));
}

#[tokio::test]
async fn one_policys_allowance_opens_nothing_for_another() {
    let ((address, requests), egress) = (answering(OK), egress(EgressConfig::default()));
    let tenant = TenantId::generate();
    let by_name = format!("https://listed.test:{}", address.port());
    for client in [egress.registered(tenant, &[]), egress.webhooks(tenant), egress.strangers()] {
        assert!(is_private(get(&client, format!("http://{address}")).await));
        assert!(client.check_resolved(&by_name.parse().unwrap()).await.is_err());
    }
    assert!(get(&egress.registered(tenant, &[LISTED.into()]), format!("http://{address}/allowed")).await.is_ok());
    assert!(requests.recv().unwrap().starts_with("GET /allowed"));
}

#[tokio::test]
async fn a_name_is_checked_each_time_it_is_dialled() {
    let ((address, requests), client) = (answering(OK), client(EgressConfig::default()));
    let url = |name: &str| format!("http://{name}.test:{}/{name}", address.port());
    assert!(is_private(get(&client, url("mixed")).await));
    assert_eq!(client.check_resolved(&url("changing").parse().unwrap()).await, Ok(()));
    assert!(is_private(get(&client, url("changing")).await));
    assert_eq!(get(&client, url("unknown")).await.err(), Some(Unreachable::Dns.into()));
    assert!(get(&client, url("listed")).await.is_ok());
    assert!(requests.recv().unwrap().starts_with("GET /listed"));
}

#[tokio::test]
async fn a_redirect_is_an_answer() {
    let (elsewhere, _) = answering(OK);
    let (address, _) = answering(format!("HTTP/1.1 307 Moved\r\nlocation: http://{elsewhere}\r\n\r\n"));
    assert_eq!(get(&client(EgressConfig::default()), format!("http://{address}")).await.unwrap().status(), 307);
}

#[tokio::test]
async fn only_a_failure_to_connect_proves_that_nothing_arrived() {
    let client = client(EgressConfig::default());
    let unopened = tokio::net::TcpSocket::new_v4().unwrap();
    unopened.bind((LISTED, 0).into()).unwrap();
    let refused = get(&client, format!("http://{}", unopened.local_addr().unwrap())).await.err().unwrap();
    let hung_up = get(&client, format!("http://{}", answering("").0)).await.err().unwrap();
    assert_eq!((refused.may_have_arrived(), hung_up.may_have_arrived()), (false, true));
}

#[tokio::test]
async fn a_handshake_that_hangs_proves_that_nothing_arrived() {
    let (address, _) = listen(|mut connection| io::copy(&mut connection, &mut io::sink()).map(|_| String::new()));
    let client = client(EgressConfig { ca_file: test_authority(), ..EgressConfig::default() });
    assert_eq!(get(&client, format!("https://{address}")).await.err(), Some(Unreachable::Connect.into()));
}

#[tokio::test]
async fn a_connection_is_used_again_but_a_request_that_it_loses_is_not_sent_again() {
    const WITH_TRAILER: &str = "HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n2\r\nhi\r\n0\r\nx: y\r\n\r\n";
    let (address, connections) =
        listen(|mut connection| Ok(answer(&mut connection, WITH_TRAILER)? + "|" + &answer(&mut connection, "")?));
    let client = client(EgressConfig::default());

    let first = get(&client, format!("http://{address}/first")).await.unwrap();
    assert_eq!(first.read_at_most(10).await.unwrap(), b"hi");
    // The connection returns to its pool in a task of its own.
    tokio::task::yield_now().await;
    assert_eq!(get(&client, format!("http://{address}/second")).await.err(), Some(EgressError::Broken));

    let seen = connections.recv().unwrap();
    assert!(seen.starts_with("GET /first") && seen.contains("|GET /second"), "{seen}");
}

#[tokio::test]
async fn connect_to_keeps_the_host_header() {
    let (address, requests) = answering(OK);
    let client = egress(connect_to("Peer.Test", format!("http://{address}"))).strangers();
    for host in ["peer.test", "peer.test.:8443"] {
        get(&client, format!("https://{host}/x")).await.unwrap();
        assert!(requests.recv().unwrap().lines().any(|line| line == format!("host: {host}")));
    }
}

/// Answers one request over TLS, as `partner.test`.
fn answer_as_partner(connection: TcpStream) -> io::Result<String> {
    let certificate = CertificateDer::from_pem_slice(include_bytes!("../testdata/partner.pem")).unwrap();
    let key = PrivateKeyDer::from_pem_slice(include_bytes!("../testdata/partner-key.pem")).unwrap();
    let tls = rustls::ServerConfig::builder_with_provider(rustls::crypto::aws_lc_rs::default_provider().into());
    let tls = tls.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
    let tls = rustls::ServerConnection::new(Arc::new(tls.with_single_cert(vec![certificate], key).unwrap())).unwrap();
    answer(&mut rustls::StreamOwned::new(tls, connection), OK)
}

fn test_authority() -> Option<PathBuf> {
    Some(concat!(env!("CARGO_MANIFEST_DIR"), "/testdata/authority.pem").into())
}

#[tokio::test]
async fn connect_to_keeps_the_tls_name_and_an_extra_authority_is_trusted() {
    let (address, _) = listen(answer_as_partner);
    let call = async |host: &str| {
        let ca_file = test_authority();
        let client = egress(EgressConfig { ca_file, ..connect_to(host, address.to_string()) }).strangers();
        get(&client, format!("https://{host}")).await.map(|response| response.status().as_u16())
    };
    assert_eq!(call("partner.test").await, Ok(200));
    assert_eq!(call("impostor.test").await, Err(Unreachable::Certificate.into()));
}

#[tokio::test]
async fn a_proxy_carries_only_what_the_guard_does_not_refuse() {
    let (address, requests) = answering("HTTP/1.1 403 Forbidden\r\n\r\n");
    let proxy = Some(ProxyConfig { url: format!("http://{address}").into(), filters_addresses: true });
    let ca_file = test_authority();
    let client = egress(EgressConfig { proxy, ca_file, ..EgressConfig::default() }).strangers();
    assert!(is_private(get(&client, "https://listed.test").await));
    assert!(is_private(get(&client, format!("https://{address}")).await));
    assert_eq!(get(&client, "https://partner.test").await.err(), Some(Unreachable::Connect.into()));
    assert!(requests.recv().unwrap().starts_with("CONNECT partner.test:443"));
}

#[tokio::test]
async fn a_proxy_gets_its_password_and_tunnels_all_but_listed_networks() {
    let (address, requests) = listen(|mut connection| {
        let to_proxy = answer(&mut connection, "HTTP/1.1 200 OK\r\n\r\n")?;
        Ok(format!("{to_proxy}|{}", answer_as_partner(connection)?).to_lowercase())
    });
    let proxy = Some(ProxyConfig { url: format!("http://ada:p%40ss@{address}").into(), filters_addresses: true });
    let client = client(EgressConfig { proxy, ca_file: test_authority(), ..EgressConfig::default() });

    assert_eq!(get(&client, "https://partner.test/card").await.unwrap().status(), 200);
    let seen = requests.recv().unwrap();
    let (to_proxy, to_partner) = seen.split_once('|').unwrap();
    assert!(to_proxy.contains(&"proxy-authorization: Basic YWRhOnBAc3M=".to_lowercase()), "{to_proxy}");
    assert!(to_partner.starts_with("get /card") && !to_partner.contains("proxy-authorization"), "{to_partner}");

    let (listed, _) = answering(OK);
    assert_eq!(get(&client, format!("http://{listed}")).await.unwrap().status(), 200);
    assert!(requests.try_recv().is_err());
}

#[tokio::test]
async fn an_endless_or_slow_body_is_cut_off() {
    let client = client(EgressConfig::default());
    let flood = get(&client, endless("", "xxxxxxxx", Duration::ZERO)).await.unwrap();
    assert_eq!(flood.read_at_most(1000).await, Err(EgressError::TooLarge(1000)));

    let url = endless("", "x", Duration::from_millis(20)).parse().unwrap();
    let drip = async {
        client
            .send(EgressRequest { timeout: Duration::from_millis(200), ..EgressRequest::get(url) })
            .await?
            .read_at_most(1000)
            .await
    };
    assert_eq!(drip.await, Err(EgressError::TimedOut));
}

#[tokio::test]
async fn a_stream_is_bounded_in_event_size_and_lifetime() {
    let client = client(EgressConfig::default());
    let events = async |url: String, lifetime: Duration| {
        let limits = StreamLimits { event_bytes: 1000, idle: Duration::from_secs(60), lifetime };
        get(&client, url).await.unwrap().events(limits).collect::<Vec<_>>().await
    };
    let flood = events(endless("data: one\r\rdata: ", "xxxxxxxx", Duration::ZERO), Duration::from_secs(60)).await;
    assert_eq!(flood, [Ok("one".into()), Err(EgressError::TooLarge(1000))]);
    let chatter = events(endless("", ":\n\n", Duration::from_millis(20)), Duration::from_millis(100)).await;
    assert_eq!(chatter, [Err(EgressError::TimedOut)]);
}

#[tokio::test]
async fn a_busy_host_holds_up_no_other() {
    let client = client(EgressConfig { requests_per_host: 1, ..EgressConfig::default() });
    let (busy, other) = (format!("http://{}", answering(OK).0), format!("http://{}", answering(OK).0));
    let unread = get(&client, &busy).await.unwrap();
    assert_eq!(get(&client, &busy).await.err(), Some(Unreachable::Busy.into()));
    assert!(get(&client, &other).await.is_ok());
    drop(unread);
    assert!(get(&client, &busy).await.is_ok());
}

fn compressed(encoding: &str, text: &str) -> Vec<u8> {
    let (plain, level) = (text.as_bytes(), flate2::Compression::fast());
    let mut encoder: Box<dyn Read> = match encoding {
        "gzip" => Box::new(flate2::read::GzEncoder::new(plain, level)),
        "deflate" => Box::new(flate2::read::ZlibEncoder::new(plain, level)),
        "br" => Box::new(brotli::CompressorReader::new(plain, 4096, 1, 20)),
        _ => Box::new(zstd::stream::read::Encoder::new(plain, 1).unwrap()),
    };
    let mut bytes = Vec::new();
    encoder.read_to_end(&mut bytes).unwrap();
    bytes
}

#[tokio::test]
async fn an_answer_that_is_compressed_unasked_counts_at_its_decoded_size() {
    const LIMIT: usize = 10_000;
    let client = client(EgressConfig::default());
    let text = format!("data: one\n\ndata: {}\n\n", "x".repeat(20 * LIMIT));
    for encoding in ["gzip", "deflate", "br", "zstd"] {
        let body = compressed(encoding, &text);
        assert!(body.len() < LIMIT);
        let head = format!(
            "HTTP/1.1 200 OK\r\nconnection: close\r\ncontent-encoding: {encoding}\r\ncontent-length: {}\r\n\r\n",
            body.len()
        );
        let (address, requests) = listen(move |mut connection| {
            let request = answer(&mut connection, &head)?;
            connection.write_all(&body).map(|()| request)
        });
        let response = async || get(&client, format!("http://{address}")).await.unwrap();
        let limits =
            StreamLimits { event_bytes: LIMIT, idle: Duration::from_secs(60), lifetime: Duration::from_secs(60) };

        assert_eq!(response().await.read_at_most(text.len()).await.unwrap(), text.as_bytes(), "{encoding}");
        assert!(requests.recv().unwrap().contains("accept-encoding: identity"));
        assert_eq!(response().await.read_at_most(LIMIT).await, Err(EgressError::TooLarge(LIMIT)));
        let events = response().await.events(limits).collect::<Vec<_>>().await;
        assert_eq!(events, [Ok("one".into()), Err(EgressError::TooLarge(LIMIT))], "{encoding}");
    }
}
