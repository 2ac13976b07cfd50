//! Someone in the demo: one credential at one tenant.

use anyhow::{Context, bail, ensure};
use postern_protocol::{Binding, StreamEvent, Task, client::read_reply};
use reqwest::{Method, RequestBuilder, header::HOST};
use secrecy::SecretString;
use serde_json::{Value, json};
use url::Url;

use crate::client::{self, Client};

/// Someone in the demo: one credential at one tenant.
#[derive(Clone)]
pub struct Party {
    client: Client,
    /// Picks a tenant other than the server's default one.
    host: Option<&'static str>,
}

impl Party {
    pub fn new(server: Url, credential: SecretString) -> anyhow::Result<Self> {
        Ok(Self { client: Client::new(server, credential)?, host: None })
    }

    pub fn server(&self) -> &str {
        self.client.base()
    }

    /// Whoever holds `credential` at the same tenant.
    pub fn holder_of(&self, credential: &str) -> Self {
        Self { client: self.client.holding(credential.into()), host: self.host }
    }

    pub fn at(self, host: &'static str) -> Self {
        Self { host: Some(host), ..self }
    }

    pub async fn manage(&self, method: Method, path: &str, body: Value) -> anyhow::Result<Value> {
        client::json(self.request(method, &format!("/api/v1{path}")).json(&body)).await
    }

    /// A new call key for `holder`.
    pub async fn key(&self, holder: Value) -> anyhow::Result<String> {
        Ok(client::text(&self.manage(Method::POST, "/keys", holder).await?, "key")?.into())
    }

    /// The result of a JSON-RPC call to an agent.
    pub async fn a2a(&self, agent: &str, body: &Value) -> anyhow::Result<Task> {
        let reply = client::send(self.request(Method::POST, &format!("/a2a/{agent}")).json(body)).await?;
        match read_reply(Binding::JsonRpc, &reply.bytes().await?)? {
            StreamEvent::Task(task) => Ok(task),
            other => bail!("{agent} answered with {other:?} instead of a task"),
        }
    }

    pub async fn tool(&self, name: &str, arguments: Value) -> anyhow::Result<Value> {
        let call = rpc("tools/call", json!({"name": name, "arguments": arguments}));
        let request = self.request(Method::POST, postern_mcp_api::PATH);
        let mut reply: Value = client::json(request.json(&call)).await?;
        ensure!(reply["result"]["isError"] != true, "{name} failed: {}", reply["result"]["content"][0]["text"]);
        reply
            .pointer_mut("/result/structuredContent")
            .map(Value::take)
            .with_context(|| format!("{name} gave no result"))
    }

    fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let request = self.client.request(method, path);
        match self.host {
            Some(host) => request.header(HOST, host),
            None => request,
        }
    }
}

pub fn rpc(method: &str, params: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
}
