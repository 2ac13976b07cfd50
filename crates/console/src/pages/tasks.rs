//! The list of tasks, one task's page, and the calls that never became tasks.

use std::time::Duration;

use askama::Template;
use postern_admin::{AgentView, Approval, Error, Page, RefusalQuery, RefusalView, Rejection, TaskQuery, TaskView};
use postern_protocol::TaskState;

use super::{first, timeline::Timeline};
use crate::{failure::PageResult, form::Form, visit::Visit};

const SUGGESTED_AGENTS: usize = 200;
/// How long the Cancel button waits for the agent's answer. The task's page shows a later one when it comes.
const CANCEL_PATIENCE: Duration = Duration::from_secs(1);

#[derive(Template)]
#[template(path = "tasks/list.html")]
struct TasksPage<'a> {
    visit: &'a Visit,
    found: Option<Page<TaskView>>,
    agents: Vec<AgentView>,
}

#[derive(Template)]
#[template(path = "tasks/task.html")]
struct TaskDetailsPage<'a> {
    visit: &'a Visit,
    timeline: Timeline,
    /// The tasks that led to it, the earliest first.
    chain: Vec<TaskView>,
}

#[derive(Template)]
#[template(path = "tasks/refusals.html")]
struct RefusalsPage<'a> {
    visit: &'a Visit,
    found: Option<Page<RefusalView>>,
}

pub async fn list(mut visit: Visit) -> PageResult {
    let Visit { admin, member, form, .. } = &visit;
    let agents = admin.agents(member, &first(SUGGESTED_AGENTS)).await?.items;
    let found = async { admin.tasks(member, query(form)?, &form.page()).await }.await;
    let found = visit.form.accepted(found)?;
    visit.show(&TasksPage { visit: &visit, found, agents })
}

fn query(form: &Form) -> Result<TaskQuery, Error> {
    Ok(TaskQuery {
        id: form.text("id"),
        target_id: form.optional("target_id")?,
        agent: form.optional("agent")?,
        endpoint: form.optional("endpoint")?,
        actor: form.text("actor"),
        direction: form.text("direction"),
        state: form.text("state"),
        waiting: form.choice("waiting")?,
        since: form.time("since")?,
        until: form.time("until")?,
        ended_since: form.time("ended_since")?,
    })
}

pub async fn show(visit: Visit) -> PageResult {
    let timeline = Timeline::once_changed(&visit, visit.name()?).await?;
    let chain = visit.admin.chain_of(&visit.member, &timeline.task).await?;
    visit.show(&TaskDetailsPage { visit: &visit, timeline, chain })
}

pub async fn cancel(mut visit: Visit) -> PageResult {
    let id = visit.name()?;
    match visit.admin.cancel_task_within(&visit.member, id, CANCEL_PATIENCE).await {
        Ok(details) if details.task.state == TaskState::Canceled.as_str() => {
            visit.done(&format!("/tasks/{id}"), "The task is canceled.", &[])
        }
        Ok(_) => Ok(visit.site.redirect(&format!("/tasks/{id}"))),
        Err(error) => {
            visit.form.refuse(error, None)?;
            show(visit).await
        }
    }
}

pub async fn approve(visit: Visit) -> PageResult {
    let (Visit { admin, member, form, .. }, id) = (&visit, visit.name()?);
    let approval = Approval { message_number: form.optional("message_number")? };
    let outcome = admin.approve_task(member, id, approval).await.map(drop);
    decided(visit, outcome, "The message is approved.").await
}

pub async fn reject(visit: Visit) -> PageResult {
    let (Visit { admin, member, form, .. }, id) = (&visit, visit.name()?);
    let rejection = Rejection { reason: form.text("reason"), message_number: form.optional("message_number")? };
    let outcome = admin.reject_task(member, id, rejection).await.map(drop);
    decided(visit, outcome, "The message is rejected.").await
}

async fn decided(mut visit: Visit, outcome: Result<(), Error>, done: &str) -> PageResult {
    match visit.form.accepted(outcome)? {
        Some(()) => visit.done(&format!("/tasks/{}", visit.segment(1)), done, &[]),
        None => show(visit).await,
    }
}

pub async fn refusals(mut visit: Visit) -> PageResult {
    let (admin, form) = (visit.as_admin()?, &visit.form);
    let found = async {
        let (agent, caller, request_id) = (form.optional("agent")?, form.text("caller"), form.optional("request_id")?);
        let query = RefusalQuery { agent, caller, request_id };
        visit.admin.refusals(&admin, query, &form.page()).await
    };
    let found = found.await;
    let found = visit.form.accepted(found)?;
    visit.show(&RefusalsPage { visit: &visit, found })
}

impl TasksPage<'_> {
    fn states(&self) -> impl Iterator<Item = &'static str> {
        TaskState::ALL.into_iter().filter(|state| *state != TaskState::Unknown).map(TaskState::as_str)
    }
}
