//! `postern task`.

use clap::{Args, Subcommand};
use postern_domain::{AgentName, EndpointName, TaskId};
use reqwest::Method;
use serde::Serialize;
use serde_json::{Value, json};

use super::{
    RunAction,
    api::ManagementApi,
    history::HistoryOptions,
    output::{Fields, Printer, items, record, table},
};

const COLUMNS: Fields = &[
    ("id", "/id"),
    ("started", "/created_at"),
    ("caller", "/caller"),
    ("agent", "/agent"),
    ("endpoint", "/endpoint"),
    ("state", "/state"),
    ("waits for", "/waiting"),
    ("cause", "/cause"),
];

const DETAILS: Fields = &[
    ("Id", "/id"),
    ("Caller", "/caller"),
    ("On behalf of", "/on_behalf_of"),
    ("Parent task", "/parent_task_id"),
    ("Agent", "/agent"),
    ("Endpoint", "/endpoint"),
    ("Context", "/context_id"),
    ("State", "/state"),
    ("Waits for", "/waiting"),
    ("Waits until", "/waiting_until"),
    ("Message number", "/message_number"),
    ("Cancel requested", "/cancel_requested"),
    ("Possibly delivered", "/possibly_delivered"),
    ("Started", "/created_at"),
    ("Updated", "/updated_at"),
];

const TIMELINE: Fields = &[("time", "/time"), ("event", "/kind"), ("state", "/state"), ("text", "/text")];

#[derive(Subcommand)]
pub enum Action {
    /// List the tasks of the agents that you manage, newest first
    List(Filter),
    /// Show a task and its timeline
    Show { id: TaskId },
    /// Cancel a task, as its caller could
    Cancel { id: TaskId },
    /// Let a message that waits for approval go to its agent
    Approve {
        id: TaskId,
        /// Only if this is still the message that waits, as `task show` numbers it
        #[arg(long, value_name = "N")]
        message_number: Option<u32>,
    },
    /// Refuse a message that waits for approval, which ends its task
    Reject {
        id: TaskId,
        /// Shown to the caller
        #[arg(long, value_name = "TEXT")]
        reason: Option<String>,
    },
    /// Cancel all tasks that wait, for a slot or for approval, of an agent, an endpoint or a caller
    CancelWaiting(WaitingOptions),
}

#[derive(Args, Serialize)]
#[group(required = true)]
pub struct WaitingOptions {
    /// Those sent to this agent
    #[arg(long, value_name = "NAME", conflicts_with = "endpoint")]
    agent: Option<AgentName>,
    /// Those sent to this endpoint
    #[arg(long, value_name = "NAME")]
    endpoint: Option<EndpointName>,
    /// Those from this caller: an email address, @alias or aauth: identity
    #[arg(long)]
    caller: Option<String>,
}

#[derive(Args, Serialize)]
pub struct Filter {
    /// Only tasks with this in their id or their context's
    #[arg(long, value_name = "TEXT")]
    id: Option<String>,
    /// Only tasks sent to, or by, this agent
    #[arg(long, value_name = "NAME")]
    agent: Option<AgentName>,
    /// Only calls to this endpoint
    #[arg(long, value_name = "NAME")]
    endpoint: Option<EndpointName>,
    /// Only tasks from this caller: an email address, @alias or aauth: identity, or part of one
    #[arg(long)]
    #[serde(rename = "actor")]
    caller: Option<String>,
    /// Only tasks sent to agents (inbound), to endpoints (outbound), or to --agent and not by it (received)
    #[arg(long, value_parser = ["inbound", "outbound", "received"])]
    direction: Option<String>,
    /// Only tasks in this state, such as working, input-required or failed; unsuccessful is failed or rejected
    #[arg(long)]
    state: Option<String>,
    /// Only tasks that wait for this
    #[arg(long, value_parser = ["approval", "queue"])]
    waiting: Option<String>,
    #[command(flatten)]
    #[serde(flatten)]
    window: HistoryOptions,
}

impl RunAction for Action {
    async fn run(self, api: &ManagementApi) -> anyhow::Result<Printer> {
        Ok(match self {
            Self::List(filter) => {
                let (tasks, has_more) = api.limited(filter.window.limit, "/tasks", &filter).await?;
                Printer::list(COLUMNS, tasks).cut_short(has_more)
            }
            Self::Show { id } => with_timeline(api.get(&format!("/tasks/{id}")).await?),
            Self::Approve { id, message_number } => {
                let approval = json!({"message_number": message_number});
                with_timeline(api.send(Method::POST, &format!("/tasks/{id}/approve"), &approval).await?)
            }
            Self::Reject { id, reason } => {
                with_timeline(api.send(Method::POST, &format!("/tasks/{id}/reject"), &json!({"reason": reason})).await?)
            }
            Self::CancelWaiting(which) => {
                let outcome = api.send(Method::POST, "/tasks/cancel-waiting", &which).await?;
                Printer::new(format!("Tasks canceled: {}.", outcome["canceled"]), outcome)
            }
            Self::Cancel { id } => {
                with_timeline(api.send(Method::POST, &format!("/tasks/{id}/cancel"), &json!({})).await?)
            }
        })
    }
}

fn with_timeline(task: Value) -> Printer {
    let timeline = if task["content_expired"] == true {
        "Its content was deleted at the end of its retention.".into()
    } else {
        table(TIMELINE, items(&task["timeline"])) + beyond_the_text(items(&task["timeline"]))
    };
    Printer::new(format!("{}\n\n{timeline}", record(DETAILS, &task)), task)
}

/// So that nobody approves what they have not seen.
fn beyond_the_text(timeline: &[Value]) -> &'static str {
    let has_more = |event: &Value| ["attachments", "metadata"].iter().any(|field| !items(&event[field]).is_empty());
    if timeline.iter().any(has_more) { "\n\nIt also holds files, data or metadata, which --json shows." } else { "" }
}
