//! Posting to a tenant's `alert_url` what needs a person: at least once, and those of one kind and agent together.

mod message;

use std::time::Duration;

use futures_util::{StreamExt, stream};
use http::{HeaderMap, HeaderValue, header::CONTENT_TYPE};
use postern_directory::Directory;
use postern_domain::{AlertUrl, Clock, Tenant};
use postern_egress::{Egress, EgressRequest};
use postern_store::{Alert, Store, StoreError};
use url::Url;

const POLL: Duration = Duration::from_secs(1);
const ALERTS_PER_READ: u32 = 500;
const POSTS_AT_ONCE: usize = 16;
/// Times the attempts so far. It outlasts a post.
const PAUSE_MS: i64 = 30_000;
/// Some hour and a half, at that pace.
const MAX_ATTEMPTS: i64 = 20;

/// The background job that posts stored alerts.
pub struct Alerts {
    pub store: Store,
    pub directory: Directory,
    pub egress: Egress,
    pub clock: Clock,
}

impl Alerts {
    /// Posts alerts as they fall due. Never returns.
    pub async fn run(self) {
        loop {
            if let Err(error) = self.pass().await {
                tracing::warn!(%error, "alerts could not be read, and will be tried again");
            }
            tokio::time::sleep(POLL).await;
        }
    }

    async fn pass(&self) -> Result<(), StoreError> {
        for tenant in self.directory.tenants().iter().filter(|tenant| tenant.settings.alert_url.is_some()) {
            self.store.tenant(tenant.id).raise_health_alerts(self.clock.now()).await?;
        }
        let mut due = self.store.claim_alerts(self.clock.now(), PAUSE_MS, ALERTS_PER_READ).await?;
        let subject = |alert: &Alert| (alert.tenant, alert.event, alert.is_endpoint, alert.target_name.clone());
        due.sort_by_key(|alert| (subject(alert), alert.id));
        let groups: Vec<_> = due.chunk_by(|one, next| subject(one) == subject(next)).map(<[_]>::to_vec).collect();
        let outcomes: Vec<_> =
            stream::iter(groups).map(|alike| self.deliver(alike)).buffer_unordered(POSTS_AT_ONCE).collect().await;
        outcomes.into_iter().collect()
    }

    async fn deliver(&self, mut alike: Vec<Alert>) -> Result<(), StoreError> {
        let tenant = self.directory.tenant(alike[0].tenant).await?;
        if let Some(tenant) = &tenant
            && let Some(AlertUrl(url)) = &tenant.settings.alert_url
            && let Err(cause) = self.post(tenant, url, &alike).await
        {
            tracing::warn!(tenant = %tenant.name, agent = alike[0].target_name, cause, "an alert was not taken");
            alike.retain(|alert| alert.attempts >= MAX_ATTEMPTS);
        }
        if alike.is_empty() { Ok(()) } else { self.store.delete_alerts(&alike).await }
    }

    async fn post(&self, tenant: &Tenant, url: &Url, alike: &[Alert]) -> Result<(), String> {
        let headers = HeaderMap::from_iter([(CONTENT_TYPE, HeaderValue::from_static("application/json"))]);
        let request =
            EgressRequest { headers, ..EgressRequest::post(url.clone(), message::of(tenant, alike).to_string()) };
        let client = self.egress.registered(tenant.id, &tenant.allow_networks);
        let status = client.send(request).await.map_err(|error| error.to_string())?.status();
        if status.is_success() { Ok(()) } else { Err(format!("it answered {status}")) }
    }
}
