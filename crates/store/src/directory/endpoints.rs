//! The registry of outbound endpoints.

use postern_domain::{Endpoint, EndpointId, EndpointName};
use sea_orm::{ColumnTrait, PaginatorTrait, QueryFilter, Select};
use uuid::Uuid;

use super::{
    Edit, Records,
    columns::{from_optional_json, parsed, rewrite_controls, time, to_optional_json},
    entities::endpoint::{Column, Entity, Model},
    save,
};
use crate::StoreError;

impl Records<'_> {
    pub async fn endpoint(&self, name: &EndpointName) -> Result<Option<Endpoint>, StoreError> {
        Ok(self.read_endpoints(self.find().filter(Column::Name.eq(name.as_str()))).await?.pop())
    }

    pub async fn endpoint_by_id(&self, id: EndpointId) -> Result<Option<Endpoint>, StoreError> {
        Ok(self.read_endpoints(self.find().filter(Column::Id.eq(Uuid::from(id)))).await?.pop())
    }

    /// The tenant's endpoints, by name.
    pub async fn endpoints(&self) -> Result<Vec<Endpoint>, StoreError> {
        // Sorted here, because PostgreSQL's order depends on its locale.
        let mut endpoints = self.read_endpoints(self.find()).await?;
        endpoints.sort_by(|first, second| first.name.cmp(&second.name));
        Ok(endpoints)
    }

    pub async fn count_endpoints(&self) -> Result<u64, StoreError> {
        Ok(self.find::<Entity>().count(&self.database).await?)
    }

    async fn read_endpoints(&self, query: Select<Entity>) -> Result<Vec<Endpoint>, StoreError> {
        let read = |row: Model| {
            Ok(Endpoint {
                id: row.id.into(),
                name: parsed(&row.name)?,
                remote: self.open_remote(row.id, &row.remote, &row.sealed_auth)?,
                agents: from_optional_json(row.agents)?,
                controls: from_optional_json(row.controls)?.unwrap_or_default(),
                created_at: time(row.created_at)?,
                updated_at: time(row.updated_at)?,
            })
        };
        query.all(&self.database).await?.into_iter().map(read).collect()
    }
}

impl Edit {
    pub async fn save_endpoint(&self, endpoint: &Endpoint) -> Result<(), StoreError> {
        let id = Uuid::from(endpoint.id);
        let stored = self.records().find::<Entity>().filter(Column::Id.eq(id)).one(&self.transaction).await?;
        let stored_remote = stored.as_ref().map(|row| (row.remote.as_str(), row.sealed_auth.as_slice()));
        let (remote, sealed_auth) = self.records().seal_remote(id, &endpoint.remote, stored_remote)?;
        let row = Model {
            id,
            tenant_id: self.tenant.into(),
            name: endpoint.name.to_string(),
            remote,
            sealed_auth,
            agents: to_optional_json(endpoint.agents.as_ref())?,
            controls: rewrite_controls(stored.as_ref().and_then(|row| row.controls.as_deref()), &endpoint.controls)?,
            created_at: endpoint.created_at.timestamp_millis(),
            updated_at: endpoint.updated_at.timestamp_millis(),
        };
        save(&self.transaction, row).await
    }

    pub async fn delete_endpoint(&self, id: EndpointId) -> Result<(), StoreError> {
        self.delete::<Entity>().filter(Column::Id.eq(Uuid::from(id))).exec(&self.transaction).await?;
        self.delete_contact(id.into()).await
    }
}
