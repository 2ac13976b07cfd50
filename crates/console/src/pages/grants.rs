//! A person's grants to OAuth clients, as part of their page; and ending one.

use postern_admin::{GrantQuery, GrantView};
use postern_domain::Email;

use super::{ConfirmationPage, longest_page};
use crate::{
    failure::{PageError, PageResult},
    visit::Visit,
    words,
};

pub async fn of(visit: &Visit, person: &Email) -> Result<Vec<GrantView>, PageError> {
    Ok(visit.admin.grants(&visit.member, GrantQuery { user: Some(person.clone()) }, &longest_page()).await?.items)
}

pub async fn confirm_revocation(visit: Visit) -> PageResult {
    let grant = visit.admin.grant(&visit.member, visit.name()?).await?;
    visit.show(&ConfirmationPage {
        visit: &visit,
        question: format!("Disconnect “{}” at {}?", grant.client_name, grant.redirect_host),
        consequence: "Its tokens are refused from now on, and its open streams end. It can ask to connect again.",
        button: "Disconnect",
        back: grantors_page(&visit, &grant),
    })
}

pub async fn revoke(visit: Visit) -> PageResult {
    let grant = visit.admin.grant(&visit.member, visit.name()?).await?;
    visit.admin.end_grant(&visit.member, grant.id).await?;
    visit.done(&grantors_page(&visit, &grant), "The client is disconnected.", &[])
}

fn grantors_page(visit: &Visit, grant: &GrantView) -> String {
    if grant.user == visit.member.person().email {
        "/account".into()
    } else {
        format!("/settings/people/{}", words::segment(&grant.user))
    }
}
