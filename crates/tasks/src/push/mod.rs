//! Push notifications: a caller's webhooks on a task. Postern sends them, so every kind of agent has them.

mod destination;
mod notifications;
mod sender;

use postern_domain::TenantId;
use postern_protocol::{PushConfig, Version};
use postern_store::ledger::NewWebhook;
use uuid::Uuid;

use self::destination::{WebhookDestination, credential_headers, url_of};
pub(crate) use self::sender::WebhookSender;
use crate::{
    Ledger, TaskError, TaskHandle,
    error::check_id,
    live::{Live, Persistence},
    retry::digest,
};

/// Each multiplies what one event makes Postern send.
const MAX_WEBHOOKS: usize = 10;

impl TaskHandle {
    /// Adds a webhook, or replaces the one of the same id, and returns it with its id. If the task has ended, that
    /// is posted.
    pub async fn set_webhook(&self, config: PushConfig, version: Version) -> Result<PushConfig, TaskError> {
        self.live.ledger.check_webhook(self.facts().tenant, &config).await?;
        let webhook = self.live.seal_webhook(config.clone(), version);
        let others = self.live.store().webhooks(self.facts().id).await?;
        if others.iter().filter(|other| other.id != webhook.id).count() >= MAX_WEBHOOKS {
            let problem = format!("a task has at most {MAX_WEBHOOKS} push notification configs; delete one first");
            return Err(TaskError::invalid("id", problem));
        }
        let id = Some(webhook.id.clone());
        let stored = self.live.change(Persistence::Once, move |draft| {
            draft.change.new_webhook = Some(webhook.clone());
            Ok(())
        });
        stored.await?;
        self.live.ledger.0.webhooks_due.notify_one();
        Ok(PushConfig { id, ..config })
    }

    pub async fn webhooks(&self) -> Result<Vec<PushConfig>, TaskError> {
        let stored = self.live.store().webhooks(self.facts().id).await?;
        let master_key = self.live.ledger.0.services.directory.master_key();
        stored.iter().map(|webhook| Ok(WebhookDestination::of(webhook, master_key)?.config)).collect()
    }

    /// Finds one of the task's webhooks. Without an id, which 0.3 allows, the first. So too with the task's id, which
    /// the SDKs give a config without one.
    pub async fn webhook(&self, id: Option<&str>) -> Result<PushConfig, TaskError> {
        let webhooks = self.webhooks().await?;
        let takes_first = id.is_none_or(|id| id == self.facts().id.to_string());
        let named = webhooks.iter().find(|config| config.id.as_deref() == id);
        named.or(webhooks.first().filter(|_| takes_first)).cloned().ok_or(TaskError::WebhookNotFound)
    }

    /// Deletes one of the task's webhooks. Deleting one that is not there is no error.
    pub async fn delete_webhook(&self, id: &str) -> Result<(), TaskError> {
        check_id("id", id)?;
        Ok(self.live.store().delete_webhook(self.facts().id, id).await?)
    }
}

impl Live {
    pub(crate) fn seal_webhook(&self, mut config: PushConfig, version: Version) -> NewWebhook {
        let id = config.id.take().filter(|id| !id.is_empty()).unwrap_or_else(|| match version {
            Version::V1 => Uuid::now_v7().to_string(),
            // Its method is `set`, so doing it twice makes one config.
            Version::V03 => digest(&config.url).to_string(),
        });
        let destination = WebhookDestination { config: PushConfig { id: Some(id.clone()), ..config }, version };
        let master_key = self.ledger.0.services.directory.master_key();
        NewWebhook { id, sealed_config: destination.seal(self.facts.reference(), master_key) }
    }
}

impl Ledger {
    /// Refuses a webhook that could never be delivered to.
    pub(crate) async fn check_webhook(&self, tenant: TenantId, config: &PushConfig) -> Result<(), TaskError> {
        check_id("id", config.id.as_deref().unwrap_or_default())?;
        credential_headers(config)?;
        let client = self.0.services.egress.webhooks(tenant);
        client.check_resolved(&url_of(config)?).await.map_err(|forbidden| TaskError::invalid("url", forbidden))
    }
}
