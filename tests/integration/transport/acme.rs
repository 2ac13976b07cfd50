//! Certificates from an authority that speaks ACME.

use std::{fs, process::Stdio, time::Duration};

use axum::{Json, Router, extract::Path, routing::get};
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use chrono::TimeDelta;
use postern_domain::Clock;
use serde_json::json;
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    net::TcpListener,
    sync::mpsc,
};

use super::{doctors_lines, pebble::Pebble, shown, trusting};
use crate::{
    data::local,
    support::{
        MASTER_KEY, Mock, Port, Site, World,
        a2a::{envelope, message},
        eventually, fetch, merged,
        mock::completes,
        on_postgres, patiently, postern, run, until,
    },
};

const HOUR: Duration = Duration::from_secs(3600);
/// Pebble's certificates last for five.
const YEAR: Duration = Duration::from_secs(365 * 24 * 3600);
const NEW_KEY: &str = "HxwdHhsaGRgXFhUUExIREA8ODQwLCgkIBwYFBAMCAQA=";

async fn start(pebble: &Pebble, settings: &str) -> World {
    let port = Port::reserve();
    pebble.check_at(&[port.address]);
    // For `doctor`, which goes to the public URL.
    let way = format!("[egress.connect_to]\n'acme.test' = '{}'", port.address);
    World::on(port, &format!("{settings}\n{way}")).await
}

/// Waits until `host` has one other than `old`.
async fn certificate(pebble: &Pebble, world: &World, host: &str, old: &[u8]) -> Vec<u8> {
    eventually(async || shown(&pebble.root, host, world.site.port.address).await.filter(|new| new != old)).await
}

/// Waits until nothing is due, and no order is under way or waiting to be tried again.
async fn settled(world: &World) {
    let due_at = async || world.site.number("SELECT min(due_at) FROM certificate").await;
    until(async || due_at().await > Some((world.clock.now() + HOUR).timestamp_millis())).await;
}

#[tokio::test]
#[ignore = "needs Debian's pebble"]
async fn replicas_share_one_order_for_each_tenants_host_and_any_answers_the_challenge() {
    let pebble = Pebble::start().await;
    let mut worlds = vec![start(&pebble, &pebble.settings()).await];
    if on_postgres() {
        worlds.push(worlds[0].replica().await);
    }
    pebble.check_at(&Vec::from_iter(worlds.iter().map(|world| world.site.port.address)));
    let (first, last) = (&worlds[0], worlds.last().unwrap());
    assert_eq!(shown(&pebble.root, "stranger.test", last.site.port.address).await, None);
    certificate(&pebble, first, "acme.test", b"").await;

    let later = last.admin.tenant().await.0.host.unwrap();
    for host in ["acme.test", &later] {
        assert_eq!(certificate(&pebble, first, host, b"").await, certificate(&pebble, last, host, b"").await);
    }
    assert_eq!(pebble.counts(), [2, 1]);
    assert_eq!(doctors_lines(&first.site).await.matches(": expires on").count(), 2);
}

#[tokio::test]
#[ignore = "needs Debian's pebble"]
async fn a_certificate_and_its_account_are_secret_and_outlive_a_new_master_key_and_a_restore() {
    let pebble = Pebble::start().await;
    let mut world = start(&pebble, &pebble.settings()).await;
    let first = certificate(&pebble, &world, "acme.test", b"").await;
    settled(&world).await;
    world.restart_with(&format!("master_key = '{NEW_KEY}'\nspare_master_key = '{MASTER_KEY}'")).await;
    run(&mut local(&world.site, &["rotate-master-key"])).await.success();
    run(&mut local(&world.site, &["backup", "backup.db"])).await.success();
    world.crash().await;
    let backup = world.site.folder.path().join("backup.db");
    let stored = String::from_utf8_lossy(&fs::read(&backup).unwrap()).into_owned();
    assert!(stored.contains("BEGIN CERTIFICATE") && !stored.contains("PRIVATE KEY") && !stored.contains("key_pkcs8"));

    let site = Site::new(Port::reserve(), &format!("master_key = '{NEW_KEY}'\n{}", pebble.settings())).await;
    run(local(&site, &["restore"]).arg(backup)).await.success();
    pebble.check_at(&[site.port.address]);
    let restored = World::at(site, Clock::system()).await;
    assert_eq!(shown(&pebble.root, "acme.test", restored.site.port.address).await.as_ref(), Some(&first));

    restored.clock.advance(4 * YEAR);
    certificate(&pebble, &restored, "acme.test", &first).await;
    assert_eq!(pebble.counts(), [2, 1]);
}

#[tokio::test]
#[ignore = "needs Debian's pebble"]
async fn a_renewal_that_fails_keeps_the_certificate_and_backs_off_across_a_restart() {
    let pebble = Pebble::start().await;
    let mut world = start(&pebble, &pebble.settings()).await;
    let first = certificate(&pebble, &world, "acme.test", b"").await;
    for _ in 0..2 {
        settled(&world).await;
        assert_eq!(pebble.counts()[0], 1, "three fifths of its life is too early");
        world.clock.advance(3 * YEAR);
        pebble.check_at(&[]);
    }

    let failures = async |world: &World| world.site.number("SELECT failures FROM certificate").await;
    until(async || failures(&world).await == Some(1)).await;
    let said = doctors_lines(&world.site).await;
    assert!(
        said.starts_with("warning") && said.contains("urn:ietf:params:acme:error:") && said.contains("443"),
        "{said}"
    );

    world.restart().await;
    assert_eq!(shown(&pebble.root, "acme.test", world.site.port.address).await.as_ref(), Some(&first));
    // A later host is attended to later, so the first has been passed over by then.
    pebble.check_at(&[world.site.port.address]);
    certificate(&pebble, &world, &world.admin.tenant().await.0.host.unwrap(), b"").await;
    assert_eq!(pebble.counts()[0], 3);

    world.clock.advance(HOUR);
    certificate(&pebble, &world, "acme.test", &first).await;
}

#[tokio::test]
#[ignore = "needs Debian's pebble"]
async fn a_start_without_a_certificate_waits_out_neither_a_long_pause_nor_its_own_lease() {
    // With replicas, a lease may be another's.
    for is_leased in [false, !on_postgres()] {
        let pebble = Pebble::start().await;
        let mut world = World::with(&pebble.settings()).await;
        until(async || world.site.number("SELECT max(failures) FROM certificate").await == Some(1)).await;
        world.crash().await;
        let due_at = (world.clock.now() + 6 * HOUR).timestamp_millis();
        world.site.sql(&format!("UPDATE certificate SET due_at = {due_at}, is_leased = {is_leased}")).await;
        if !is_leased {
            world.clock.advance(HOUR / 4);
        }

        pebble.check_at(&[world.site.port.address]);
        world.restart().await;
        certificate(&pebble, &world, "acme.test", b"").await;
    }
}

#[tokio::test]
#[ignore = "needs Debian's pebble"]
async fn a_certificate_is_renewed_when_the_authority_advises_it() {
    let pebble = Pebble::start().await;
    // This Pebble gives no advice, so another directory names its routes and one more.
    let start_of_window = Clock::system().now() + TimeDelta::days(1);
    let window = json!({"suggestedWindow": {"start": start_of_window, "end": start_of_window + TimeDelta::hours(1)}});
    let (asked, mut questions) = mpsc::unbounded_channel();
    let advise = async move |Path(certificate): Path<String>| {
        asked.send(certificate).ok();
        ([("retry-after", "21600")], Json(window))
    };
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let origin = format!("http://{}", listener.local_addr().unwrap());
    let directory = merged(pebble.directory.clone(), json!({"renewalInfo": format!("{origin}/advice")}));
    let routes = Router::new().route("/dir", get(Json(directory))).route("/advice/{certificate}", get(advise));
    tokio::spawn(axum::serve(listener, routes).into_future());

    let world = start(&pebble, &pebble.settings_with_directory(&format!("{origin}/dir"))).await;
    let first = certificate(&pebble, &world, "acme.test", b"").await;
    settled(&world).await;
    let serial = BASE64_URL_SAFE_NO_PAD.decode(questions.try_recv().unwrap().rsplit('.').next().unwrap()).unwrap();
    assert!(first.windows(serial.len()).any(|bytes| bytes == serial));

    world.clock.advance(26 * HOUR);
    certificate(&pebble, &world, "acme.test", &first).await;
}

#[tokio::test]
#[ignore = "needs Debian's pebble"]
async fn share_with_tls_is_the_whole_set_up() {
    let (pebble, port, remote) = (Pebble::start().await, Port::reserve(), Mock::start(completes).await);
    pebble.check_at(&[port.address]);
    let (folder, settings) = (tempfile::tempdir().unwrap(), pebble.settings().parse::<toml::Table>().unwrap());
    let (url, listen) = (format!("https://acme.test:{}", port.address.port()), port.address.to_string());
    let mut share = postern(folder.path(), &["share", &remote.url, "--tls", "--public-url", &url, "--listen", &listen]);
    for key in ["directory", "ca_file"] {
        share.env(format!("POSTERN_TLS__ACME__{}", key.to_uppercase()), settings["tls"]["acme"][key].as_str().unwrap());
    }
    let mut server = share.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let mut lines = BufReader::new(server.stdout.take().unwrap()).lines();
    let key = patiently(async {
        loop {
            if let Some(key) = lines.next_line().await.unwrap().unwrap().trim().strip_prefix("Bearer key") {
                return key.trim().to_owned();
            }
        }
    });
    let key = key.await;

    eventually(async || shown(&pebble.root, "acme.test", port.address).await).await;
    let client = trusting(&pebble.root).resolve("acme.test", port.address).build().unwrap();
    let send =
        client.post(format!("{url}/a2a/agent")).json(&envelope("SendMessage", json!({"message": message("hi")})));
    assert!(fetch(send.bearer_auth(key)).await.text.contains("TASK_STATE_COMPLETED"));
}

#[tokio::test]
async fn an_authority_that_does_not_answer_is_named_and_the_server_still_starts() {
    let (authority, port) = (Port::reserve(), Port::reserve());
    let directory = format!("https://{}", authority.address);
    let way = format!("egress.connect_to.'acme.test' = '{}'", port.address);
    let world =
        World::on(port, &format!("public_url = 'https://acme.test'\n{way}\ntls.acme.directory = '{directory}'")).await;

    until(async || world.site.number("SELECT max(failures) FROM certificate").await > Some(0)).await;
    let said = doctors_lines(&world.site).await;
    assert!(said.starts_with("FAILED") && said.contains(&format!("no answer from {directory}")), "{said}");
}
