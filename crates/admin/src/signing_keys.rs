//! The keys with which a tenant signs its cards and its agents' requests.

use postern_aauth::Keyring;
use postern_domain::{SigningKey, Timestamp};
use serde::Serialize;
use utoipa::ToSchema;
use uuid::Uuid;

use crate::{Admin, Error, Page, PageRequest, TenantAdmin};

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct SigningKeyView {
    pub kid: Uuid,
    /// One key signs at a time. The others are about to, or are published for the sake of what they signed.
    pub signing: bool,
    #[schema(value_type = String, format = DateTime)]
    pub created_at: Timestamp,
}

impl Admin {
    pub async fn signing_keys(&self, admin: &TenantAdmin, page: &PageRequest) -> Result<Page<SigningKeyView>, Error> {
        let keys = self.directory.signing_keys(admin.tenant.id).await?;
        if keys.is_empty() {
            return Err(Error::NotFound("tenant"));
        }
        let current = Keyring::new(&keys, self.clock.now()).kid();
        Ok(page.cursor()?.cut(keys, |key| key.id).map(|key| view(&key, key.id == current)))
    }

    pub async fn rotate_signing_key(&self, admin: &TenantAdmin) -> Result<SigningKeyView, Error> {
        Ok(view(&self.directory.rotate_signing_key(admin.tenant.id, &admin.actor).await?, false))
    }
}

fn view(key: &SigningKey, signing: bool) -> SigningKeyView {
    SigningKeyView { kid: key.id, signing, created_at: key.created_at }
}
