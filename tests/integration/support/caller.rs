//! Whoever holds one credential: plain HTTP, A2A in both generations, MCP tools and the command line.
//!
//! `agent` is whatever follows `/a2a/`: a name, `v1/grid` or `v1/endpoints/<name>`.

use std::{env, sync::LazyLock};

use futures_util::{StreamExt, stream::BoxStream};
use reqwest::{Client, RequestBuilder, header::HeaderMap};
use serde_json::{Value, json};
use sse_stream::{Sse, SseByteStream};
use tokio::process::Command;

use super::{
    a2a::{envelope, message, state},
    eventually, merged, patiently, postern, until,
};

/// Keeps no connection, since tests have runtimes of their own and servers get killed.
static HTTP: LazyLock<Client> =
    LazyLock::new(|| Client::builder().no_proxy().pool_max_idle_per_host(0).build().unwrap());

#[derive(Clone, Debug)]
pub struct Caller {
    /// Where the server listens.
    pub origin: String,
    /// The `Host` header, which picks the tenant.
    pub host: Option<String>,
    pub key: Option<String>,
    /// An email, or an agent's name without the `@`.
    pub name: String,
}

impl Caller {
    /// Someone else at the same server and host.
    pub fn holding(&self, key: &str) -> Caller {
        Caller { key: Some(key.into()), ..self.anyone() }
    }

    /// Someone with no credential at the same server and host.
    pub fn anyone(&self) -> Caller {
        Caller { key: None, name: String::new(), ..self.clone() }
    }

    /// A request with this caller's host and key, to be finished and given to [`fetch`].
    pub fn request(&self, method: &str, path: &str) -> RequestBuilder {
        let mut request = HTTP.request(method.parse().unwrap(), format!("{}{path}", self.origin));
        if let Some(host) = &self.host {
            request = request.header("host", host);
        }
        if let Some(key) = &self.key {
            request = request.bearer_auth(key);
        }
        request
    }

    pub async fn get(&self, path: &str) -> Response {
        fetch(self.request("GET", path)).await
    }

    /// Returns once the server says that it is ready, which one slow write to disk can put off.
    pub async fn until_ready(&self) {
        until(async || self.anyone().get("/readyz").await.status == 200).await;
    }

    /// A request with a JSON body.
    pub async fn http(&self, method: &str, path: &str, body: Value) -> Response {
        fetch(self.request(method, path).json(&body)).await
    }

    /// A JSON-RPC request in the generation that `method` belongs to.
    pub fn rpc_request(&self, agent: &str, method: &str, params: Value) -> RequestBuilder {
        let request = self.request("POST", &format!("/a2a/{agent}")).json(&envelope(method, params));
        if method.contains('/') { request } else { request.header("a2a-version", "1.0") }
    }

    pub async fn rpc(&self, agent: &str, method: &str, params: Value) -> Response {
        fetch(self.rpc_request(agent, method, params)).await
    }

    /// The result of a JSON-RPC call that must succeed.
    pub async fn result(&self, agent: &str, method: &str, params: Value) -> Value {
        self.rpc(agent, method, params).await.member("result")
    }

    /// The error object of a JSON-RPC call that must fail.
    pub async fn error(&self, agent: &str, method: &str, params: Value) -> Value {
        self.rpc(agent, method, params).await.member("error")
    }

    /// The HTTP status that a send gets.
    pub async fn status(&self, agent: &str) -> u16 {
        self.rpc(agent, "SendMessage", without_waiting(message("hi"))).await.status
    }

    /// Sends in 1.0 and returns the task once it has ended or waits for input.
    pub async fn send(&self, agent: &str, words: &str) -> Value {
        self.send_with(agent, words, json!({})).await
    }

    /// Like [`Self::send`], with more `fields` in the message: `messageId`, `taskId`, `contextId`.
    pub async fn send_with(&self, agent: &str, words: &str, fields: Value) -> Value {
        self.result(agent, "SendMessage", json!({"message": merged(message(words), fields)})).await["task"].take()
    }

    /// Sends in 1.0 and returns the task at once.
    pub async fn submit(&self, agent: &str, words: &str) -> Value {
        self.submit_with(agent, words, json!({})).await
    }

    pub async fn submit_with(&self, agent: &str, words: &str, fields: Value) -> Value {
        self.result(agent, "SendMessage", without_waiting(merged(message(words), fields))).await["task"].take()
    }

    /// `task` as it is now.
    pub async fn get_task(&self, agent: &str, task: &Value) -> Value {
        self.result(agent, "GetTask", json!({"id": task["id"]})).await
    }

    /// `task` once it is in the state `wanted`, spelled as in 0.3.
    pub async fn reach(&self, agent: &str, task: &Value, wanted: &str) -> Value {
        eventually(async || Some(self.get_task(agent, task).await).filter(|task| state(task) == wanted)).await
    }

    pub async fn stream(&self, agent: &str, method: &str, params: Value) -> Events {
        Events::open(self.rpc_request(agent, method, params)).await
    }

    pub async fn mcp(&self, method: &str, params: Value) -> Response {
        let request = self
            .request("POST", "/mcp/v1/grid")
            .header("accept", "application/json, text/event-stream")
            .header("mcp-protocol-version", "2025-11-25");
        fetch(request.json(&envelope(method, params))).await
    }

    /// The result of an MCP tool call that must succeed.
    pub async fn tool(&self, name: &str, arguments: Value) -> Value {
        let (failed, content) = self.call_tool(name, arguments).await;
        assert!(!failed, "{name} failed: {content}");
        content
    }

    /// The `{code, message}` of an MCP tool call that must fail.
    pub async fn tool_error(&self, name: &str, arguments: Value) -> Value {
        let (failed, mut content) = self.call_tool(name, arguments).await;
        assert!(failed, "{name} succeeded: {content}");
        content["error"].take()
    }

    async fn call_tool(&self, name: &str, arguments: Value) -> (bool, Value) {
        let result = self.mcp("tools/call", json!({"name": name, "arguments": arguments})).await.member("result");
        let content = result["content"][0]["text"].as_str().and_then(|text| serde_json::from_str(text).ok());
        let content: Value = content.unwrap_or_else(|| panic!("{name} gave no JSON: {result}"));
        let failed = result["isError"] == true;
        assert!(failed || content == result["structuredContent"], "text and structure differ: {result}");
        (failed, content)
    }

    /// The one message in this agent's mailbox, once it is there.
    pub async fn read_one(&self) -> Value {
        let mut read = self.tool("read_messages", json!({"wait_seconds": 50})).await;
        assert_eq!(read["messages"].as_array().unwrap().len(), 1, "{read}");
        read["messages"][0].take()
    }

    /// `postern <arguments>` pointed at this server, with this caller's key as `POSTERN_KEY`.
    pub fn command(&self, arguments: &[&str]) -> Command {
        self.command_with_key_in("POSTERN_KEY", arguments)
    }

    pub(super) fn command_with_key_in(&self, variable: &str, arguments: &[&str]) -> Command {
        let mut command = postern(&env::temp_dir(), arguments);
        command.env("POSTERN_URL", &self.origin).envs(self.key.iter().map(|key| (variable, key)));
        command
    }
}

fn without_waiting(message: Value) -> Value {
    json!({"message": message, "configuration": {"returnImmediately": true}})
}

/// Sends a request and reads the whole reply.
pub async fn fetch(request: RequestBuilder) -> Response {
    patiently(async {
        let response = request.send().await.unwrap();
        let (status, headers) = (response.status().as_u16(), response.headers().clone());
        Response { status, headers, text: response.text().await.unwrap() }
    })
    .await
}

#[derive(Debug)]
pub struct Response {
    pub status: u16,
    pub headers: HeaderMap,
    pub text: String,
}

impl Response {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name).map(|value| value.to_str().unwrap())
    }

    /// The body; of an event stream, its last event.
    #[track_caller]
    pub fn json(&self) -> Value {
        let json = self.text.lines().filter_map(|line| line.strip_prefix("data:")).next_back().unwrap_or(&self.text);
        serde_json::from_str(json).unwrap_or_else(|_| panic!("not JSON: {self:?}"))
    }

    fn member(&self, name: &str) -> Value {
        assert_eq!(self.status, 200, "{self:?}");
        self.json().get_mut(name).unwrap_or_else(|| panic!("no {name} in {}", self.text)).take()
    }
}

/// An open event stream.
pub struct Events(BoxStream<'static, Result<Sse, sse_stream::Error>>);

impl Events {
    pub async fn open(request: RequestBuilder) -> Self {
        let response = patiently(request.send()).await.unwrap();
        let kind = response.headers().get("content-type");
        if !kind.is_some_and(|kind| kind.as_bytes().starts_with(b"text/event-stream")) {
            panic!("not a stream: {} {}", response.status(), response.text().await.unwrap());
        }
        Self(SseByteStream::new(response.bytes_stream()).boxed())
    }

    /// The next event's JSON-RPC `result`, or all of it if it has none. `None` once the stream has ended or broken.
    pub async fn next(&mut self) -> Option<Value> {
        loop {
            if let Some(data) = patiently(self.0.next()).await?.ok()?.data {
                let mut event: Value = serde_json::from_str(&data).unwrap();
                return Some(event.get_mut("result").map(Value::take).unwrap_or(event));
            }
        }
    }

    /// Every event from here to the end.
    pub async fn rest(mut self) -> Vec<Value> {
        let mut events = Vec::new();
        while let Some(event) = self.next().await {
            events.push(event);
        }
        events
    }
}
