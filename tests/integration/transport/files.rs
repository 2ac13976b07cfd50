//! TLS with a certificate from files.

use std::{fs, net::Ipv4Addr};

use reqwest::{Client, Version};
use serde_json::json;
use tokio::{io::AsyncWriteExt, net::TcpStream};
use tokio_rustls::rustls::{ClientConfig, ClientConnection, RootCertStore, crypto::aws_lc_rs::default_provider};

use super::{Pair, doctors_lines, shown, trusting};
use crate::support::{
    Metrics, Port, Process, Site,
    a2a::{envelope, message},
    fetch, postern, run, until,
};

const FILES: &str = "[tls]\ncert_file = 'cert.pem'\nkey_file = 'key.pem'";

async fn serve(pair: &Pair, more: &str) -> Process {
    let site = Site::new(Port::reserve(), &format!("{more}\n{FILES}")).await;
    pair.write_to(site.folder.path());
    Process::at(site).await
}

fn client_hello() -> Vec<u8> {
    let config = ClientConfig::builder_with_provider(default_provider().into()).with_safe_default_protocol_versions();
    let config = config.unwrap().with_root_certificates(RootCertStore::empty()).with_no_client_auth();
    let mut hello = Vec::new();
    ClientConnection::new(config.into(), "acme.test".try_into().unwrap()).unwrap().write_tls(&mut hello).unwrap();
    hello
}

#[tokio::test]
async fn both_versions_of_http_are_served_while_silent_and_stalling_clients_wait() {
    let pair = Pair::valid_until(2200);
    let server = serve(&pair, "").await;
    let (caller, agent, address) = (server.admin.member().await, server.admin.echo().await, server.site.port.address);
    assert_eq!(server.admin.read("/settings").await["public_url"], format!("https://{address}"));
    let mut silent = Vec::new();
    for greeting in [Vec::new(), client_hello()].iter().cycle().take(600) {
        silent.push(TcpStream::connect(address).await.unwrap());
        silent.last_mut().unwrap().write_all(greeting).await.unwrap();
    }

    for (client, version) in
        [(trusting(&pair.certificate), Version::HTTP_2), (trusting(&pair.certificate).http1_only(), Version::HTTP_11)]
    {
        let send = client.build().unwrap().post(format!("https://{address}/a2a/{agent}"));
        let send = send.json(&envelope("SendStreamingMessage", json!({"message": message("hi")})));
        let reply = send.bearer_auth(caller.key.as_ref().unwrap()).send().await.unwrap();
        assert_eq!(reply.version(), version);
        assert!(reply.text().await.unwrap().contains("echo: hi"));
    }
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn without_tls_other_machines_get_only_the_health_checks() {
    let server = serve(&Pair::valid_until(2200), "").await;
    let agent = server.admin.echo().await;
    assert!(run(&mut crate::data::local(&server.site, &["doctor"])).await.stdout.contains("ok      readiness"));
    let mut list = postern(server.site.folder.path(), &["agent", "list"]);
    assert!(run(list.env("POSTERN_CONFIG", "postern.toml")).await.success().contains(&agent));

    for client in [Client::builder(), Client::builder().http2_prior_knowledge()] {
        let elsewhere = client.no_proxy().local_address(Some(Ipv4Addr::new(127, 0, 0, 2).into())).build().unwrap();
        until(async || fetch(elsewhere.get(server.url() + "/readyz")).await.status == 200).await;
        let refused = fetch(elsewhere.get(server.url() + "/.well-known/agent-card.json")).await;
        assert!(refused.status == 400 && refused.text.contains("https://"), "{refused:?}");
    }
}

#[tokio::test]
async fn new_files_are_taken_up_and_bad_ones_leave_the_last_good_certificate() {
    let (first, second, metrics) = (Pair::valid_until(2200), Pair::valid_until(2300), Metrics::reserve());
    let server = serve(&first, &metrics.setting()).await;
    let folder = server.site.folder.path();
    let is_shown = async |pair: &Pair| shown(&pair.certificate, "acme.test", server.site.port.address).await.is_some();
    assert!(doctors_lines(&server.site).await.starts_with("ok      certificate: expires on 2200-01-01"));

    fs::write(folder.join("cert.pem"), &second.certificate).unwrap();
    until(async || server.log().contains("does not match")).await;
    assert!(is_shown(&first).await);
    assert!(doctors_lines(&server.site).await.contains("does not match"));

    Pair::valid_until(2001).write_to(folder);
    until(async || server.log().contains("has expired")).await;
    assert!(is_shown(&first).await);

    let as_windows_saves = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    Pair { certificate: as_windows_saves(&second.certificate), key: as_windows_saves(&second.key) }.write_to(folder);
    until(async || is_shown(&second).await).await;
    let scrape = metrics.scrape().await;
    let expected = r#"postern_tls_certificate_expiry_timestamp_seconds{host="127.0.0.1"} 10413792000"#;
    assert!(scrape.contains(expected), "{scrape}");
}

#[tokio::test]
async fn a_start_with_settings_that_cannot_work_names_the_cause() {
    let authority = Port::reserve();
    let acme = format!("[tls.acme]\ndirectory = 'https://{}/dir'", authority.address);
    let named = "public_url = 'https://acme.test'";
    for (settings, cause) in [
        ("tls.cert_file = 'cert.pem'".into(), "set both"),
        (FILES.replace("key.pem", "missing.pem"), "cannot read missing.pem (tls.key_file)"),
        (FILES.replace("key.pem", "other-key.pem"), "does not match"),
        (FILES.replace("key.pem", "cert.pem"), "no private key"),
        (FILES.replace("cert.pem", "key.pem"), "no certificate"),
        (format!("public_url = 'http://acme.test'\n{FILES}"), "must start with https://"),
        (format!("{FILES}\n{acme}"), "remove one"),
        (acme.clone(), "--public-url"),
        (format!("public_url = 'https://127.0.0.1'\n{acme}"), "host name"),
        (format!("{named}\n{acme}\ncontact = 'nobody'"), "email"),
        (format!("{named}\n{acme}\nca_file = 'key.pem'"), "tls.acme.ca_file"),
    ] {
        let folder = tempfile::tempdir().unwrap();
        Pair::valid_until(2200).write_to(folder.path());
        fs::write(folder.path().join("other-key.pem"), Pair::valid_until(2200).key).unwrap();
        fs::write(folder.path().join("postern.toml"), &settings).unwrap();
        let mut serve = postern(folder.path(), &["serve", "--config", "postern.toml", "--listen", "127.0.0.1:0"]);
        let complaint = run(&mut serve).await.failure();
        assert!(complaint.contains(cause), "{settings}: {complaint}");
    }
}
