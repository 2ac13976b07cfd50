//! Single sign-on: its settings, the way to the provider and back, and asking the provider again later.

mod flow;
mod rechecks;
mod settings;

use postern_domain::Tenant;

pub(crate) use self::settings::required_claims;
pub use self::{
    flow::{ProviderAnswer, SignInError},
    settings::{SignInFields, SignInView},
};

/// Where the provider sends people back to.
fn redirect_uri(tenant: &Tenant) -> String {
    tenant.url("/console/sso/callback")
}
