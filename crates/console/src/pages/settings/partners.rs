//! Browsing a partner's agents. Each hit is a form that registers it as an endpoint.

use askama::Template;
use postern_admin::{Discovery, DiscoveryRequest};
use postern_domain::AgentName;

use crate::{failure::PageResult, visit::Visit};

/// More are found with a query.
const MAX_SHOWN: usize = 60;

#[derive(Template)]
#[template(path = "settings/browse_endpoints.html")]
struct PartnerPage<'a> {
    visit: &'a Visit,
    found: Option<Discovery>,
    /// The agent that the search was signed as.
    signer: Option<AgentName>,
    max_shown: usize,
}

pub async fn show(visit: Visit) -> PageResult {
    visit.as_admin()?;
    visit.show(&PartnerPage { visit: &visit, found: None, signer: None, max_shown: MAX_SHOWN })
}

/// Shows a partner's agents. Posted, so that no link can make the server sign a request.
pub async fn browse(mut visit: Visit) -> PageResult {
    let (admin, form) = (visit.as_admin()?, &visit.form);
    let found = async {
        let (url, signer) = (form.required("url")?, form.optional("as")?);
        let request = DiscoveryRequest { url, caller: signer.clone(), query: form.text("query") };
        Ok((visit.admin.discover(&admin, request).await?, signer))
    };
    let found = found.await;
    let (found, signer) = visit.form.accepted(found)?.unzip();
    visit.show(&PartnerPage { visit: &visit, found, signer: signer.flatten(), max_shown: MAX_SHOWN })
}
