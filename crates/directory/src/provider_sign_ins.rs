//! Signing in through the tenant's provider: whose account that opens, and keeping it in step with the provider.

use std::net::IpAddr;

use chrono::TimeDelta;
use postern_domain::{Actor, Email, Groups, Person, PersonId, Role, SignInSettings, Subject, TenantId, Timestamp};
use postern_store::{StoreError, directory::ProviderSession};
use secrecy::{ExposeSecret, SecretString};
use serde_json::{Value, json};

use crate::{
    ChangeError, Directory, Standing,
    audit::{AuditEvent, Audited},
    change::AuditedEdit,
    sign_ins::{SIGN_IN_IDLE, new_secret},
    token::digest,
};

/// Under the half hour after which Keycloak ends an idle session.
const BETWEEN_CHECKS: TimeDelta = TimeDelta::minutes(20);
const RETRY_PAUSE: TimeDelta = TimeDelta::minutes(5);
/// How long a provider's word holds if it cannot be asked again.
const CONFIRMATION_LIFE: TimeDelta = TimeDelta::days(7);

/// What the provider says of someone who has just signed in there.
#[derive(Debug)]
pub struct Confirmation {
    pub subject: Subject,
    /// Only an address that the provider vouches for.
    pub email: Option<Email>,
    /// False if that is only a name which the person goes by there. It may name a new account, but opens no other.
    pub is_verified: bool,
    pub groups: Groups,
    pub refresh_token: Option<SecretString>,
}

/// Why the provider's sign-in opens no account, in words fit to show to the person.
#[derive(Debug, thiserror::Error)]
pub enum SignInRefusal {
    #[error("the provider gave no verified email address for you, so there is no account to sign you in to")]
    NoAddress,
    #[error("there is no account for {0} here; ask an admin to add you")]
    NoAccount(Email),
    #[error("the account of {0} is linked to someone else at the provider; if it is yours, ask an admin to unlink it")]
    OtherSubject(Email),
    #[error(
        "the provider has not verified that {0} is yours; sign in with your password, and link it under Your account"
    )]
    Unverified(Email),
    #[error("your account here is disabled")]
    Disabled,
    #[error("the operator's account is linked from its own page; sign in with your password first")]
    Operator,
    #[error(transparent)]
    Change(#[from] ChangeError),
}

impl From<StoreError> for SignInRefusal {
    fn from(error: StoreError) -> Self {
        Self::Change(error.into())
    }
}

impl Directory {
    pub async fn sign_in_secret(&self, tenant: TenantId) -> Result<Option<SecretString>, StoreError> {
        self.records(tenant).sign_in_secret().await
    }

    /// Returns the new sign-in's secret. `asked_by` is someone who was signed in, and asked to link their account.
    pub async fn sign_in_through_provider(
        &self,
        tenant: TenantId,
        settings: &SignInSettings,
        confirmation: Confirmation,
        asked_by: Option<PersonId>,
        address: Option<IpAddr>,
    ) -> Result<SecretString, SignInRefusal> {
        let person = match self.records(tenant).person_by_subject(&confirmation.subject).await? {
            Some(person) => person,
            None => {
                let actor = Actor { email: confirmation.email.clone(), key: None, address };
                let change = self.begin(tenant, &actor).await?;
                let person = change.link(settings, &confirmation, asked_by).await?;
                self.commit(change).await?;
                person
            }
        };
        if person.disabled {
            return Err(SignInRefusal::Disabled);
        }
        let actor = Actor { email: Some(person.email.clone()), key: None, address };
        self.follow_groups(tenant, &actor, settings, &person, confirmation.groups).await?;

        let (token, now, refresh_token) = (new_secret(), self.inner.clock.now(), confirmation.refresh_token);
        let session = ProviderSession {
            tenant,
            person: person.id,
            refresh_token,
            confirmed_at: now,
            due_at: now + BETWEEN_CHECKS,
        };
        let (store, digest) = (self.inner.store.tenant(tenant), digest(token.expose_secret()));
        let is_stored =
            store.sign_in_through_provider(self.master_key(), &session, &digest, now - SIGN_IN_IDLE).await?;
        is_stored.then_some(token).ok_or(SignInRefusal::Disabled)
    }

    /// Sessions of any tenant that are due to be checked. No other replica gets them for some minutes.
    pub async fn claim_provider_sessions(&self, limit: u32) -> Result<Vec<ProviderSession>, StoreError> {
        let now = self.inner.clock.now();
        self.inner.store.claim_provider_sessions(self.master_key(), now, now + RETRY_PAUSE, limit).await
    }

    /// The provider still knows the person. It may have given their `groups`, and a new refresh token.
    pub async fn confirm_provider_session(
        &self,
        settings: &SignInSettings,
        session: ProviderSession,
        refresh_token: Option<SecretString>,
        groups: Option<Groups>,
    ) -> Result<(), ChangeError> {
        let (now, replaces) = (self.inner.clock.now(), session.confirmed_at);
        let refresh_token = refresh_token.or(session.refresh_token);
        let session = ProviderSession { refresh_token, confirmed_at: now, due_at: now + BETWEEN_CHECKS, ..session };
        self.inner.store.tenant(session.tenant).update_provider_session(self.master_key(), &session, replaces).await?;
        match groups.zip(self.records(session.tenant).person_by_id(session.person).await?) {
            Some((groups, person)) => {
                self.follow_groups(session.tenant, &Actor::default(), settings, &person, groups).await
            }
            None => Ok(()),
        }
    }

    /// Records that the provider could not be asked about a session. It ends once the provider's last word is too old.
    pub async fn leave_provider_session_unconfirmed(&self, session: ProviderSession) -> Result<(), ChangeError> {
        let lapses_at = session.confirmed_at + CONFIRMATION_LIFE;
        if lapses_at <= self.inner.clock.now() {
            return self.end_provider_session(&session, "the provider has not confirmed them for a week").await;
        }
        let due_at = if session.refresh_token.is_some() { session.due_at.min(lapses_at) } else { lapses_at };
        let (store, session) = (self.inner.store.tenant(session.tenant), ProviderSession { due_at, ..session });
        Ok(store.update_provider_session(self.master_key(), &session, session.confirmed_at).await?)
    }

    /// Ends the person's sign-ins, grants and provider's groups, unless they have signed in again meanwhile.
    pub async fn end_provider_session(&self, session: &ProviderSession, cause: &str) -> Result<(), ChangeError> {
        let actor = Actor::default();
        let change = self.begin(session.tenant, &actor).await?;
        let Some(person) = change.records().person_by_id(session.person).await? else { return Ok(()) };
        if !change.edit.end_provider_session(person.id, session.confirmed_at).await? {
            return Ok(());
        }
        change
            .audit(AuditEvent::Deleted(&EndedSession { person: &person, confirmed_at: session.confirmed_at, cause }))
            .await?;
        change.end_provider_access(&person).await?;
        if !person.provider_groups.is_empty() {
            let after = Person { provider_groups: Groups::default(), ..person.clone() };
            change.edit.save_person(&after).await?;
            change.audit(AuditEvent::Updated { before: &person, after: &after }).await?;
        }
        self.commit(change).await.map(drop)
    }

    /// Makes a change only if `groups` call for one.
    async fn follow_groups(
        &self,
        tenant: TenantId,
        actor: &Actor,
        settings: &SignInSettings,
        person: &Person,
        groups: Groups,
    ) -> Result<(), ChangeError> {
        if person.provider_groups == groups && role_in(&groups, settings, person) == person.role {
            return Ok(());
        }
        let change = self.begin(tenant, actor).await?;
        let before = change.person(&person.email).await?;
        let mut after = Person { role: role_in(&groups, settings, &before), provider_groups: groups, ..before.clone() };
        if before.is_active_admin() && change.records().senior_admin(before.id).await?.is_none() {
            after.role = Role::Admin;
        }
        if after == before || before.subject != person.subject {
            return Ok(());
        }
        change.edit.save_person(&after).await?;
        change.audit(AuditEvent::Updated { before: &before, after: &after }).await?;
        self.commit(change).await.map(drop)
    }
}

/// The operator stays an admin, and a guest outside the admins' groups a guest.
fn role_in(groups: &Groups, settings: &SignInSettings, person: &Person) -> Role {
    match person.role {
        role if settings.admin_groups.is_empty() || person.operator => role,
        _ if settings.admin_groups.iter().any(|group| groups.has(group)) => Role::Admin,
        Role::Admin => Role::Member,
        role => role,
    }
}

impl AuditedEdit<'_> {
    /// Finds or makes the account of a subject that had none, by its address.
    async fn link(
        &self,
        settings: &SignInSettings,
        Confirmation { subject, email, is_verified, groups, .. }: &Confirmation,
        asked_by: Option<PersonId>,
    ) -> Result<Person, SignInRefusal> {
        if let Some(linked_meanwhile) = self.records().person_by_subject(subject).await? {
            return Ok(linked_meanwhile);
        }
        let (email, linked) = (email.clone().ok_or(SignInRefusal::NoAddress)?, Some(subject.clone()));
        let Some(before) = self.records().person(&email).await? else {
            if !settings.create_accounts || asked_by.is_some() {
                return Err(SignInRefusal::NoAccount(email));
            }
            let member = self.new_person(email, Standing { role: Role::Member, disabled: false }).await?;
            let role = role_in(groups, settings, &member);
            let person = Person { role, provider_groups: groups.clone(), subject: linked, ..member };
            self.insert_person(&person).await?;
            return Ok(person);
        };
        if before.disabled {
            return Err(SignInRefusal::Disabled);
        }
        // A link to an earlier provider gives way.
        if before.subject.as_ref().is_some_and(|known| known.issuer == subject.issuer) {
            return Err(SignInRefusal::OtherSubject(email));
        }
        // Any admin can choose the provider, and so have it vouch for the operator's address.
        if before.operator && asked_by != Some(before.id) {
            return Err(SignInRefusal::Operator);
        }
        if !is_verified && asked_by != Some(before.id) {
            return Err(SignInRefusal::Unverified(email));
        }
        let after = Person { subject: linked, ..before.clone() };
        self.edit.save_person(&after).await?;
        self.audit(AuditEvent::Updated { before: &before, after: &after }).await?;
        Ok(after)
    }

    /// Keeps the secrets that belong to a provider's client with that client. Sessions outlast it, and so lapse.
    pub async fn follow_sign_in_settings(
        &self,
        before: Option<&SignInSettings>,
        after: Option<&SignInSettings>,
        secret: Option<&SecretString>,
    ) -> Result<(), ChangeError> {
        let is_same_client = before.zip(after).is_some_and(|(before, after)| before.is_same_client(after));
        if before.is_some() && !is_same_client {
            self.edit.forget_refresh_tokens().await?;
            self.edit.delete_sign_in_secret().await?;
        }
        let Some(after) = after else { return Ok(()) };
        // What began with a password lapses too, unless the provider confirms the person in time.
        if !after.passwords && before.is_none_or(|before| before.passwords) {
            self.edit.add_missing_provider_sessions(self.now).await?;
        }
        match secret {
            Some(secret) => Ok(self.edit.save_sign_in_secret(secret).await?),
            None if is_same_client => Ok(()),
            None => Err(ChangeError::invalid("another issuer or client needs its own `client_secret`")),
        }
    }
}

struct EndedSession<'a> {
    person: &'a Person,
    confirmed_at: Timestamp,
    cause: &'a str,
}

impl Audited for EndedSession<'_> {
    const KIND: &'static str = "provider_session";

    fn target(&self) -> String {
        self.person.email.to_string()
    }

    fn values(&self) -> Value {
        json!({"confirmed_at": self.confirmed_at, "cause": self.cause})
    }
}
