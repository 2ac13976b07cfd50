//! Where a webhook's notifications go, and with what credentials.

use std::time::Duration;

use http::{
    HeaderMap, HeaderValue,
    header::{AUTHORIZATION, CONTENT_TYPE},
};
use postern_domain::{MasterKey, Place, Purpose};
use postern_egress::EgressRequest;
use postern_protocol::{PushConfig, Version};
use postern_store::{
    StoreError,
    ledger::{TaskRef, Webhook},
};
use secrecy::ExposeSecret;
use serde::{Deserialize, Serialize};
use url::Url;

use crate::TaskError;

pub(super) const POST_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_CREDENTIAL_BYTES: usize = 8192;

/// A webhook's config and generation. It is stored sealed, since a URL is often as secret as a token.
#[derive(Serialize, Deserialize)]
pub(super) struct WebhookDestination {
    pub config: PushConfig,
    pub version: Version,
}

impl WebhookDestination {
    pub fn seal(&self, task: TaskRef, master_key: &MasterKey) -> Vec<u8> {
        master_key.seal(place(task), &serde_json::to_vec(self).expect("a push config always serialises"))
    }

    pub fn of(webhook: &Webhook, master_key: &MasterKey) -> Result<Self, StoreError> {
        let plain = master_key.open(place(webhook.task), &webhook.sealed_config).map_err(StoreError::corrupt)?;
        serde_json::from_slice(plain.expose_secret()).map_err(StoreError::corrupt)
    }

    pub fn origin(&self) -> Option<url::Origin> {
        url_of(&self.config).ok().map(|url| url.origin())
    }

    pub fn request(&self, body: Vec<u8>) -> Result<EgressRequest, TaskError> {
        let mut headers = credential_headers(&self.config)?;
        let media_type = if self.version == Version::V1 { "application/a2a+json" } else { "application/json" };
        headers.insert(CONTENT_TYPE, HeaderValue::from_static(media_type));
        Ok(EgressRequest { headers, timeout: POST_TIMEOUT, ..EgressRequest::post(url_of(&self.config)?, body) })
    }
}

fn place(task: TaskRef) -> Place {
    Place { tenant: task.tenant, row: task.id.into(), purpose: Purpose::Webhook }
}

pub(super) fn url_of(config: &PushConfig) -> Result<Url, TaskError> {
    Url::parse(&config.url).map_err(|error| TaskError::invalid("url", error))
}

pub(super) fn credential_headers(config: &PushConfig) -> Result<HeaderMap, TaskError> {
    let header = |field, value: &str| {
        let value = HeaderValue::from_str(value).ok().filter(|value| value.len() <= MAX_CREDENTIAL_BYTES);
        let problem = || format!("must fit an HTTP header: one line of at most {MAX_CREDENTIAL_BYTES} bytes");
        let mut value = value.ok_or_else(|| TaskError::invalid(field, problem()))?;
        value.set_sensitive(true);
        Ok::<_, TaskError>(value)
    };
    let mut headers = HeaderMap::new();
    if let Some(token) = &config.token {
        // The Python and JavaScript SDKs read the first, the Rust SDK the second.
        for name in ["x-a2a-notification-token", "a2a-notification-token"] {
            headers.insert(name, header("token", token)?);
        }
    }
    if let Some(authentication) = &config.authentication
        && let Some(credentials) = &authentication.credentials
    {
        headers.insert(AUTHORIZATION, header("authentication", &format!("{} {credentials}", authentication.scheme))?);
    }
    Ok(headers)
}
