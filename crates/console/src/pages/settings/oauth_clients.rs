//! The OAuth clients that admins register.

use askama::Template;
use postern_admin::{CreatedOAuthClient, Error, NewOAuthClient, OAuthClientChanges, OAuthClientView, Page};
use postern_oauth::Endpoints;
use secrecy::ExposeSecret;

use crate::{
    failure::{PageError, PageResult},
    form::{Form, invalid},
    pages::ConfirmationPage,
    visit::Visit,
};

const LIST: &str = "/settings/oauth-clients";

#[derive(Template)]
#[template(path = "settings/oauth_clients.html")]
struct OAuthClientsPage<'a> {
    visit: &'a Visit,
    clients: Page<OAuthClientView>,
    /// Made by this request; its secret is never shown again.
    new: Option<CreatedOAuthClient>,
    endpoints: Endpoints,
}

#[derive(Template)]
#[template(path = "settings/oauth_client.html")]
struct OAuthClientPage<'a> {
    visit: &'a Visit,
    client: OAuthClientView,
}

async fn named(visit: &Visit) -> Result<OAuthClientView, PageError> {
    Ok(visit.admin.oauth_client(&visit.as_admin()?, visit.name()?).await?)
}

pub async fn list(visit: Visit) -> PageResult {
    clients(visit, None).await
}

async fn clients(visit: Visit, new: Option<CreatedOAuthClient>) -> PageResult {
    let clients = visit.admin.oauth_clients(&visit.as_admin()?, &visit.form.page()).await?;
    visit.show(&OAuthClientsPage { visit: &visit, clients, new, endpoints: Endpoints::of(&visit.site.tenant) })
}

pub async fn create(mut visit: Visit) -> PageResult {
    let (admin, form) = (visit.as_admin()?, &visit.form);
    let created = async {
        let is_agent = form.get("holder").trim().starts_with('@');
        let new = NewOAuthClient {
            name: form.required("name")?,
            redirect_uris: form.lines("redirect_uris")?,
            user: if is_agent { None } else { form.optional("holder")? },
            agent: if is_agent { form.optional("holder")? } else { None },
        };
        visit.admin.create_oauth_client(&admin, new).await.map_err(|error| match error {
            Error::NotFound(kind) => invalid("holder", format_args!("there is no such {kind}")),
            other => other,
        })
    };
    let created = created.await;
    let new = visit.form.accepted(created)?;
    if new.is_some() {
        visit.form = Form::default();
    }
    clients(visit, new).await
}

pub async fn show(mut visit: Visit) -> PageResult {
    let client = named(&visit).await?;
    visit.form.suggest("name", &client.name);
    visit.form.suggest_lines("redirect_uris", &client.redirect_uris);
    visit.show(&OAuthClientPage { visit: &visit, client })
}

pub async fn save(mut visit: Visit) -> PageResult {
    let (id, admin, form) = (named(&visit).await?.client_id, visit.as_admin()?, &visit.form);
    let saved = async {
        let changes = OAuthClientChanges {
            name: form.is_changed("name").then(|| form.required("name")).transpose()?,
            redirect_uris: form.is_changed("redirect_uris").then(|| form.lines("redirect_uris")).transpose()?,
        };
        visit.admin.update_oauth_client(&admin, id, changes).await
    };
    let saved = saved.await;
    match visit.form.accepted(saved)? {
        Some(_) => visit.done(visit.path(), "The client is saved.", &[]),
        None => show(visit).await,
    }
}

pub async fn confirm_deletion(visit: Visit) -> PageResult {
    let client = named(&visit).await?;
    visit.show(&ConfirmationPage {
        visit: &visit,
        question: format!("Delete the client “{}”?", client.name),
        consequence: "Its secret and its tokens are refused from now on. This cannot be undone.",
        button: "Delete client",
        back: format!("{LIST}/{}", client.client_id),
    })
}

pub async fn delete(visit: Visit) -> PageResult {
    visit.admin.delete_oauth_client(&visit.as_admin()?, visit.name()?).await?;
    visit.done(LIST, "The client is deleted.", &[])
}
