//! How commands reach a server: which one, with which credential, and what its refusals mean.

use std::time::Duration;

use anyhow::{Context, anyhow, bail};
use postern_server::{
    Config,
    config::local_url,
    data_dir::{self, DataDir},
    environment::variable,
};
use reqwest::{
    Method, RequestBuilder, Response,
    header::{ACCEPT_ENCODING, HeaderValue},
    redirect::Policy,
};
use secrecy::{ExposeSecret, SecretString};
use serde::de::DeserializeOwned;
use serde_json::Value;
use url::Url;

use super::terminal::plain;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

/// An HTTP client for one server, with one credential.
#[derive(Clone)]
pub struct Client {
    http: reqwest::Client,
    base: Url,
    credential: SecretString,
}

/// A refusal in the server's own words.
#[derive(Debug, thiserror::Error)]
#[error("{} (HTTP {status})", plain(detail))]
pub struct Refused {
    pub status: u16,
    pub detail: String,
    /// The field at fault, where there is just one.
    pub field: Option<String>,
}

impl Client {
    pub fn new(base: Url, credential: SecretString) -> anyhow::Result<Self> {
        Ok(Self { http: http(&base)?, base, credential })
    }

    /// A client for the management API: `POSTERN_URL` with `POSTERN_TOKEN`, or the local server with its `admin.token`.
    pub fn manager() -> anyhow::Result<Self> {
        Self::manager_of(&local_config_if_needed()?)
    }

    /// The same, where the local server is the one that has `config`.
    pub fn manager_of(config: &Config) -> anyhow::Result<Self> {
        let token = match variable("POSTERN_TOKEN") {
            Some(token) => token.into(),
            None if named_server().is_some() => {
                bail!("POSTERN_URL is set, so set POSTERN_TOKEN to a manage token")
            }
            None => admin_token(config)?,
        };
        Self::new(url_of(config)?, token)
    }

    /// A client for A2A and MCP: `POSTERN_URL` or the local server, with `POSTERN_KEY`.
    pub fn caller() -> anyhow::Result<Self> {
        Self::new(server_url()?, call_key()?)
    }

    /// The same, in HTTP/1.1, whose connections can be upgraded.
    pub(super) fn upgrading_caller() -> anyhow::Result<Self> {
        let (base, credential) = (server_url()?, call_key()?);
        Ok(Self { http: http_builder(&base).http1_only().build()?, base, credential })
    }

    /// A client for the same server, with another credential.
    pub fn holding(&self, credential: SecretString) -> Self {
        Self { credential, ..self.clone() }
    }

    /// The server's URL, with no closing `/`.
    pub fn base(&self) -> &str {
        self.base.as_str().trim_end_matches('/')
    }

    /// Calls the management API. `path` is relative to `/api/v1`.
    pub async fn manage(&self, method: Method, path: &str, body: Value) -> anyhow::Result<Value> {
        json(self.request(method, &format!("/api/v1{path}")).json(&body)).await
    }

    /// A request that carries the credential. `path` starts with `/`.
    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.http.request(method, format!("{}{path}", self.base())).bearer_auth(self.credential.expose_secret())
    }
}

/// An HTTP client for the server at `url`.
pub fn http(url: &Url) -> anyhow::Result<reqwest::Client> {
    Ok(http_builder(url).build()?)
}

fn http_builder(url: &Url) -> reqwest::ClientBuilder {
    let builder = reqwest::Client::builder().connect_timeout(CONNECT_TIMEOUT).redirect(Policy::none()).tls_info(true);
    // A server that compresses a stream holds its events back.
    let builder =
        builder.default_headers([(ACCEPT_ENCODING, HeaderValue::from_static("identity"))].into_iter().collect());
    // A company's proxy cannot reach this machine's own server, and must not see its token.
    if is_loopback(url) { builder.no_proxy() } else { builder }
}

/// Sends a request. Any status but a success is an error that says what the server said.
pub async fn send(request: RequestBuilder) -> anyhow::Result<Response> {
    accepted(request.send().await.map_err(no_answer)?).await
}

pub async fn accepted(response: Response) -> anyhow::Result<Response> {
    let status = response.status();
    if status.is_success() {
        return Ok(response);
    }
    let place = response.url().origin().ascii_serialization() + response.url().path();
    let body: Value = response.json().await.unwrap_or_default();
    match body["detail"].as_str().or(body["error"]["message"].as_str()) {
        Some(detail) => {
            bail!(Refused {
                status: status.as_u16(),
                detail: detail.into(),
                field: body["field"].as_str().map(Into::into)
            })
        }
        None => bail!("{place} answered {status}"),
    }
}

/// Sends a request and reads its JSON answer.
pub async fn json<T: DeserializeOwned>(request: RequestBuilder) -> anyhow::Result<T> {
    send(request).await?.json().await.context("cannot read the server's answer")
}

/// A text field of the server's answer.
pub fn text<'a>(answer: &'a Value, field: &str) -> anyhow::Result<&'a str> {
    answer[field].as_str().with_context(|| format!("the server's answer has no {field}"))
}

pub fn no_answer(error: reqwest::Error) -> anyhow::Error {
    let Some(server) = error.url().map(|url| url.origin().ascii_serialization()) else { return error.into() };
    anyhow!("no answer from {server}: {}", anyhow::Error::from(error).root_cause())
}

pub fn http_url(text: &str) -> Option<Url> {
    Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"))
}

pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(url::Host::Domain(name)) => name == "localhost",
        Some(url::Host::Ipv4(address)) => address.is_loopback(),
        Some(url::Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

pub fn call_key() -> anyhow::Result<SecretString> {
    variable("POSTERN_KEY").map(Into::into).context("set POSTERN_KEY to a call key; `postern key create` makes one")
}

pub fn named_server() -> Option<String> {
    variable("POSTERN_URL")
}

pub fn server_url() -> anyhow::Result<Url> {
    url_of(&local_config_if_needed()?)
}

/// The server's URL: `POSTERN_URL`, or else that of the server that has `config`.
pub fn url_of(config: &Config) -> anyhow::Result<Url> {
    if let Some(text) = named_server() {
        return http_url(&text).context("POSTERN_URL must be an http or https URL, such as http://127.0.0.1:7700");
    }
    match DataDir(&config.data_dir).read(data_dir::SERVER_URL)? {
        Some(text) => text.parse().with_context(|| format!("{} does not hold a URL", data_dir::SERVER_URL)),
        None => local_url(config.listen),
    }
}

/// The operator's token at the server that has this configuration.
pub fn admin_token(config: &Config) -> anyhow::Result<SecretString> {
    if let Some(token) = &config.admin_token {
        return Ok(token.clone());
    }
    let token = DataDir(&config.data_dir).read(data_dir::ADMIN_TOKEN)?.with_context(|| {
        let path = config.data_dir.join(data_dir::ADMIN_TOKEN);
        format!(
            "there is no {}: run this in the folder where `postern serve` runs, or set POSTERN_DATA_DIR, \
             or set POSTERN_URL and POSTERN_TOKEN",
            path.display()
        )
    })?;
    Ok(token.into())
}

fn local_config_if_needed() -> anyhow::Result<Config> {
    if named_server().is_some() {
        return Ok(Config::default());
    }
    Config::load(None)
}
