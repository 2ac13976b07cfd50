//! People, their invitations and their keys.

use askama::Template;
use postern_admin::{Error, GrantView, InvitationView, NameQuery, NewUser, Page, UserChanges, UserView};
use postern_domain::{AgentName, Holder, Role};
use secrecy::ExposeSecret;

use super::departures::{self, Leaving};
use crate::{
    failure::{PageError, PageResult},
    form::Form,
    pages::{grants, keys::Keys},
    visit::Visit,
    words,
};

#[derive(Template)]
#[template(path = "settings/people.html")]
struct PeoplePage<'a> {
    visit: &'a Visit,
    people: Page<UserView>,
    invitation: Option<InvitationView>,
}

#[derive(Template)]
#[template(path = "settings/person.html")]
struct PersonPage<'a> {
    visit: &'a Visit,
    person: UserView,
    keys: Keys,
    grants: Vec<GrantView>,
    agents: Vec<AgentName>,
    invitation: Option<InvitationView>,
}

pub(super) async fn named(visit: &Visit) -> Result<UserView, PageError> {
    Ok(visit.admin.user(&visit.as_admin()?, &visit.name()?).await?)
}

pub async fn list(visit: Visit) -> PageResult {
    people(visit, None).await
}

pub async fn create(mut visit: Visit) -> PageResult {
    let (admin, form) = (visit.as_admin()?, &visit.form);
    let invited = async {
        let new = NewUser { email: form.required("email")?, role: form.choice("role")?, disabled: None, groups: None };
        if visit.site.takes_passwords() || new.role == Some(Role::Guest) {
            visit.admin.invite_newcomer(&admin, new).await.map(Some)
        } else {
            visit.admin.create_user(&admin, new).await.map(|_| None)
        }
    };
    match invited.await {
        Ok(None) => visit.done("/settings/people", "The person is added, and can sign in through the provider.", &[]),
        Ok(Some(invitation)) => {
            visit.form = Form::default();
            people(visit, Some(invitation)).await
        }
        Err(error) => {
            visit.form.refuse(error, Some("email"))?;
            list(visit).await
        }
    }
}

async fn people(visit: Visit, invitation: Option<InvitationView>) -> PageResult {
    let query = NameQuery { query: visit.form.text("query") };
    let people = visit.admin.find_users(&visit.as_admin()?, query, &visit.form.page()).await?;
    visit.show(&PeoplePage { visit: &visit, people, invitation })
}

pub async fn show(visit: Visit) -> PageResult {
    person(visit, None, None).await
}

pub async fn invite(mut visit: Visit) -> PageResult {
    let invited = visit.admin.invite(&visit.as_admin()?, &visit.name()?).await;
    let invitation = visit.form.accepted(invited)?;
    person(visit, None, invitation).await
}

pub async fn create_key(mut visit: Visit) -> PageResult {
    let holder = Holder::Person(named(&visit).await?.email);
    let keys = Keys::add(&mut visit, holder).await?;
    person(visit, Some(keys), None).await
}

async fn person(mut visit: Visit, keys: Option<Keys>, invitation: Option<InvitationView>) -> PageResult {
    let person = named(&visit).await?;
    let keys = match keys {
        Some(keys) => keys,
        None => Keys::of(&visit, Holder::Person(person.email.clone())).await?,
    };
    visit.form.suggest("role", words::role(&person.role));
    visit.form.suggest("disabled", person.disabled);
    visit.form.suggest_lines("groups", person.assigned_groups.iter());
    let grants = grants::of(&visit, &person.email).await?;
    let agents = visit.admin.agents_owned_by(&visit.as_admin()?, &person.email).await?;
    visit.show(&PersonPage { visit: &visit, person, keys, grants, agents, invitation })
}

pub async fn save(mut visit: Visit) -> PageResult {
    let person = named(&visit).await?;
    let read = changes(&visit.form);
    let Some(mut changes) = visit.form.accepted(read)? else { return show(visit).await };
    let leaving = match (changes.disabled, changes.role) {
        (Some(true), _) => Some(Leaving::IsDisabled),
        (_, Some(Role::Member | Role::Guest)) if person.operator => Some(Leaving::StepsDown),
        _ => None,
    };
    if let Some(leaving) = leaving {
        match departures::confirmed(&visit, &person)?.filter(|_| visit.form.is("confirmed", "true")) {
            Some(terms) => (changes.keep_agent_keys, changes.successor) = (terms.keep_agent_keys, terms.successor),
            None => return departures::confirm(&visit, &person, leaving).await,
        }
    }
    match visit.admin.update_user(&visit.as_admin()?, &person.email, changes).await {
        // Someone who has stepped down can no longer see this page.
        Ok(saved) if leaving == Some(Leaving::StepsDown) => {
            visit.done("/account", "You have stepped down.", &saved.warnings)
        }
        Ok(saved) => visit.done(visit.path(), "The account is saved.", &saved.warnings),
        Err(error) => {
            visit.form.refuse(error, Some("role"))?;
            show(visit).await
        }
    }
}

fn changes(form: &Form) -> Result<UserChanges, Error> {
    Ok(UserChanges {
        role: form.choice("role")?.filter(|_| form.is_changed("role")),
        disabled: form.optional("disabled")?.filter(|_| form.is_changed("disabled")),
        groups: form.is_changed("groups").then(|| form.groups("groups")).transpose()?,
        ..UserChanges::default()
    })
}

pub async fn unlink(visit: Visit) -> PageResult {
    let (email, changes) = (named(&visit).await?.email, UserChanges { linked: Some(false), ..UserChanges::default() });
    visit.admin.update_user(&visit.as_admin()?, &email, changes).await?;
    visit.done(&format!("/settings/people/{}", words::segment(email)), "The account is unlinked.", &[])
}
