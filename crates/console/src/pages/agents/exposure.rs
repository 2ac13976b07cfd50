//! An agent's A2A tab: whether it is exposed, and to whom. It does not exist while the module is off.

use askama::Template;
use postern_admin::{AgentChanges, AgentView, AllowListEdit, Page, RefusalQuery, RefusalView};
use postern_domain::AllowEntry;

use crate::{
    failure::{PageError, PageResult},
    form::invalid,
    pages::{ConfirmationPage, first},
    visit::Visit,
};

const RECENT_REFUSALS: usize = 10;

#[derive(Template)]
#[template(path = "agents/exposure.html")]
struct ExposurePage<'a> {
    visit: &'a Visit,
    agent: AgentView,
    refusals: Page<RefusalView>,
}

async fn named(visit: &Visit) -> Result<AgentView, PageError> {
    if visit.serves_a2a() { super::named(visit).await } else { Err(PageError::not_found()) }
}

fn tab(agent: &AgentView) -> String {
    format!("/agents/{}/a2a", agent.name)
}

pub async fn show(mut visit: Visit) -> PageResult {
    let agent = named(&visit).await?;
    let query = RefusalQuery { agent: Some(agent.name.clone()), ..RefusalQuery::default() };
    let refusals = visit.admin.refusals(&visit.member, query, &first(RECENT_REFUSALS)).await?;
    visit.form.suggest("keep_tenant", true);
    visit.show(&ExposurePage { visit: &visit, agent, refusals })
}

pub async fn expose(visit: Visit) -> PageResult {
    let name = named(&visit).await?.name;
    let changes = AgentChanges { exposed: Some(visit.form.required("exposed")?), ..AgentChanges::default() };
    let agent = visit.admin.update_agent(&visit.member, &name, changes).await?;
    let done = match (agent.exposed, agent.public_card) {
        (true, true) => "The agent is exposed, and its card is public.",
        (true, false) => "The agent is exposed to those on its allow-list.",
        (false, _) => "The agent is hidden.",
    };
    visit.done(&tab(&agent), done, &[])
}

pub async fn allow(mut visit: Visit) -> PageResult {
    let (name, form) = (named(&visit).await?.name, &visit.form);
    let edited = async {
        let (add, keep_tenant) = (form.list("add")?, !form.is("keep_tenant", "false"));
        if add.is_empty() {
            return Err(invalid("add", "name at least one caller"));
        }
        visit.admin.edit_allow_list(&visit.member, &name, AllowListEdit { add, remove: Vec::new(), keep_tenant }).await
    };
    match edited.await {
        Ok(agent) => visit.done(&tab(&agent), "The allow-list is saved.", &unseen_warnings(&visit, &agent).await?),
        Err(error) => {
            visit.form.refuse(error, Some("add"))?;
            show(visit).await
        }
    }
}

/// The warnings of a change, without those that the tab shows anyway.
async fn unseen_warnings(visit: &Visit, saved: &AgentView) -> Result<Vec<String>, PageError> {
    let standing = named(visit).await?.warnings;
    Ok(saved.warnings.iter().filter(|warning| !standing.contains(warning)).cloned().collect())
}

pub async fn confirm_removal(visit: Visit) -> PageResult {
    let (agent, entry) = (named(&visit).await?, visit.form.required::<AllowEntry>("entry")?);
    visit.show(&ConfirmationPage {
        visit: &visit,
        question: format!("Remove {entry} from the allow-list?"),
        consequence: "Callers whom no other entry admits are refused from now on, and their open streams end.",
        button: "Remove",
        back: tab(&agent),
    })
}

pub async fn remove(visit: Visit) -> PageResult {
    let name = named(&visit).await?.name;
    let edit = AllowListEdit { remove: vec![visit.form.required("entry")?], ..AllowListEdit::default() };
    let agent = visit.admin.edit_allow_list(&visit.member, &name, edit).await?;
    visit.done(&tab(&agent), "The entry is removed.", &[])
}

impl ExposurePage<'_> {
    fn entries(&self) -> &[AllowEntry] {
        match self.agent.allow_list.entries() {
            [] => &[AllowEntry::Tenant],
            entries => entries,
        }
    }
}
