//! Calling a registered endpoint, and following or cancelling that call.

use std::mem;

use postern_budget::without_stalling;
use postern_domain::{AgentName, EndpointName, TaskId};
use postern_inbound::{Door, Permit, Refusal};
use postern_modules::Off;
use postern_protocol::{Json, Message, TaskState, extensions_asked_for};
use postern_tasks::{Accepted, Snapshot, Submission, TaskError, TaskHandle};
use rmcp::model::JsonObject;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Audience, Effect, Tool};
use crate::{
    call::{ToolCall, Wait},
    content::{self, ContentWindow, Extras, FOREIGN_TEXT},
    error::ToolError,
    files::Image,
};

/// Give a task to another organisation's agent, chosen by its name in list_endpoints. Always look at `state`. While
/// it is `working`, poll get_a2a_task; never call again. If it is `input-required`, call again with the same `task_id`
/// and your answer. Give a `dedup_label` to anything that must not run twice.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct CallAgent {
    /// A name from list_endpoints. URLs are refused.
    endpoint: String,
    /// The text to send.
    message: String,
    /// With a person's key: the agent of yours that makes the call.
    #[schemars(with = "Option<String>")]
    agent_name: Option<AgentName>,
    /// Your name for this step, such as `order-17`. Repeating a call with the same label returns the first call's
    /// task and runs nothing again, until an hour after that task ends.
    dedup_label: Option<String>,
    /// From an earlier result, to continue that conversation with a new task.
    context_id: Option<String>,
    /// Only to answer a task that is `input-required` or `auth-required`.
    task_id: Option<String>,
    /// If you call to do the work of a message in your mailbox that you have not answered yet: its `message_id`.
    parent_task_id: Option<String>,
    /// JSON to send beside the text.
    #[schemars(with = "Option<JsonObject>")]
    data: Option<Json>,
    /// How long to wait for the answer: 25 by default, 50 at most.
    wait_seconds: Option<Wait>,
}

impl Tool for CallAgent {
    const NAME: &str = "call_a2a_agent";
    const AUDIENCE: Audience = Audience::EndpointCallers;
    const EFFECT: Effect = Effect::Sends;
    type Output = TaskReport;

    async fn run(self, call: &ToolCall<'_>) -> Result<TaskReport, ToolError> {
        call.modules.outbound(call.who.tenant()).map_err(outbound_refusal)?;
        let parts = content::message(self.message, self.data)?;
        let agent = call.gate.act_as(call.who, self.agent_name.as_ref()).await?;
        let endpoint = self.endpoint.parse().map_err(|_| Refusal::EndpointNotFound)?;
        let permit = call.gate.admit_endpoint(&agent, &endpoint).await?;

        let message = Message { parts, context_id: self.context_id, task_id: self.task_id, ..Message::default() };
        let submission = Submission {
            message,
            headers: call.headers.clone(),
            extensions: extensions_asked_for(call.headers),
            label: self.dedup_label,
            parent: self.parent_task_id,
            refuse_if_blocked: true,
            ..Submission::default()
        };
        let Accepted { task, replayed } = call.ledger.send(&permit, submission).await?;
        let Wait(wait) = self.wait_seconds.unwrap_or(usual_wait(call));
        let after_storing = |error: ToolError| error.after_storing(task.facts().id);
        if !call.while_permitted(&permit, task.wait(wait)).await.map_err(after_storing)? {
            task.stop_waiting().await.map_err(|error| after_storing(error.into()))?;
        }
        // That ending would be no answer to this message.
        if task.state().is_terminal() {
            task.require_taken().map_err(|error| after_storing(error.into()))?;
        }
        let snapshot = task.poll(Some(1)).await.map_err(|error| after_storing(error.into()))?;
        Ok(TaskReport { replayed, ..TaskReport::of(snapshot, &task, ContentWindow::default()) })
    }

    fn images(outcome: &mut TaskReport) -> Vec<Image> {
        mem::take(&mut outcome.extras.images)
    }
}

/// Get the state and the answer of a task from call_a2a_agent. Use it while the task is `working`, before retrying a
/// call that was `possibly_delivered`, and to read on in a `text` that was cut.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct GetTask {
    /// As call_a2a_agent returned it.
    task_id: String,
    /// If given, it must be the endpoint that was called.
    endpoint: Option<String>,
    /// With a person's key: the agent of yours that made the call.
    #[schemars(with = "Option<String>")]
    agent_name: Option<AgentName>,
    /// How long to wait for the task to end or ask something: 0 by default, 50 at most.
    wait_seconds: Option<Wait>,
    /// The character of the text to start at: the `next_offset` of a result that was cut.
    offset: Option<usize>,
    /// Cut nothing, and include the bytes of files. The result may be many megabytes.
    full: Option<bool>,
}

impl Tool for GetTask {
    const NAME: &str = "get_a2a_task";
    const AUDIENCE: Audience = Audience::EndpointCallers;
    const EFFECT: Effect = Effect::Reads;
    type Output = TaskReport;

    async fn run(self, call: &ToolCall<'_>) -> Result<TaskReport, ToolError> {
        let (permit, task) = open(call, &self.task_id, self.endpoint, self.agent_name).await?;
        task.check_at_remote().await;
        if let Some(Wait(wait)) = self.wait_seconds {
            call.while_permitted(&permit, task.wait(wait)).await?;
        }
        Ok(TaskReport::of(task.poll(Some(1)).await?, &task, ContentWindow::new(self.offset, self.full)))
    }

    fn images(outcome: &mut TaskReport) -> Vec<Image> {
        mem::take(&mut outcome.extras.images)
    }
}

/// Ask the other agent to stop a task from call_a2a_agent that you no longer need. What it has done is not undone. If
/// `state` is not yet `canceled`, the request stands; get_a2a_task shows what comes of it.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct CancelTask {
    /// As call_a2a_agent returned it.
    task_id: String,
    /// If given, it must be the endpoint that was called.
    endpoint: Option<String>,
    /// With a person's key: the agent of yours that made the call.
    #[schemars(with = "Option<String>")]
    agent_name: Option<AgentName>,
}

impl Tool for CancelTask {
    const NAME: &str = "cancel_a2a_task";
    const AUDIENCE: Audience = Audience::EndpointCallers;
    const EFFECT: Effect = Effect::Cancels;
    type Output = TaskReport;

    async fn run(self, call: &ToolCall<'_>) -> Result<TaskReport, ToolError> {
        let (permit, task) = open(call, &self.task_id, self.endpoint, self.agent_name).await?;
        let confirmation = tokio::time::timeout(usual_wait(call).0, task.cancel());
        match call.while_permitted(&permit, confirmation).await? {
            Ok(Err(error)) if task.state() != TaskState::Canceled => Err(error.into()),
            _ => Ok(TaskReport::of(task.poll(Some(1)).await?, &task, ContentWindow::default())),
        }
    }
}

/// The error for outbound calls that are off, with the same code whichever switch is in the way; the message
/// names it.
pub(super) fn outbound_refusal(off: Off) -> ToolError {
    ToolError::new("outbound_disabled", off)
}

fn usual_wait(call: &ToolCall) -> Wait {
    Wait::up_to(call.ledger.timeouts().send_wait)
}

async fn open(
    call: &ToolCall<'_>,
    task_id: &str,
    endpoint: Option<String>,
    agent_name: Option<AgentName>,
) -> Result<(Permit, TaskHandle), ToolError> {
    let agent = call.gate.act_as(call.who, agent_name.as_ref()).await?;
    let target = call.ledger.locate(agent.caller(), task_id).await?;
    let is_target = |name: String| name.parse().is_ok_and(|name: EndpointName| name.as_str() == &*target.name);
    if target.endpoint_id().is_none() || !endpoint.is_none_or(is_target) {
        return Err(TaskError::NotFound.into());
    }
    let permit = call.gate.admit_task(&agent, &target, Door::Endpoint).await?;
    let task = call.ledger.open(&permit, task_id).await?;
    Ok((permit, task))
}

#[derive(Serialize, JsonSchema)]
pub(super) struct TaskReport {
    #[schemars(with = "String")]
    task_id: TaskId,
    context_id: String,
    /// `submitted` and `working` are still open. `input-required` and `auth-required` wait for your answer.
    /// `completed`, `failed`, `rejected` and `canceled` are final.
    state: &'static str,
    /// The other agent's words: its answer so far, its question, or the reason for a failure.
    text: String,
    #[serde(flatten)]
    extras: Extras,
    /// The `dedup_label` matched an earlier call, and this is that call's task.
    replayed: bool,
    /// The message may have arrived, and nothing confirms it. A new call could run the work twice.
    possibly_delivered: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    note: Option<&'static str>,
}

impl TaskReport {
    fn of(snapshot: Snapshot, task: &TaskHandle, window: ContentWindow) -> Self {
        let (text, extras) = without_stalling(snapshot.claim.amount(), || window.show_outcome(&snapshot));
        Self {
            task_id: task.facts().id,
            context_id: snapshot.context_id.clone(),
            state: snapshot.status.state.as_str(),
            note: (!text.is_empty() || !extras.parts.is_empty()).then_some(FOREIGN_TEXT),
            text,
            extras,
            replayed: false,
            possibly_delivered: task.possibly_delivered(),
        }
    }
}
