//! The tenant's OpenID Connect providers: the one that people sign in through, and the one whose tokens callers bring.

use std::collections::BTreeMap;

use askama::Template;
use postern_admin::{Error, IdentityProviderFields, SettingsChanges, SignInFields, SignInView};
use serde_json::Value;

use crate::{
    failure::PageResult,
    form::{Form, invalid},
    pages::ConfirmationPage,
    visit::Visit,
};

const IDENTITY: &str = "/settings/identity";
const SIGN_IN: &str = "/settings/sso";

#[derive(Template)]
#[template(path = "settings/identity.html")]
struct IdentityProviderPage<'a> {
    visit: &'a Visit,
    is_set: bool,
}

#[derive(Template)]
#[template(path = "settings/sso.html")]
struct SignInSettingsPage<'a> {
    visit: &'a Visit,
    is_set: bool,
}

pub async fn identity_provider(mut visit: Visit) -> PageResult {
    let stored = visit.admin.settings(&*visit.as_admin()?).identity_provider;
    suggest_identity_provider(&mut visit.form, stored.as_ref());
    visit.show(&IdentityProviderPage { visit: &visit, is_set: stored.is_some() })
}

fn suggest_identity_provider(form: &mut Form, stored: Option<&IdentityProviderFields>) {
    form.suggest("identity_provider.issuer", stored.map_or("", |stored| &stored.issuer));
    form.suggest("identity_provider.audience", stored.map_or("", |stored| &stored.audience));
    form.suggest("identity_provider.claim", stored.and_then(|stored| stored.claim.as_deref()).unwrap_or_default());
    form.suggest(
        "identity_provider.groups_claim",
        stored.and_then(|stored| stored.groups_claim.as_deref()).unwrap_or_default(),
    );
    let required = stored.into_iter().flat_map(|stored| stored.require_claims.iter().flatten());
    let lines = required.map(|(claim, value)| format!("{claim}={}", value.as_str().unwrap_or_default()));
    form.suggest_lines("identity_provider.require_claims", lines);
}

pub async fn save_identity_provider(mut visit: Visit) -> PageResult {
    let admin = visit.as_admin()?;
    let before = visit.admin.settings(&admin);
    suggest_identity_provider(&mut visit.form, before.identity_provider.as_ref());
    let form = &visit.form;
    let saved = async {
        let fields = IdentityProviderFields {
            issuer: form.required("identity_provider.issuer")?,
            audience: form.required("identity_provider.audience")?,
            claim: form.text("identity_provider.claim"),
            groups_claim: form.text("identity_provider.groups_claim"),
            require_claims: Some(claims(form, "identity_provider.require_claims")?),
        };
        let changes = SettingsChanges { identity_provider: Some(Some(fields)), ..SettingsChanges::default() };
        visit.admin.update_settings(&admin, changes).await
    };
    let saved = saved.await;
    match visit.form.accepted(saved)? {
        Some(mut after) => {
            after.warnings.retain(|warning| !before.warnings.contains(warning));
            visit.done(IDENTITY, "The identity provider is saved.", &after.warnings)
        }
        None => identity_provider(visit).await,
    }
}

pub async fn confirm_removal(visit: Visit) -> PageResult {
    visit.as_admin()?;
    visit.show(&ConfirmationPage {
        visit: &visit,
        question: "Remove the identity provider?".into(),
        consequence: "Its users' tokens are refused from now on. Keys and signed calls go on working.",
        button: "Remove provider",
        back: IDENTITY.into(),
    })
}

pub async fn remove_identity_provider(visit: Visit) -> PageResult {
    let changes = SettingsChanges { identity_provider: Some(None), ..SettingsChanges::default() };
    visit.admin.update_settings(&visit.as_admin()?, changes).await?;
    visit.done(IDENTITY, "The identity provider is removed.", &[])
}

pub async fn sign_in(mut visit: Visit) -> PageResult {
    let stored = visit.admin.settings(&*visit.as_admin()?).sign_in;
    suggest_sign_in(&mut visit.form, stored.as_ref());
    visit.show(&SignInSettingsPage { visit: &visit, is_set: stored.is_some() })
}

fn suggest_sign_in(form: &mut Form, stored: Option<&SignInView>) {
    form.suggest("sign_in.issuer", stored.map_or("", |stored| &stored.issuer));
    form.suggest("sign_in.client_id", stored.map_or("", |stored| &stored.client_id));
    form.suggest("sign_in.scopes", stored.map(|stored| stored.scopes.join(" ")).unwrap_or_default());
    form.suggest("sign_in.groups_claim", stored.map_or("", |stored| &stored.groups_claim));
    let required = stored.into_iter().flat_map(|stored| &stored.require_claims);
    form.suggest_lines("sign_in.require_claims", required.map(|(claim, value)| format!("{claim}={value}")));
    form.suggest_lines("sign_in.admin_groups", stored.into_iter().flat_map(|stored| stored.admin_groups.iter()));
    form.suggest("sign_in.create_accounts", stored.is_some_and(|stored| stored.create_accounts));
    form.suggest("sign_in.passwords", stored.is_none_or(|stored| stored.passwords));
}

pub async fn save_sign_in(mut visit: Visit) -> PageResult {
    let admin = visit.as_admin()?;
    suggest_sign_in(&mut visit.form, visit.admin.settings(&admin).sign_in.as_ref());
    let form = &visit.form;
    let saved = async {
        let fields = SignInFields {
            issuer: form.required("sign_in.issuer")?,
            client_id: form.required("sign_in.client_id")?,
            client_secret: form.text("sign_in.client_secret").map(Into::into),
            scopes: Some(form.list("sign_in.scopes")?),
            groups_claim: form.text("sign_in.groups_claim"),
            require_claims: Some(claims(form, "sign_in.require_claims")?),
            create_accounts: form.optional("sign_in.create_accounts")?,
            admin_groups: Some(form.groups("sign_in.admin_groups")?),
            passwords: form.optional("sign_in.passwords")?,
        };
        visit.admin.update_settings(&admin, SettingsChanges { sign_in: Some(Some(fields)), ..Default::default() }).await
    };
    let saved = saved.await;
    match visit.form.accepted(saved)? {
        Some(_) => visit.done(SIGN_IN, "Single sign-on is saved.", &[]),
        None => sign_in(visit).await,
    }
}

pub async fn confirm_sign_in_removal(visit: Visit) -> PageResult {
    visit.as_admin()?;
    visit.show(&ConfirmationPage {
        visit: &visit,
        question: "Remove single sign-on?".into(),
        consequence: "Everyone then signs in with a password, and those without one need an invitation link. Present \
            sign-ins and grants go on, and are no longer checked with the provider.",
        button: "Remove single sign-on",
        back: SIGN_IN.into(),
    })
}

pub async fn remove_sign_in(visit: Visit) -> PageResult {
    visit
        .admin
        .update_settings(&visit.as_admin()?, SettingsChanges { sign_in: Some(None), ..Default::default() })
        .await?;
    visit.done(SIGN_IN, "Single sign-on is removed.", &[])
}

fn claims(form: &Form, field: &'static str) -> Result<BTreeMap<String, Value>, Error> {
    let read = |line: &String| {
        let (claim, value) = line.split_once('=').ok_or_else(|| invalid(field, "write each line as `claim=value`"))?;
        Ok((claim.trim().into(), value.trim().into()))
    };
    form.lines::<String>(field)?.iter().map(read).collect()
}
