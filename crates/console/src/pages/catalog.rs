//! Search over the agents that the person may call, and a page for each that says how.

use std::sync::Arc;

use askama::Template;
use postern_catalog::{Mode, Page, Query};
use postern_domain::Agent;

use super::conversation::{self, Conversation};
use crate::{
    failure::{PageError, PageResult},
    visit::Visit,
};

const CARDS_PER_PAGE: u32 = 24;

#[derive(Template)]
#[template(path = "catalog/search.html")]
struct CatalogPage<'a> {
    visit: &'a Visit,
    found: Option<Page>,
}

#[derive(Template)]
#[template(path = "catalog/about.html")]
struct CatalogAgentPage<'a> {
    visit: &'a Visit,
    agent: Arc<Agent>,
}

#[derive(Template)]
#[template(path = "catalog/trial.html")]
struct CatalogTrialPage<'a> {
    visit: &'a Visit,
    agent: Arc<Agent>,
    conversation: Conversation,
}

/// An agent that is not exposed has no address to show, even to its owner.
async fn named(visit: &Visit) -> Result<Arc<Agent>, PageError> {
    let agent = visit.admin.callable_agent(&visit.member, &visit.name()?).await?;
    Some(agent).filter(|agent| agent.exposed && visit.serves_a2a()).ok_or_else(PageError::not_found)
}

pub async fn about(visit: Visit) -> PageResult {
    visit.show(&CatalogAgentPage { visit: &visit, agent: named(&visit).await? })
}

pub async fn trial(visit: Visit) -> PageResult {
    let agent = named(&visit).await?;
    visit.show(&CatalogTrialPage { visit: &visit, agent, conversation: Conversation::once_changed(&visit).await? })
}

pub async fn send(mut visit: Visit) -> PageResult {
    named(&visit).await?;
    match conversation::send(&mut visit).await? {
        Some(onward) => Ok(onward),
        None => trial(visit).await,
    }
}

pub async fn search(mut visit: Visit) -> PageResult {
    let (query, page_token) = (visit.form.text("query"), visit.form.page().page_token);
    let query = Query { query, page_token, page_size: Some(CARDS_PER_PAGE), ..Query::default() };
    let found = visit.form.accepted(visit.admin.search(&visit.member, query).await)?;
    visit.show(&CatalogPage { visit: &visit, found })
}

impl CatalogPage<'_> {
    fn method(&self, found: &Page) -> &'static str {
        match found.mode {
            Mode::Keyword => "keyword",
            Mode::Hybrid => "keyword and meaning",
        }
    }
}
