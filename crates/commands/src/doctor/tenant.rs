//! The checks of one tenant: its public URL, its signing, and each of its remotes.

use std::time::Duration;

use anyhow::{Context, ensure};
use futures_util::{StreamExt, stream};
use postern_aauth::{AGENT_METADATA_PATH, JWKS_PATH};
use postern_domain::{TenantId, TenantName};
use postern_egress::{Egress, EgressRequest};
use reqwest::{Method, StatusCode};
use serde::Deserialize;
use serde_json::{Value, json};
use url::Url;

use super::report::{DoctorReport, Finding};
use crate::{
    client::{self, Client},
    manage::ManagementApi,
};

/// A server's own URL may well be on one of these. Any other is reached as remotes are: through the proxy, if any.
const OWN_NETWORKS: [&str; 7] =
    ["127.0.0.0/8", "10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "100.64.0.0/10", "::1/128", "fc00::/7"];
const MAX_DOCUMENT_BYTES: usize = 64 * 1024;
const REMOTES_AT_ONCE: usize = 8;
/// The server allows one test a second, after the first sixty.
const TEST_PAUSE: Duration = Duration::from_secs(1);

/// Runs the checks of one tenant.
pub struct TenantChecks {
    api: ManagementApi,
    tenant: Option<TenantName>,
    outside: postern_egress::Client,
}

#[derive(Deserialize)]
struct Settings {
    public_url: Url,
    a2a_enabled: bool,
    signed_identity_enabled: bool,
    warnings: Vec<String>,
}

#[derive(Deserialize)]
struct TestResult {
    problems: Vec<String>,
    warnings: Vec<String>,
    protocol_version: Option<String>,
}

impl TenantChecks {
    pub fn new(client: &Client, tenant: Option<TenantName>, egress: &Egress) -> Self {
        let networks = OWN_NETWORKS.map(|network| network.parse().expect("these are networks"));
        let outside = egress.registered(TenantId::generate(), &networks);
        Self { api: ManagementApi::at(client.clone(), tenant.clone()), tenant, outside }
    }

    pub async fn examine(&self, report: &mut DoctorReport) -> Option<()> {
        let settings = async { Ok(serde_json::from_value(self.api.get("/settings").await?)?) };
        let settings: Settings = report.require(self.label("settings"), settings.await)?;
        report.add(self.label("public URL"), self.public_url(&settings).await);
        report.add(self.label("signing"), self.signing(&settings).await);

        let agents = report.require(self.label("agents"), self.api.all("/agents").await)?;
        let endpoints = report.require(self.label("endpoints"), self.api.all("/endpoints").await).unwrap_or_default();
        for agent in &agents {
            if let (Some(name), Some(connectors)) = (agent["name"].as_str(), agent["connectors"].as_array()) {
                let finding = match connectors.len() {
                    0 => Finding::warning("no connector is connected, so its tasks wait"),
                    count => Finding::ok(format!("connectors: {count}")),
                };
                report.add(self.label(&format!("agent {name}")), Ok(finding));
            }
        }
        let fronted = agents.iter().filter(|agent| agent["type"] == "a2a").map(|agent| ("agent", agent));
        let remotes = fronted.chain(endpoints.iter().map(|endpoint| ("endpoint", endpoint)));
        let any_agent = agents.first().map_or(&Value::Null, |agent| &agent["name"]);
        let mut tests = stream::iter(remotes)
            .map(|(kind, remote)| async move {
                let name = remote["name"].as_str().unwrap_or_default();
                let caller = remote["agents"].get(0).unwrap_or(any_agent);
                (format!("{kind} {name}"), self.remote(&format!("/{kind}s/{name}/test"), caller).await)
            })
            .buffered(REMOTES_AT_ONCE);
        while let Some((remote, outcome)) = tests.next().await {
            report.add(self.label(&remote), outcome);
        }
        Some(())
    }

    fn label(&self, check: &str) -> String {
        self.tenant.as_ref().map_or_else(|| check.into(), |tenant| format!("{tenant}, {check}"))
    }

    /// The keys published there show that it leads to this tenant, and not merely to some server.
    async fn public_url(&self, settings: &Settings) -> anyhow::Result<Finding> {
        let url = &settings.public_url;
        self.fetch(url, "/healthz").await?;
        if !settings.a2a_enabled {
            return Ok(Finding::warning(format!("{url} answers, but A2A is switched off")));
        }
        let published = self.fetch(url, JWKS_PATH).await.with_context(|| {
            settings.warnings.first().cloned().unwrap_or("the proxy must pass on /.well-known/".into())
        })?;
        let keys = self.api.all("/signing-keys").await?;
        let is_published =
            |key: &Value| published["keys"].as_array().into_iter().flatten().any(|jwk| jwk["kid"] == key["kid"]);
        ensure!(
            keys.iter().any(is_published),
            "{url} leads to another server or tenant; a proxy must pass on the Host header unchanged"
        );
        Ok(match url.scheme() {
            _ if client::is_loopback(url) => {
                Finding::warning(format!("only this machine can reach {url}; set public_url"))
            }
            "http" => Finding::warning(format!("{url} has no TLS, so keys cross the network readable")),
            _ => Finding::ok(format!("{url} leads here")),
        })
    }

    async fn signing(&self, settings: &Settings) -> anyhow::Result<Finding> {
        if !settings.signed_identity_enabled || !settings.a2a_enabled {
            return Ok(Finding::ok("signed identity is off"));
        }
        ensure!(settings.warnings.is_empty(), "{}", settings.warnings.join("; "));
        let metadata =
            self.fetch(&settings.public_url, AGENT_METADATA_PATH).await.context("peers cannot find the keys")?;
        let issuer = settings.public_url.origin().ascii_serialization();
        ensure!(metadata["issuer"] == issuer, "{issuer}{AGENT_METADATA_PATH} names another issuer");
        Ok(Finding::ok(format!("peers can find the keys of {issuer}")))
    }

    /// The server makes the test, so it is the server's network and credentials that are tried.
    async fn remote(&self, test: &str, caller: &Value) -> anyhow::Result<Finding> {
        let answer = loop {
            let request = self.api.request(Method::POST, test)?.json(&json!({"as": caller}));
            match request.send().await.map_err(client::no_answer)? {
                answer if answer.status() == StatusCode::TOO_MANY_REQUESTS => tokio::time::sleep(TEST_PAUSE).await,
                answer => break client::accepted(answer).await?,
            }
        };
        let result: TestResult = answer.json().await?;
        ensure!(result.problems.is_empty(), "{}", result.problems.join("; "));
        if !result.warnings.is_empty() {
            return Ok(Finding::warning(result.warnings.join("; ")));
        }
        Ok(Finding::ok(format!("answers in A2A {}", result.protocol_version.unwrap_or_default())))
    }

    /// Null if it is not JSON.
    async fn fetch(&self, base: &Url, path: &str) -> anyhow::Result<Value> {
        let url: Url = format!("{}{path}", base.as_str().trim_end_matches('/')).parse()?;
        let answer =
            self.outside.send(EgressRequest::get(url.clone())).await.with_context(|| format!("cannot get {url}"))?;
        ensure!(answer.status().is_success(), "{url} answers {}", answer.status());
        Ok(serde_json::from_slice(&answer.read_at_most(MAX_DOCUMENT_BYTES).await?).unwrap_or_default())
    }
}
