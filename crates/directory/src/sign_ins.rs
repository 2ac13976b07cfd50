//! Invitations, passwords and sign-ins. Nothing here is cached, so an end holds on every replica at once.
//! Hashing a password is slow, and is left to the caller: it must not happen inside a transaction.

use std::{collections::HashMap, sync::Arc};

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use chrono::TimeDelta;
use postern_domain::{Actor, Email, Holder, Person, PersonId, Role, Scope, TenantId, Timestamp, random_bytes};
use postern_store::{
    StoreError,
    directory::{Enrolment, SignIn},
};
use secrecy::{ExposeSecret, SecretString};
use serde_json::{Value, json};

use crate::{
    ChangeError, Directory, KeyTerms,
    audit::{AuditEvent, Audited},
    change::AuditedEdit,
    token::digest,
};

const INVITATION_LIFE: TimeDelta = TimeDelta::days(7);
/// Shorter, because this one is written to the log.
const FIRST_INVITATION_LIFE: TimeDelta = TimeDelta::days(1);
pub(crate) const SIGN_IN_IDLE: TimeDelta = TimeDelta::hours(12);
/// An open page keeps its sign-in in use, so being idle cannot be the only end.
const SIGN_IN_LIFE: TimeDelta = TimeDelta::days(30);
const BETWEEN_RECORDED_USES: TimeDelta = TimeDelta::minutes(1);

/// A link with which a person sets their password.
#[derive(Debug)]
pub struct Invitation {
    pub email: Email,
    /// Whoever opens it sets the person's password, once.
    pub url: SecretString,
    pub expires_at: Timestamp,
}

/// What accepting an invitation gives.
#[derive(Debug)]
pub struct Welcome {
    /// A guest has no use for one.
    pub sign_in: Option<SecretString>,
    /// A call key, unless the invitation only replaced a password.
    pub first_key: Option<SecretString>,
}

impl Directory {
    /// Replaces the person's last invitation. Their password works until this one is used.
    pub async fn invite(&self, tenant: TenantId, actor: &Actor, email: &Email) -> Result<Invitation, ChangeError> {
        let change = self.begin(tenant, actor).await?;
        let invitation = change.invite(change.person(email).await?, INVITATION_LIFE).await?;
        self.commit(change).await?;
        Ok(invitation)
    }

    /// Makes the operator's first invitation. `None` unless the operator has never been invited: after the first start,
    /// or if another replica was faster.
    pub async fn invite_operator(&self) -> Result<Option<Invitation>, ChangeError> {
        let actor = Actor::default();
        let change = self.begin(self.default_tenant().id, &actor).await?;
        let operator = change.records().operator().await?.ok_or(ChangeError::NotFound("operator"))?;
        let has_password = change.records().password_hash(operator.id).await?.is_some();
        if operator.disabled || has_password || change.records().has_invitation(operator.id).await? {
            return Ok(None);
        }
        let invitation = change.invite(operator, FIRST_INVITATION_LIFE).await?;
        self.commit(change).await?;
        Ok(Some(invitation))
    }

    /// Whose invitation `token` is. `None` once it has been used or replaced, or has expired.
    pub async fn invited(&self, tenant: TenantId, token: &str) -> Result<Option<Person>, StoreError> {
        let records = self.records(tenant);
        match records.invited(&digest(token), self.inner.clock.now()).await? {
            Some(person) => records.person_by_id(person).await,
            None => Ok(None),
        }
    }

    /// Ends the invitation and the person's earlier sign-ins. A guest sets no password.
    pub async fn accept_invitation(
        &self,
        tenant: TenantId,
        actor: &Actor,
        token: &str,
        password_hash: Option<String>,
    ) -> Result<Welcome, ChangeError> {
        let change = self.begin(tenant, actor).await?;
        let gone = || ChangeError::NotFound("invitation");
        let id = change.records().invited(&digest(token), change.now).await?.ok_or_else(gone)?;
        let person = change.records().person_by_id(id).await?.ok_or_else(gone)?;

        let mut welcome = Welcome { sign_in: None, first_key: None };
        if person.role == Role::Guest || change.records().password_hash(id).await?.is_none() {
            let label = Some(format!("invitation accepted {}", change.now.format("%Y-%m-%d %H:%M UTC")));
            let (holder, terms) = (Holder::Person(person.email.clone()), KeyTerms { label, expires_at: None });
            welcome.first_key = Some(change.issue_key(holder, Scope::Call, terms, None).await?.1);
        }
        match password_hash {
            Some(hash) => welcome.sign_in = Some(change.set_password(&person, hash).await?),
            None => change.edit.shut_out(id).await?,
        }
        self.commit(change).await?;
        Ok(welcome)
    }

    /// Leaves out those who have neither a password nor an invitation.
    pub async fn enrolments(
        &self,
        tenant: TenantId,
        people: &[PersonId],
    ) -> Result<HashMap<PersonId, Enrolment>, StoreError> {
        self.records(tenant).enrolments(people).await
    }

    pub async fn password_hash(&self, tenant: TenantId, person: PersonId) -> Result<Option<String>, StoreError> {
        self.records(tenant).password_hash(person).await
    }

    /// Signs in a person who has given the password behind `proven_hash`; `new_hash` replaces it. `None` if it has been
    /// changed since, or the person disabled.
    pub async fn sign_in(
        &self,
        tenant: TenantId,
        actor: &Actor,
        email: &Email,
        proven_hash: &str,
        new_hash: Option<String>,
    ) -> Result<Option<SecretString>, ChangeError> {
        let Some(new_hash) = new_hash else { return Ok(self.sign_in_unchanged(tenant, email, proven_hash).await?) };
        let change = self.begin(tenant, actor).await?;
        let Some(person) = change.records().person(email).await?.filter(|person| !person.disabled) else {
            return Ok(None);
        };
        if change.records().password_hash(person.id).await?.as_deref() != Some(proven_hash) {
            return Ok(None);
        }
        let token = change.set_password(&person, new_hash).await?;
        self.commit(change).await?;
        Ok(Some(token))
    }

    /// A sign-in alone is no change, so it raises no revision.
    async fn sign_in_unchanged(
        &self,
        tenant: TenantId,
        email: &Email,
        proven_hash: &str,
    ) -> Result<Option<SecretString>, StoreError> {
        let Some(person) = self.records(tenant).person(email).await? else { return Ok(None) };
        let (token, now) = (new_secret(), self.inner.clock.now());
        let (digest, new) =
            (digest(token.expose_secret()), SignIn { person: person.id, created_at: now, used_at: now });
        let is_stored =
            self.inner.store.tenant(tenant).sign_in_with(proven_hash, &digest, new, now - SIGN_IN_IDLE).await?;
        Ok(is_stored.then_some(token))
    }

    /// Whose sign-in `token` is, as they are now. Notes that it was used.
    pub async fn signed_in(&self, tenant: TenantId, token: &str) -> Result<Option<Arc<Person>>, StoreError> {
        let (digest, now, records) = (digest(token), self.inner.clock.now(), self.records(tenant));
        let holds = |found: &SignIn| now - found.used_at < SIGN_IN_IDLE && now - found.created_at < SIGN_IN_LIFE;
        let Some(found) = records.sign_in(&digest).await?.filter(holds) else { return Ok(None) };
        if now - found.used_at >= BETWEEN_RECORDED_USES
            && let Err(error) = self.inner.store.tenant(tenant).touch_sign_in(&digest, now).await
        {
            // Pages can still be read on a full disk.
            tracing::warn!(%error, "cannot note that a sign-in is in use");
        }
        Ok(records.person_by_id(found.person).await?.map(Arc::new))
    }

    pub async fn sign_out(&self, tenant: TenantId, token: &str) -> Result<(), StoreError> {
        self.inner.store.tenant(tenant).delete_sign_in(&digest(token)).await
    }
}

impl AuditedEdit<'_> {
    async fn invite(&self, person: Person, life: TimeDelta) -> Result<Invitation, ChangeError> {
        if person.disabled {
            return Err(ChangeError::invalid(format!("{} is disabled; enable the account first", person.email)));
        }
        let (token, expires_at) = (new_secret(), self.now + life);
        self.edit.save_invitation(person.id, &digest(token.expose_secret()), expires_at).await?;
        let url = self.tenant().await?.url(&format!("/console/join?token={}", token.expose_secret())).into();
        let invitation = Invitation { email: person.email, url, expires_at };
        self.audit(AuditEvent::Created(&invitation)).await?;
        Ok(invitation)
    }

    /// Ends every other sign-in, and returns a new one.
    async fn set_password(&self, person: &Person, hash: String) -> Result<SecretString, ChangeError> {
        self.edit.save_password(person.id, hash).await?;
        self.edit.shut_out(person.id).await?;
        self.audit(AuditEvent::Created(&PasswordOf(&person.email))).await?;
        self.sign_in(person).await
    }

    async fn sign_in(&self, person: &Person) -> Result<SecretString, ChangeError> {
        let (token, new) = (new_secret(), SignIn { person: person.id, created_at: self.now, used_at: self.now });
        self.edit.add_sign_in(&digest(token.expose_secret()), new, self.now - SIGN_IN_IDLE).await?;
        Ok(token)
    }
}

pub(crate) fn new_secret() -> SecretString {
    URL_SAFE_NO_PAD.encode(random_bytes::<32>()).into()
}

impl Audited for Invitation {
    const KIND: &'static str = "invitation";

    fn target(&self) -> String {
        self.email.to_string()
    }

    fn values(&self) -> Value {
        json!({"expires_at": self.expires_at})
    }
}

struct PasswordOf<'a>(&'a Email);

impl Audited for PasswordOf<'_> {
    const KIND: &'static str = "password";

    fn target(&self) -> String {
        self.0.to_string()
    }

    fn values(&self) -> Value {
        json!({})
    }
}
