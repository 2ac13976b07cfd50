//! A provider's discovery document.

use std::{convert::Infallible, sync::Arc};

use chrono::TimeDelta;
use postern_domain::{Tenant, Timestamp};
use postern_egress::EgressRequest;
use serde::Deserialize;
use url::Url;

use crate::{ProviderFault, Providers, exchange::fetch_json};

pub(crate) const METADATA_PATH: &str = "/.well-known/openid-configuration";
/// Short, so that a provider that is down is noticed here, and not by the browser that is sent to it.
const METADATA_LIFE: TimeDelta = TimeDelta::seconds(10);

/// Anyone can start a sign-in, and must not be able to flood a provider that is unwell.
const FAULT_LIFE: TimeDelta = TimeDelta::seconds(2);

pub(crate) struct CachedMetadata {
    outcome: Result<Arc<Metadata>, ProviderFault>,
    holds_until: Timestamp,
}

#[derive(Deserialize)]
pub(crate) struct Metadata {
    issuer: String,
    pub authorization_endpoint: Url,
    pub token_endpoint: Url,
    pub userinfo_endpoint: Option<Url>,
    #[serde(default)]
    pub scopes_supported: Vec<String>,
    #[serde(default)]
    pub authorization_response_iss_parameter_supported: bool,
}

impl Providers {
    pub(crate) async fn metadata(&self, tenant: &Tenant, issuer: &str) -> Result<Arc<Metadata>, ProviderFault> {
        let provider = (tenant.id, issuer.to_owned());
        let Ok(slot) = self.metadata.get_or_insert_with(&provider, || Ok::<_, Infallible>(Arc::default()));
        let mut last = slot.lock().await;
        if let Some(fetched) = last.as_ref().filter(|fetched| self.clock.now() < fetched.holds_until) {
            return fetched.outcome.clone();
        }
        let outcome = self.fetch_metadata(tenant, issuer).await;
        let holds_until = self.clock.now() + if outcome.is_ok() { METADATA_LIFE } else { FAULT_LIFE };
        *last = Some(CachedMetadata { outcome: outcome.clone(), holds_until });
        outcome
    }

    pub(crate) async fn fetch_metadata(&self, tenant: &Tenant, issuer: &str) -> Result<Arc<Metadata>, ProviderFault> {
        let unusable = |problem: String| ProviderFault::Unusable(format!("its metadata {problem}"));
        let url = format!("{}{METADATA_PATH}", issuer.trim_end_matches('/'));
        let url = url.parse().map_err(|cause| unusable(format!("has no URL: {cause}")))?;
        let (status, document) = fetch_json(&self.client(tenant), EgressRequest::get(url)).await?;
        if !status.is_success() {
            return Err(unusable(format!("is not at {METADATA_PATH} below the issuer: the answer was {status}")));
        }
        let metadata = Metadata::deserialize(document).map_err(|cause| unusable(format!("is incomplete: {cause}")))?;
        if metadata.issuer != issuer {
            return Err(unusable(format!("names another issuer, {:.200}", metadata.issuer)));
        }
        // Browsers are sent there, so the address guard never sees it.
        if !matches!(metadata.authorization_endpoint.scheme(), "http" | "https") {
            return Err(unusable("has an `authorization_endpoint` that is no web address".into()));
        }
        Ok(Arc::new(metadata))
    }
}
