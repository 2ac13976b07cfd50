//! A tenant's own row, and its signing keys.

use postern_domain::{Place, Purpose, SigningKey, Tenant, TenantId};
use sea_orm::{ColumnTrait, QueryFilter, QueryOrder};
use secrecy::ExposeSecret;
use uuid::Uuid;

use super::{
    Edit, Records,
    columns::{from_json, parsed, time, to_json},
    entities::{deleted_tenant, retired_host, signing_key, tenant},
    save,
};
use crate::{StoreError, json::rewrite};

impl Records<'_> {
    pub async fn tenant(&self) -> Result<Option<Tenant>, StoreError> {
        self.find::<tenant::Entity>().one(&self.database).await?.map(read).transpose()
    }

    /// The tenant's signing keys, oldest first.
    pub async fn signing_keys(&self) -> Result<Vec<SigningKey>, StoreError> {
        let open = |row: signing_key::Model| {
            let place = seed_place(self.tenant, row.id);
            let opened = self.master_key.open(place, &row.sealed_seed).map_err(StoreError::corrupt)?;
            let seed: [u8; 32] = opened.expose_secret().try_into().map_err(StoreError::corrupt)?;
            Ok(SigningKey { id: row.id, seed: Box::new(seed).into(), created_at: time(row.created_at)? })
        };
        let keys = self.find::<signing_key::Entity>().order_by_asc(signing_key::Column::Id);
        keys.all(&self.database).await?.into_iter().map(open).collect()
    }
}

impl Edit {
    pub async fn save_tenant(&self, tenant: &Tenant) -> Result<(), StoreError> {
        let stored = self.records().find::<tenant::Entity>().one(&self.transaction).await?;
        let row = tenant::Model {
            id: self.tenant.into(),
            name: tenant.name.to_string(),
            host: tenant.public_url.host().into(),
            public_url: tenant.public_url.to_string(),
            allow_networks: to_json(&tenant.allow_networks)?,
            settings: rewrite(stored.as_ref().map(|row| row.settings.as_str()), &tenant.settings)?,
            revision: self.revision,
            created_at: tenant.created_at.timestamp_millis(),
            updated_at: tenant.updated_at.timestamp_millis(),
        };
        save(&self.transaction, row).await
    }

    /// Deletes the tenant with everything that the directory holds for it.
    pub async fn delete_tenant(&self) -> Result<(), StoreError> {
        self.delete::<tenant::Entity>().exec(&self.transaction).await?;
        save(&self.transaction, deleted_tenant::Model { revision: self.revision, tenant_id: self.tenant.into() }).await
    }

    /// Notes that this tenant is no longer at `host`.
    pub async fn retire_host(&self, host: &str) -> Result<(), StoreError> {
        save(&self.transaction, retired_host::Model { host: host.into(), revision: self.revision }).await
    }

    pub async fn save_signing_key(&self, key: &SigningKey) -> Result<(), StoreError> {
        let row = signing_key::Model {
            id: key.id,
            tenant_id: self.tenant.into(),
            sealed_seed: self.master_key.seal(seed_place(self.tenant, key.id), key.seed.expose_secret()),
            created_at: key.created_at.timestamp_millis(),
        };
        save(&self.transaction, row).await
    }

    pub async fn delete_signing_key(&self, id: Uuid) -> Result<(), StoreError> {
        self.delete::<signing_key::Entity>().filter(signing_key::Column::Id.eq(id)).exec(&self.transaction).await?;
        Ok(())
    }
}

fn seed_place(tenant: TenantId, key: Uuid) -> Place {
    Place { tenant, row: key, purpose: Purpose::SigningKey }
}

pub(super) fn read(row: tenant::Model) -> Result<Tenant, StoreError> {
    Ok(Tenant {
        id: row.id.into(),
        name: parsed(&row.name)?,
        public_url: parsed(&row.public_url)?,
        allow_networks: from_json(&row.allow_networks)?,
        settings: from_json(&row.settings)?,
        revision: row.revision,
        created_at: time(row.created_at)?,
        updated_at: time(row.updated_at)?,
    })
}
