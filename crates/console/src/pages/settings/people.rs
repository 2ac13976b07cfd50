//! People, their invitations and their keys.

use askama::Template;
use postern_admin::{InvitationView, NameQuery, NewUser, Page, UserChanges, UserView};
use postern_domain::{Email, Holder};
use secrecy::ExposeSecret;

use crate::{
    failure::{Failure, Reply},
    form::Form,
    pages::{Confirmation, keys::Keys},
    visit::Visit,
    words,
};

#[derive(Template)]
#[template(path = "settings/people.html")]
struct People<'a> {
    visit: &'a Visit,
    people: Page<UserView>,
    invitation: Option<InvitationView>,
}

#[derive(Template)]
#[template(path = "settings/person.html")]
struct Person<'a> {
    visit: &'a Visit,
    person: UserView,
    keys: Keys,
    invitation: Option<InvitationView>,
}

async fn named(visit: &Visit) -> Result<UserView, Failure> {
    Ok(visit.admin.user(&visit.as_admin()?, &visit.name()?).await?)
}

pub async fn list(visit: Visit) -> Reply {
    people(visit, None).await
}

pub async fn create(mut visit: Visit) -> Reply {
    let (admin, form) = (visit.as_admin()?, &visit.form);
    let invited = async {
        let new = NewUser { email: form.required("email")?, role: form.choice("role")?, disabled: None };
        visit.admin.invite_newcomer(&admin, new).await
    };
    match invited.await {
        Ok(invitation) => {
            visit.form = Form::default();
            people(visit, Some(invitation)).await
        }
        Err(error) => {
            visit.form.refuse(error, Some("email"))?;
            list(visit).await
        }
    }
}

async fn people(visit: Visit, invitation: Option<InvitationView>) -> Reply {
    let query = NameQuery { query: visit.form.text("query") };
    let people = visit.admin.find_users(&visit.as_admin()?, query, &visit.form.page()).await?;
    visit.show(&People { visit: &visit, people, invitation })
}

pub async fn show(visit: Visit) -> Reply {
    person(visit, None, None).await
}

pub async fn invite(mut visit: Visit) -> Reply {
    let invited = visit.admin.invite(&visit.as_admin()?, &visit.name()?).await;
    let invitation = visit.form.accepted(invited)?;
    person(visit, None, invitation).await
}

pub async fn create_key(mut visit: Visit) -> Reply {
    let holder = Holder::Person(named(&visit).await?.email);
    let keys = Keys::add(&mut visit, holder).await?;
    person(visit, Some(keys), None).await
}

async fn person(mut visit: Visit, keys: Option<Keys>, invitation: Option<InvitationView>) -> Reply {
    let person = named(&visit).await?;
    let keys = match keys {
        Some(keys) => keys,
        None => Keys::of(&visit, Holder::Person(person.email.clone())).await?,
    };
    visit.form.suggest("role", words::role(&person.role));
    visit.form.suggest("disabled", person.disabled);
    visit.show(&Person { visit: &visit, person, keys, invitation })
}

pub async fn save(mut visit: Visit) -> Reply {
    let (admin, email, form) = (visit.as_admin()?, visit.name()?, &visit.form);
    let saved = async {
        let role = form.choice("role")?.filter(|_| form.is_changed("role"));
        let disabled = form.optional("disabled")?.filter(|_| form.is_changed("disabled"));
        let changes = UserChanges { email: None, role, disabled };
        visit.admin.update_user(&admin, &email, changes).await
    };
    match saved.await {
        Ok(_) => visit.done(visit.path(), "The account is saved.", &[]),
        Err(error) => {
            visit.form.refuse(error, Some("role"))?;
            show(visit).await
        }
    }
}

pub async fn confirm_deletion(visit: Visit) -> Reply {
    let email = named(&visit).await?.email;
    visit.show(&Confirmation {
        visit: &visit,
        question: format!("Delete the account of {email}?"),
        consequence: "Their keys are revoked and they are signed out. This cannot be undone.",
        button: "Delete account",
        back: format!("/settings/people/{}", words::segment(email)),
    })
}

pub async fn delete(mut visit: Visit) -> Reply {
    let (admin, email): (_, Email) = (visit.as_admin()?, visit.name()?);
    match visit.admin.delete_user(&admin, &email).await {
        Ok(()) => visit.done("/settings/people", &format!("The account of {email} is deleted."), &[]),
        Err(error) => {
            visit.form.refuse(error, None)?;
            show(visit).await
        }
    }
}
