//! The tenant's switches, the organisation on its cards, the pages that may call it, and its alerts.

use askama::Template;
use postern_admin::{Error, ProviderFields, SettingsChanges, SettingsView};
use postern_domain::WebOrigin;

use crate::{failure::PageResult, form::Form, visit::Visit};

const MODULES: &str = "/settings";

#[derive(Template)]
#[template(path = "settings/modules.html")]
struct ModulesPage<'a> {
    visit: &'a Visit,
    settings: SettingsView,
}

pub async fn modules(mut visit: Visit) -> PageResult {
    let settings = visit.admin.settings(&*visit.as_admin()?);
    suggest(&mut visit.form, &settings);
    visit.show(&ModulesPage { visit: &visit, settings })
}

fn suggest(form: &mut Form, settings: &SettingsView) {
    let provider = settings.provider.as_ref();
    form.suggest("provider.organization", provider.map_or("", |provider| &provider.organization));
    form.suggest("provider.url", provider.map_or("", |provider| &provider.url));
    let origins: Vec<_> = settings.browser_origins.iter().map(WebOrigin::as_str).collect();
    form.suggest("browser_origins", origins.join("\n"));
    form.suggest("alert_url", settings.alert_url.as_deref().unwrap_or_default());
}

pub async fn switch_a2a(visit: Visit) -> PageResult {
    let admin = visit.as_admin()?;
    let is_on = visit.form.required("a2a_enabled")?;
    visit.admin.update_settings(&admin, SettingsChanges { a2a_enabled: Some(is_on), ..Default::default() }).await?;
    let done = if is_on && visit.admin.may_serve_a2a() { "A2A is switched on." } else { "A2A is switched off." };
    visit.done(MODULES, done, &[])
}

pub async fn switch_grpc(visit: Visit) -> PageResult {
    let admin = visit.as_admin()?;
    let is_on = visit.form.required("grpc_enabled")?;
    visit.admin.update_settings(&admin, SettingsChanges { grpc_enabled: Some(is_on), ..Default::default() }).await?;
    visit.done(MODULES, if is_on { "gRPC is switched on." } else { "gRPC is switched off." }, &[])
}

/// Sets one of the federation switches. Each switch is a form of its own, and leaves the other as it is.
pub async fn switch_federation(visit: Visit) -> PageResult {
    let admin = visit.as_admin()?;
    let changes = SettingsChanges {
        outbound_enabled: visit.form.optional("outbound_enabled")?,
        signed_identity_enabled: visit.form.optional("signed_identity_enabled")?,
        ..SettingsChanges::default()
    };
    visit.admin.update_settings(&admin, changes).await?;
    visit.done(visit.path(), "The setting is saved.", &[])
}

pub async fn save_provider(mut visit: Visit) -> PageResult {
    let admin = visit.as_admin()?;
    suggest(&mut visit.form, &visit.admin.settings(&admin));
    let saved = async {
        let changes = SettingsChanges { provider: Some(provider(&visit.form)?), ..SettingsChanges::default() };
        visit.admin.update_settings(&admin, changes).await
    };
    match saved.await {
        Ok(_) => visit.done(MODULES, "The organisation is saved.", &[]),
        Err(error) => {
            visit.form.refuse(error, None)?;
            modules(visit).await
        }
    }
}

fn provider(form: &Form) -> Result<Option<ProviderFields>, Error> {
    if form.text("provider.organization").or(form.text("provider.url")).is_none() {
        return Ok(None);
    }
    Ok(Some(ProviderFields {
        organization: form.required("provider.organization")?,
        url: form.required("provider.url")?,
    }))
}

pub async fn save_alert_url(mut visit: Visit) -> PageResult {
    let admin = visit.as_admin()?;
    suggest(&mut visit.form, &visit.admin.settings(&admin));
    let changes = SettingsChanges { alert_url: Some(visit.form.text("alert_url")), ..SettingsChanges::default() };
    match visit.admin.update_settings(&admin, changes).await {
        Ok(_) => visit.done(MODULES, "The address is saved.", &[]),
        Err(error) => {
            visit.form.refuse(error, None)?;
            modules(visit).await
        }
    }
}

pub async fn save_browser_origins(mut visit: Visit) -> PageResult {
    let admin = visit.as_admin()?;
    suggest(&mut visit.form, &visit.admin.settings(&admin));
    let saved = async {
        let browser_origins = Some(visit.form.list("browser_origins")?);
        visit.admin.update_settings(&admin, SettingsChanges { browser_origins, ..SettingsChanges::default() }).await
    };
    match saved.await {
        Ok(_) => visit.done(MODULES, "The origins are saved.", &[]),
        Err(error) => {
            visit.form.refuse(error, None)?;
            modules(visit).await
        }
    }
}
