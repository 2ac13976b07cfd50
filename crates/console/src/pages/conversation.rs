//! Try it, for an agent's own tab and for its page in the catalog. A conversation is the person's tasks in one
//! context, so nothing else is stored, and a page that names none shows the latest.

use axum::response::Response;
use postern_admin::{Error, Trial};
use postern_domain::{AgentKind, AgentName, TaskId};
use uuid::Uuid;

use super::timeline::{LONGEST_WAIT, Timeline};
use crate::{
    failure::{PageError, PageResult},
    visit::Visit,
    words,
};

/// Names a context that no task is in.
const NEW: &str = "new";

/// A person's trial conversation with an agent, ready to be shown.
pub struct Conversation {
    pub agent: AgentName,
    pub is_mailbox: bool,
    /// Whether the person manages the agent, and so may open the pages of its tasks.
    pub is_managed: bool,
    /// Oldest first.
    pub timelines: Vec<Timeline>,
    /// Whether earlier tasks are left out.
    pub has_earlier: bool,
    /// Makes a second press of the button a retry.
    pub message_id: Uuid,
}

impl Conversation {
    /// The page's script names the revision that it has `seen`, and is answered when any open task has changed.
    pub async fn once_changed(visit: &Visit) -> Result<Self, PageError> {
        let conversation = Self::now(visit).await?;
        if visit.form.optional("seen")? != Some(conversation.revision()) {
            return Ok(conversation);
        }
        let open: Vec<_> = conversation.open().map(|timeline| (timeline.task.id, timeline.revision)).collect();
        visit.admin.await_change(&visit.member, &open, LONGEST_WAIT).await?;
        Self::now(visit).await
    }

    async fn now(visit: &Visit) -> Result<Self, PageError> {
        let (agent, context) =
            (visit.admin.callable_agent(&visit.member, &visit.name()?).await?, visit.form.text("conversation"));
        let shown = visit.admin.conversation_view(&visit.member, &agent.name, context.as_deref()).await?;
        let with_files = |mut timeline: Timeline| {
            let (task, context) = (timeline.task.id, words::segment(&timeline.task.context_id));
            timeline.files = format!("/catalog/{}/file?conversation={context}&task={task}&", agent.name);
            timeline
        };
        Ok(Self {
            has_earlier: shown.has_earlier,
            timelines: shown.tasks.into_iter().map(Timeline::from).map(with_files).collect(),
            agent: agent.name.clone(),
            is_mailbox: agent.kind == AgentKind::Mcp,
            is_managed: visit.member.manages(&agent.owner),
            message_id: Uuid::new_v4(),
        })
    }

    pub fn context(&self) -> &str {
        self.timelines.first().map_or(NEW, |timeline| &timeline.task.context_id)
    }

    /// Grows with every change to any of its tasks.
    pub fn revision(&self) -> i64 {
        self.timelines.iter().map(|timeline| timeline.revision + 1).sum()
    }

    pub fn open(&self) -> impl Iterator<Item = &Timeline> {
        self.timelines.iter().filter(|timeline| timeline.is_open())
    }

    /// The task whose question the next message answers: the oldest that waits.
    pub fn asking(&self) -> Option<TaskId> {
        self.timelines.iter().find(|timeline| timeline.awaits_input()).map(|timeline| timeline.task.id)
    }

    /// Sends the form's message, and returns the context that it went to.
    async fn send(&self, visit: &Visit) -> Result<String, Error> {
        let after = self.asking().or(self.timelines.last().map(|timeline| timeline.task.id));
        let message_id = visit.form.optional("message_id")?.unwrap_or(self.message_id).to_string();
        let trial = Trial { text: visit.form.get("message").into(), message_id, after };
        let context = if after.is_some() { self.context().into() } else { trial.new_context() };
        visit.admin.try_agent(&visit.member, &self.agent, trial).await.map(|_| context)
    }
}

/// Leads back to the conversation; or gives nothing, with the reason noted, if the message was refused.
pub async fn send(visit: &mut Visit) -> Result<Option<Response>, PageError> {
    match Conversation::now(visit).await?.send(visit).await {
        Ok(context) => {
            Ok(Some(visit.site.redirect(&format!("{}?conversation={}", visit.path(), words::segment(context)))))
        }
        Err(error) => visit.form.refuse(error, Some("message")).map(|()| None),
    }
}

pub async fn download(visit: Visit) -> PageResult {
    let (conversation, id) = (Conversation::now(&visit).await?, visit.form.required::<TaskId>("task")?);
    let timeline = conversation.timelines.iter().find(|timeline| timeline.task.id == id);
    timeline.ok_or_else(PageError::not_found)?.download(&visit.form)
}
