//! Asking each provider now and then whether it still knows those who signed in through it, and in which groups.

use std::time::Duration;

use futures_util::future::join_all;
use postern_oidc::{ProviderFault, Registration, Renewal};
use postern_store::directory::ProviderSession;

use super::redirect_uri;
use crate::{Admin, Error};

const PAUSE: Duration = Duration::from_secs(3);
const AT_ONCE: u32 = 16;

impl Admin {
    /// Never returns. Each session is checked by one replica at a time.
    pub async fn follow_providers(self) {
        loop {
            let checked = self.recheck_some().await.unwrap_or_else(|error| {
                tracing::warn!(%error, "cannot check people with their providers");
                0
            });
            if checked < AT_ONCE as usize {
                tokio::time::sleep(PAUSE).await;
            }
        }
    }

    /// Returns how many that was.
    async fn recheck_some(&self) -> Result<usize, Error> {
        if self.directory.tenants().iter().all(|tenant| tenant.settings.sign_in.is_none()) {
            return Ok(0);
        }
        let due = self.directory.claim_provider_sessions(AT_ONCE).await?;
        let outcomes = join_all(due.into_iter().map(|session| self.recheck(session))).await;
        Ok(outcomes.into_iter().collect::<Result<Vec<()>, Error>>()?.len())
    }

    async fn recheck(&self, session: ProviderSession) -> Result<(), Error> {
        let directory = &self.directory;
        // A refresh token must not go to a provider that another replica has just replaced.
        directory.refresh().await?;
        let (Some(tenant), Some(token)) = (directory.tenant(session.tenant).await?, &session.refresh_token) else {
            return Ok(directory.leave_provider_session_unconfirmed(session).await?);
        };
        let (settings, secret) = self.sign_in_client(&tenant).await?;
        let client = Registration { tenant: &tenant, settings, secret: &secret, redirect_uri: &redirect_uri(&tenant) };
        let Renewal { claims, refresh_token } = match self.gate.providers().renew_sign_in(client, token).await {
            Ok(renewal) => renewal,
            Err(fault @ ProviderFault::Ended) => {
                return Ok(directory.end_provider_session(&session, &fault.to_string()).await?);
            }
            Err(fault) => {
                tracing::warn!(tenant = %tenant.name, %fault, "cannot ask the provider about a person");
                return Ok(directory.leave_provider_session_unconfirmed(session).await?);
            }
        };
        let groups =
            claims.map(|claims| claims.require(&settings.require_claims).and(claims.groups(&settings.groups_claim)));
        Ok(match groups.transpose() {
            Ok(groups) => directory.confirm_provider_session(settings, session, refresh_token, groups).await,
            Err(fault) => directory.end_provider_session(&session, &fault.to_string()).await,
        }?)
    }
}
