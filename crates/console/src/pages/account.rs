//! A person's own keys, grants and password.

use askama::Template;
use postern_admin::GrantView;
use postern_domain::{Groups, Holder};
use secrecy::ExposeSecret;

use super::{grants, keys::Keys};
use crate::{cookies::SIGN_IN, failure::PageResult, visit::Visit};

#[derive(Template)]
#[template(path = "account.html")]
struct AccountPage<'a> {
    visit: &'a Visit,
    keys: Keys,
    grants: Vec<GrantView>,
    groups: Groups,
    has_password: bool,
}

pub async fn show(visit: Visit) -> PageResult {
    let keys = Keys::of(&visit, oneself(&visit)).await?;
    account(&visit, keys).await
}

pub async fn create_key(mut visit: Visit) -> PageResult {
    let holder = oneself(&visit);
    let keys = Keys::add(&mut visit, holder).await?;
    account(&visit, keys).await
}

pub async fn change_password(mut visit: Visit) -> PageResult {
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

async fn account(visit: &Visit, keys: Keys) -> PageResult {
    let grants = grants::of(visit, &visit.member.person().email).await?;
    let (groups, has_password) = (visit.member.person().groups(), visit.admin.uses_password(&visit.member).await?);
    visit.show(&AccountPage { visit, keys, grants, groups, has_password })
}

fn oneself(visit: &Visit) -> Holder {
    Holder::Person(visit.member.person().email.clone())
}
