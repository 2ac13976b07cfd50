//! Creating, changing and deleting an agent.

use askama::Template;
use postern_admin::{AgentChanges, AgentView, ChangeError, Error, NewAgent};
use postern_domain::AgentKind;

use super::named;
use crate::{
    failure::Reply,
    form::{Form, invalid},
    pages::{Confirmation, remote},
    visit::Visit,
};

#[derive(Template)]
#[template(path = "agents/new.html")]
struct New<'a> {
    visit: &'a Visit,
}

#[derive(Template)]
#[template(path = "agents/settings.html")]
struct Settings<'a> {
    visit: &'a Visit,
    agent: AgentView,
}

pub async fn new(mut visit: Visit) -> Reply {
    visit.form.suggest("type", "mcp");
    visit.show(&New { visit: &visit })
}

pub async fn create(mut visit: Visit) -> Reply {
    let created = async { visit.admin.create_agent(&visit.member, new_agent(&mut visit.form)?).await };
    match created.await {
        Ok(agent) => {
            let tab = if agent.kind == AgentKind::Mcp { "/keys" } else { "" };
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
        allow_list: None,
        deduplicate: None,
        answers: None,
    })
}

/// Untrimmed, because YAML's first line may be indented like the rest.
fn template(form: &mut Form) -> Result<Option<String>, Error> {
    form.take_upload("template_file", "template")?;
    Ok(form.text("template").map(|_| form.get("template").into()))
}

pub async fn show(mut visit: Visit) -> Reply {
    let agent = named(&visit).await?;
    visit.form.suggest("description", agent.own_description.as_deref().unwrap_or_default());
    visit.form.suggest("owner", &agent.owner);
    visit.form.suggest("deduplicate", agent.deduplicate);
    visit.form.suggest("answers", agent.answers.unwrap_or_default().as_str());
    if let Some(stored) = &agent.remote {
        remote::suggest(&mut visit.form, stored);
    }
    visit.show(&Settings { visit: &visit, agent })
}

pub async fn save(mut visit: Visit) -> Reply {
    let AgentView { name, remote: stored, .. } = named(&visit).await?;
    let saved = async {
        stored.iter().try_for_each(|stored| remote::protect_credential(&visit.form, stored))?;
        let changes = changes(&mut visit.form)?;
        if let (Some(owner), Ok(admin)) = (&changes.owner, visit.member.clone().into_admin())
            && let Err(Error::NotFound(_)) = visit.admin.user(&admin, owner).await
        {
            return Err(invalid("owner", "nobody in this tenant has this address; invite them first"));
        }
        visit.admin.update_agent(&visit.member, &name, changes).await
    };
    match saved.await {
        Ok(agent) => visit.done(visit.path(), "The settings are saved.", &agent.warnings),
        Err(error) => {
            let suspect = suspect(&error);
            visit.form.refuse(error, suspect)?;
            show(visit).await
        }
    }
}

/// A member's form has no owner and no remote.
fn changes(form: &mut Form) -> Result<AgentChanges, Error> {
    Ok(AgentChanges {
        template: template(form)?.map(Some).or(form.is("forget_template", "true").then_some(None)),
        description: Some(form.text("description")),
        owner: form.optional("owner")?,
        deduplicate: form.optional("deduplicate")?,
        answers: form.choice("answers")?,
        remote: form.text("auth").map(|_| remote::read(form)).transpose()?,
        ..AgentChanges::default()
    })
}

pub async fn confirm_deletion(visit: Visit) -> Reply {
    let name = named(&visit).await?.name;
    visit.show(&Confirmation {
        visit: &visit,
        question: format!("Delete @{name}?"),
        consequence: "Its keys are revoked and its open tasks are canceled. Only an admin can use the name again.",
        button: "Delete agent",
        back: format!("/agents/{name}/settings"),
    })
}

pub async fn delete(visit: Visit) -> Reply {
    let name = visit.name()?;
    visit.admin.delete_agent(&visit.member, &name).await?;
    visit.done("/agents", &format!("@{name} is deleted."), &[])
}
