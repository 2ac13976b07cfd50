//! The tenant's checks.

use askama::Template;
use postern_admin::{CheckView, NewCheck};
use postern_domain::{CheckName, CheckStage};

use crate::{
    failure::PageResult,
    pages::{ConfirmationPage, longest_page, remote},
    visit::Visit,
};

const LIST: &str = "/settings/checks";

#[derive(Template)]
#[template(path = "settings/checks.html")]
struct ChecksPage<'a> {
    visit: &'a Visit,
    checks: Vec<CheckView>,
}

pub async fn list(mut visit: Visit) -> PageResult {
    let checks = visit.admin.checks(&visit.as_admin()?, &longest_page()).await?.items;
    visit.form.suggest("of_messages", true);
    visit.show(&ChecksPage { visit: &visit, checks })
}

pub async fn save(mut visit: Visit) -> PageResult {
    let (admin, form) = (visit.as_admin()?, &visit.form);
    let saved = async {
        let name: CheckName = form.required("name")?;
        let stages = [("of_messages", CheckStage::Message), ("of_answers", CheckStage::Answer)];
        let new = NewCheck {
            url: form.required("url")?,
            auth: remote::credential(form)?,
            stages: Some(
                stages.into_iter().filter(|(field, _)| form.is(field, "true")).map(|(_, stage)| stage).collect(),
            ),
            timeout_seconds: form.optional("timeout_seconds")?,
        };
        visit.admin.put_check(&admin, &name, new).await
    };
    let saved = saved.await;
    match visit.form.accepted(saved)? {
        Some(check) => visit.done(LIST, &format!("The check {} is saved.", check.name), &check.warnings),
        None => list(visit).await,
    }
}

pub async fn confirm_deletion(visit: Visit) -> PageResult {
    let name = visit.admin.check(&visit.as_admin()?, &visit.name()?).await?.name;
    visit.show(&ConfirmationPage {
        visit: &visit,
        question: format!("Delete the check {name}?"),
        consequence: "Its credential is forgotten. A check that a rule names cannot be deleted.",
        button: "Delete check",
        back: LIST.into(),
    })
}

pub async fn delete(mut visit: Visit) -> PageResult {
    let deleted = visit.admin.delete_check(&visit.as_admin()?, &visit.name()?).await;
    match visit.form.accepted(deleted)? {
        Some(()) => visit.done(LIST, "The check is deleted.", &[]),
        None => list(visit).await,
    }
}
