//! An agent's Try it tab.

use askama::Template;
use postern_admin::AgentView;

use super::named;
use crate::{
    failure::PageResult,
    pages::conversation::{self, Conversation},
    visit::Visit,
};

#[derive(Template)]
#[template(path = "agents/trial.html")]
struct AgentTrialPage<'a> {
    visit: &'a Visit,
    agent: AgentView,
    conversation: Conversation,
}

pub async fn show(visit: Visit) -> PageResult {
    let agent = named(&visit).await?;
    visit.show(&AgentTrialPage { visit: &visit, agent, conversation: Conversation::once_changed(&visit).await? })
}

pub async fn send(mut visit: Visit) -> PageResult {
    named(&visit).await?;
    match conversation::send(&mut visit).await? {
        Some(onward) => Ok(onward),
        None => show(visit).await,
    }
}
