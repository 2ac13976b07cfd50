//! What is kept for single sign-on: the tenant's secret at its provider, and that provider's last word on each person.

use postern_domain::{MasterKey, PersonId, Place, Purpose, TenantId, Timestamp};
use sea_orm::{QueryResult, Value};
use secrecy::{ExposeSecret, SecretString};
use uuid::Uuid;

use super::{Edit, Records, SignIn, columns::time, sign_ins::add_sign_in};
use crate::{Store, StoreError, TenantStore, postgres::in_time, sql::Sql};

/// A person's session at the tenant's provider, and when it is next checked.
#[derive(Clone, Debug)]
pub struct ProviderSession {
    pub tenant: TenantId,
    pub person: PersonId,
    pub refresh_token: Option<SecretString>,
    /// When the provider last said that it knows the person.
    pub confirmed_at: Timestamp,
    /// When it is next looked at.
    pub due_at: Timestamp,
}

impl Records<'_> {
    pub async fn sign_in_secret(&self) -> Result<Option<SecretString>, StoreError> {
        let sealed = Sql::new(&self.database, "SELECT sealed_secret FROM sign_in_client")
            .bind(" WHERE tenant_id = ", Uuid::from(self.tenant))
            .first(|row| Ok(row.try_get_by_index::<Vec<u8>>(0)?));
        sealed.await?.map(|sealed| open(self.master_key, secret_place(self.tenant), &sealed)).transpose()
    }
}

impl Edit {
    pub async fn save_sign_in_secret(&self, secret: &SecretString) -> Result<(), StoreError> {
        let sealed = self.master_key.seal(secret_place(self.tenant), secret.expose_secret().as_bytes());
        Sql::new(&self.transaction, "INSERT INTO sign_in_client (tenant_id, sealed_secret) VALUES")
            .rows([[Uuid::from(self.tenant).into(), Value::from(sealed)]])
            .push(" ON CONFLICT (tenant_id) DO UPDATE SET sealed_secret = excluded.sealed_secret")
            .execute()
            .await
            .map(drop)
    }

    pub async fn delete_sign_in_secret(&self) -> Result<(), StoreError> {
        let delete = Sql::new(&self.transaction, "DELETE FROM sign_in_client");
        delete.bind(" WHERE tenant_id = ", Uuid::from(self.tenant)).execute().await.map(drop)
    }

    /// Gives a session without a refresh token to everyone but the operator who has none, but has a sign-in or a grant.
    pub async fn add_missing_provider_sessions(&self, now: Timestamp) -> Result<(), StoreError> {
        Sql::new(&self.transaction, "INSERT INTO provider_session (person_id, tenant_id, confirmed_at, due_at)")
            .bind(" SELECT id, tenant_id, ", now.timestamp_millis())
            .bind(", ", now.timestamp_millis())
            .bind(" FROM person p WHERE NOT p.operator AND p.tenant_id = ", Uuid::from(self.tenant))
            .push(" AND (EXISTS (SELECT 1 FROM sign_in WHERE person_id = p.id)")
            .push(" OR EXISTS (SELECT 1 FROM oauth_grant WHERE person_id = p.id AND redirect_host IS NOT NULL))")
            .push(" ON CONFLICT (person_id) DO NOTHING")
            .execute()
            .await
            .map(drop)
    }

    /// Forgets the tenant's refresh tokens. They are for the client that got them, and must not be sent to another
    /// provider.
    pub async fn forget_refresh_tokens(&self) -> Result<(), StoreError> {
        let update = Sql::new(&self.transaction, "UPDATE provider_session SET sealed_refresh_token = NULL");
        update.bind(" WHERE tenant_id = ", Uuid::from(self.tenant)).execute().await.map(drop)
    }

    /// Ends a person's session. False if there was none, or one that has been confirmed since `confirmed_by`.
    pub async fn end_provider_session(&self, person: PersonId, confirmed_by: Timestamp) -> Result<bool, StoreError> {
        let delete = Sql::new(&self.transaction, "DELETE FROM provider_session")
            .bind(" WHERE person_id = ", Uuid::from(person))
            .bind(" AND confirmed_at <= ", confirmed_by.timestamp_millis());
        Ok(delete.execute().await? > 0)
    }
}

impl TenantStore {
    /// Stores a sign-in with the session behind it. This is no edit. False if the person has been disabled.
    pub async fn sign_in_through_provider(
        &self,
        key: &MasterKey,
        session: &ProviderSession,
        digest: &[u8],
        idle_since: Timestamp,
    ) -> Result<bool, StoreError> {
        let (transaction, person, now) = (self.begin().await?, Uuid::from(session.person), session.confirmed_at);
        // An edit changes this row before it ends the person's sign-ins, so it either comes first or ends ours.
        let active = Sql::new(&transaction, "SELECT id FROM person WHERE NOT disabled").bind(" AND id = ", person);
        if active.push(if self.store.is_shared() { " FOR SHARE" } else { "" }).all(|_| Ok(())).await?.is_empty() {
            return Ok(false);
        }
        let new = SignIn { person: session.person, created_at: now, used_at: now };
        add_sign_in(&transaction, self.tenant, digest, new, idle_since).await?;
        let row: [Value; 5] = [
            person.into(),
            Uuid::from(self.tenant).into(),
            sealed_token(key, session).into(),
            now.timestamp_millis().into(),
            session.due_at.timestamp_millis().into(),
        ];
        let insert =
            "INSERT INTO provider_session (person_id, tenant_id, sealed_refresh_token, confirmed_at, due_at) VALUES";
        // Some providers give a refresh token only with a person's first consent.
        let replace = " ON CONFLICT (person_id) DO UPDATE SET confirmed_at = excluded.confirmed_at, \
            due_at = excluded.due_at, \
            sealed_refresh_token = coalesce(excluded.sealed_refresh_token, provider_session.sealed_refresh_token)";
        Sql::new(&transaction, insert).rows([row]).push(replace).execute().await?;
        in_time(&self.store.0.connections.writer, transaction.commit()).await?;
        Ok(true)
    }

    /// Replaces a session, unless the stored one is no longer the one that was confirmed at `replaces`.
    pub async fn update_provider_session(
        &self,
        key: &MasterKey,
        session: &ProviderSession,
        replaces: Timestamp,
    ) -> Result<(), StoreError> {
        Sql::new(&self.store.0.connections.writer, "UPDATE provider_session")
            .bind(" SET confirmed_at = ", session.confirmed_at.timestamp_millis())
            .bind(", due_at = ", session.due_at.timestamp_millis())
            // One that has been forgotten meanwhile stays so.
            .bind(
                ", sealed_refresh_token = CASE WHEN sealed_refresh_token IS NOT NULL THEN ",
                sealed_token(key, session),
            )
            .bind(" END WHERE person_id = ", Uuid::from(session.person))
            .bind(" AND confirmed_at = ", replaces.timestamp_millis())
            .execute()
            .await
            .map(drop)
    }
}

impl Store {
    /// Takes up to `limit` sessions that are due, of any tenant. They fall due again at `retry_at`.
    pub async fn claim_provider_sessions(
        &self,
        key: &MasterKey,
        now: Timestamp,
        retry_at: Timestamp,
        limit: u32,
    ) -> Result<Vec<ProviderSession>, StoreError> {
        let due = Sql::new(self.reader(), "SELECT person_id FROM provider_session")
            .bind(" WHERE due_at <= ", now.timestamp_millis())
            .bind(" ORDER BY due_at LIMIT ", i64::from(limit))
            .all(|row| Ok(row.try_get_by_index::<Uuid>(0)?))
            .await?;
        if due.is_empty() {
            return Ok(Vec::new());
        }
        let read = |row: &QueryResult| {
            let (tenant, person, sealed, confirmed_at) =
                row.try_get_many_by_index::<(Uuid, Uuid, Option<Vec<u8>>, i64)>()?;
            let (tenant, person) = (tenant.into(), person.into());
            let refresh_token = sealed.map(|sealed| open(key, token_place(tenant, person), &sealed)).transpose()?;
            Ok(ProviderSession { tenant, person, refresh_token, confirmed_at: time(confirmed_at)?, due_at: retry_at })
        };
        Sql::new(&self.0.connections.writer, "UPDATE provider_session")
            .bind(" SET due_at = ", retry_at.timestamp_millis())
            .list(" WHERE person_id IN ", due)
            .bind(" AND due_at <= ", now.timestamp_millis())
            .push(" RETURNING tenant_id, person_id, sealed_refresh_token, confirmed_at")
            .all(read)
            .await
    }
}

fn secret_place(tenant: TenantId) -> Place {
    Place { tenant, row: tenant.into(), purpose: Purpose::SignInClient }
}

fn token_place(tenant: TenantId, person: PersonId) -> Place {
    Place { tenant, row: person.into(), purpose: Purpose::ProviderRefreshToken }
}

fn sealed_token(key: &MasterKey, session: &ProviderSession) -> Option<Vec<u8>> {
    let place = token_place(session.tenant, session.person);
    session.refresh_token.as_ref().map(|token| key.seal(place, token.expose_secret().as_bytes()))
}

fn open(key: &MasterKey, place: Place, sealed: &[u8]) -> Result<SecretString, StoreError> {
    let opened = key.open(place, sealed).map_err(StoreError::corrupt)?;
    Ok(str::from_utf8(opened.expose_secret()).map_err(StoreError::corrupt)?.into())
}
