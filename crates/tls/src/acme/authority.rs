//! The configured authority, and the one account that all replicas have there.

use instant_acme::{Account, NewAccount};
use postern_directory::Directory;
use postern_domain::PublicUrl;
use postern_egress::{Egress, EgressConfig};
use postern_store::{Store, StoreError};
use secrecy::ExposeSecret;

use super::{host_name, order::OrderError, transport::AcmeTransport};
use crate::{AcmeConfig, ConfigError};

/// A client of one certificate authority.
pub(crate) struct Authority {
    /// Its directory's.
    pub(super) url: String,
    contact: Vec<String>,
    transport: AcmeTransport,
}

impl Authority {
    pub fn new(
        config: &AcmeConfig,
        egress: &EgressConfig,
        public_url: Option<&PublicUrl>,
    ) -> Result<Self, ConfigError> {
        let host = public_url.and_then(host_name).ok_or(ConfigError::NoHostName)?;
        // A private authority may well certify `localhost`.
        if !host.contains('.') && config.directory == AcmeConfig::default().directory {
            return Err(ConfigError::NoHostName);
        }
        let ca_file = config.ca_file.clone().or(egress.ca_file.clone());
        let egress = Egress::new(EgressConfig { ca_file, ..egress.clone() }).map_err(|error| match error {
            postern_egress::ConfigError::CaFile(cause) if config.ca_file.is_some() => ConfigError::CaFile(cause),
            other => ConfigError::Egress(other),
        })?;
        Ok(Self {
            url: config.directory.to_string(),
            contact: config.contact.iter().map(|address| format!("mailto:{address}")).collect(),
            transport: AcmeTransport::new(config.directory.clone(), egress).map_err(ConfigError::Directory)?,
        })
    }

    /// The stored account, or else a new one.
    pub(super) async fn account(&self, store: &Store, directory: &Directory) -> Result<Account, OrderError> {
        let (builder, key) = (Account::builder_with_http(Box::new(self.transport.clone())), directory.master_key());
        if let Some(stored) = store.acme_account(&self.url, key).await? {
            let credentials = serde_json::from_slice(stored.expose_secret()).map_err(StoreError::corrupt)?;
            return Ok(builder.from_credentials(credentials).await?);
        }
        let contact = self.contact();
        let new = NewAccount { contact: &contact, terms_of_service_agreed: true, only_return_existing: false };
        let (account, credentials) = builder.create(&new, self.url.clone(), None).await?;
        let credentials = serde_json::to_vec(&credentials).map_err(StoreError::corrupt)?;
        store.add_acme_account(directory.default_tenant().id, &self.url, &credentials, key).await?;
        Ok(account)
    }

    /// Tells the authority the account's contact again. The setting may have changed since the account was made. No
    /// order depends on this.
    pub(super) async fn restate_contact(&self, account: &Account) {
        if !self.contact.is_empty()
            && let Err(error) = account.update_contacts(&self.contact()).await
        {
            tracing::warn!(%error, "the certificate authority did not take tls.acme.contact");
        }
    }

    fn contact(&self) -> Vec<&str> {
        self.contact.iter().map(String::as_str).collect()
    }
}
