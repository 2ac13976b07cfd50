//! Which replica has which connector. Each replica writes only its own rows.

use chrono::DateTime;
use postern_domain::{Connector, ConnectorId, ReplicaId, TargetId, Timestamp};
use sea_orm::{QueryResult, Value};

use super::rows::{id, uuid};
use crate::{Store, StoreError, TenantStore, sql::Sql};

/// Keeps a statement within the limit on parameters.
const ROWS_PER_STATEMENT: usize = 500;

impl Store {
    pub async fn connectors_listed_by(&self, replica: ReplicaId) -> Result<Vec<ConnectorId>, StoreError> {
        let query = Sql::new(self.reader(), "SELECT id FROM connector").bind(" WHERE replica_id = ", uuid(replica));
        query.all(|row| id(row, "id")).await
    }

    pub async fn list_connectors(&self, connectors: &[Connector]) -> Result<(), StoreError> {
        let insert =
            "INSERT INTO connector (id, tenant_id, agent_id, backend, name, address, replica_id, connected_at) VALUES";
        for some in connectors.chunks(ROWS_PER_STATEMENT) {
            let rows = Sql::new(&self.0.connections.writer, insert).rows(some.iter().map(columns));
            rows.push(" ON CONFLICT (id) DO NOTHING").execute().await?;
        }
        Ok(())
    }

    pub async fn unlist_connectors(&self, connectors: &[ConnectorId]) -> Result<(), StoreError> {
        for some in connectors.chunks(ROWS_PER_STATEMENT) {
            let delete = Sql::new(&self.0.connections.writer, "DELETE FROM connector");
            delete.list(" WHERE id IN ", some.iter().copied().map(uuid)).execute().await?;
        }
        Ok(())
    }

    /// Deletes the rows of replicas that have no lease. One that was only paused lists its connectors again.
    pub async fn forget_orphaned_connectors(&self) -> Result<(), StoreError> {
        let delete = "DELETE FROM connector WHERE replica_id NOT IN (SELECT id FROM replica)";
        Sql::new(&self.0.connections.writer, delete).execute().await.map(drop)
    }
}

impl TenantStore {
    /// The connectors that `agents` have at live replicas other than `asker`.
    pub async fn connectors_elsewhere(
        &self,
        agents: &[TargetId],
        asker: ReplicaId,
        now: Timestamp,
    ) -> Result<Vec<Connector>, StoreError> {
        let select =
            "SELECT id, tenant_id, agent_id, backend, name, address, replica_id, connected_at FROM connector WHERE ";
        self.select(select)
            .list(" AND agent_id IN ", agents.iter().copied().map(uuid))
            .bind(" AND replica_id <> ", uuid(asker))
            .bind(" AND replica_id IN (SELECT id FROM replica WHERE alive_until > ", now.timestamp_millis())
            .push(")")
            .all(read)
            .await
    }
}

fn columns(connector: &Connector) -> [Value; 8] {
    [
        uuid(connector.id).into(),
        uuid(connector.tenant).into(),
        uuid(connector.agent).into(),
        i64::from(u32::from(connector.backend)).into(),
        connector.name.as_str().into(),
        connector.address.map(|address| address.to_string()).into(),
        uuid(connector.replica).into(),
        connector.connected_at.timestamp_millis().into(),
    ]
}

fn read(row: &QueryResult) -> Result<Connector, StoreError> {
    Ok(Connector {
        id: id(row, "id")?,
        tenant: id(row, "tenant_id")?,
        agent: id(row, "agent_id")?,
        backend: u32::try_from(row.try_get_by::<i64, _>("backend")?).map_err(StoreError::corrupt)?.into(),
        name: row.try_get_by("name")?,
        address: row.try_get_by::<Option<String>, _>("address")?.and_then(|address| address.parse().ok()),
        replica: id(row, "replica_id")?,
        connected_at: DateTime::from_timestamp_millis(row.try_get_by("connected_at")?)
            .ok_or_else(|| StoreError::corrupt("a connector's time is out of range"))?,
    })
}
