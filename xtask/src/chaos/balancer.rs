//! Requests as a load balancer with no health checks would route them, and as a careful client would retry them.

use std::{
    fmt,
    sync::atomic::{AtomicUsize, Ordering},
    time::Duration,
};

use anyhow::{Context, bail};
use reqwest::{Method, Response, StatusCode, header::RETRY_AFTER};
use serde_json::{Value, json};
use tokio::time::{sleep, timeout};

/// Far beyond the longest fault and the takeover after it.
pub const PATIENCE: Duration = Duration::from_secs(180);
/// After this long without a byte, a client suspects its replica.
const SILENCE: Duration = Duration::from_secs(5);
/// Once it has tried both, they may only be slow, and hanging up again would make them slower.
const LONG_SILENCE: Duration = Duration::from_secs(30);
const FIRST_PAUSE: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);

pub struct Balancer {
    origins: [String; 2],
    http: reqwest::Client,
    patient_http: reqwest::Client,
    retries: AtomicUsize,
}

#[derive(Clone)]
pub struct Call<'a> {
    pub method: Method,
    pub path: String,
    pub key: &'a str,
    pub body: Value,
    /// Gets the first attempt.
    pub replica: usize,
    /// It gets the later ones too.
    is_pinned: bool,
}

/// A refusal that lasts longer than any client waits.
#[derive(Debug)]
pub struct QuotaSpent;

impl fmt::Display for QuotaSpent {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("the quota is spent")
    }
}

impl<'a> Call<'a> {
    pub fn new(method: Method, path: String, key: &'a str, body: Value) -> Self {
        Self { method, path, key, body, replica: rand::random_range(0..2), is_pinned: false }
    }

    pub fn rpc(path: String, key: &'a str, method: &str, params: Value) -> Self {
        Self::new(Method::POST, path, key, json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}))
    }

    pub fn on(self, replica: usize) -> Self {
        Self { replica, ..self }
    }

    pub fn only_on(self, replica: usize) -> Self {
        Self { replica, is_pinned: true, ..self }
    }
}

impl Balancer {
    pub fn new(origins: [String; 2]) -> anyhow::Result<Self> {
        let client = |silence| reqwest::Client::builder().no_proxy().read_timeout(silence).build();
        Ok(Self { origins, http: client(SILENCE)?, patient_http: client(LONG_SILENCE)?, retries: AtomicUsize::new(0) })
    }

    pub fn retries(&self) -> usize {
        self.retries.load(Ordering::Relaxed)
    }

    /// The body of the first whole reply; if that is an event stream, its last event.
    pub async fn json(&self, call: Call<'_>) -> anyhow::Result<Value> {
        let body = self.until_answered(call, Response::text).await?;
        let json = body.lines().filter_map(|line| line.strip_prefix("data:")).next_back().unwrap_or(&body);
        serde_json::from_str(json).with_context(|| format!("not JSON: {body:.300}"))
    }

    /// The first reply that begins.
    pub async fn open(&self, call: Call<'_>) -> anyhow::Result<Response> {
        self.until_answered(call, async |response| Ok(response)).await
    }

    async fn until_answered<T, F>(&self, call: Call<'_>, read: impl Fn(Response) -> F) -> anyhow::Result<T>
    where
        F: Future<Output = reqwest::Result<T>>,
    {
        let attempts = async {
            let (mut replica, mut pause, mut attempts) = (call.replica, FIRST_PAUSE, 0);
            loop {
                let http = if attempts < self.origins.len() { &self.http } else { &self.patient_http };
                attempts += 1;
                match self.send(http, &call, replica).await {
                    Ok(response) if response.status().is_success() => {
                        if let Ok(answer) = read(response).await {
                            return Ok(answer);
                        }
                    }
                    Ok(response) if retry_after(&response).is_some_and(|wait| wait > PATIENCE / 2) => bail!(QuotaSpent),
                    Ok(response) if !asks_to_wait(response.status()) => {
                        bail!("{}: {} {}", call.path, response.status(), response.text().await?);
                    }
                    _ => {}
                }
                self.retries.fetch_add(1, Ordering::Relaxed);
                sleep(pause).await;
                (replica, pause) = (if call.is_pinned { replica } else { 1 - replica }, LONGEST_PAUSE.min(pause * 2));
            }
        };
        timeout(PATIENCE, attempts)
            .await
            .with_context(|| format!("no replica answers {:.300}", call.body.to_string()))?
    }

    async fn send(&self, http: &reqwest::Client, call: &Call<'_>, replica: usize) -> reqwest::Result<Response> {
        let request = http.request(call.method.clone(), format!("{}{}", self.origins[replica], call.path));
        let request = request
            .header("accept", "application/json, text/event-stream")
            .header("a2a-version", "1.0")
            .header("mcp-protocol-version", "2025-11-25");
        request.bearer_auth(call.key).json(&call.body).send().await
    }
}

fn retry_after(response: &Response) -> Option<Duration> {
    response.headers().get(RETRY_AFTER)?.to_str().ok()?.parse().ok().map(Duration::from_secs)
}

fn asks_to_wait(status: StatusCode) -> bool {
    matches!(status, StatusCode::SERVICE_UNAVAILABLE | StatusCode::TOO_MANY_REQUESTS)
}
