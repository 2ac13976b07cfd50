//! The agent's mailbox, reached through the MCP tools, with every call repeated until the server has answered it.

use std::{
    sync::atomic::{AtomicBool, Ordering},
    time::Duration,
};

use reqwest::{Method, StatusCode};
use serde::{Deserialize, Serialize, de::DeserializeOwned, de::IgnoredAny};
use serde_json::{Value, json, value::RawValue};
use tokio::{
    sync::RwLock,
    time::{Instant, sleep, sleep_until},
};

use crate::{client::Client, terminal::plain};

/// Short, so that a killed worker's message soon goes to the next one.
const LEASE_SECONDS: u32 = 15;
/// Below the idle timeouts of common proxies.
const WAIT_SECONDS: u32 = 25;
/// A read may bring a message of many megabytes after its wait.
const READ_TIMEOUT: Duration = Duration::from_secs(90);
const REPLY_TIMEOUT: Duration = Duration::from_secs(20);
const RETRY_PAUSE: Duration = Duration::from_secs(1);

/// Reads and answers the agent's mailbox through the MCP tools.
pub struct MailboxClient {
    client: Client,
    has_answered: AtomicBool,
    /// Shared by the replies that are waiting for the server. After an outage they must renew their leases before
    /// anything is read, or this worker would be handed the messages that it is still running.
    backlog: RwLock<()>,
}

/// A message as `read_messages` returns it.
#[derive(Deserialize)]
pub struct MailboxMessage {
    pub message_id: String,
    pub from: String,
    pub on_behalf_of: Option<String>,
    #[serde(rename = "message")]
    pub text: String,
    pub parts: Option<Box<RawValue>>,
    pub metadata: Option<Box<RawValue>>,
    #[serde(default)]
    pub reference_task_ids: Vec<String>,
    pub context_id: String,
    pub in_reply_to: Option<String>,
    /// Only in the answer to a message of the agent's own.
    pub state: Option<String>,
    lease: u32,
}

/// The state that a reply gives its task.
#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum AnswerState {
    Working,
    Completed,
    InputRequired,
    Failed,
}

/// The server's refusal of a call, which asking again would not change.
#[derive(Debug, Deserialize, thiserror::Error)]
#[error("{}", plain(message))]
pub struct ToolRefusal {
    code: String,
    message: String,
    /// What came with the caller's request to cancel.
    pub metadata: Option<Box<RawValue>>,
}

impl ToolRefusal {
    /// Whether the reply was refused for its size. The task is still this worker's, unlike after any other refusal.
    pub fn is_too_large(&self) -> bool {
        self.code == "too_large"
    }
}

/// Why a call of a mailbox tool failed: a refusal, or an error that may pass.
enum ToolCallError {
    Refused(ToolRefusal),
    Passing(anyhow::Error),
}

impl From<reqwest::Error> for ToolCallError {
    fn from(error: reqwest::Error) -> Self {
        Self::Passing(error.into())
    }
}

impl MailboxClient {
    pub fn new(client: Client) -> Self {
        Self { client, has_answered: AtomicBool::new(false), backlog: RwLock::new(()) }
    }

    /// Waits for a message, however long that takes.
    pub async fn next(&self) -> Result<MailboxMessage, ToolRefusal> {
        #[derive(Deserialize)]
        struct Read {
            messages: Vec<MailboxMessage>,
        }

        let arguments =
            json!({"wait_seconds": WAIT_SECONDS, "lease_seconds": LEASE_SECONDS, "will_reply": true, "full": true});
        let mut is_failing = false;
        loop {
            drop(self.backlog.write().await);
            let not_before = Instant::now() + RETRY_PAUSE;
            match self.call("read_messages", &arguments, READ_TIMEOUT).await {
                Ok(Read { mut messages }) => match messages.pop() {
                    Some(message) => return Ok(message),
                    None => is_failing = false,
                },
                Err(ToolCallError::Refused(refusal)) => return Err(refusal),
                Err(ToolCallError::Passing(_)) if is_failing => {}
                Err(ToolCallError::Passing(error)) => {
                    is_failing = true;
                    eprintln!("no answer from {}: {}; still trying", self.client.base(), error.root_cause());
                }
            }
            sleep_until(not_before).await;
        }
    }

    /// Replies to a message. `seq` must be higher than in any earlier reply to `message`. It is what makes repeating
    /// the call safe.
    pub async fn reply(
        &self,
        message: &MailboxMessage,
        seq: u64,
        state: AnswerState,
        text: &str,
    ) -> Result<(), ToolRefusal> {
        let MailboxMessage { message_id, lease, .. } = message;
        let arguments = json!({"message_id": message_id, "lease": lease, "seq": seq, "state": state, "message": text});
        let mut place_in_backlog = None;
        loop {
            match self.call("reply", &arguments, REPLY_TIMEOUT).await {
                Ok(IgnoredAny) => return Ok(()),
                Err(ToolCallError::Refused(refusal)) => return Err(refusal),
                Err(ToolCallError::Passing(error)) if place_in_backlog.is_none() => {
                    eprintln!("{message_id}: cannot reply: {}; still trying", error.root_cause());
                    place_in_backlog = Some(self.backlog.read().await);
                }
                Err(ToolCallError::Passing(_)) => {}
            }
            sleep(RETRY_PAUSE).await;
        }
    }

    async fn call<T: DeserializeOwned>(
        &self,
        tool: &str,
        arguments: &Value,
        timeout: Duration,
    ) -> Result<T, ToolCallError> {
        let params = json!({"name": tool, "arguments": arguments});
        // An id that no MCP client with the same key uses, and so none cancels.
        let request = (self.client.request(Method::POST, postern_mcp_api::PATH))
            .header("MCP-Protocol-Version", "2025-11-25")
            .json(&json!({"jsonrpc": "2.0", "id": "work", "method": "tools/call", "params": params}));
        let response = request.timeout(timeout).send().await?;

        let status = response.status();
        if self.may_pass(status) {
            return Err(ToolCallError::Passing(anyhow::anyhow!("HTTP {status}")));
        }
        let body = response.bytes().await?;
        let unexpected = |_| {
            let code = if status == StatusCode::PAYLOAD_TOO_LARGE { "too_large" } else { "unexpected" };
            let message = format!("{} gave an unexpected answer (HTTP {status})", self.client.base());
            ToolCallError::Refused(ToolRefusal { code: code.into(), message, metadata: None })
        };
        if !status.is_success() {
            let error = &serde_json::from_slice::<Value>(&body).unwrap_or_default()["error"];
            let refusal = json!({"code": error["data"]["code"], "message": error["message"]});
            return Err(ToolCallError::Refused(serde_json::from_value(refusal).map_err(unexpected)?));
        }
        self.has_answered.store(true, Ordering::Relaxed);
        match content::<Failed>(&body).map_err(unexpected)?.error {
            None => content(&body).map_err(unexpected),
            Some(refusal) if matches!(&*refusal.code, "unavailable" | "rate_limited") => {
                Err(ToolCallError::Passing(refusal.into()))
            }
            Some(refusal) => Err(ToolCallError::Refused(refusal)),
        }
    }

    fn may_pass(&self, status: StatusCode) -> bool {
        match status {
            StatusCode::REQUEST_TIMEOUT | StatusCode::TOO_MANY_REQUESTS => true,
            // A wrong URL at the start, but later a proxy whose server is restarting.
            StatusCode::NOT_FOUND => self.has_answered.load(Ordering::Relaxed),
            _ => status.is_server_error(),
        }
    }
}

#[derive(Deserialize)]
struct Failed {
    error: Option<ToolRefusal>,
}

/// The `structuredContent` in the response to a `tools/call`.
fn content<T: DeserializeOwned>(response: &[u8]) -> serde_json::Result<T> {
    #[derive(Deserialize)]
    struct Response<T> {
        result: ToolResult<T>,
    }
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct ToolResult<T> {
        structured_content: T,
    }

    serde_json::from_slice(response).map(|response: Response<T>| response.result.structured_content)
}
