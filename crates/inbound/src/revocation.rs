//! Asking again later: for a stream or a long wait whenever its tenant changes, and before a push.

use std::{sync::Arc, time::Duration};

use postern_domain::{Caller, CallerId, CallerKind, Principal, Target, Tenant, TenantId};

use crate::{
    Authenticated, Door, Gate, Permit, Refusal, RequestId,
    admit::PermitPurpose,
    authenticate::{IssuedCredential, Proof, owner_acting_as},
    refusal::Denial,
};

const RECHECK_PAUSE: Duration = Duration::from_secs(1);

impl Gate {
    /// Awaits `wait`, unless the permit, or the credential behind it, stops holding.
    pub async fn while_permitted<T>(&self, permit: &Permit, wait: impl Future<Output = T>) -> Result<T, Refusal> {
        Ok(self.guard(&permit.who, Some(permit), wait).await?.0)
    }

    /// The same for one of many waits, as in a stream. Renews the permit, so that no change is checked for each.
    pub async fn next_permitted<T>(&self, permit: &mut Permit, wait: impl Future<Output = T>) -> Result<T, Refusal> {
        let (outcome, renewed) = self.guard(&permit.who, Some(permit), wait).await?;
        if let Some(who) = renewed {
            permit.who = who;
        }
        Ok(outcome)
    }

    /// Awaits `wait`, unless the credential stops holding.
    pub async fn while_authenticated<T>(
        &self,
        who: &Authenticated,
        wait: impl Future<Output = T>,
    ) -> Result<T, Refusal> {
        Ok(self.guard(who, None, wait).await?.0)
    }

    /// Whether the caller's token has run out since their request began. They have lost no right, and come back with a
    /// new one, so a wait that this ends is not an error.
    pub fn has_outlived_token(&self, who: &Authenticated) -> bool {
        who.proof == Proof::Keyless && who.expires_at.is_some_and(|expiry| expiry <= self.clock.now())
    }

    /// Whether a stored task's caller may still hear about it by webhook.
    pub async fn readmit(
        &self,
        tenant: TenantId,
        caller: &CallerId,
        target: &Target,
        door: Door,
    ) -> Result<(), Refusal> {
        let tenant = self.current_tenant(tenant).await?;
        self.modules.a2a(&tenant)?;
        let principal = self.principal(&tenant, caller).await?.ok_or(Refusal::Unauthenticated)?;
        let who = Authenticated {
            caller: Caller { tenant: tenant.id, principal },
            tenant,
            a2a: Ok(()),
            proof: Proof::Keyless,
            expires_at: None,
            request_id: RequestId::default(),
            trace: None,
        };
        self.permit_for(&who, target, door, PermitPurpose::FollowUp).await.map(drop).map_err(|denial| denial.refusal)
    }

    /// Also gives the caller as they are now, if their tenant has changed.
    async fn guard<T>(
        &self,
        who: &Authenticated,
        permit: Option<&Permit>,
        wait: impl Future<Output = T>,
    ) -> Result<(T, Option<Authenticated>), Refusal> {
        let refuse = |denial| self.record(who, permit.map(|permit| &*permit.target.name), denial);
        // In this order, so that a mailbox gives nothing to a reader who cannot have it.
        let outcome = tokio::select! {
            biased;
            denial = self.first_denial(who, permit) => return Err(refuse(denial)),
            outcome = wait => outcome,
        };
        if self.directory.changes(who.tenant.id).is_at(who.tenant.revision) {
            return Ok((outcome, None));
        }
        // A check reads the store, and the outcome may have overtaken it.
        Ok((outcome, Some(self.verdict(who, permit).await.map_err(refuse)?)))
    }

    async fn first_denial(&self, who: &Authenticated, permit: Option<&Permit>) -> Denial {
        let mut changes = self.directory.changes(who.tenant.id);
        let (mut holds, mut expires_at) = (changes.is_at(who.tenant.revision), who.expires_at);
        loop {
            match expires_at {
                _ if !holds => {}
                Some(expiry) => _ = tokio::time::timeout(self.clock.until(expiry), changes.next()).await,
                None => _ = changes.next().await,
            }
            match self.verdict(who, permit).await {
                Ok(renewed) => (holds, expires_at) = (true, renewed.expires_at),
                Err(denial) => return denial,
            }
        }
    }

    /// Checks again, for as long as it takes the store to answer.
    async fn verdict(&self, who: &Authenticated, permit: Option<&Permit>) -> Result<Authenticated, Denial> {
        loop {
            // Boxed, since every open stream keeps this future.
            match Box::pin(self.recheck(who, permit)).await {
                // A 503 would tell a waiting sender that its message was not taken. Nothing new is stored meanwhile.
                Err(Denial { refusal: Refusal::Store(_), .. }) => tokio::time::sleep(RECHECK_PAUSE).await,
                verdict => return verdict,
            }
        }
    }

    async fn recheck(&self, who: &Authenticated, permit: Option<&Permit>) -> Result<Authenticated, Denial> {
        let renewed = self.renew(who).await?;
        if let Some(Permit { target, door, purpose, .. }) = permit {
            self.permit_for(&renewed, target, *door, *purpose).await?;
        }
        Ok(renewed)
    }

    /// The same caller, as the directory now has them.
    async fn renew(&self, who: &Authenticated) -> Result<Authenticated, Denial> {
        let tenant = self.current_tenant(who.tenant.id).await?;
        let ended = || Refusal::Unauthenticated.because("the credential expired or was revoked during the request");
        let (Proof::Own(held) | Proof::Owners(held)) = who.proof else {
            let in_time = who.expires_at.is_none_or(|expiry| self.clock.now() < expiry);
            let same_provider = !matches!(who.caller.principal, Principal::EndUser(_))
                || tenant.settings.identity_provider == who.tenant.settings.identity_provider;
            let current = self.principal(&tenant, &who.caller.id()).await?;
            let principal = match current.filter(|_| in_time && same_provider).ok_or_else(ended)? {
                // The request's own token counts, whatever groups another of theirs has named since.
                Principal::EndUser(_) if who.expires_at.is_some() => who.caller.principal.clone(),
                current => current,
            };
            let caller = Caller { tenant: tenant.id, principal };
            return Ok(Authenticated { a2a: self.modules.a2a(&tenant), tenant, caller, ..who.clone() });
        };

        let holder = match held {
            IssuedCredential::Key(key) => {
                let credential = self.directory.credential(tenant.id, key).await?.ok_or_else(ended)?;
                self.holder_of(&credential, tenant, who.request_id)
            }
            IssuedCredential::Grant { id, .. } => {
                let grantee = self.directory.grantee(tenant.id, id).await?.ok_or_else(ended)?;
                self.grantee_of(&grantee, tenant, who.request_id)
            }
        };
        match (who.proof, &who.caller.principal) {
            (Proof::Owners(_), Principal::Agent { id, .. }) => {
                owner_acting_as(&holder, self.directory.agent_by_id(who.tenant.id, *id).await?.as_deref())
            }
            _ => Ok(holder),
        }
    }

    async fn current_tenant(&self, id: TenantId) -> Result<Arc<Tenant>, Refusal> {
        self.directory.tenant(id).await?.ok_or(Refusal::Unauthenticated)
    }

    /// Who `caller` is today. `None` if they are gone or disabled, or the tenant no longer takes their kind of proof.
    pub async fn principal(&self, tenant: &Tenant, caller: &CallerId) -> Result<Option<Principal>, Refusal> {
        let id = match caller.kind() {
            Some(CallerKind::Local(id)) => id,
            Some(CallerKind::Signed(identity)) => {
                return Ok(self.modules.signed_identity(tenant).is_ok().then_some(Principal::Signed(identity)));
            }
            Some(CallerKind::EndUser) => return Box::pin(self.end_user(tenant, caller)).await,
            None => return Ok(None),
        };
        if let Some(agent) = self.directory.agent_by_id(tenant.id, id.into()).await? {
            return Ok(Some(agent.principal()));
        }
        let person = self.directory.person_by_id(tenant.id, id.into()).await?;
        Ok(person.filter(|person| !person.disabled).map(|person| person.principal()))
    }

    /// As their latest token described them. Of someone who has not called since 0.1.0, only the address is known.
    async fn end_user(&self, tenant: &Tenant, caller: &CallerId) -> Result<Option<Principal>, Refusal> {
        let Some(provider) = &tenant.settings.identity_provider else { return Ok(None) };
        let (user, subject) = match (self.directory.end_user(tenant.id, caller).await?, caller.end_user()) {
            (Some((user, subject)), _) if subject.issuer == provider.issuer => (user, Some(subject)),
            (None, Some(email)) => (email.into(), None),
            _ => return Ok(None),
        };
        let is_disabled = self.directory.is_disabled(tenant.id, user.email(), subject.as_ref()).await?;
        Ok((!is_disabled).then_some(Principal::EndUser(user)))
    }
}
