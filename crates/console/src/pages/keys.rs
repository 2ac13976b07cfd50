//! The keys of a person or an agent, as part of their holder's page; and the page of all keys.

use askama::Template;
use chrono::Days;
use postern_admin::{CreatedKey, KeyQuery, KeyView, NewKey, Page};
use postern_domain::{Holder, Scope};
use secrecy::ExposeSecret;

use super::ConfirmationPage;
use crate::{
    failure::{PageError, PageResult},
    visit::Visit,
    words,
};

#[derive(Template)]
#[template(path = "settings/keys.html")]
struct AllKeysPage<'a> {
    visit: &'a Visit,
    keys: Page<KeyView>,
}

/// The section of a holder's page that lists their keys.
pub struct Keys {
    pub page: Page<KeyView>,
    /// Made by this request, and never shown again.
    pub new: Option<CreatedKey>,
}

impl Keys {
    pub async fn of(visit: &Visit, holder: Holder) -> Result<Self, PageError> {
        let page = visit.admin.keys(&visit.member, query(holder), &visit.form.page()).await?;
        Ok(Self { page, new: None })
    }

    /// Creates a key if the form is right, and lists the holder's keys.
    pub async fn add(visit: &mut Visit, holder: Holder) -> Result<Self, PageError> {
        let Visit { admin, member, form, clock, .. } = &*visit;
        let created = async {
            let (KeyQuery { user, agent, .. }, days) = (query(holder.clone()), form.optional::<u16>("days")?);
            let expires_at = days.map(|days| clock.now() + Days::new(days.into()));
            let (scope, label) = (form.choice("scope")?, form.text("label"));
            admin.create_key(member, NewKey { user, agent, scope, label, expires_at }).await
        };
        let new = match created.await {
            Ok(new) => Some(new),
            Err(error) => visit.form.refuse(error, Some("label")).map(|()| None)?,
        };
        Ok(Self { new, ..Self::of(visit, holder).await? })
    }

    pub fn secret(&self) -> Option<&str> {
        self.new.as_ref().map(|new| new.key.expose_secret())
    }

    /// The new key, if it can call and so belongs in the examples.
    pub fn new_call_key(&self) -> Option<&str> {
        self.new.as_ref().filter(|new| new.details.scope == Scope::Call).map(|new| new.key.expose_secret())
    }
}

fn query(holder: Holder) -> KeyQuery {
    match holder {
        Holder::Person(email) => KeyQuery { user: Some(email), ..KeyQuery::default() },
        Holder::Agent(name) => KeyQuery { agent: Some(name), ..KeyQuery::default() },
    }
}

pub async fn list(visit: Visit) -> PageResult {
    let query = KeyQuery { query: visit.form.text("query"), ..KeyQuery::default() };
    let keys = visit.admin.keys(&*visit.as_admin()?, query, &visit.form.page()).await?;
    visit.show(&AllKeysPage { visit: &visit, keys })
}

pub async fn confirm_revocation(visit: Visit) -> PageResult {
    let key = visit.admin.key(&visit.member, visit.name()?).await?;
    let holder = key.user.clone().map(Holder::Person).or(key.agent.clone().map(Holder::Agent));
    let of_holder = holder.map(|holder| format!(" of {holder}")).unwrap_or_default();
    let label = key.label.as_ref().map(|label| format!(" “{label}”")).unwrap_or_default();
    visit.show(&ConfirmationPage {
        visit: &visit,
        question: format!("Revoke the key{label}{of_holder}?"),
        consequence: "Whatever uses the key is refused from now on, and its open streams end. This cannot be undone.",
        button: "Revoke key",
        back: holders_page(&visit, &key),
    })
}

pub async fn revoke(visit: Visit) -> PageResult {
    let key = visit.admin.key(&visit.member, visit.name()?).await?;
    visit.admin.delete_key(&visit.member, key.id).await?;
    visit.done(&holders_page(&visit, &key), "The key is revoked.", &[])
}

fn holders_page(visit: &Visit, key: &KeyView) -> String {
    match (&key.agent, &key.user) {
        (Some(agent), _) => format!("/agents/{agent}/keys"),
        (_, Some(email)) if *email != visit.member.person().email => {
            format!("/settings/people/{}", words::segment(email))
        }
        _ => "/account".into(),
    }
}
