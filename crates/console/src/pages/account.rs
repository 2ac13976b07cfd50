//! A person's own keys and password.

use askama::Template;
use postern_domain::Holder;
use secrecy::ExposeSecret;

use super::keys::Keys;
use crate::{cookies::SIGN_IN, failure::Reply, visit::Visit};

#[derive(Template)]
#[template(path = "account.html")]
struct Account<'a> {
    visit: &'a Visit,
    keys: Keys,
}

pub async fn show(visit: Visit) -> Reply {
    let keys = Keys::of(&visit, oneself(&visit)).await?;
    visit.show(&Account { visit: &visit, keys })
}

pub async fn create_key(mut visit: Visit) -> Reply {
    let holder = oneself(&visit);
    let keys = Keys::add(&mut visit, holder).await?;
    visit.show(&Account { visit: &visit, keys })
}

pub async fn change_password(mut visit: Visit) -> Reply {
    let (old, new) = (visit.form.password("password"), visit.form.password("new_password"));
    match visit.admin.change_password(&visit.member, old, new).await {
        Ok(token) => {
            let response =
                visit.done("/account", "Your password is changed, and you are signed out elsewhere.", &[])?;
            Ok(SIGN_IN.set(&visit.site, token.expose_secret(), response))
        }
        Err(error) => {
            visit.form.refuse(error, None)?;
            show(visit).await
        }
    }
}

fn oneself(visit: &Visit) -> Holder {
    Holder::Person(visit.member.person().email.clone())
}
