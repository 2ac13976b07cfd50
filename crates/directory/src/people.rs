//! People's accounts. A tenant always keeps an active admin, and the default tenant its operator.

use std::sync::Arc;

use postern_domain::{Actor, AllowEntry, Email, Groups, Person, PersonId, Role, TenantId};
use postern_store::StoreError;

use crate::{ChangeError, Departure, Directory, audit::AuditEvent, change::AuditedEdit};

/// What can be changed about an account.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Standing {
    pub role: Role,
    /// Disabling ends the person's keys, sign-ins and grants; enabling does not bring them back.
    pub disabled: bool,
}

impl Standing {
    pub const ADMIN: Self = Self { role: Role::Admin, disabled: false };
}

/// What a change to an account does beside setting its [`Standing`]. By default, nothing.
#[derive(Clone, Debug, Default)]
pub struct PersonTerms {
    /// Replaces those that an admin has assigned.
    pub groups: Option<Groups>,
    /// Forgets who the person is at the provider, so that their next sign-in links them anew.
    pub unlinks: bool,
    pub departure: Departure,
}

impl Directory {
    pub async fn person_by_id(&self, tenant: TenantId, id: PersonId) -> Result<Option<Arc<Person>>, StoreError> {
        let load = |_| async { Ok(self.records(tenant).person_by_id(id).await?.map(Arc::new)) };
        self.cached(&self.inner.caches.people, tenant, id, load).await
    }

    pub async fn person(&self, tenant: TenantId, email: &Email) -> Result<Option<Person>, StoreError> {
        self.records(tenant).person(email).await
    }

    /// Lists people by email address.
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

    pub async fn operator(&self) -> Result<Option<Person>, StoreError> {
        self.records(self.default_tenant().id).operator().await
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
        self.create_person_in(tenant, actor, email, standing, Groups::default()).await
    }

    pub async fn create_person_in(
        &self,
        tenant: TenantId,
        actor: &Actor,
        email: Email,
        standing: Standing,
        groups: Groups,
    ) -> Result<Person, ChangeError> {
        let change = self.begin(tenant, actor).await?;
        let person = Person { assigned_groups: groups, ..change.new_person(email, standing).await? };
        change.insert_person(&person).await?;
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
        self.update_person_on(tenant, actor, email, PersonTerms::default(), alter).await
    }

    pub async fn update_person_on(
        &self,
        tenant: TenantId,
        actor: &Actor,
        email: &Email,
        PersonTerms { groups, unlinks, departure }: PersonTerms,
        alter: impl FnOnce(&mut Standing),
    ) -> Result<Person, ChangeError> {
        self.prepare_departure(tenant, &departure).await?;
        let change = self.begin(tenant, actor).await?;
        let before = change.person(email).await?;
        let mut standing = Standing { role: before.role, disabled: before.disabled };
        alter(&mut standing);

        let mut after = Person { role: standing.role, disabled: standing.disabled, ..before.clone() };
        after.assigned_groups = groups.unwrap_or(after.assigned_groups);
        if unlinks {
            (after.subject, after.provider_groups) = (None, Groups::default());
            change.end_provider_access(&before).await?;
        }
        change.require_features_of(&after)?;
        if !after.is_active_admin() {
            change.step_down(&before, departure.successor.as_ref()).await?;
            after.operator = false;
        }
        // First, so that a sign-in that is under way either sees this or is ended below.
        change.edit.save_person(&after).await?;
        if after.disabled {
            change.end_access(&after, &departure).await?;
        }
        change.audit(AuditEvent::Updated { before: &before, after: &after }).await?;
        self.commit(change).await?;
        Ok(after)
    }

    /// Revokes their keys and takes them off every allow-list, so a later account with their address inherits nothing.
    pub async fn delete_person(&self, tenant: TenantId, actor: &Actor, email: &Email) -> Result<(), ChangeError> {
        self.delete_person_on(tenant, actor, email, &Departure { revokes_agent_keys: true, successor: None }).await
    }

    pub async fn delete_person_on(
        &self,
        tenant: TenantId,
        actor: &Actor,
        email: &Email,
        departure: &Departure,
    ) -> Result<(), ChangeError> {
        self.prepare_departure(tenant, departure).await?;
        let change = self.begin(tenant, actor).await?;
        let person = change.person(email).await?;
        change.step_down(&person, departure.successor.as_ref()).await?;
        if let Some(agent) = change.records().an_agent_of(email).await? {
            return Err(ChangeError::OwnsAgents { owner: person.email, agent });
        }
        change.withdraw_from_allow_lists(&AllowEntry::Email(email.clone())).await?;
        change.end_access(&person, departure).await?;
        change.edit.delete_person(person.id).await?;
        change.audit(AuditEvent::Deleted(&person)).await?;
        self.commit(change).await.map(drop)
    }
}

impl AuditedEdit<'_> {
    pub async fn person(&self, email: &Email) -> Result<Person, ChangeError> {
        self.records().person(email).await?.ok_or(ChangeError::NotFound("user"))
    }

    pub async fn add_person(&self, email: Email, standing: Standing) -> Result<(), ChangeError> {
        self.insert_person(&self.new_person(email, standing).await?).await
    }

    /// Makes a person, who is not stored yet.
    pub async fn new_person(&self, email: Email, Standing { role, disabled }: Standing) -> Result<Person, ChangeError> {
        if self.records().person(&email).await?.is_some() {
            return Err(ChangeError::NameTaken(email.to_string()));
        }
        let operator = self.tenant().await?.is_default() && self.records().operator().await?.is_none();
        Ok(Person {
            id: PersonId::generate(),
            email,
            role,
            disabled,
            operator,
            assigned_groups: Groups::default(),
            provider_groups: Groups::default(),
            subject: None,
            created_at: self.now,
        })
    }

    pub async fn insert_person(&self, person: &Person) -> Result<(), ChangeError> {
        self.require_features_of(person)?;
        self.edit.save_person(person).await?;
        self.audit(AuditEvent::Created(person)).await
    }
}
