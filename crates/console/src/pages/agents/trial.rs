//! An agent's Try it tab. The conversation is the list of tasks in the page's address, so nothing else is stored.

use askama::Template;
use postern_admin::{AgentView, Trial};
use postern_domain::TaskId;
use uuid::Uuid;

use super::named;
use crate::{failure::Reply, pages::timeline::Timeline, visit::Visit};

/// Earlier tasks drop off the page, but stay in the agent's context.
const MAX_TASKS: usize = 20;

#[derive(Template)]
#[template(path = "agents/trial.html")]
struct Conversation<'a> {
    visit: &'a Visit,
    agent: AgentView,
    timelines: Vec<Timeline>,
    /// Makes a second press of the button a retry.
    message_id: Uuid,
}

pub async fn show(visit: Visit) -> Reply {
    let (agent, tasks) = (named(&visit).await?, visit.form.list::<TaskId>("tasks")?);
    let mut timelines = Vec::new();
    for id in tasks.into_iter().rev().take(MAX_TASKS) {
        let is_latest = timelines.is_empty();
        timelines.push(if is_latest {
            Timeline::once_changed(&visit, id).await?
        } else {
            Timeline::now(&visit, id).await?
        });
    }
    timelines.reverse();
    visit.show(&Conversation { visit: &visit, agent, timelines, message_id: Uuid::new_v4() })
}

pub async fn send(mut visit: Visit) -> Reply {
    let (name, mut tasks) = (named(&visit).await?.name, visit.form.list::<TaskId>("tasks")?);
    let (text, message_id) = (visit.form.get("message").into(), visit.form.get("message_id").into());
    match visit.admin.try_agent(&visit.member, &name, Trial { text, message_id, after: tasks.last().copied() }).await {
        Ok(task) => {
            tasks.push(task);
            tasks.dedup();
            let shown: Vec<_> = tasks[tasks.len().saturating_sub(MAX_TASKS)..].iter().map(TaskId::to_string).collect();
            Ok(visit.site.redirect(&format!("/agents/{name}/try?tasks={}", shown.join(","))))
        }
        Err(error) => {
            visit.form.refuse(error, Some("message"))?;
            show(visit).await
        }
    }
}
