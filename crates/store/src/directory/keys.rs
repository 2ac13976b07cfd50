//! Call keys and manage tokens, known by the digests of their secrets.

use postern_domain::{Email, Holder, Key, KeyFilter, KeyId, Timestamp};
use sea_orm::{
    ColumnTrait, Condition, DbBackend, EntityTrait, QueryFilter, QueryOrder, QuerySelect, QueryTrait,
    sea_query::{Expr, ExprTrait},
};
use uuid::Uuid;

use super::{
    Edit, Records,
    columns::{contains, from_word, optional_time, parsed, time, to_word},
    entities::{
        agent,
        api_key::{Column, Entity, Model},
        revoked_key,
    },
    save,
};
use crate::{StoreError, TenantStore, sql::Sql};

impl Records<'_> {
    pub async fn key(&self, id: KeyId) -> Result<Option<Key>, StoreError> {
        self.find::<Entity>().filter(has_id(id)).one(&self.database).await?.map(read).transpose()
    }

    /// Lists keys, oldest first.
    pub async fn keys(&self, filter: &KeyFilter, after: Option<KeyId>, limit: u64) -> Result<Vec<Key>, StoreError> {
        let keys = self
            .find::<Entity>()
            .apply_if(filter.holder.as_ref(), |keys, holder| keys.filter(held_by(holder)))
            .apply_if(filter.owner.as_ref(), |keys, owner| {
                let their_agents = Column::Agent.in_subquery(self.of_agents_owned_by(owner, agent::Column::Name));
                keys.filter(Condition::any().add(Column::Person.eq(owner.as_str())).add(their_agents))
            })
            .apply_if(filter.text.as_deref(), |keys, text| {
                let found =
                    [Column::Person, Column::Agent, Column::Label].map(|column| contains(column.into_expr(), text));
                keys.filter(found.into_iter().fold(Condition::any(), Condition::add))
            })
            .apply_if(filter.created_by.as_ref(), |keys, maker| keys.filter(Column::CreatedBy.eq(maker.as_str())))
            .apply_if(after, |keys, id| keys.filter(Column::Id.gt(Uuid::from(id))));
        keys.order_by_asc(Column::Id).limit(limit).all(&self.database).await?.into_iter().map(read).collect()
    }

    /// The agents' keys that `maker` made, oldest first.
    pub async fn agent_keys_made_by(&self, maker: &Email) -> Result<Vec<Key>, StoreError> {
        let made = self.find::<Entity>().filter(Column::CreatedBy.eq(maker.as_str()).and(Column::Agent.is_not_null()));
        made.order_by_asc(Column::Id).all(&self.database).await?.into_iter().map(read).collect()
    }

    /// The key with this digest, even if it has expired.
    pub async fn key_with_digest(&self, digest: &[u8]) -> Result<Option<Key>, StoreError> {
        self.find::<Entity>().filter(Column::Digest.eq(digest)).one(&self.database).await?.map(read).transpose()
    }

    /// Who held the revoked key with this digest, and when it was revoked.
    pub async fn revocation(&self, digest: &[u8]) -> Result<Option<(String, Timestamp)>, StoreError> {
        let revoked = self.find::<revoked_key::Entity>().filter(revoked_key::Column::Digest.eq(digest));
        revoked.one(&self.database).await?.map(|row| Ok((row.holder, time(row.at)?))).transpose()
    }
}

impl Edit {
    pub async fn insert_key(&self, key: &Key, digest: &[u8]) -> Result<(), StoreError> {
        let (person, agent) = match &key.holder {
            Holder::Person(email) => (Some(email.to_string()), None),
            Holder::Agent(name) => (None, Some(name.to_string())),
        };
        let row = Model {
            id: key.id.into(),
            tenant_id: self.tenant.into(),
            digest: digest.into(),
            person,
            agent,
            scope: to_word(key.scope)?,
            label: key.label.clone(),
            created_by: key.created_by.as_ref().map(Email::to_string),
            created_at: key.created_at.timestamp_millis(),
            expires_at: key.expires_at.map(|at| at.timestamp_millis()),
            last_used_at: None,
        };
        save(&self.transaction, row).await
    }

    /// Stores its label and expiry.
    pub async fn update_key(&self, key: &Key) -> Result<(), StoreError> {
        Entity::update_many()
            .col_expr(Column::Label, key.label.clone().into())
            .col_expr(Column::ExpiresAt, key.expires_at.map(|at| at.timestamp_millis()).into())
            .filter(Column::TenantId.eq(Uuid::from(self.tenant)))
            .filter(has_id(key.id))
            .exec(&self.transaction)
            .await?;
        Ok(())
    }

    /// Deletes the key, and remembers whose it was for the record of calls that still use it.
    pub async fn revoke_key(&self, key: &Key, now: Timestamp) -> Result<(), StoreError> {
        if let Some(Model { tenant_id, digest, .. }) =
            self.records().find::<Entity>().filter(has_id(key.id)).one(&self.transaction).await?
        {
            let (id, holder, at) = (Uuid::now_v7(), key.holder.to_string(), now.timestamp_millis());
            save(&self.transaction, revoked_key::Model { id, tenant_id, digest, holder, at }).await?;
        }
        self.delete_key(key.id).await
    }

    pub async fn delete_key(&self, id: KeyId) -> Result<(), StoreError> {
        self.delete_keys(has_id(id)).await
    }

    pub async fn delete_key_by_digest(&self, digest: &[u8]) -> Result<(), StoreError> {
        self.delete_keys(Column::Digest.eq(digest)).await
    }

    pub async fn delete_keys_of(&self, person: &Email) -> Result<(), StoreError> {
        self.delete_keys(Column::Person.eq(person.as_str())).await
    }

    async fn delete_keys(&self, which: Expr) -> Result<(), StoreError> {
        self.delete::<Entity>().filter(which).exec(&self.transaction).await?;
        Ok(())
    }
}

impl TenantStore {
    /// Takes from the audit log who made the agents' keys that a replica of 0.1.0 made during the upgrade.
    pub async fn recover_key_makers(&self) -> Result<(), StoreError> {
        let writer = &self.store.0.connections.writer;
        // On SQLite no such replica can have run since the migration, which did the same.
        if writer.get_database_backend() != DbBackend::Postgres {
            return Ok(());
        }
        Sql::new(writer, "UPDATE api_key k SET created_by = a.actor FROM audit_entry a")
            .bind(" WHERE k.created_by IS NULL AND k.tenant_id = ", Uuid::from(self.tenant))
            .push(" AND a.tenant_id = k.tenant_id AND a.agent_name = k.agent")
            .push(" AND a.action = 'key.create' AND a.target = k.id::text")
            .execute()
            .await
            .map(drop)
    }
}

fn has_id(id: KeyId) -> Expr {
    Column::Id.eq(Uuid::from(id))
}

fn held_by(holder: &Holder) -> Expr {
    match holder {
        Holder::Person(email) => Column::Person.eq(email.as_str()),
        Holder::Agent(name) => Column::Agent.eq(name.as_str()),
    }
}

fn read(row: Model) -> Result<Key, StoreError> {
    let holder = match (row.person, row.agent) {
        (Some(email), _) => Holder::Person(parsed(&email)?),
        (None, name) => Holder::Agent(parsed(&name.unwrap_or_default())?),
    };
    Ok(Key {
        id: row.id.into(),
        holder,
        scope: from_word(&row.scope)?,
        label: row.label,
        created_by: row.created_by.as_deref().map(parsed).transpose()?,
        created_at: time(row.created_at)?,
        expires_at: optional_time(row.expires_at)?,
        last_used_at: optional_time(row.last_used_at)?,
    })
}
