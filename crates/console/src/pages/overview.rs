//! How tasks have gone lately; or, before the first, the steps to it.

use askama::Template;
use postern_admin::{AgentView, Failing, MOST_FAILING, Page, TaskQuery, TaskView};
use postern_domain::WaitingFor;

use super::{first, longest_page};
use crate::{
    chart::{Charts, chosen_period},
    failure::PageResult,
    visit::Visit,
};

const RECENT_TASKS: usize = 6;

#[derive(Template)]
#[template(path = "overview.html")]
struct OverviewPage<'a> {
    visit: &'a Visit,
    charts: Charts,
    failing: Vec<Failing>,
    approvals: Page<TaskView>,
    tasks: Vec<TaskView>,
}

impl OverviewPage<'_> {
    fn is_ranking_full(&self) -> bool {
        self.failing.len() == MOST_FAILING as usize
    }
}

#[derive(Template)]
#[template(path = "first_steps.html")]
struct FirstSteps<'a> {
    visit: &'a Visit,
    /// The one that has come furthest.
    agent: Option<AgentView>,
}

pub async fn show(visit: Visit) -> PageResult {
    let Visit { admin, member, .. } = &visit;
    let period = chosen_period(&visit.form);
    let tasks = admin.tasks(member, TaskQuery::default(), &first(RECENT_TASKS)).await?;
    let trend = admin.trend(member, None, period).await?;
    if tasks.items.is_empty() && tasks.next_page_token.is_none() && trend.totals.tasks() == 0 {
        let agents = admin.agents(member, &longest_page()).await?.items;
        let agent = agents.into_iter().max_by_key(|agent| (agent.exposed, agent.created_at));
        return visit.show(&FirstSteps { visit: &visit, agent });
    }
    let failing = admin.failing(member, period).await?;
    let unapproved = TaskQuery { waiting: Some(WaitingFor::Approval), ..TaskQuery::default() };
    let approvals = admin.tasks(member, unapproved, &first(RECENT_TASKS)).await?;
    visit.show(&OverviewPage {
        approvals,
        visit: &visit,
        charts: Charts::new(period, trend),
        failing,
        tasks: tasks.items,
    })
}
