//! A peer's agent, known by its signature.

use http::request::Parts;
use postern_aauth::{Claim, Code, Message, Verifier, claimed_identity};
use postern_directory::Directory;
use postern_domain::{Clock, Principal, Tenant, TenantId, Timestamp};
use postern_egress::Egress;
use postern_modules::Modules;

use super::{CredentialRejection, FederatedCaller};
use crate::{HOST_ON_NO_ALLOW_LIST, Refusal};

/// Authenticates peers' agents by their signatures.
pub(super) struct SignedCallers {
    directory: Directory,
    modules: Modules,
    verifier: Verifier,
}

impl SignedCallers {
    pub fn new(directory: Directory, modules: Modules, egress: &Egress, clock: Clock) -> Self {
        Self { directory, modules, verifier: Verifier::new(egress.strangers(), clock) }
    }

    pub async fn authenticate(
        &self,
        tenant: &Tenant,
        request: &Parts,
        body: &[u8],
    ) -> Result<FederatedCaller, CredentialRejection> {
        let origin = tenant.public_url.as_url();
        // The caller signed the public path, whose prefix is gone by now.
        let path = format!("{}{}", origin.path().trim_end_matches('/'), request.uri.path());
        let Parts { method, headers, uri, .. } = request;
        let message = Message { method, origin, path: &path, query: uri.query(), headers, body };

        let claim = self.verifier.read(message).map_err(|fault| CredentialRejection {
            claimed: claimed_identity(&message).map(|identity| identity.to_string()),
            refusal: fault.into(),
        })?;
        let claimed = claim.identity().clone();
        self.verify(tenant, claim)
            .await
            .map_err(|refusal| CredentialRejection { claimed: Some(claimed.to_string()), refusal })
    }

    async fn verify(&self, tenant: &Tenant, claim: Claim<'_>) -> Result<FederatedCaller, Refusal> {
        if self.modules.signed_identity(tenant).is_err() {
            return Err(Code::InvalidJwt.because("signed identity is switched off here").into());
        }
        // This admits nobody. It keeps strangers from choosing which hosts we fetch keys from.
        let identity = claim.identity();
        if !self.directory.names_host(tenant.id, identity.host()).await? {
            let cause = format!("{HOST_ON_NO_ALLOW_LIST} {}; ask to have {identity} listed", identity.host());
            return Err(Code::InvalidJwt.because(cause).into());
        }
        let verified = self.verifier.verify(claim).await?;
        // Only a read, so that a replay does not use up its signer's rate.
        if self.directory.has_replay_id(tenant.id, &verified.replay_id).await? {
            return Err(replay());
        }
        let replay_id = Some(ReplayId { digest: verified.replay_id, until: verified.replayable_until });
        Ok(FederatedCaller {
            principal: Principal::Signed(verified.identity),
            expires_at: verified.token_expires_at,
            replay_id,
        })
    }
}

/// What makes a signed request good for one use.
pub(crate) struct ReplayId {
    digest: [u8; 32],
    until: Timestamp,
}

impl ReplayId {
    /// Uses up the id, and fails if another request has had it. This is a write to the database.
    pub async fn claim(self, directory: &Directory, tenant: TenantId) -> Result<(), Refusal> {
        directory.claim_replay_id(tenant, &self.digest, self.until).await?.then_some(()).ok_or_else(replay)
    }
}

fn replay() -> Refusal {
    Code::InvalidSignature
        .because("this request is a replay; sign each attempt anew, with a JSON-RPC id of its own")
        .into()
}
