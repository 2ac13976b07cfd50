//! OAuth's authorization endpoint: asking a signed-in person whether a client may call in their name.

use askama::Template;
use axum::{http::StatusCode, response::IntoResponse};
use postern_domain::Email;
use postern_inbound::Manager;
use postern_oauth::{AuthorizationRequest, ClientOrigin, Unfit};

use super::RedirectPage;
use crate::{
    failure::{PageError, PageResult},
    visit::Arrival,
    words,
};

#[derive(Template)]
#[template(path = "consent.html")]
struct ConsentPage<'a> {
    visit: &'a Arrival,
    request: &'a AuthorizationRequest,
    email: &'a Email,
}

pub async fn ask(arrival: Arrival) -> PageResult {
    let Some(person) = arrival.person().await? else { return to_sign_in(&arrival) };
    match arrival.oauth.read_request(&person, &arrival.query).await {
        Ok(request) => arrival.show(&ConsentPage { visit: &arrival, request: &request, email: &person.person.email }),
        Err(unfit) => refuse(&arrival, unfit),
    }
}

/// The form repeats the request in its query, which is checked again.
pub async fn decide(arrival: Arrival) -> PageResult {
    let Some(person) = arrival.person().await? else { return to_sign_in(&arrival) };
    match arrival.oauth.read_request(&person, &arrival.query).await {
        Ok(request) => answer(&arrival, &person, &request).await,
        Err(unfit) => refuse(&arrival, unfit),
    }
}

async fn answer(arrival: &Arrival, person: &Manager, request: &AuthorizationRequest) -> PageResult {
    let is_allowed = arrival.form.is("decision", "allow");
    let (title, url) = if is_allowed {
        match arrival.oauth.allow(person, request, arrival.form.optional("agent")?).await {
            Ok(url) => ("Access is allowed", url),
            Err(unfit) => return refuse(arrival, unfit),
        }
    } else {
        ("Access is denied", request.deny())
    };
    // Someone who has said no to a stranger's site is not sent there unasked (RFC 9700, 4.11.2).
    let is_automatic = is_allowed || request.has_trusted_redirect();
    let explanation = if is_automatic { "You are being taken back to the client." } else { "You can close this page." };
    let (explanation, host) = (explanation.into(), request.redirect_host());
    arrival.show(&RedirectPage { site: &arrival.site, title, explanation, url: &url, host, is_automatic })
}

fn refuse(arrival: &Arrival, unfit: Unfit) -> PageResult {
    let faulty = |reason| format!("this request cannot be allowed: {reason}");
    match unfit {
        Unfit::Unanswerable(reason) => Err(PageError::new(StatusCode::BAD_REQUEST, faulty(reason))),
        Unfit::Unavailable(reason) => Err(PageError::new(StatusCode::SERVICE_UNAVAILABLE, reason)),
        Unfit::Answer { reason, url, host, is_trusted } => {
            let (site, title, explanation) = (&arrival.site, "That did not work", words::sentence(&faulty(reason)));
            let page = arrival.show(&RedirectPage {
                site,
                title,
                explanation,
                url: &url,
                host: &host,
                is_automatic: is_trusted,
            })?;
            Ok((StatusCode::BAD_REQUEST, page).into_response())
        }
    }
}

fn to_sign_in(arrival: &Arrival) -> PageResult {
    Ok(arrival
        .site
        .redirect(&format!("/sign-in?next={}", words::segment(format_args!("/authorize?{}", arrival.query)))))
}
