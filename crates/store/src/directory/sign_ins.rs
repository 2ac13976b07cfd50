//! Passwords, the invitations that set them, and sign-ins. Only hashes and digests are stored.

use std::collections::HashMap;

use postern_domain::{PersonId, TenantId, Timestamp};
use sea_orm::{ColumnTrait, DatabaseTransaction, EntityTrait, QueryFilter, QuerySelect, sea_query::ExprTrait};
use uuid::Uuid;

use super::{
    Edit, Records,
    columns::time,
    entities::{invitation, password, person, sign_in},
    save,
};
use crate::{StoreError, TenantStore, postgres::in_time};

/// A person's sign-in to the console.
#[derive(Clone, Copy, Debug)]
pub struct SignIn {
    pub person: PersonId,
    pub created_at: Timestamp,
    pub used_at: Timestamp,
}

/// How far a person has come in joining.
#[derive(Clone, Copy, Debug, Default)]
pub struct Enrolment {
    pub has_password: bool,
    /// Of the invitation that they have not used, which may be past.
    pub invitation_expires_at: Option<Timestamp>,
}

impl Records<'_> {
    /// Leaves out those who have neither a password nor an invitation.
    pub async fn enrolments(&self, people: &[PersonId]) -> Result<HashMap<PersonId, Enrolment>, StoreError> {
        let (ids, mut found) = (|| people.iter().copied().map(Uuid::from), HashMap::<PersonId, Enrolment>::new());
        let passwords = self.find::<password::Entity>().filter(password::Column::PersonId.is_in(ids()));
        for row in passwords.all(&self.database).await? {
            found.entry(row.person_id.into()).or_default().has_password = true;
        }
        let invitations = self.find::<invitation::Entity>().filter(invitation::Column::PersonId.is_in(ids()));
        for row in invitations.all(&self.database).await? {
            found.entry(row.person_id.into()).or_default().invitation_expires_at = Some(time(row.expires_at)?);
        }
        Ok(found)
    }

    pub async fn password_hash(&self, person: PersonId) -> Result<Option<String>, StoreError> {
        let theirs = self.find::<password::Entity>().filter(password::Column::PersonId.eq(Uuid::from(person)));
        Ok(theirs.one(&self.database).await?.map(|row| row.hash))
    }

    /// Whose invitation it is, unless it has expired.
    pub async fn invited(&self, digest: &[u8], now: Timestamp) -> Result<Option<PersonId>, StoreError> {
        let open = self
            .find::<invitation::Entity>()
            .filter(invitation::Column::Digest.eq(digest))
            .filter(invitation::Column::ExpiresAt.gt(now.timestamp_millis()));
        Ok(open.one(&self.database).await?.map(|row| row.person_id.into()))
    }

    pub async fn has_invitation(&self, person: PersonId) -> Result<bool, StoreError> {
        let theirs = self.find::<invitation::Entity>().filter(invitation::Column::PersonId.eq(Uuid::from(person)));
        Ok(theirs.one(&self.database).await?.is_some())
    }

    pub async fn sign_in(&self, digest: &[u8]) -> Result<Option<SignIn>, StoreError> {
        let read = |row: sign_in::Model| {
            Ok(SignIn { person: row.person_id.into(), created_at: time(row.created_at)?, used_at: time(row.used_at)? })
        };
        let found = self.find::<sign_in::Entity>().filter(sign_in::Column::Digest.eq(digest));
        found.one(&self.database).await?.map(read).transpose()
    }
}

impl Edit {
    pub async fn save_password(&self, person: PersonId, hash: String) -> Result<(), StoreError> {
        save(&self.transaction, password::Model { person_id: person.into(), tenant_id: self.tenant.into(), hash }).await
    }

    pub async fn save_invitation(&self, person: PersonId, digest: &[u8], expiry: Timestamp) -> Result<(), StoreError> {
        let (person_id, tenant_id, expires_at) = (person.into(), self.tenant.into(), expiry.timestamp_millis());
        save(&self.transaction, invitation::Model { person_id, tenant_id, digest: digest.into(), expires_at }).await
    }

    /// Adds a sign-in. Also forgets the person's sign-ins that were last used before `idle_since`.
    pub async fn add_sign_in(&self, digest: &[u8], new: SignIn, idle_since: Timestamp) -> Result<(), StoreError> {
        add_sign_in(&self.transaction, self.tenant, digest, new, idle_since).await
    }

    /// Ends the person's sign-ins and their invitation.
    pub async fn shut_out(&self, person: PersonId) -> Result<(), StoreError> {
        let (person, database) = (Uuid::from(person), &self.transaction);
        self.delete::<sign_in::Entity>().filter(sign_in::Column::PersonId.eq(person)).exec(database).await?;
        self.delete::<invitation::Entity>().filter(invitation::Column::PersonId.eq(person)).exec(database).await?;
        Ok(())
    }
}

impl TenantStore {
    /// Like [`Edit::add_sign_in`], but this is no edit: it waits for none, and invalidates no cache. False if the
    /// person has been disabled, or `proven_hash` is no longer their password's.
    pub async fn sign_in_with(
        &self,
        proven_hash: &str,
        digest: &[u8],
        new: SignIn,
        idle_since: Timestamp,
    ) -> Result<bool, StoreError> {
        let (transaction, id, tenant) = (self.begin().await?, Uuid::from(new.person), Uuid::from(self.tenant));
        // An edit changes one of these rows before it ends the person's sign-ins, so it either comes first or ends ours.
        let person = person::Entity::find_by_id(id).filter(person::Column::TenantId.eq(tenant));
        let person = in_time(&transaction, person.lock_shared().one(&transaction)).await?;
        let password = in_time(&transaction, password::Entity::find_by_id(id).lock_shared().one(&transaction)).await?;
        if person.is_none_or(|person| person.disabled) || password.is_none_or(|password| password.hash != proven_hash) {
            return Ok(false);
        }
        add_sign_in(&transaction, self.tenant, digest, new, idle_since).await?;
        in_time(&self.store.0.connections.writer, transaction.commit()).await?;
        Ok(true)
    }

    pub async fn touch_sign_in(&self, digest: &[u8], now: Timestamp) -> Result<(), StoreError> {
        let touch = sign_in::Entity::update_many()
            .col_expr(sign_in::Column::UsedAt, now.timestamp_millis().into())
            .filter(sign_in::Column::TenantId.eq(Uuid::from(self.tenant)))
            .filter(sign_in::Column::Digest.eq(digest));
        touch.exec(&self.store.0.connections.writer).await?;
        Ok(())
    }

    pub async fn delete_sign_in(&self, digest: &[u8]) -> Result<(), StoreError> {
        let delete = sign_in::Entity::delete_many()
            .filter(sign_in::Column::TenantId.eq(Uuid::from(self.tenant)))
            .filter(sign_in::Column::Digest.eq(digest));
        delete.exec(&self.store.0.connections.writer).await?;
        Ok(())
    }
}

pub(super) async fn add_sign_in(
    transaction: &DatabaseTransaction,
    tenant: TenantId,
    digest: &[u8],
    new: SignIn,
    idle_since: Timestamp,
) -> Result<(), StoreError> {
    let (tenant_id, person_id) = (Uuid::from(tenant), Uuid::from(new.person));
    let theirs = sign_in::Column::TenantId.eq(tenant_id).and(sign_in::Column::PersonId.eq(person_id));
    let idle = theirs.and(sign_in::Column::UsedAt.lt(idle_since.timestamp_millis()));
    sign_in::Entity::delete_many().filter(idle).exec(transaction).await?;
    let (created_at, used_at) = (new.created_at.timestamp_millis(), new.used_at.timestamp_millis());
    save(transaction, sign_in::Model { digest: digest.into(), tenant_id, person_id, created_at, used_at }).await
}
