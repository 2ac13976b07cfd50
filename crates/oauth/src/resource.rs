//! Which of a tenant's doors a token is asked for (RFC 8707).

use postern_domain::{Resource, Tenant};
use url::Url;

use crate::{
    error::{OAuthError, OAuthErrorCode},
    parameters::Parameters,
};

pub(crate) const MCP_DOOR: &str = "/mcp/v1/grid";
/// Whatever is below these is an A2A door.
const A2A_ROOTS: [&str; 2] = ["/a2a", "/api/fusion-ai/orchestrator/a2a"];
const MAX_PATH_BYTES: usize = 200;

pub(crate) fn is_door(path: &str) -> bool {
    path.len() <= MAX_PATH_BYTES
        && (path == MCP_DOOR || A2A_ROOTS.iter().any(|root| Resource((*root).into()).covers(path)))
}

/// The resource that a request names, if any.
pub(crate) fn asked_for(tenant: &Tenant, parameters: &Parameters) -> Result<Option<Resource>, OAuthError> {
    let read = |text: &str| {
        let (url, own) = (Url::parse(text).ok()?, tenant.public_url.as_url());
        let path =
            url.path().strip_prefix(own.path().trim_end_matches('/'))?.trim_end_matches('/').to_ascii_lowercase();
        let is_ours = url.origin() == own.origin() && url.fragment().is_none() && (path.is_empty() || is_door(&path));
        is_ours.then_some(Resource(path))
    };
    let unfit = || {
        let example = tenant.url(MCP_DOOR);
        OAuthErrorCode::InvalidTarget
            .because(format_args!("`resource` must be the URL of one door here, such as {example}"))
    };
    parameters.optional("resource").map_err(|_| unfit())?.map(|text| read(text).ok_or_else(unfit)).transpose()
}
