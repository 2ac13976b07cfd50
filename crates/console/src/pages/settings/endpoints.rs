//! Integrations with other instances: the registry of endpoints.

use askama::Template;
use postern_admin::{
    ChangeError, EndpointChanges, EndpointView, Error, MAX_ENDPOINTS, NewEndpoint, SettingsView, TenantAdmin,
    TestRequest, TestResult,
};
use postern_domain::{AgentName, EndpointName};

use crate::{
    failure::{PageError, PageResult},
    form::{Form, invalid},
    pages::{ConfirmationPage, longest_page, remote},
    visit::Visit,
};

const REGISTRY: &str = "/settings/integrations";

#[derive(Template)]
#[template(path = "settings/integrations.html")]
struct EndpointsPage<'a> {
    visit: &'a Visit,
    settings: SettingsView,
    endpoints: Vec<EndpointView>,
    limit: u64,
}

#[derive(Template)]
#[template(path = "settings/new_endpoint.html")]
struct NewEndpointPage<'a> {
    visit: &'a Visit,
}

#[derive(Template)]
#[template(path = "settings/endpoint.html")]
struct EndpointPage<'a> {
    visit: &'a Visit,
    endpoint: EndpointView,
    test: Option<TestResult>,
}

async fn named(visit: &Visit) -> Result<EndpointView, PageError> {
    Ok(visit.admin.endpoint(&visit.as_admin()?, &visit.name()?).await?)
}

pub async fn list(visit: Visit) -> PageResult {
    let endpoints = visit.admin.endpoints(&visit.as_admin()?, &longest_page()).await?.items;
    let settings = visit.admin.settings(&visit.member);
    visit.show(&EndpointsPage { visit: &visit, settings, endpoints, limit: MAX_ENDPOINTS })
}

pub async fn new(mut visit: Visit) -> PageResult {
    visit.as_admin()?;
    // A hit in a partner's catalog comes with its own choice.
    if !visit.form.is("users", "listed") {
        visit.form.suggest("users", "all");
    }
    visit.show(&NewEndpointPage { visit: &visit })
}

pub async fn create(mut visit: Visit) -> PageResult {
    match register(&visit, &visit.as_admin()?).await {
        Ok(endpoint) => {
            visit.done(REGISTRY, &format!("The endpoint {} is registered.", endpoint.name), &endpoint.warnings)
        }
        Err(error) => {
            visit.form.refuse(error, None)?;
            new(visit).await
        }
    }
}

async fn register(visit: &Visit, admin: &TenantAdmin) -> Result<EndpointView, Error> {
    let name: EndpointName = visit.form.required("name")?;
    match visit.admin.endpoint(admin, &name).await {
        Err(Error::NotFound(_)) => {}
        // The use case would replace it, which nobody means by adding one.
        found => return Err(found.err().unwrap_or_else(|| invalid("name", ChangeError::NameTaken(name.to_string())))),
    }
    let new = NewEndpoint::of(remote::read(&visit.form)?, users(&visit.form)?);
    visit.admin.put_endpoint(admin, &name, new).await
}

/// `None` for every agent.
fn users(form: &Form) -> Result<Option<Vec<AgentName>>, Error> {
    form.is("users", "listed").then(|| form.list("agents")).transpose()
}

pub async fn show(visit: Visit) -> PageResult {
    details(visit, None).await
}

pub async fn test(mut visit: Visit) -> PageResult {
    let (admin, name) = (visit.as_admin()?, named(&visit).await?.name);
    let tested = async {
        match visit.admin.test_endpoint(&admin, &name, TestRequest { caller: visit.form.optional("as")? }).await {
            Err(Error::NotFound("agent")) => Err(invalid("as", "no agent has this name")),
            tested => tested,
        }
    };
    let tested = tested.await;
    let test = visit.form.accepted(tested)?;
    details(visit, test).await
}

async fn details(mut visit: Visit, test: Option<TestResult>) -> PageResult {
    let endpoint = named(&visit).await?;
    suggest(&mut visit.form, &endpoint);
    visit.show(&EndpointPage { visit: &visit, endpoint, test })
}

fn suggest(form: &mut Form, endpoint: &EndpointView) {
    let listed: Vec<_> = endpoint.agents.iter().flatten().map(AgentName::as_str).collect();
    remote::suggest(form, &endpoint.remote);
    form.suggest("users", if endpoint.agents.is_some() { "listed" } else { "all" });
    form.suggest("agents", listed.join(", "));
}

pub async fn save(mut visit: Visit) -> PageResult {
    let (admin, stored) = (visit.as_admin()?, named(&visit).await?);
    suggest(&mut visit.form, &stored);
    let saved = async {
        remote::protect_credential(&visit.form, &stored.remote)?;
        let changes = EndpointChanges::of(remote::read(&visit.form)?, Some(users(&visit.form)?));
        visit.admin.update_endpoint(&admin, &stored.name, changes).await
    };
    match saved.await {
        Ok(endpoint) => visit.done(visit.path(), "The endpoint is saved.", &endpoint.warnings),
        Err(error) => {
            visit.form.refuse(error, None)?;
            show(visit).await
        }
    }
}

pub async fn confirm_deletion(visit: Visit) -> PageResult {
    let name = named(&visit).await?.name;
    visit.show(&ConfirmationPage {
        visit: &visit,
        question: format!("Delete the endpoint {name}?"),
        consequence: "Its credential is forgotten, its open tasks are canceled, and agents can no longer call it.",
        button: "Delete endpoint",
        back: format!("/settings/endpoints/{name}"),
    })
}

pub async fn delete(visit: Visit) -> PageResult {
    let (admin, name) = (visit.as_admin()?, visit.name()?);
    visit.admin.delete_endpoint(&admin, &name).await?;
    visit.done(REGISTRY, &format!("The endpoint {name} is deleted."), &[])
}
