//! Tenants, for the operator.

use askama::Template;
use postern_admin::{ChangeError, Error, InvitationView, NewTenant, Page, TenantChanges, TenantView};
use postern_domain::{Email, Tenant, TenantName};
use secrecy::ExposeSecret;

use crate::{
    failure::{PageError, PageResult},
    form::{Form, invalid},
    pages::ConfirmationPage,
    visit::Visit,
};

#[derive(Template)]
#[template(path = "settings/tenants.html")]
struct TenantsPage<'a> {
    visit: &'a Visit,
    tenants: Page<TenantView>,
    invitation: Option<InvitationView>,
    admin_token: Option<&'a str>,
}

#[derive(Template)]
#[template(path = "settings/tenant.html")]
struct TenantPage<'a> {
    visit: &'a Visit,
    is_default: bool,
    tenant: TenantView,
    invitation: Option<InvitationView>,
}

async fn named(visit: &Visit) -> Result<TenantView, PageError> {
    Ok(visit.admin.tenant(&visit.as_operator()?, &visit.name()?).await?)
}

pub async fn list(visit: Visit) -> PageResult {
    tenants(&visit, None, None)
}

fn tenants(visit: &Visit, invitation: Option<InvitationView>, admin_token: Option<&str>) -> PageResult {
    let tenants = visit.admin.tenants(&visit.as_operator()?, &visit.form.page())?;
    visit.show(&TenantsPage { visit, tenants, invitation, admin_token })
}

pub async fn create(mut visit: Visit) -> PageResult {
    let (operator, form) = (visit.as_operator()?, &visit.form);
    let created = async {
        let new = NewTenant {
            name: form.required("name")?,
            public_url: form.required("public_url")?,
            admin_email: form.required("admin_email")?,
            allow_networks: Some(form.list("allow_networks")?),
        };
        let email = new.admin_email.clone();
        let created = visit.admin.create_tenant(&operator, new).await?;
        Ok((invitation(&visit, &created.tenant.name, &email).await?, created.admin_token))
    };
    match created.await {
        Ok((invitation, token)) => {
            visit.form = Form::default();
            tenants(&visit, Some(invitation), Some(token.expose_secret()))
        }
        Err(error) => {
            let suspect = if matches!(error, Error::Change(ChangeError::NameTaken(_))) { "name" } else { "public_url" };
            visit.form.refuse(error, Some(suspect))?;
            list(visit).await
        }
    }
}

/// Made by the operator as that tenant's admin, and audited there.
async fn invitation(visit: &Visit, tenant: &TenantName, email: &Email) -> Result<InvitationView, Error> {
    let admin = visit.admin.enter(visit.member.as_manager(), Some(tenant)).await?.into_admin()?;
    visit.admin.invite(&admin, email).await
}

pub async fn show(visit: Visit) -> PageResult {
    details(visit, None).await
}

pub async fn invite(mut visit: Visit) -> PageResult {
    let name = named(&visit).await?.name;
    let invited = match async { invitation(&visit, &name, &visit.form.required("email")?).await }.await {
        Err(Error::NotFound("user")) => Err(invalid("email", "this tenant has no such person")),
        invited => invited,
    };
    let invitation = visit.form.accepted(invited)?;
    details(visit, invitation).await
}

async fn details(mut visit: Visit, invitation: Option<InvitationView>) -> PageResult {
    let tenant = named(&visit).await?;
    suggest(&mut visit.form, &tenant);
    visit.show(&TenantPage {
        visit: &visit,
        is_default: tenant.name.as_str() == Tenant::DEFAULT_NAME,
        tenant,
        invitation,
    })
}

fn suggest(form: &mut Form, tenant: &TenantView) {
    let networks: Vec<_> = tenant.allow_networks.iter().map(ToString::to_string).collect();
    form.suggest("public_url", &tenant.public_url);
    form.suggest("allow_networks", networks.join(", "));
}

pub async fn save(mut visit: Visit) -> PageResult {
    let stored = named(&visit).await?;
    suggest(&mut visit.form, &stored);
    let (operator, name, form) = (visit.as_operator()?, stored.name, &visit.form);
    let saved = async {
        let (public_url, allow_networks) = (Some(form.required("public_url")?), Some(form.list("allow_networks")?));
        visit.admin.update_tenant(&operator, &name, TenantChanges { name: None, public_url, allow_networks }).await
    };
    match saved.await {
        Ok(_) => visit.done(visit.path(), "The tenant is saved.", &[]),
        Err(error) => {
            visit.form.refuse(error, Some("public_url"))?;
            show(visit).await
        }
    }
}

pub async fn confirm_deletion(visit: Visit) -> PageResult {
    let name = named(&visit).await?.name;
    visit.show(&ConfirmationPage {
        visit: &visit,
        question: format!("Delete the tenant {name}?"),
        consequence: "Its people, keys, agents and endpoints are deleted, and its open tasks are canceled. This cannot \
                      be undone.",
        button: "Delete tenant",
        back: format!("/settings/tenants/{name}"),
    })
}

pub async fn delete(visit: Visit) -> PageResult {
    let (operator, name) = (visit.as_operator()?, visit.name()?);
    visit.admin.delete_tenant(&operator, &name).await?;
    visit.done("/settings/tenants", &format!("The tenant {name} is deleted."), &[])
}
