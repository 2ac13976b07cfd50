//! OAuth codes and tokens, known by their digests. Issuing one is no edit.

use postern_domain::{GrantId, Resource, TenantId, Timestamp};
use sea_orm::{DatabaseTransaction, QueryResult, Value};
use uuid::Uuid;

use super::columns::{optional_time, time};
use crate::{Store, StoreError, TenantStore, sql::Sql};

/// Whether a stored token is a code, an access token or a refresh token.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TokenKind {
    Code,
    Access,
    Refresh,
}

/// An OAuth code or token, known by its digest.
#[derive(Clone, Debug)]
pub struct StoredToken {
    pub digest: Vec<u8>,
    pub tenant: TenantId,
    pub grant: GrantId,
    pub kind: TokenKind,
    pub resource: Resource,
    /// Of a code, as its request gave it.
    pub redirect_uri: Option<String>,
    /// Of a code: PKCE's, by the method S256.
    pub challenge: Option<String>,
    /// When it, or a refresh token issued beside it, was first exchanged.
    pub used_at: Option<Timestamp>,
    pub expires_at: Timestamp,
}

impl TokenKind {
    const ALL: [Self; 3] = [Self::Code, Self::Access, Self::Refresh];

    fn as_str(self) -> &'static str {
        match self {
            Self::Code => "code",
            Self::Access => "access",
            Self::Refresh => "refresh",
        }
    }
}

impl Store {
    /// Finds a token of any tenant, even if it has expired.
    pub async fn find_oauth_token(&self, digest: &[u8]) -> Result<Option<StoredToken>, StoreError> {
        let select = "SELECT digest, tenant_id, grant_id, kind, resource, redirect_uri, challenge, used_at, \
            expires_at FROM oauth_token";
        Sql::new(self.reader(), select).bind(" WHERE digest = ", digest).first(read).await
    }
}

impl TenantStore {
    /// Stores `issued` in return for `spent`, which is then kept until `forget_at`. False, with nothing stored, if the
    /// grant has ended or `spent` had been used by `reusable_since`.
    pub async fn exchange_oauth_token(
        &self,
        spent: &StoredToken,
        issued: &[StoredToken],
        now: Timestamp,
        reusable_since: Option<Timestamp>,
        forget_at: Timestamp,
    ) -> Result<bool, StoreError> {
        let (transaction, grant) = (self.begin().await?, Uuid::from(spent.grant));
        // First, so that the exchanges of one grant take turns.
        let renewed = Sql::new(&transaction, "UPDATE oauth_grant")
            .bind(" SET renewed_at = ", now.timestamp_millis())
            .bind_some(", expires_at = ", issued.iter().map(|token| token.expires_at.timestamp_millis()).max())
            .bind(" WHERE id = ", grant)
            .bind(" AND tenant_id = ", Uuid::from(self.tenant));
        if renewed.execute().await? == 0 {
            return Ok(false);
        }
        let used_at = Sql::new(&transaction, "SELECT used_at FROM oauth_token")
            .bind(" WHERE digest = ", spent.digest.as_slice())
            .first(|row| optional_time(row.try_get_by_index(0)?));
        match used_at.await? {
            // Those issued in parallel with it are spent too, or a thief could keep a line of their own going.
            Some(None) => {
                Sql::new(&transaction, "UPDATE oauth_token")
                    .bind(" SET used_at = ", now.timestamp_millis())
                    .bind(", expires_at = ", forget_at.timestamp_millis())
                    .bind(" WHERE used_at IS NULL AND grant_id = ", grant)
                    .bind(" AND kind = ", spent.kind.as_str())
                    .execute()
                    .await?;
            }
            Some(Some(used_at)) if reusable_since.is_some_and(|since| used_at > since) => {}
            _ => return Ok(false),
        }
        insert(&transaction, issued).await?;
        transaction.commit().await?;
        Ok(true)
    }
}

pub(super) async fn insert(transaction: &DatabaseTransaction, tokens: &[StoredToken]) -> Result<(), StoreError> {
    let row = |token: &StoredToken| -> [Value; 8] {
        [
            token.digest.clone().into(),
            Uuid::from(token.tenant).into(),
            Uuid::from(token.grant).into(),
            token.kind.as_str().into(),
            token.resource.0.as_str().into(),
            token.redirect_uri.clone().into(),
            token.challenge.clone().into(),
            token.expires_at.timestamp_millis().into(),
        ]
    };
    let insert = "INSERT INTO oauth_token (digest, tenant_id, grant_id, kind, resource, redirect_uri, challenge, \
        expires_at) VALUES";
    Sql::new(transaction, insert).rows(Vec::from_iter(tokens.iter().map(row))).execute().await.map(drop)
}

fn read(row: &QueryResult) -> Result<StoredToken, StoreError> {
    let kind: String = row.try_get_by("kind")?;
    Ok(StoredToken {
        digest: row.try_get_by("digest")?,
        tenant: row.try_get_by::<Uuid, _>("tenant_id")?.into(),
        grant: row.try_get_by::<Uuid, _>("grant_id")?.into(),
        kind: TokenKind::ALL.into_iter().find(|known| known.as_str() == kind).ok_or(StoreError::corrupt(kind))?,
        resource: Resource(row.try_get_by("resource")?),
        redirect_uri: row.try_get_by("redirect_uri")?,
        challenge: row.try_get_by("challenge")?,
        used_at: optional_time(row.try_get_by("used_at")?)?,
        expires_at: time(row.try_get_by("expires_at")?)?,
    })
}
