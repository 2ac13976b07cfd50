//! Callers whom someone else vouches for: a peer's agent that signs its requests, and an identity provider's user.

mod end_user;
mod signed;

use http::request::Parts;
use postern_aauth::is_signed;
use postern_directory::Directory;
use postern_domain::{Clock, Principal, Tenant, Timestamp};
use postern_egress::Egress;
use postern_modules::Modules;
use postern_oidc::Providers;

use crate::{Refusal, request::bearer};

use end_user::{EndUsers, is_jwt};
pub(crate) use signed::ReplayId;
use signed::SignedCallers;

/// Authenticates callers whose credentials Postern did not issue.
pub(crate) struct Federated {
    signed_callers: SignedCallers,
    end_users: EndUsers,
}

/// A caller whose signature or JWT has been verified.
pub(crate) struct FederatedCaller {
    pub principal: Principal,
    pub expires_at: Timestamp,
    /// Must be claimed before the request is acted on.
    pub replay_id: Option<ReplayId>,
}

/// Why a federated caller's token or signature was refused.
pub(crate) struct CredentialRejection {
    /// Who the caller said it was, if that could be read.
    pub claimed: Option<String>,
    pub refusal: Refusal,
}

impl Federated {
    pub fn new(directory: Directory, modules: Modules, egress: &Egress, providers: Providers, clock: Clock) -> Self {
        Self {
            signed_callers: SignedCallers::new(directory.clone(), modules, egress, clock),
            end_users: EndUsers { directory, providers },
        }
    }

    /// Authenticates a request by its signature or its JWT, or returns `None` if it has neither. A signature decides
    /// alone, whatever else is sent.
    pub async fn authenticate(
        &self,
        tenant: &Tenant,
        request: &Parts,
        body: &[u8],
    ) -> Option<Result<FederatedCaller, CredentialRejection>> {
        // Boxed, so that callers with a key do not carry these large futures.
        if is_signed(&request.headers) {
            return Some(Box::pin(self.signed_callers.authenticate(tenant, request, body)).await);
        }
        self.authenticate_token(tenant, request).await
    }

    /// Authenticates a request by its JWT, or returns `None` if it has none.
    pub async fn authenticate_token(
        &self,
        tenant: &Tenant,
        request: &Parts,
    ) -> Option<Result<FederatedCaller, CredentialRejection>> {
        let token = bearer(request).filter(|token| is_jwt(token))?;
        Some(Box::pin(self.end_users.authenticate(tenant, token)).await)
    }
}
