//! `postern doctor`.

use serde_json::{Value, json};

use crate::support::{Mock, Port, Reply, Site, World, mock::completes, postern, run};

struct Findings(Vec<Value>);

impl Findings {
    async fn at(site: &Site) -> Self {
        let outcome = run(&mut postern(site.folder.path(), &["doctor", "--config", "postern.toml", "--json"])).await;
        let findings: Vec<Value> = serde_json::from_str(&outcome.stdout).unwrap();
        assert_eq!(outcome.status.success(), findings.iter().all(|finding| finding["verdict"] != "failed"));
        assert!(!format!("{outcome:?}").contains("hunter2"));
        Self(findings)
    }

    #[track_caller]
    fn assert(&self, check: &str, verdict: &str, clue: &str) {
        let found = self.0.iter().find(|finding| finding["check"] == check);
        let is_as_said =
            |found: &Value| found["verdict"] == verdict && found["detail"].as_str().unwrap().contains(clue);
        assert!(found.is_some_and(is_as_said), "{check}: {:#?}", self.0);
    }
}

/// A server at `https://acme.test`, a name that leads to `leads_to` or else to the server itself.
async fn acme(leads_to: Option<&str>) -> World {
    let port = Port::reserve();
    let origin = leads_to.map_or(port.url(), Into::into);
    let world =
        World::on(port, &format!("public_url = 'https://acme.test'\n[egress.connect_to]\n'acme.test' = '{origin}'"))
            .await;
    world.admin.settings(json!({"signed_identity_enabled": true, "outbound_enabled": true})).await;
    world
}

#[tokio::test]
async fn a_healthy_server_passes_and_no_remote_is_given_work() {
    let (world, remote) = (acme(None).await, Mock::start(completes).await);
    let agent = world.admin.front(&remote.url).await;
    let endpoint = world.admin.endpoint(json!({"url": remote.url})).await;

    let printed = run(&mut postern(world.site.folder.path(), &["doctor", "--config", "postern.toml"])).await.success();

    assert!(printed.lines().all(|line| line.starts_with("ok ")), "{printed}");
    for check in ["configuration", "database", "public URL", "signing", &agent, &endpoint] {
        assert!(printed.contains(&format!("{check}: ")), "{printed}");
    }
    assert!(remote.sends().is_empty());
}

#[tokio::test]
async fn each_remote_gets_its_own_verdict() {
    let (world, nobody) = (World::start().await, Port::reserve());
    let (working, locked) = (Mock::start(completes).await, Mock::start(|_| Reply::status(401, json!({}))).await);
    let expected = [
        (world.admin.front(&working.url).await, "ok", "1.0"),
        (world.admin.front(&locked.url).await, "failed", "401"),
        (world.admin.front(&nobody.url()).await, "failed", "cannot be reached"),
    ];

    let findings = Findings::at(&world.site).await;

    findings.assert("default, public URL", "warning", "only this machine");
    for (agent, verdict, clue) in expected {
        findings.assert(&format!("default, agent {agent}"), verdict, clue);
    }
}

#[tokio::test]
async fn a_public_url_that_leads_to_another_server_is_found_out() {
    let other = World::start().await;
    let findings = Findings::at(&acme(Some(&other.url())).await.site).await;
    findings.assert("default, public URL", "failed", "another server");
    findings.assert("default, signing", "failed", "cannot find the keys");
}

#[tokio::test]
async fn without_a_server_the_configuration_and_the_database_are_still_checked() {
    let mut world = World::start().await;
    world.crash().await;
    let findings = Findings::at(&world.site).await;
    findings.assert("server", "failed", "no answer");
    findings.assert("database", "ok", "the master key fits");

    world.site.configure(&format!("master_key = '{}='", "A".repeat(43)));
    Findings::at(&world.site).await.assert("database", "failed", "master key");

    let nobody = Port::reserve();
    world.site.configure(&format!("database_url = 'postgres://ada:hunter2@{}/postern'", nobody.address));
    Findings::at(&world.site).await.assert("database", "failed", &nobody.address.to_string());

    world.site.configure(&format!("egress.proxy.url = 'http://ada:hunter2@{}'", nobody.address));
    Findings::at(&world.site).await.assert("configuration", "failed", "filters_addresses");
}

#[tokio::test]
async fn settings_that_would_stop_the_next_start_fail_beside_a_running_server() {
    let mut world = World::start().await;
    world.site.configure(&format!("master_key = '{}='", "A".repeat(43)));
    let findings = Findings::at(&world.site).await;
    findings.assert("readiness", "ok", "writes");
    findings.assert("database", "failed", "master key");

    world.site.configure("admin_token = 'hunter2'");
    Findings::at(&world.site).await.assert("configuration", "failed", "32 characters");
}
