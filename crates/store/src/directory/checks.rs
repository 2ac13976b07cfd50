//! A tenant's checks.

use postern_domain::{Check, CheckId, CheckSpec, Remote, RemoteOptions};
use sea_orm::{ColumnTrait, QueryFilter};
use uuid::Uuid;

use super::{
    Edit, Records,
    columns::{from_json, parsed, time, to_json},
    entities::content_check::{Column, Entity, Model},
    save,
};
use crate::StoreError;

impl Records<'_> {
    /// The tenant's checks, by name.
    pub async fn checks(&self) -> Result<Vec<Check>, StoreError> {
        let read = |row: Model| {
            let Remote { url, auth, .. } = self.open_remote(row.id, &row.remote, &row.sealed_auth)?;
            let timeout_seconds = row.timeout_seconds.try_into().map_err(StoreError::corrupt)?;
            Ok(Check {
                id: row.id.into(),
                name: parsed(&row.name)?,
                spec: CheckSpec { url, auth, stages: from_json(&row.stages)?, timeout_seconds },
                created_at: time(row.created_at)?,
                updated_at: time(row.updated_at)?,
            })
        };
        let rows = self.find::<Entity>().all(&self.database).await?;
        let mut checks = rows.into_iter().map(read).collect::<Result<Vec<_>, StoreError>>()?;
        checks.sort_by(|first, second| first.name.cmp(&second.name));
        Ok(checks)
    }
}

impl Edit {
    pub async fn save_check(&self, check: &Check) -> Result<(), StoreError> {
        let CheckSpec { url, auth, stages, timeout_seconds } = check.spec.clone();
        let service =
            Remote { url, auth, card_url: None, options: RemoteOptions::default(), card: None, profile: None };
        let (remote, sealed_auth) = self.records().seal_remote(check.id.into(), &service, None)?;
        let row = Model {
            id: check.id.into(),
            tenant_id: self.tenant.into(),
            name: check.name.to_string(),
            remote,
            sealed_auth,
            stages: to_json(&stages)?,
            timeout_seconds: timeout_seconds.into(),
            created_at: check.created_at.timestamp_millis(),
            updated_at: check.updated_at.timestamp_millis(),
        };
        save(&self.transaction, row).await
    }

    pub async fn delete_check(&self, id: CheckId) -> Result<(), StoreError> {
        self.delete::<Entity>().filter(Column::Id.eq(Uuid::from(id))).exec(&self.transaction).await?;
        Ok(())
    }
}
