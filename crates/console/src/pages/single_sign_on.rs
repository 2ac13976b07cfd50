//! Signing in through the tenant's provider.

use axum::response::{IntoResponse, Redirect};
use postern_admin::{ProviderAnswer, Visitor};
use secrecy::ExposeSecret;

use super::{
    RedirectPage,
    entrance::{end_sign_in, local_page},
};
use crate::{
    cookies::{PENDING, SIGN_IN},
    failure::PageResult,
    visit::{Arrival, Visit},
};

pub async fn begin(arrival: Arrival) -> PageResult {
    let next = local_page(arrival.form.get("next"));
    let (url, pending) = arrival.admin.begin_provider_sign_in(&arrival.visitor, next, None).await?;
    Ok(PENDING.set(&arrival.site, &pending, Redirect::to(url.as_str()).into_response()))
}

/// Starts linking an account to the provider, by a form so that no other site can start it.
pub async fn link(visit: Visit) -> PageResult {
    if !visit.site.has_single_sign_on() {
        return Ok(visit.site.redirect("/account"));
    }
    let visitor = Visitor { tenant: visit.site.tenant.clone(), address: None };
    let (url, pending) = visit.admin.begin_provider_sign_in(&visitor, "/account", Some(&visit.member)).await?;
    let page = RedirectPage {
        site: &visit.site,
        title: "Link your account",
        explanation: "You are being taken to the identity provider.".into(),
        url: &url,
        host: url.host_str().unwrap_or_default(),
        is_automatic: true,
    };
    Ok(PENDING.set(&visit.site, &pending, visit.show(&page)?))
}

pub async fn finish(arrival: Arrival) -> PageResult {
    let Arrival { admin, visitor, form, site, pending, .. } = &arrival;
    let [state, code, issuer, error] = ["state", "code", "iss", "error"].map(|name| form.text(name));
    let answer = ProviderAnswer { state, code, issuer, error };
    let (token, next) = admin.finish_provider_sign_in(visitor, pending.as_deref(), answer).await?;
    end_sign_in(&arrival).await?;
    Ok(SIGN_IN.set(site, token.expose_secret(), PENDING.clear(site, site.redirect(&next))))
}
