//! Opening the directory: the first start makes the default tenant, and every start brings it in line with the
//! configuration. It is one edit, so replicas that start together take turns.

use std::sync::Arc;

use ipnet::IpNet;
use postern_domain::{Actor, Clock, Email, MasterKey, PublicUrl, Tenant};
use postern_store::{Store, directory::Installation};
use secrecy::{ExposeSecret, SecretString};

use crate::{
    ChangeError, Directory, DirectoryState, StartError, TenantSpec, cache::Caches, change::AuditedEdit,
    journal::Journal, tenant_registry::TenantRegistry, token,
};

const MIN_ADMIN_TOKEN_LENGTH: usize = 32;

/// What the configuration says about the default tenant.
#[derive(Debug)]
pub struct Bootstrap {
    pub public_url: PublicUrl,
    pub allow_networks: Vec<IpNet>,
    /// Used by the first start only.
    pub admin_email: Email,
    /// The operator's manage token. A new value replaces the one before it.
    pub admin_token: Option<SecretString>,
}

impl Bootstrap {
    /// Whether the database already is as this start would leave it.
    fn is_in_effect(&self, default: &Tenant, installation: &Installation, master_key: &MasterKey) -> bool {
        let Installation { master_key_ids: Some(ids), admin_token_digest: Some(digest) } = installation else {
            return false;
        };
        (&default.public_url, &default.allow_networks) == (&self.public_url, &self.allow_networks)
            && master_key.covers(ids)
            && master_key.join(ids) == *ids
            && self.admin_token.as_ref().is_none_or(|token| token::digest(token.expose_secret())[..] == digest[..])
    }
}

impl Directory {
    /// Opens the directory for a server that is starting. Also returns the operator's manage token if this is the first
    /// start and none was given.
    pub async fn open(
        store: Store,
        master_key: MasterKey,
        clock: Clock,
        bootstrap: Bootstrap,
    ) -> Result<(Self, Option<SecretString>), StartError> {
        let given_token = bootstrap.admin_token.as_ref().map(|token| token::digest(token.expose_secret()));
        let (default, generated_token) = match store.last_start().await? {
            // Nothing is written, so a server starts on a full disk, and other replicas keep their caches.
            Some((default, installation)) if bootstrap.is_in_effect(&default, &installation, &master_key) => {
                (default, None)
            }
            _ => {
                let edit = store.edit_default_tenant(&master_key).await?;
                let change = AuditedEdit { edit, actor: &Actor::default(), now: clock.now() };
                let generated_token = change.bootstrap(&master_key, bootstrap).await?;
                (change.edit.commit().await?.ok_or(ChangeError::NotFound("tenant"))?, generated_token)
            }
        };
        let directory = Self::around(default, store, master_key, clock).await?;
        if let Some(digest) = given_token
            && directory.find_credential(digest).await?.is_none()
        {
            tracing::warn!("admin_token has been revoked; configure another, or run `postern recover-admin`");
        }
        Ok((directory, generated_token))
    }

    /// Opens the directory as the last start left it, for a command that works beside the server.
    pub async fn attach(store: Store, master_key: MasterKey, clock: Clock) -> Result<Self, StartError> {
        let edit = store.edit_default_tenant(&master_key).await?;
        require_keys(&edit.installation().await?, &master_key)?;
        let default = edit.records().tenant().await?.ok_or(ChangeError::NotFound("tenant"))?;
        drop(edit);
        Self::around(default, store, master_key, clock).await
    }

    async fn around(default: Tenant, store: Store, master_key: MasterKey, clock: Clock) -> Result<Self, StartError> {
        let (registry, caches, journal) = (TenantRegistry::new(default), Caches::new(), Journal::new());
        let directory =
            Self { inner: Arc::new(DirectoryState { store, master_key, clock, registry, caches, journal }) };
        directory.catch_up().await?;
        Ok(directory)
    }
}

pub fn check_admin_token(token: &SecretString) -> Result<(), StartError> {
    let text = token.expose_secret();
    let fits_a_header = text.trim() == text && text.bytes().all(|byte| (b' '..=b'~').contains(&byte));
    if text.len() < MIN_ADMIN_TOKEN_LENGTH || !fits_a_header {
        return Err(StartError::WeakAdminToken(MIN_ADMIN_TOKEN_LENGTH));
    }
    Ok(())
}

fn require_keys(installation: &Installation, master_key: &MasterKey) -> Result<(), StartError> {
    match installation.master_key_ids.as_deref() {
        Some(ids) if !master_key.covers(ids) && ids.len() > master_key.id().len() => Err(StartError::MidRotation),
        Some(ids) if !master_key.covers(ids) => Err(StartError::WrongMasterKey),
        _ => Ok(()),
    }
}

impl AuditedEdit<'_> {
    async fn bootstrap(&self, master_key: &MasterKey, given: Bootstrap) -> Result<Option<SecretString>, StartError> {
        let installation = self.edit.installation().await?;
        require_keys(&installation, master_key)?;
        let master_key_ids = Some(master_key.join(&installation.master_key_ids.unwrap_or_default()));
        let mut admin_token_digest = installation.admin_token_digest;

        let spec = TenantSpec { public_url: given.public_url, allow_networks: given.allow_networks };
        match self.records().tenant().await? {
            Some(tenant) if TenantSpec::of(&tenant) == spec => {}
            Some(tenant) => _ = self.respecify_tenant(&tenant, spec).await?,
            None => {
                let name = Tenant::DEFAULT_NAME.parse().map_err(ChangeError::Invalid)?;
                self.add_tenant(name, spec, given.admin_email).await?;
            }
        }

        let digest_of = |token: &SecretString| token::digest(token.expose_secret()).to_vec();
        let mut generated = None;
        match given.admin_token {
            Some(token) if admin_token_digest != Some(digest_of(&token)) => {
                let replaced = admin_token_digest.replace(digest_of(&token));
                self.install_admin_token(token, replaced).await?;
            }
            None if admin_token_digest.is_none() => {
                generated = Some(self.issue_admin_token(self.operator().await?, None).await?);
                admin_token_digest = generated.as_ref().map(digest_of);
            }
            Some(_) | None => {}
        }

        self.edit.save_installation(Installation { master_key_ids, admin_token_digest }).await?;
        Ok(generated)
    }

    async fn install_admin_token(&self, token: SecretString, replaced: Option<Vec<u8>>) -> Result<(), StartError> {
        check_admin_token(&token)?;
        // The second is for a token that was made through the API and then put in the configuration.
        for digest in replaced.into_iter().chain([token::digest(token.expose_secret()).to_vec()]) {
            self.edit.delete_key_by_digest(&digest).await?;
        }
        self.issue_admin_token(self.operator().await?, Some(token)).await?;
        Ok(())
    }

    pub async fn operator(&self) -> Result<Email, ChangeError> {
        Ok(self.records().operator().await?.ok_or(ChangeError::NotFound("operator"))?.email)
    }
}
