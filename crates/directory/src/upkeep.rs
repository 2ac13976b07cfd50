//! What is done from the server's own shell, by whoever holds its database and master key.

use postern_domain::{Actor, Email, Holder, Scope};
use postern_store::directory::Installation;
use secrecy::SecretString;
use serde_json::{Value, json};

use crate::{
    ChangeError, Directory, KeyTerms,
    audit::{AuditEvent, Audited},
    change::AuditedEdit,
};

impl Directory {
    /// The operator, and a new manage token of theirs. It only adds a key, and what is missing is never cached, so a
    /// running server takes it at once.
    pub async fn recover_operator(&self) -> Result<(Email, SecretString), ChangeError> {
        let actor = Actor::default();
        let change = self.begin(self.default_tenant().id, &actor).await?;
        let operator = change.operator().await?;
        let terms = KeyTerms { label: Some("recovered admin token".into()), expires_at: None };
        let (_, token) = change.issue_key(Holder::Person(operator.clone()), Scope::Manage, terms, None).await?;
        self.commit(change).await?;
        Ok((operator, token))
    }

    /// Moves every secret from the spare key to the master key, and returns how many that was. Until it has, the
    /// database asks for both at a start, so it can be interrupted and run again.
    pub async fn rotate_master_key(&self) -> Result<u64, ChangeError> {
        let (tenant, actor, key) = (self.default_tenant().id, Actor::default(), self.master_key());
        let change = self.begin(tenant, &actor).await?;
        change.require_master_keys(|ids| key.join(ids)).await?;
        self.commit(change).await?;

        let secrets = self.inner.store.reseal(key).await?;

        let change = self.begin(tenant, &actor).await?;
        change.require_master_keys(|_| key.id().into()).await?;
        change.audit(AuditEvent::Created(&Rotation { secrets })).await?;
        self.commit(change).await?;
        Ok(secrets)
    }
}

impl AuditedEdit<'_> {
    async fn require_master_keys(&self, alter: impl FnOnce(&[u8]) -> Vec<u8>) -> Result<(), ChangeError> {
        let before = self.edit.installation().await?;
        let master_key_ids = Some(alter(before.master_key_ids.as_deref().unwrap_or_default()));
        Ok(self.edit.save_installation(Installation { master_key_ids, ..before }).await?)
    }
}

struct Rotation {
    secrets: u64,
}

impl Audited for Rotation {
    const KIND: &'static str = "master_key";

    fn target(&self) -> String {
        "master key".into()
    }

    fn values(&self) -> Value {
        json!({"resealed_secrets": self.secrets})
    }
}
