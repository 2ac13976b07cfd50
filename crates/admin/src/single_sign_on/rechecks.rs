//! Asking each provider now and then whether it still knows those who signed in through it, and in which groups.

use std::time::Duration;

use futures_util::future::join_all;
use postern_oidc::{ProviderFault, Registration, Renewal};
use postern_store::directory::ProviderSession;

use super::redirect_uri;
use crate::{Admin, Error};

const PAUSE: Duration = Duration::from_secs(3);
/// While no tenant has a provider. The sessions of one that was removed still lapse.
const IDLE_PAUSE: Duration = Duration::from_secs(600);
const AT_ONCE: u32 = 16;

impl Admin {
    /// Checks sessions with their providers as they fall due. Never returns. Each session is checked by one replica at
    /// a time.
    pub async fn follow_providers(self) {
        let mut idle_until = self.clock.now() + IDLE_PAUSE;
        loop {
            tokio::time::sleep(PAUSE).await;
            let has_provider = self.directory.tenants().iter().any(|tenant| tenant.settings.sign_in.is_some());
            if has_provider || idle_until <= self.clock.now() {
                idle_until = self.clock.now() + IDLE_PAUSE;
                if let Err(error) = self.recheck_all_due().await {
                    tracing::warn!(%error, "cannot check people with their providers");
                }
            }
        }
    }

    async fn recheck_all_due(&self) -> Result<(), Error> {
        loop {
            let due = self.directory.claim_provider_sessions(AT_ONCE).await?;
            if due.is_empty() {
                return Ok(());
            }
            join_all(due.into_iter().map(|session| self.recheck(session)))
                .await
                .into_iter()
                .collect::<Result<(), Error>>()?;
        }
    }

    async fn recheck(&self, session: ProviderSession) -> Result<(), Error> {
        let directory = &self.directory;
        directory.refresh().await?;
        let subject =
            directory.person_by_id(session.tenant, session.person).await?.and_then(|person| person.subject.clone());
        // A refresh token goes only to the provider that the person is linked to, which may just have been replaced.
        let asked = directory.tenant(session.tenant).await?.zip(subject).filter(|(tenant, subject)| {
            tenant.settings.sign_in.as_ref().is_some_and(|settings| settings.issuer == subject.issuer)
        });
        let (Some((tenant, subject)), Some(token)) = (asked, &session.refresh_token) else {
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
        let claims = claims.unwrap_or_else(|fault| {
            tracing::warn!(tenant = %tenant.name, %fault, "cannot read what the provider now says of a person");
            None
        });
        let claims = claims.filter(|claims| claims.subject().is_ok_and(|id| id == Some(subject.id.as_str())));
        let groups =
            claims.map(|claims| claims.require(&settings.require_claims).and(claims.groups(&settings.groups_claim)));
        Ok(match groups.transpose() {
            Ok(groups) => directory.confirm_provider_session(settings, session, refresh_token, groups).await,
            Err(fault) => directory.end_provider_session(&session, &fault.to_string()).await,
        }?)
    }
}
