//! Sealing every stored secret again, while servers that hold both keys go on working.

use postern_domain::{MasterKey, Place, Purpose, Timestamp};
use secrecy::ExposeSecret;
use uuid::Uuid;

use crate::{Store, StoreError, sql::Sql};

const BATCH_ROWS: i64 = 100;

struct SealedColumn {
    table: &'static str,
    /// The column that holds [`Place::row`].
    row: &'static str,
    name: &'static str,
    purpose: Purpose,
}

/// A test looks for columns named `sealed_*` that are missing here.
const SEALED_COLUMNS: [SealedColumn; 9] = [
    SealedColumn { table: "sign_in_client", row: "tenant_id", name: "sealed_secret", purpose: Purpose::SignInClient },
    SealedColumn {
        table: "provider_session",
        row: "person_id",
        name: "sealed_refresh_token",
        purpose: Purpose::ProviderRefreshToken,
    },
    SealedColumn { table: "signing_key", row: "id", name: "sealed_seed", purpose: Purpose::SigningKey },
    SealedColumn { table: "agent", row: "id", name: "sealed_auth", purpose: Purpose::RemoteCredential },
    SealedColumn { table: "endpoint", row: "id", name: "sealed_auth", purpose: Purpose::RemoteCredential },
    SealedColumn { table: "content_check", row: "id", name: "sealed_auth", purpose: Purpose::RemoteCredential },
    SealedColumn { table: "webhook", row: "task_id", name: "sealed_config", purpose: Purpose::Webhook },
    SealedColumn { table: "acme_account", row: "id", name: "sealed_credentials", purpose: Purpose::AcmeAccount },
    SealedColumn { table: "certificate", row: "id", name: "sealed_key", purpose: Purpose::CertificateKey },
];

impl Store {
    /// Seals with `key` whatever its spare has sealed, and returns how many secrets that was.
    pub async fn reseal(&self, key: &MasterKey) -> Result<u64, StoreError> {
        let mut resealed = 0;
        for column in &SEALED_COLUMNS {
            let mut from = Uuid::nil();
            while let batch @ [.., (last, _)] = &self.sealed_with_another(key, column, from).await?[..] {
                resealed += self.reseal_batch(key, column, batch).await?;
                from = last.row;
            }
        }
        Ok(resealed)
    }

    /// Whether any replica is running, on PostgreSQL. On SQLite the file lock tells.
    pub async fn has_running_replicas(&self, now: Timestamp) -> Result<bool, StoreError> {
        let alive = Sql::new(self.reader(), "SELECT count(*) FROM replica");
        Ok(self.is_shared() && alive.bind(" WHERE alive_until > ", now.timestamp_millis()).count().await? > 0)
    }

    async fn sealed_with_another(
        &self,
        key: &MasterKey,
        column: &SealedColumn,
        from: Uuid,
    ) -> Result<Vec<(Place, Vec<u8>)>, StoreError> {
        let SealedColumn { table, row, name, purpose } = *column;
        let query = Sql::new(self.reader(), "SELECT tenant_id, ").push(row).push(", ").push(name);
        let query = query.push(" FROM ").push(table).push(" WHERE ").push(row).bind(" >= ", from);
        // A sealed value begins with its key's id.
        let query = query.push(" AND substr(").push(name).bind(", 1, ", key.id().len() as i32);
        let query = query.bind(") <> ", key.id()).push(" ORDER BY ").push(row).bind(" LIMIT ", BATCH_ROWS);
        let found = query.all(|found| {
            let (tenant, row, sealed) = found.try_get_many_by_index::<(Uuid, Uuid, Vec<u8>)>()?;
            Ok((Place { tenant: tenant.into(), row, purpose }, sealed))
        });
        found.await
    }

    async fn reseal_batch(
        &self,
        key: &MasterKey,
        column: &SealedColumn,
        batch: &[(Place, Vec<u8>)],
    ) -> Result<u64, StoreError> {
        let SealedColumn { table, row, name, .. } = *column;
        let (transaction, mut resealed) = (self.begin().await?, 0);
        for (place, old) in batch {
            let unreadable = |error| StoreError::corrupt(format!("{table} {}: {error}", place.row));
            let new = key.seal(*place, key.open(*place, old).map_err(unreadable)?.expose_secret());
            let update = Sql::new(&transaction, "UPDATE ").push(table).push(" SET ").push(name).bind(" = ", new);
            // Only if nobody has replaced the secret since it was read.
            let update = update.push(" WHERE ").push(row).bind(" = ", place.row).push(" AND ").push(name);
            resealed += update.bind(" = ", old.as_slice()).execute().await?;
        }
        transaction.commit().await?;
        Ok(resealed)
    }
}
