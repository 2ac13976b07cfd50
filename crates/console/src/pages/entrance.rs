//! Signing in and out, and accepting an invitation.

use std::sync::Arc;

use askama::Template;
use axum::http::{StatusCode, uri::PathAndQuery};
use postern_admin::{Error, MIN_PASSWORD_CHARACTERS};
use postern_domain::{Agent, Person, Role};
use secrecy::ExposeSecret;

use crate::{
    cookies::SIGN_IN,
    failure::{PageError, PageResult},
    visit::Arrival,
};

/// On the welcome page, which is all the console that a guest sees.
const MOST_AGENTS_LISTED: usize = 20;

#[derive(Template)]
#[template(path = "sign_in.html")]
struct SignInPage<'a> {
    visit: &'a Arrival,
}

#[derive(Template)]
#[template(path = "join.html")]
struct JoinPage<'a> {
    visit: &'a Arrival,
    person: Person,
}

#[derive(Template)]
#[template(path = "welcome.html")]
struct WelcomePage<'a> {
    visit: &'a Arrival,
    key: &'a str,
    is_signed_in: bool,
    /// Those that the key can call.
    agents: Vec<Arc<Agent>>,
}

pub async fn sign_in_page(arrival: Arrival) -> PageResult {
    arrival.show(&SignInPage { visit: &arrival })
}

pub async fn sign_in(mut arrival: Arrival) -> PageResult {
    let Arrival { admin, visitor, form, site, .. } = &arrival;
    let signed_in = async { admin.sign_in(visitor, &form.required("email")?, form.password("password")).await };
    match signed_in.await {
        Ok(token) => {
            end_sign_in(&arrival).await?;
            Ok(SIGN_IN.set(site, token.expose_secret(), site.redirect(local_page(form.get("next")))))
        }
        Err(error) => {
            arrival.form.refuse(error, None)?;
            sign_in_page(arrival).await
        }
    }
}

pub async fn sign_out(arrival: Arrival) -> PageResult {
    end_sign_in(&arrival).await?;
    Ok(SIGN_IN.clear(&arrival.site, arrival.site.redirect("/sign-in")))
}

/// Shows the page of an invitation. Opening the link does not use it up, since mail scanners open links too.
pub async fn join_page(arrival: Arrival) -> PageResult {
    match arrival.admin.invited(&arrival.visitor, arrival.form.get("token")).await {
        Ok(person) => arrival.show(&JoinPage { visit: &arrival, person }),
        Err(Error::NotFound(_)) => Err(PageError::new(
            StatusCode::NOT_FOUND,
            "This link has been used or replaced, or has expired. An admin can make another. If you run this server, \
             `postern user reset-password EMAIL` prints one.",
        )),
        Err(error) => Err(error.into()),
    }
}

pub async fn join(mut arrival: Arrival) -> PageResult {
    let Arrival { admin, visitor, form, site, .. } = &arrival;
    let accepted = async {
        let agents = admin.agents_open_to(visitor, &admin.invited(visitor, form.get("token")).await?).await?;
        Ok((agents, admin.accept_invitation(visitor, form.get("token"), form.password("new_password")).await?))
    };
    let (agents, welcome) = match accepted.await {
        Ok(accepted) => accepted,
        Err(Error::NotFound(_)) => return join_page(arrival).await,
        Err(error) => {
            arrival.form.refuse(error, None)?;
            return join_page(arrival).await;
        }
    };
    let response = match &welcome.first_key {
        Some(key) => arrival.show(&WelcomePage {
            visit: &arrival,
            key: key.expose_secret(),
            is_signed_in: welcome.sign_in.is_some(),
            agents,
        })?,
        None => site.redirect(""),
    };
    Ok(match welcome.sign_in {
        Some(token) => SIGN_IN.set(site, token.expose_secret(), response),
        None => response,
    })
}

pub(super) async fn end_sign_in(arrival: &Arrival) -> Result<(), Error> {
    match &arrival.sign_in {
        Some(token) => arrival.admin.sign_out(&arrival.visitor, token).await,
        None => Ok(()),
    }
}

/// The page to go on to: `next` if it is a path, and so stays on this host after the root. Otherwise the overview.
pub(super) fn local_page(next: &str) -> &str {
    if next.starts_with(['/', '?']) && next.is_ascii() && next.parse::<PathAndQuery>().is_ok() { next } else { "" }
}

impl JoinPage<'_> {
    fn is_guest(&self) -> bool {
        self.person.role == Role::Guest
    }

    fn password_hint(&self) -> String {
        format!("At least {MIN_PASSWORD_CHARACTERS} characters. A few words will do.")
    }
}
