//! Writing to an agent by its alias, and learning what came of it.

use std::{mem, time::Duration};

use postern_budget::without_stalling;
use postern_domain::{AgentName, TaskId, Timestamp};
use postern_inbound::{Door, Permit, Refusal};
use postern_protocol::Json;
use postern_tasks::{Snapshot, TaskHandle, Thread, ThreadMessage};
use rmcp::model::JsonObject;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Audience, Effect, Tool};
use crate::{
    call::{ToolCall, Wait},
    content::{self, ContentWindow, Extras, FOREIGN_TEXT},
    error::ToolError,
    files::{self, File, Image},
};

/// Send a message to an agent by its alias. The message is stored until the agent takes it, so never send it twice.
/// To ask something, give `wait_seconds`: the answer then comes back as `reply`. If it takes longer, get it with
/// message_status. Messages to one agent continue one thread, and if the agent has asked you a question, your next
/// message in that thread answers it.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct SendMessage {
    /// An alias from list_agents, such as `@research`.
    to: String,
    /// The text to send.
    message: String,
    /// JSON to send beside the text.
    #[schemars(with = "Option<JsonObject>")]
    data: Option<Json>,
    /// Files to send beside the text.
    files: Option<Vec<File>>,
    /// The message's A2A metadata, for an agent that asks for some.
    #[schemars(with = "Option<JsonObject>")]
    metadata: Option<Json>,
    /// A name of your choosing, to keep several conversations with this agent apart. Give the same name to go on.
    thread: Option<String>,
    /// Start a new conversation with this agent, in place of the one in this thread.
    new_thread: Option<bool>,
    /// If you send this to do the work of a message in your mailbox that you have not answered yet: its `message_id`.
    parent_task_id: Option<String>,
    /// How long to wait for the answer: 0 by default, 50 at most.
    wait_seconds: Option<Wait>,
}

impl Tool for SendMessage {
    const NAME: &str = "send_message";
    const AUDIENCE: Audience = Audience::Everyone;
    const EFFECT: Effect = Effect::Sends;
    const WITH_MAILBOX: &str = " An answer that you did not wait for arrives in your mailbox (read_messages).";
    type Output = Status;

    async fn run(self, call: &ToolCall<'_>) -> Result<Status, ToolError> {
        let parts = match files::parts(self.files.unwrap_or_default())? {
            files if files.is_empty() => content::message(self.message, self.data)?,
            files => content::parts(Some(self.message), self.data).into_iter().chain(files).collect(),
        };
        let metadata = content::metadata(self.metadata)?;
        let permit = admit(call, &self.to.parse().map_err(|_| Refusal::AgentNotFound)?).await?;
        let thread = match (self.thread, self.new_thread.unwrap_or_default()) {
            (Some(name), is_new) => Thread::Named { name, is_new },
            (None, true) => Thread::New,
            (None, false) => Thread::Latest,
        };
        let Wait(wait) = self.wait_seconds.unwrap_or_default();
        let sending = ThreadMessage {
            id: None,
            parent: self.parent_task_id,
            parts,
            metadata,
            headers: call.headers.clone(),
            thread,
            wait,
        };
        let task = call.ledger.send_in_thread(&permit, sending).await?;
        if wait.is_zero() {
            return Ok(Status::without_reply(&task));
        }
        await_reply(call, &permit, &task, wait).await.map_err(|error| error.after_storing(task.facts().id))
    }

    fn images(status: &mut Status) -> Vec<Image> {
        mem::take(&mut status.extras.images)
    }
}

async fn await_reply(
    call: &ToolCall<'_>,
    permit: &Permit,
    task: &TaskHandle,
    wait: Duration,
) -> Result<Status, ToolError> {
    if let Err(interruption) = call.while_permitted(permit, task.wait(wait)).await {
        task.forward_answer().await?;
        return Err(interruption);
    }
    // An answer that cannot be shown now goes to the sender's mailbox, so it is loaded before it is collected.
    let snapshot = if task.state().is_settled() { task.poll(Some(1)).await.ok() } else { None };
    match snapshot {
        Some(_) => _ = task.collect().await?,
        None => task.forward_answer().await?,
    }
    // That ending would be no answer to this message.
    if task.state().is_terminal() {
        task.require_taken()?;
    }
    Ok(snapshot
        .map_or_else(|| Status::without_reply(task), |snapshot| Status::of(snapshot, task, ContentWindow::default())))
}

/// Admits one new message.
pub(super) async fn admit(call: &ToolCall<'_>, recipient: &AgentName) -> Result<Permit, ToolError> {
    // People reach only exposed agents, and with A2A off there are none.
    if !call.who.holds_agent_key()
        && let Err(off) = call.modules.a2a(call.who.tenant())
    {
        return Err(ToolError::new("agent_not_found", format!("only agents can write to agents while {off}")));
    }
    Ok(call.gate.admit(call.who, recipient, Door::Mcp).await?)
}

/// See whether a message that you sent with send_message has been read or answered, and get its answer. Use it in
/// place of sending the message again, and to read on in a `reply` that was cut.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct MessageStatus {
    /// As send_message returned it.
    message_id: String,
    /// How long to wait for the answer: 0 by default, 50 at most.
    wait_seconds: Option<Wait>,
    /// The character of the reply to start at: the `next_offset` of a result that was cut.
    offset: Option<usize>,
    /// Cut nothing, and include the bytes of files. The result may be many megabytes.
    full: Option<bool>,
}

impl Tool for MessageStatus {
    const NAME: &str = "message_status";
    const AUDIENCE: Audience = Audience::Everyone;
    const EFFECT: Effect = Effect::Reads;
    type Output = Status;

    async fn run(self, call: &ToolCall<'_>) -> Result<Status, ToolError> {
        let target = call.ledger.locate(call.who.caller(), &self.message_id).await.map_err(ToolError::of_message)?;
        if target.endpoint_id().is_some() {
            return Err(ToolError::new("message_not_found", "that is a call to an endpoint; use get_a2a_task"));
        }
        let permit = call.gate.admit_task(call.who, &target, Door::Mcp).await?;
        let task = call.ledger.open(&permit, &self.message_id).await.map_err(ToolError::of_message)?;
        task.check_at_remote().await;
        if let Some(Wait(wait)) = self.wait_seconds {
            call.while_permitted(&permit, task.wait(wait)).await?;
        }
        Ok(Status::of(task.poll(Some(1)).await?, &task, ContentWindow::new(self.offset, self.full)))
    }

    fn images(status: &mut Status) -> Vec<Image> {
        mem::take(&mut status.extras.images)
    }
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Status {
    #[schemars(with = "String")]
    message_id: TaskId,
    /// `submitted` and `working` are still open. `input-required` and `auth-required` wait for your next message.
    /// `completed`, `failed`, `rejected` and `canceled` are final.
    state: &'static str,
    /// When the recipient took the message from its mailbox.
    #[serde(skip_serializing_if = "Option::is_none")]
    read_at: Option<Timestamp>,
    /// The recipient's words: its answer, its question, or the reason for a failure.
    #[serde(skip_serializing_if = "Option::is_none")]
    reply: Option<String>,
    #[serde(flatten)]
    extras: Extras,
    #[serde(skip_serializing_if = "Option::is_none")]
    note: Option<&'static str>,
}

impl Status {
    fn without_reply(task: &TaskHandle) -> Self {
        let (message_id, state, read_at) = (task.facts().id, task.state().as_str(), task.read_at());
        Self { message_id, state, read_at, reply: None, extras: Extras::default(), note: None }
    }

    fn of(snapshot: Snapshot, task: &TaskHandle, window: ContentWindow) -> Self {
        let status = Self { state: snapshot.status.state.as_str(), ..Self::without_reply(task) };
        if !snapshot.status.state.is_settled() {
            return status;
        }
        let (reply, extras) = without_stalling(snapshot.claim.amount(), || window.show_outcome(&snapshot));
        if reply.is_empty() && snapshot.artifacts.is_empty() && snapshot.status.message.is_none() {
            return status;
        }
        Self { reply: Some(reply), extras, note: Some(FOREIGN_TEXT), ..status }
    }
}
