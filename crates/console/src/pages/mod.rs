//! The pages. Each module's templates are in `templates/`, under the same names.

pub mod account;
pub mod agents;
pub mod catalog;
pub mod consent;
pub mod content;
pub mod controls;
pub mod conversation;
pub mod entrance;
pub mod grants;
pub mod keys;
pub mod overview;
mod remote;
pub mod settings;
pub mod single_sign_on;
pub mod tasks;
pub mod timeline;
pub mod usage;

use askama::Template;
use postern_admin::{MAX_PAGE_SIZE, PageRequest};

use url::Url;

use crate::{site::Site, visit::Visit};

/// Asks before something is deleted. Its form posts to the page's own address.
#[derive(Template)]
#[template(path = "confirmation.html")]
struct ConfirmationPage<'a> {
    visit: &'a Visit,
    question: String,
    consequence: &'a str,
    button: &'a str,
    /// Where declining leads.
    back: String,
}

/// Leads to another site. A redirect could not: browsers hold whatever follows a form to the page's `form-action`.
#[derive(Template)]
#[template(path = "onward.html")]
struct RedirectPage<'a> {
    site: &'a Site,
    title: &'a str,
    explanation: String,
    url: &'a Url,
    /// What the link calls the place.
    host: &'a str,
    /// If not, the person must follow the link.
    is_automatic: bool,
}

fn first(items: usize) -> PageRequest {
    PageRequest { page_size: Some(items), page_token: None }
}

fn longest_page() -> PageRequest {
    first(MAX_PAGE_SIZE)
}
