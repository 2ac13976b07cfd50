//! People's accounts. A tenant always keeps an active admin, and the default tenant its operator.

use std::sync::Arc;

use postern_domain::{Actor, AllowEntry, Email, Holder, Person, PersonId, Role, TenantId};
use postern_store::StoreError;

use crate::{ChangeError, Directory, audit::Event, change::Change};

/// What can be changed about an account.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Standing {
    pub role: Role,
    /// Disabling ends the person's keys and sign-ins; enabling does not bring them back.
    pub disabled: bool,
}

impl Standing {
    pub const ADMIN: Self = Self { role: Role::Admin, disabled: false };
}

impl Directory {
    pub async fn person_by_id(&self, tenant: TenantId, id: PersonId) -> Result<Option<Arc<Person>>, StoreError> {
        let load = |_| async { Ok(self.records(tenant).person_by_id(id).await?.map(Arc::new)) };
        self.cached(&self.inner.caches.people, tenant, id, load).await
    }

    pub async fn person(&self, tenant: TenantId, email: &Email) -> Result<Option<Person>, StoreError> {
        self.records(tenant).person(email).await
    }

    /// By email address.
    pub async fn people(&self, tenant: TenantId, after: Option<&Email>, limit: u64) -> Result<Vec<Person>, StoreError> {
        self.records(tenant).people(after, limit).await
    }

    /// The same, of those whose address contains `part`.
    pub async fn people_matching(
        &self,
        tenant: TenantId,
        part: Option<&str>,
        after: Option<&Email>,
        limit: u64,
    ) -> Result<Vec<Person>, StoreError> {
        self.records(tenant).people_matching(part, after, limit).await
    }

    /// The longest-serving active admin other than `except`.
    pub async fn senior_admin(&self, tenant: TenantId, except: PersonId) -> Result<Option<Person>, StoreError> {
        self.records(tenant).senior_admin(except).await
    }

    pub async fn create_person(
        &self,
        tenant: TenantId,
        actor: &Actor,
        email: Email,
        standing: Standing,
    ) -> Result<Person, ChangeError> {
        let change = self.begin(tenant, actor).await?;
        let person = change.add_person(email, standing).await?;
        self.commit(change).await?;
        Ok(person)
    }

    pub async fn update_person(
        &self,
        tenant: TenantId,
        actor: &Actor,
        email: &Email,
        alter: impl FnOnce(&mut Standing),
    ) -> Result<Person, ChangeError> {
        let change = self.begin(tenant, actor).await?;
        let before = change.person(email).await?;
        let mut standing = Standing { role: before.role, disabled: before.disabled };
        alter(&mut standing);

        let mut after = Person { role: standing.role, disabled: standing.disabled, ..before.clone() };
        if !after.is_active_admin() {
            change.step_down(&before).await?;
            after.operator = false;
        }
        // First, so that a sign-in that is under way either sees this or is ended below.
        change.edit.save_person(&after).await?;
        if after.disabled {
            change.revoke_keys_of(Holder::Person(email.clone())).await?;
            change.edit.shut_out(after.id).await?;
        }
        change.audit(Event::Updated { before: &before, after: &after }).await?;
        self.commit(change).await?;
        Ok(after)
    }

    /// Revokes their keys and takes them off every allow-list, so a later account with their address inherits nothing.
    pub async fn delete_person(&self, tenant: TenantId, actor: &Actor, email: &Email) -> Result<(), ChangeError> {
        let change = self.begin(tenant, actor).await?;
        let person = change.person(email).await?;
        change.step_down(&person).await?;
        if let Some(agent) = change.records().an_agent_of(email).await? {
            return Err(ChangeError::OwnsAgents { owner: person.email, agent });
        }
        change.withdraw_from_allow_lists(&AllowEntry::Email(email.clone())).await?;
        change.revoke_keys_of(Holder::Person(email.clone())).await?;
        change.edit.delete_person(person.id).await?;
        change.audit(Event::Deleted(&person)).await?;
        self.commit(change).await.map(drop)
    }
}

impl Change<'_> {
    pub async fn person(&self, email: &Email) -> Result<Person, ChangeError> {
        self.records().person(email).await?.ok_or(ChangeError::NotFound("user"))
    }

    pub async fn add_person(&self, email: Email, Standing { role, disabled }: Standing) -> Result<Person, ChangeError> {
        if self.records().person(&email).await?.is_some() {
            return Err(ChangeError::NameTaken(email.to_string()));
        }
        let operator = self.tenant().await?.is_default() && self.records().operator().await?.is_none();
        let person = Person { id: PersonId::generate(), email, role, disabled, operator, created_at: self.now };
        self.edit.save_person(&person).await?;
        self.audit(Event::Created(&person)).await?;
        Ok(person)
    }

    /// `person` is to be an active admin no longer. The longest-serving of the others succeeds an operator.
    async fn step_down(&self, person: &Person) -> Result<(), ChangeError> {
        if !person.is_active_admin() {
            return Ok(());
        }
        let senior = self.records().senior_admin(person.id).await?;
        let senior = senior.ok_or_else(|| ChangeError::LastAdmin(person.email.clone()))?;
        if person.operator {
            let successor = Person { operator: true, ..senior.clone() };
            self.edit.save_person(&successor).await?;
            self.audit(Event::Updated { before: &senior, after: &successor }).await?;
        }
        Ok(())
    }
}
