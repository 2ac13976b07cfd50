//! A person who leaves: confirming what ends with them, handing their agents over, and deleting their account.

use askama::Template;
use postern_admin::{DepartureView, HandOver, UserRemoval, UserView};
use postern_domain::Email;

use super::people::{self, named};
use crate::{
    failure::{PageError, PageResult},
    visit::Visit,
    words,
};

/// The way in which a person leaves.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Leaving {
    /// The operator stops being an admin.
    StepsDown,
    IsDisabled,
    IsDeleted,
}

#[derive(Template)]
#[template(path = "settings/departure.html")]
struct DeparturePage<'a> {
    visit: &'a Visit,
    person: &'a UserView,
    leaving: Leaving,
    ends: DepartureView,
}

/// Shows the page that confirms a person's leaving. Its form posts to the address that it is shown at, with `confirmed`
/// and what was posted there.
pub async fn confirm(visit: &Visit, person: &UserView, leaving: Leaving) -> PageResult {
    let ends = visit.admin.departure(&visit.as_admin()?, &person.email).await?;
    visit.show(&DeparturePage { visit, person, leaving, ends })
}

/// What the confirmation's form says. The operator's role passes only to someone whom it has named.
pub fn confirmed(visit: &Visit, person: &UserView) -> Result<Option<UserRemoval>, PageError> {
    let (keep_agent_keys, successor) = (visit.form.is("keep_agent_keys", "true"), visit.form.optional("successor")?);
    Ok((successor.is_some() || !person.operator).then_some(UserRemoval { keep_agent_keys, successor }))
}

pub async fn confirm_deletion(visit: Visit) -> PageResult {
    confirm(&visit, &named(&visit).await?, Leaving::IsDeleted).await
}

pub async fn delete(mut visit: Visit) -> PageResult {
    let person = named(&visit).await?;
    let Some(removal) = confirmed(&visit, &person)? else { return confirm(&visit, &person, Leaving::IsDeleted).await };
    let deleted = visit.admin.remove_user(&visit.as_admin()?, &person.email, removal).await;
    match visit.form.accepted(deleted)? {
        Some(()) => visit.done("/settings/people", &format!("The account of {} is deleted.", person.email), &[]),
        None => people::show(visit).await,
    }
}

pub async fn hand_over(mut visit: Visit) -> PageResult {
    let (email, admin, form) = (named(&visit).await?.email, visit.as_admin()?, &visit.form);
    let handed = async {
        let (to, revoke_keys): (Email, _) = (form.required("to")?, form.is("revoke_keys", "true"));
        visit.admin.hand_over(&admin, &email, HandOver { to: to.clone(), revoke_keys }).await?;
        let keys = if revoke_keys { "Their keys are revoked" } else { "Their keys go on working" };
        Ok(format!("The agents now belong to {to}. {keys}."))
    };
    let handed = handed.await;
    match visit.form.accepted(handed)? {
        Some(done) => visit.done(&format!("/settings/people/{}", words::segment(email)), &done, &[]),
        None => people::show(visit).await,
    }
}

impl DeparturePage<'_> {
    fn question(&self) -> String {
        let email = &self.person.email;
        match self.leaving {
            Leaving::StepsDown => format!("Have {email} step down as the operator?"),
            Leaving::IsDisabled => format!("Disable {email}?"),
            Leaving::IsDeleted => format!("Delete the account of {email}?"),
        }
    }

    fn consequence(&self) -> &'static str {
        match self.leaving {
            Leaving::StepsDown => "Only the new operator can give the role back, by stepping down in turn.",
            Leaving::IsDisabled => {
                "Their own keys are revoked for good, they are signed out, their clients are disconnected, and the \
                 identity provider's tokens for them are refused."
            }
            Leaving::IsDeleted => {
                "Their own keys are revoked, they are signed out, and their clients are disconnected. This cannot be \
                 undone. Only a disabled account keeps out someone whom an identity provider still knows."
            }
        }
    }

    fn button(&self) -> &'static str {
        match self.leaving {
            Leaving::StepsDown => "Step down",
            Leaving::IsDisabled => "Disable account",
            Leaving::IsDeleted => "Delete account",
        }
    }

    fn only_steps_down(&self) -> bool {
        self.leaving == Leaving::StepsDown
    }

    fn ends_agent_keys(&self) -> bool {
        !self.only_steps_down() && self.ends.agent_keys.len() + self.ends.agent_clients.len() > 0
    }

    /// The fields of the person's own form that were changed.
    fn changes(&self) -> Vec<(&'static str, &str)> {
        let changed = ["role", "disabled", "groups"].into_iter().filter(|field| self.visit.form.is_changed(field));
        changed.map(|field| (field, self.visit.form.get(field))).collect()
    }
}
