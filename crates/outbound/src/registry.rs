//! The registry of outbound endpoints: how many a tenant may have, and which URLs one may name.
//!
//! The same rules for URLs hold for `a2a` agents. Endpoints are stored in `directory`, with all else that admins change.

use postern_directory::{ChangeError, EndpointSpec};
use postern_domain::{Actor, Endpoint, EndpointName, Remote, Tenant, TenantId};
use postern_egress::Forbidden;
use url::Url;

use crate::Outbound;

/// The most endpoints that a tenant may register.
pub const MAX_ENDPOINTS: u64 = 50;
const MAX_URL_BYTES: usize = 2048;

/// The error for text that is no URL to call. It is not repeated, since a mistyped URL may hold a password.
#[derive(Clone, Copy, Debug, thiserror::Error)]
#[error("use a whole URL, such as https://example.com, of at most {MAX_URL_BYTES} bytes")]
pub struct MalformedUrl;

/// A URL that the address guard refuses.
#[derive(Clone, Debug, thiserror::Error)]
#[error("`{field}` is not allowed: {cause}")]
pub struct ForbiddenUrl {
    pub field: &'static str,
    pub cause: Forbidden,
}

/// Reads a URL that an admin has typed. Whether it may be dialled is the guard's to say.
pub fn parse_url(text: &str) -> Result<Url, MalformedUrl> {
    let is_fit = text.len() <= MAX_URL_BYTES && !text.contains(char::is_control);
    Url::parse(text).ok().filter(|url| is_fit && matches!(url.scheme(), "http" | "https")).ok_or(MalformedUrl)
}

impl Outbound {
    /// Registers an endpoint or replaces it, unless that would make more than [`MAX_ENDPOINTS`]. `specify` sees it as it
    /// is inside the transaction, if it exists, and may refuse. [`Self::probe`] checks its URLs beforehand.
    pub async fn register_endpoint<E: From<ChangeError>>(
        &self,
        tenant: TenantId,
        actor: &Actor,
        name: EndpointName,
        specify: impl FnOnce(Option<&Endpoint>) -> Result<EndpointSpec, E>,
    ) -> Result<Endpoint, E> {
        self.0.directory.put_endpoint_within(MAX_ENDPOINTS, tenant, actor, name, specify).await
    }

    /// Asks the guard about each of a remote's URLs, and about the addresses that they have now.
    pub(crate) async fn check_urls(&self, tenant: &Tenant, remote: &Remote) -> Result<(), ForbiddenUrl> {
        let client = self.0.egress.registered(tenant.id, &tenant.allow_networks);
        for (field, url) in remote.urls() {
            client.check_resolved(url).await.map_err(|cause| ForbiddenUrl { field, cause })?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::{ChangeError, MAX_ENDPOINTS};

    #[test]
    fn the_refusal_names_the_limit() {
        assert!(ChangeError::EndpointLimit.to_string().contains(&format!(" {MAX_ENDPOINTS} ")));
    }
}
