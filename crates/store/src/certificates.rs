//! Certificates that are ordered by ACME, and the accounts that order them. They are the operator's, not a tenant's.

use chrono::DateTime;
use postern_domain::{MasterKey, Place, Purpose, TenantId, Timestamp};
use sea_orm::{QueryResult, Value};
use secrecy::SecretSlice;
use uuid::Uuid;

use crate::{Store, StoreError, sql::Sql};

const COLUMNS: &str = "id, tenant_id, directory, host, revision, due_at, is_leased, attended_at, failures, last_error";

/// One host at one authority, without the certificate itself.
#[derive(Clone, Debug)]
pub struct CertificateRow {
    pub id: Uuid,
    tenant: TenantId,
    /// The URL of the authority's directory.
    pub directory: String,
    pub host: String,
    /// How many certificates have been issued.
    pub revision: i64,
    /// When a replica is to attend to it next.
    pub due_at: Timestamp,
    /// A replica is attending to it, unless that one has died.
    pub is_leased: bool,
    /// When one last began to.
    pub attended_at: Timestamp,
    /// Orders that have failed in a row.
    pub failures: i64,
    pub last_error: Option<String>,
}

/// A chain and its key, both in PEM.
pub struct IssuedCertificate {
    pub chain: String,
    pub sealed_key: Vec<u8>,
}

impl CertificateRow {
    /// What its key is sealed to.
    pub fn place(&self) -> Place {
        Place { tenant: self.tenant, row: self.id, purpose: Purpose::CertificateKey }
    }

    fn read(row: &QueryResult) -> Result<Self, StoreError> {
        let time = |column: &str| {
            DateTime::from_timestamp_millis(row.try_get_by(column)?).ok_or_else(|| StoreError::corrupt(column))
        };
        Ok(Self {
            id: row.try_get_by("id")?,
            tenant: row.try_get_by::<Uuid, _>("tenant_id")?.into(),
            directory: row.try_get_by("directory")?,
            host: row.try_get_by("host")?,
            revision: row.try_get_by("revision")?,
            due_at: time("due_at")?,
            is_leased: row.try_get_by("is_leased")?,
            attended_at: time("attended_at")?,
            failures: row.try_get_by("failures")?,
            last_error: row.try_get_by("last_error")?,
        })
    }
}

impl Store {
    pub async fn certificates(&self) -> Result<Vec<CertificateRow>, StoreError> {
        Sql::new(self.reader(), "SELECT ").push(COLUMNS).push(" FROM certificate").all(CertificateRow::read).await
    }

    pub async fn issued_certificate(&self, row: &CertificateRow) -> Result<Option<IssuedCertificate>, StoreError> {
        Sql::new(self.reader(), "SELECT chain, sealed_key FROM certificate WHERE revision > 0")
            .bind(" AND id = ", row.id)
            .first(|row| Ok(IssuedCertificate { chain: row.try_get_by(0)?, sealed_key: row.try_get_by(1)? }))
            .await
    }

    /// Adds a host's row, or returns `None` if another replica has just added it.
    pub async fn add_certificate(
        &self,
        default_tenant: TenantId,
        directory: &str,
        host: &str,
        due_at: Timestamp,
    ) -> Result<Option<CertificateRow>, StoreError> {
        let (id, tenant, due_at) = (Uuid::new_v4(), Uuid::from(default_tenant), due_at.timestamp_millis());
        let values: [Value; 5] = [id.into(), tenant.into(), directory.into(), host.into(), due_at.into()];
        let insert =
            Sql::new(&self.0.connections.writer, "INSERT INTO certificate (id, tenant_id, directory, host, due_at)");
        let insert = insert.list(" VALUES ", values).push(" ON CONFLICT DO NOTHING RETURNING ").push(COLUMNS);
        Ok(insert.all(CertificateRow::read).await?.pop())
    }

    /// Keeps other replicas away `until` then. `None` if one of them has been at the row since it was read.
    pub async fn lease_certificate(
        &self,
        row: &CertificateRow,
        now: Timestamp,
        until: Timestamp,
    ) -> Result<Option<CertificateRow>, StoreError> {
        let update = Sql::new(&self.0.connections.writer, "UPDATE certificate SET is_leased = true")
            .bind(", attended_at = ", now.timestamp_millis())
            .bind(", due_at = ", until.timestamp_millis())
            .bind(" WHERE id = ", row.id)
            .bind(" AND due_at = ", row.due_at.timestamp_millis());
        Ok(update.push(" RETURNING ").push(COLUMNS).all(CertificateRow::read).await?.pop())
    }

    /// Ends the lease, unless another replica has taken it over.
    pub async fn release_certificate(
        &self,
        leased: &CertificateRow,
        due_at: Timestamp,
        error: Option<&str>,
    ) -> Result<(), StoreError> {
        let update = Sql::new(&self.0.connections.writer, "UPDATE certificate SET is_leased = false, challenge = NULL")
            .bind(", due_at = ", due_at.timestamp_millis())
            .bind(", failures = ", error.map_or(0, |_| leased.failures + 1))
            .bind(", last_error = ", error.map(String::from))
            .bind(" WHERE id = ", leased.id)
            .bind(" AND due_at = ", leased.due_at.timestamp_millis());
        update.execute().await.map(drop)
    }

    /// Sets when the row is next due, unless a replica has been at it since it was read.
    pub async fn reschedule_certificate(&self, row: &CertificateRow, due_at: Timestamp) -> Result<(), StoreError> {
        let update = Sql::new(&self.0.connections.writer, "UPDATE certificate")
            .bind(" SET due_at = ", due_at.timestamp_millis())
            .bind(" WHERE id = ", row.id)
            .bind(" AND due_at = ", row.due_at.timestamp_millis());
        update.execute().await.map(drop)
    }

    /// Stores an issued certificate, even after its lease has ended: an authority issues only so many.
    pub async fn save_certificate(&self, row: &CertificateRow, issued: IssuedCertificate) -> Result<(), StoreError> {
        let update = "UPDATE certificate SET revision = revision + 1, failures = 0, last_error = NULL";
        let update = Sql::new(&self.0.connections.writer, update).bind(", chain = ", issued.chain);
        update.bind(", sealed_key = ", issued.sealed_key).bind(" WHERE id = ", row.id).execute().await.map(drop)
    }

    /// Deletes the row, unless a replica has been at it since it was read.
    pub async fn delete_certificate(&self, row: &CertificateRow) -> Result<(), StoreError> {
        let delete = Sql::new(&self.0.connections.writer, "DELETE FROM certificate").bind(" WHERE id = ", row.id);
        delete.bind(" AND due_at = ", row.due_at.timestamp_millis()).execute().await.map(drop)
    }

    pub async fn offer_acme_challenge(&self, row: &CertificateRow, digest: Vec<u8>) -> Result<(), StoreError> {
        let update = Sql::new(&self.0.connections.writer, "UPDATE certificate").bind(" SET challenge = ", digest);
        update.bind(" WHERE id = ", row.id).execute().await.map(drop)
    }

    pub async fn acme_challenge(&self, host: &str) -> Result<Option<Vec<u8>>, StoreError> {
        let offered = Sql::new(self.reader(), "SELECT challenge FROM certificate WHERE challenge IS NOT NULL");
        offered.bind(" AND host = ", host).push(" ORDER BY due_at DESC").first(|row| Ok(row.try_get_by(0)?)).await
    }

    /// The credentials of the account at `directory`.
    pub async fn acme_account(&self, directory: &str, key: &MasterKey) -> Result<Option<SecretSlice<u8>>, StoreError> {
        let query = Sql::new(self.reader(), "SELECT tenant_id, id, sealed_credentials FROM acme_account");
        let found = query.bind(" WHERE directory = ", directory).first(|found| {
            let (tenant, row, sealed) = found.try_get_many_by_index::<(Uuid, Uuid, Vec<u8>)>()?;
            let place = Place { tenant: tenant.into(), row, purpose: Purpose::AcmeAccount };
            key.open(place, &sealed).map_err(StoreError::corrupt)
        });
        found.await
    }

    /// Stores an account at an authority. If another replica was faster, its account stays.
    pub async fn add_acme_account(
        &self,
        default_tenant: TenantId,
        directory: &str,
        credentials: &[u8],
        key: &MasterKey,
    ) -> Result<(), StoreError> {
        let place = Place { tenant: default_tenant, row: Uuid::new_v4(), purpose: Purpose::AcmeAccount };
        let values: [Value; 4] = [
            place.row.into(),
            Uuid::from(default_tenant).into(),
            directory.into(),
            key.seal(place, credentials).into(),
        ];
        let insert = "INSERT INTO acme_account (id, tenant_id, directory, sealed_credentials)";
        let insert = Sql::new(&self.0.connections.writer, insert).list(" VALUES ", values);
        insert.push(" ON CONFLICT DO NOTHING").execute().await.map(drop)
    }

    pub async fn delete_acme_account(&self, directory: &str) -> Result<(), StoreError> {
        let delete = Sql::new(&self.0.connections.writer, "DELETE FROM acme_account");
        delete.bind(" WHERE directory = ", directory).execute().await.map(drop)
    }
}
