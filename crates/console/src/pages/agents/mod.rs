//! The list of agents, and an agent's Activity and Connect tabs.

pub mod editing;
pub mod exposure;
pub mod trial;

use askama::Template;
use postern_admin::{AgentView, Error, NameQuery, Period, TaskQuery, TaskView, TestRequest, TestResult};
use postern_domain::Holder;

use super::{first, keys::Keys};
use crate::{
    chart::{Charts, chosen_period},
    failure::{PageError, PageResult},
    visit::Visit,
};

const RECENT_TASKS: usize = 8;

#[derive(Template)]
#[template(path = "agents/list.html")]
struct AgentsPage<'a> {
    visit: &'a Visit,
    /// Each with its last 24 hours.
    rows: Vec<(AgentView, Charts)>,
    next_page_token: Option<String>,
}

#[derive(Template)]
#[template(path = "agents/activity.html")]
struct ActivityPage<'a> {
    visit: &'a Visit,
    agent: AgentView,
    charts: Charts,
    tasks: Vec<TaskView>,
    test: Option<TestResult>,
}

#[derive(Template)]
#[template(path = "agents/connect.html")]
struct ConnectPage<'a> {
    visit: &'a Visit,
    agent: AgentView,
    keys: Keys,
}

/// The agent that the path names, if it is this person's to manage.
async fn named(visit: &Visit) -> Result<AgentView, PageError> {
    Ok(visit.admin.agent(&visit.member, &visit.name()?).await?)
}

pub async fn list(visit: Visit) -> PageResult {
    let agents = visit
        .admin
        .find_agents(&visit.member, NameQuery { query: visit.form.text("query") }, &visit.form.page())
        .await?;
    let mut rows = Vec::new();
    for agent in agents.items {
        let trend = visit.admin.trend(&visit.member, Some(&agent.name), Period::Day).await;
        // It may have been deleted since it was listed.
        if !matches!(trend, Err(Error::NotFound(_))) {
            rows.push((agent, Charts::new(Period::Day, trend?)));
        }
    }
    visit.show(&AgentsPage { visit: &visit, rows, next_page_token: agents.next_page_token })
}

pub async fn show(visit: Visit) -> PageResult {
    activity(visit, None).await
}

pub async fn test(mut visit: Visit) -> PageResult {
    let tested = visit.admin.test_agent(&visit.member, &visit.name()?, TestRequest::default()).await;
    let test = visit.form.accepted(tested)?;
    activity(visit, test).await
}

async fn activity(visit: Visit, test: Option<TestResult>) -> PageResult {
    let (Visit { admin, member, .. }, period) = (&visit, chosen_period(&visit.form));
    let agent = named(&visit).await?;
    let charts = Charts::new(period, admin.trend(member, Some(&agent.name), period).await?);
    let query = TaskQuery { agent: Some(agent.name.clone()), ..TaskQuery::default() };
    let tasks = admin.tasks(member, query, &first(RECENT_TASKS)).await?.items;
    visit.show(&ActivityPage { visit: &visit, agent, charts, tasks, test })
}

pub async fn keys(visit: Visit) -> PageResult {
    let agent = named(&visit).await?;
    let keys = Keys::of(&visit, Holder::Agent(agent.name.clone())).await?;
    visit.show(&ConnectPage { visit: &visit, agent, keys })
}

pub async fn create_key(mut visit: Visit) -> PageResult {
    let agent = named(&visit).await?;
    let keys = Keys::add(&mut visit, Holder::Agent(agent.name.clone())).await?;
    visit.show(&ConnectPage { visit: &visit, agent, keys })
}
