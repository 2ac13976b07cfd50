//! The queue and the rules of an agent or an endpoint, and the rules of the whole tenant.

use askama::Template;
use postern_admin::{
    AgentChanges, AgentView, ControlChanges, ControlsView, EndpointChanges, EndpointView, Error, Page, SettingsChanges,
    TaskQuery, TaskView, WaitingTasks,
};
use postern_domain::{AllowList, CheckName, Output, Rule, Rules, WaitingFor};

use super::{ConfirmationPage, first};
use crate::{
    failure::{PageError, PageResult},
    form::{Form, invalid},
    visit::Visit,
};

const SHOWN_APPROVALS: usize = 10;

/// Whose page it is.
enum ControlsOwner {
    Agent(Box<AgentView>),
    Endpoint(Box<EndpointView>),
    Tenant(Rules),
}

#[derive(Template)]
#[template(path = "agents/queue.html")]
struct AgentControlsPage<'a> {
    visit: &'a Visit,
    agent: &'a AgentView,
    page: &'a str,
    checks: &'a [CheckName],
    approvals: Page<TaskView>,
}

#[derive(Template)]
#[template(path = "settings/endpoint_queue.html")]
struct EndpointControlsPage<'a> {
    visit: &'a Visit,
    endpoint: &'a EndpointView,
    page: &'a str,
    checks: &'a [CheckName],
    approvals: Page<TaskView>,
}

#[derive(Template)]
#[template(path = "settings/rules.html")]
struct TenantControlsPage<'a> {
    visit: &'a Visit,
    rules: &'a Rules,
    page: &'a str,
    checks: &'a [CheckName],
}

pub async fn show(mut visit: Visit) -> PageResult {
    let scope = ControlsOwner::of(&visit).await?;
    if let Some(controls) = scope.controls() {
        visit.form.suggest("at_most", controls.max_concurrent.map(|limit| limit.to_string()).unwrap_or_default());
        visit.form.suggest("max_queued", controls.max_queued);
        visit.form.suggest("queue_seconds", controls.queue_seconds);
    }
    let (visit, page) = (&visit, &*scope.page());
    let checks = &*visit.admin.check_names(&visit.member).await?;
    let approvals = async |query: TaskQuery| {
        let query = TaskQuery { waiting: Some(WaitingFor::Approval), ..query };
        visit.admin.tasks(&visit.member, query, &first(SHOWN_APPROVALS)).await
    };
    match &scope {
        ControlsOwner::Agent(agent) => {
            let (name, direction) = (Some(agent.name.clone()), Some("received".into()));
            let approvals = approvals(TaskQuery { agent: name, direction, ..TaskQuery::default() }).await?;
            visit.show(&AgentControlsPage { visit, agent, page, checks, approvals })
        }
        ControlsOwner::Endpoint(endpoint) => {
            let approvals =
                approvals(TaskQuery { endpoint: Some(endpoint.name.clone()), ..TaskQuery::default() }).await?;
            visit.show(&EndpointControlsPage { visit, endpoint, page, checks, approvals })
        }
        ControlsOwner::Tenant(rules) => visit.show(&TenantControlsPage { visit, rules, page, checks }),
    }
}

pub async fn save_limits(visit: Visit) -> PageResult {
    change(visit, "The limits are saved.", |form, _| {
        let limit = |name| form.is_changed(name).then(|| form.optional(name)).transpose();
        Ok(ControlChanges {
            max_concurrent: limit("at_most")?,
            max_queued: limit("max_queued")?,
            queue_seconds: limit("queue_seconds")?,
            ..ControlChanges::default()
        })
    })
    .await
}

pub async fn pause(visit: Visit) -> PageResult {
    let done = if visit.form.is("paused", "true") { "New tasks now wait." } else { "Tasks are let through again." };
    change(visit, done, |form, _| Ok(ControlChanges { paused: Some(form.required("paused")?), ..Default::default() }))
        .await
}

pub async fn add_rule(visit: Visit) -> PageResult {
    change(visit, "The rule is added.", |form, rules| with_rules(rules.iter().cloned().chain([read_rule(form)?]))).await
}

/// The form names the rule by its words, so that it cannot remove another that has taken its place.
pub async fn remove_rule(visit: Visit) -> PageResult {
    change(visit, "The rule is removed.", |form, rules| {
        let place = rules.iter().position(|rule| form.is("rule", &identity(rule)));
        let place = place.ok_or_else(|| invalid("rules", "that rule has been changed or removed meanwhile"))?;
        with_rules(rules[..place].iter().chain(&rules[place + 1..]).cloned())
    })
    .await
}

pub async fn confirm_cancellation(visit: Visit) -> PageResult {
    let back = ControlsOwner::of(&visit).await?.page();
    let question = match visit.form.text("caller") {
        Some(caller) => format!("Cancel the waiting tasks of {caller}?"),
        None => "Cancel all waiting tasks?".into(),
    };
    let consequence = "Those that wait for a slot or for approval end as canceled. Tasks at work go on.";
    visit.show(&ConfirmationPage { visit: &visit, question, consequence, button: "Cancel tasks", back })
}

pub async fn cancel_waiting(mut visit: Visit) -> PageResult {
    let (scope, mut which) = (ControlsOwner::of(&visit).await?, WaitingTasks::default());
    which.caller = visit.form.text("caller");
    match &scope {
        ControlsOwner::Agent(agent) => which.agent = Some(agent.name.clone()),
        ControlsOwner::Endpoint(endpoint) => which.endpoint = Some(endpoint.name.clone()),
        ControlsOwner::Tenant(_) => {}
    }
    let outcome = visit.admin.cancel_waiting(&visit.member, which).await;
    match visit.form.accepted(outcome)? {
        Some(tasks) => visit.done(&scope.page(), &format!("Tasks canceled: {}.", tasks.canceled), &[]),
        None => show(visit).await,
    }
}

/// Makes the changes that `read` finds in the form, given the present rules.
async fn change(
    mut visit: Visit,
    done: &str,
    read: impl FnOnce(&Form, &Rules) -> Result<ControlChanges, Error>,
) -> PageResult {
    let scope = ControlsOwner::of(&visit).await?;
    let saved = async { scope.save(&visit, read(&visit.form, scope.rules())?).await }.await;
    match visit.form.accepted(saved)? {
        Some(()) => visit.done(&scope.page(), done, &[]),
        None => show(visit).await,
    }
}

fn with_rules(rules: impl Iterator<Item = Rule>) -> Result<ControlChanges, Error> {
    let rules = Rules::try_from(Vec::from_iter(rules)).map_err(|cause| invalid("rules", cause))?;
    Ok(ControlChanges { rules: Some(rules), ..ControlChanges::default() })
}

fn read_rule(form: &Form) -> Result<Rule, Error> {
    let list = |name| AllowList::try_from(form.list(name)?).map_err(|cause| invalid(name, cause));
    let rule = Rule {
        callers: Some(list("callers")?).filter(|callers| !callers.has_no_entries()),
        except: list("except")?,
        tasks_per_day: form.optional("tasks_per_day")?,
        tasks_per_month: form.optional("tasks_per_month")?,
        max_concurrent: form.optional("max_concurrent")?,
        output: form.is("answers_only", "true").then_some(Output::Answers),
        approval: form.is("approval", "true"),
        check: form.optional("check")?,
    };
    rule.check().map_err(|cause| invalid("rules", cause))?;
    Ok(rule)
}

pub fn identity(rule: &Rule) -> String {
    format!("{}: {}", callers(rule), effects(rule))
}

pub fn callers(rule: &Rule) -> String {
    let names = |list: &AllowList| Vec::from_iter(list.entries().iter().map(ToString::to_string)).join(", ");
    let callers = rule.callers.as_ref().map_or_else(|| "Everyone".into(), names);
    if rule.except.has_no_entries() { callers } else { format!("{callers}, except {}", names(&rule.except)) }
}

pub fn effects(rule: &Rule) -> String {
    let effects = [
        rule.tasks_per_day.map(|tasks| format!("Tasks a day: {tasks}")),
        rule.tasks_per_month.map(|tasks| format!("Tasks a month: {tasks}")),
        rule.max_concurrent.map(|tasks| format!("Tasks at once: {tasks}")),
        rule.output.map(|Output::Answers| "Answers only".into()),
        rule.approval.then(|| "Needs approval".into()),
        rule.check.as_ref().map(|name| format!("Checked by {name}")),
    ];
    Vec::from_iter(effects.into_iter().flatten()).join(" · ")
}

impl ControlsOwner {
    async fn of(visit: &Visit) -> Result<Self, PageError> {
        Ok(match (visit.segment(0), visit.segment(1)) {
            ("agents", _) => Self::Agent(visit.admin.agent(&visit.member, &visit.name()?).await?.into()),
            (_, "endpoints") => Self::Endpoint(visit.admin.endpoint(&visit.as_admin()?, &visit.name()?).await?.into()),
            _ => Self::Tenant(visit.admin.settings(&*visit.as_admin()?).rules),
        })
    }

    fn page(&self) -> String {
        match self {
            Self::Agent(agent) => format!("/agents/{}/queue", agent.name),
            Self::Endpoint(endpoint) => format!("/settings/endpoints/{}/queue", endpoint.name),
            Self::Tenant(_) => "/settings/rules".into(),
        }
    }

    fn controls(&self) -> Option<&ControlsView> {
        match self {
            Self::Agent(agent) => Some(&agent.controls),
            Self::Endpoint(endpoint) => Some(&endpoint.controls),
            Self::Tenant(_) => None,
        }
    }

    fn rules(&self) -> &Rules {
        match self {
            Self::Agent(agent) => &agent.controls.rules,
            Self::Endpoint(endpoint) => &endpoint.controls.rules,
            Self::Tenant(rules) => rules,
        }
    }

    async fn save(&self, visit: &Visit, changes: ControlChanges) -> Result<(), Error> {
        let ControlChanges { max_concurrent, max_queued, queue_seconds, paused, rules } = changes;
        let (admin, as_admin) = (&visit.admin, || visit.member.clone().into_admin());
        match self {
            Self::Agent(agent) => {
                let changes =
                    AgentChanges { max_concurrent, max_queued, queue_seconds, paused, rules, ..Default::default() };
                admin.update_agent(&visit.member, &agent.name, changes).await.map(drop)
            }
            Self::Endpoint(endpoint) => {
                let changes =
                    EndpointChanges { max_concurrent, max_queued, queue_seconds, paused, rules, ..Default::default() };
                admin.update_endpoint(&as_admin()?, &endpoint.name, changes).await.map(drop)
            }
            Self::Tenant(_) => {
                admin.update_settings(&as_admin()?, SettingsChanges { rules, ..Default::default() }).await.map(drop)
            }
        }
    }
}
