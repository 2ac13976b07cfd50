//! Search over the agents that the person may call.

use askama::Template;
use postern_catalog::{Mode, Page, Query};
use postern_domain::Agent;

use crate::{failure::Reply, visit::Visit};

const CARDS_PER_PAGE: u32 = 24;

#[derive(Template)]
#[template(path = "catalog.html")]
struct Catalog<'a> {
    visit: &'a Visit,
    found: Option<Page>,
}

pub async fn search(mut visit: Visit) -> Reply {
    let (query, page_token) = (visit.form.text("query"), visit.form.page().page_token);
    let query = Query { query, page_token, page_size: Some(CARDS_PER_PAGE), ..Query::default() };
    let found = visit.form.accepted(visit.admin.search(&visit.member, query).await)?;
    visit.show(&Catalog { visit: &visit, found })
}

impl Catalog<'_> {
    fn method(&self, found: &Page) -> &'static str {
        match found.mode {
            Mode::Keyword => "keyword",
            Mode::Hybrid => "keyword and meaning",
        }
    }

    fn manages(&self, agent: &Agent) -> bool {
        self.visit.member.manages(&agent.owner)
    }

    fn card_url(&self, agent: &Agent) -> String {
        self.visit.site.tenant.url(&format!("/a2a/{}/.well-known/agent-card.json", agent.name))
    }
}
