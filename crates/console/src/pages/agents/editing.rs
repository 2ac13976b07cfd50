//! Creating, changing and deleting an agent.

use askama::Template;
use postern_admin::{AgentChanges, AgentView, ChangeError, Error, NewAgent, check_template};
use postern_domain::AgentKind;

use super::named;
use crate::{
    failure::PageResult,
    form::{Form, invalid},
    pages::{ConfirmationPage, remote},
    visit::Visit,
};

#[derive(Template)]
#[template(path = "agents/new.html")]
struct NewAgentPage<'a> {
    visit: &'a Visit,
}

#[derive(Template)]
#[template(path = "agents/settings.html")]
struct AgentSettingsPage<'a> {
    visit: &'a Visit,
    agent: AgentView,
}

pub async fn new(mut visit: Visit) -> PageResult {
    visit.form.suggest("type", "mcp");
    visit.show(&NewAgentPage { visit: &visit })
}

pub async fn create(mut visit: Visit) -> PageResult {
    let created = async { visit.admin.create_agent(&visit.member, new_agent(&mut visit.form)?).await };
    match created.await {
        Ok(agent) => {
            let tab = if matches!(agent.kind, AgentKind::Mcp | AgentKind::Connected) { "/keys" } else { "" };
            visit.done(
                &format!("/agents/{}{tab}", agent.name),
                &format!("@{} is created.", agent.name),
                &agent.warnings,
            )
        }
        Err(error) => {
            let suspect = suspect(&error);
            visit.form.refuse(error, suspect)?;
            new(visit).await
        }
    }
}

/// The directory's errors name no field. Of its rules, the description's is the only one that is not checked sooner.
fn suspect(error: &Error) -> Option<&'static str> {
    match error {
        Error::Change(ChangeError::NameTaken(_) | ChangeError::NameRetired(_)) => Some("name"),
        Error::Change(ChangeError::Invalid(_)) => Some("description"),
        _ => None,
    }
}

fn new_agent(form: &mut Form) -> Result<NewAgent, Error> {
    let (template, kind) = (template(form)?, form.choice("type")?);
    Ok(NewAgent {
        name: form.required("name")?,
        description: form.text("description"),
        remote: (kind == Some(AgentKind::A2a)).then(|| remote::read(form)).transpose()?,
        kind,
        template,
        owner: None,
        exposed: None,
        public_card: None,
        listed: None,
        allow_list: None,
        deduplicate: None,
        answers: None,
        max_concurrent: None,
        max_queued: None,
        queue_seconds: None,
        paused: None,
        rules: None,
    })
}

/// Leaves in the field only what is kept of the template, so that a refused form shows none of a file's credentials.
fn template(form: &mut Form) -> Result<Option<String>, Error> {
    // Untrimmed, because YAML's first line may be indented like the rest.
    let typed = form.text("template").filter(|_| form.is_changed("template")).map(|_| form.get("template").into());
    let uploaded = form.upload("template_file", "template")?;
    // The field goes on showing its own text, so a fault of the file must say so.
    let source = if uploaded.is_some() { ", because of the uploaded file" } else { "" };
    let Some(text) = uploaded.or(typed) else { return Ok(None) };
    let kept = check_template(&text).map_err(|error| match error {
        Error::Invalid { field, reason } => invalid(field, format_args!("nothing was saved{source}: {reason}")),
        other => other,
    })?;
    form.set("template", &kept);
    Ok(Some(text))
}

pub async fn show(mut visit: Visit) -> PageResult {
    let agent = named(&visit).await?;
    suggest(&mut visit.form, &agent);
    visit.show(&AgentSettingsPage { visit: &visit, agent })
}

fn suggest(form: &mut Form, agent: &AgentView) {
    form.suggest("template", agent.template.as_deref().unwrap_or_default());
    form.suggest("description", agent.own_description.as_deref().unwrap_or_default());
    form.suggest("owner", &agent.owner);
    form.suggest("deduplicate", agent.deduplicate);
    form.suggest("public_card", agent.public_card);
    form.suggest("listed", agent.listed);
    form.suggest("answers", agent.answers.unwrap_or_default().as_str());
    if let Some(stored) = &agent.remote {
        remote::suggest(form, stored);
    }
}

pub async fn save(mut visit: Visit) -> PageResult {
    let agent = named(&visit).await?;
    let saved = async { visit.admin.update_agent(&visit.member, &agent.name, changes(&mut visit.form, &agent)?).await };
    match saved.await {
        Ok(agent) => visit.done(visit.path(), "The settings are saved.", &agent.warnings),
        Err(error) => {
            let suspect = suspect(&error);
            visit.form.refuse(error, suspect)?;
            show(visit).await
        }
    }
}

/// Only what the person changed. A member's form has no owner and no URL.
fn changes(form: &mut Form, stored: &AgentView) -> Result<AgentChanges, Error> {
    let (has_remote, has_options) = (form.text("auth").is_some(), form.text("send").is_some());
    let forgets_template = form.text("shown.template").is_some() && form.text("template").is_none();
    let template = template(form)?.map(Some).or(forgets_template.then_some(None));
    suggest(form, stored);
    stored.remote.iter().try_for_each(|stored| remote::protect_credential(form, stored))?;
    Ok(AgentChanges {
        template,
        description: form.is_changed("description").then(|| form.text("description")),
        owner: form.is_changed("owner").then(|| form.required("owner")).transpose()?,
        deduplicate: form.optional("deduplicate")?.filter(|_| form.is_changed("deduplicate")),
        public_card: form.optional("public_card")?.filter(|_| form.is_changed("public_card")),
        listed: form.optional("listed")?.filter(|_| form.is_changed("listed")),
        revoke_keys: form.is("revoke_keys", "true") && form.is_changed("owner"),
        answers: form.choice("answers")?.filter(|_| form.is_changed("answers")),
        remote: match stored.kind {
            AgentKind::Connected => has_options.then(|| remote::read_options(form)).transpose()?,
            _ => has_remote.then(|| remote::read(form)).transpose()?,
        },
        ..AgentChanges::default()
    })
}

pub async fn confirm_deletion(visit: Visit) -> PageResult {
    let name = named(&visit).await?.name;
    visit.show(&ConfirmationPage {
        visit: &visit,
        question: format!("Delete @{name}?"),
        consequence: "Its keys are revoked and its open tasks are canceled. Only an admin can use the name again.",
        button: "Delete agent",
        back: format!("/agents/{name}/settings"),
    })
}

pub async fn delete(visit: Visit) -> PageResult {
    let name = visit.name()?;
    visit.admin.delete_agent(&visit.member, &name).await?;
    visit.done("/agents", &format!("@{name} is deleted."), &[])
}
