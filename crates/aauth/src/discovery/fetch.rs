//! From an issuer's name to its metadata, and from there to its keys.

use std::time::Duration;

use chrono::TimeDelta;
use http::header::CACHE_CONTROL;
use postern_domain::Timestamp;
use postern_egress::{Client, EgressRequest};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;
use url::Url;

use super::{DiscoveryError, LONGEST_USE};

const MAX_DOCUMENT_BYTES: usize = 64 * 1024;
const MAX_KEYS: usize = 20;
const TIMEOUT: Duration = Duration::from_secs(4);
const DEFAULT_MAX_AGE: TimeDelta = TimeDelta::minutes(5);

/// Where an issuer's keys are, and how to read them.
pub struct Publisher<Key> {
    pub client: Client,
    pub issuer: String,
    pub metadata_path: &'static str,
    pub key_host: KeyHost,
    /// `None` skips a key, so that one of an unknown kind does not spoil its neighbours.
    pub read_key: fn(&Value) -> Option<Key>,
}

/// Where the metadata's `jwks_uri` may lead.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum KeyHost {
    Issuer,
    Any,
}

pub(super) struct KeySet<Key> {
    keys: Vec<(Option<String>, Key)>,
    pub fetched_at: Timestamp,
    pub max_age: TimeDelta,
}

#[derive(Deserialize)]
struct Metadata {
    issuer: Option<String>,
    jwks_uri: Option<Url>,
}

#[derive(Deserialize)]
struct Jwks {
    keys: Vec<Value>,
}

impl<Key> KeySet<Key> {
    pub fn is_empty(&self) -> bool {
        self.keys.is_empty()
    }

    /// Finds the key that a token names. A token may leave out `kid` only while there is one key to mean.
    pub fn find(&self, kid: Option<&str>) -> Option<&Key> {
        match (kid, self.keys.as_slice()) {
            (None, [(_, only)]) => Some(only),
            (None, _) => None,
            (Some(_), keys) => keys.iter().find(|(id, _)| id.as_deref() == kid).map(|(_, key)| key),
        }
    }
}

impl<Key> Publisher<Key> {
    pub(super) async fn fetch(&self, now: Timestamp) -> Result<KeySet<Key>, DiscoveryError> {
        let metadata_url = format!("{}{}", self.issuer.trim_end_matches('/'), self.metadata_path);
        let metadata_url = Url::parse(&metadata_url).map_err(|error| unavailable("metadata", error))?;
        let origin = metadata_url.origin();
        let (metadata, _): (Metadata, _) = self.get("metadata", metadata_url).await?;
        if metadata.issuer.ok_or(DiscoveryError::IssuerMissing)? != self.issuer {
            return Err(DiscoveryError::IssuerMismatch);
        }
        let keys_url = metadata.jwks_uri.filter(|url| self.key_host == KeyHost::Any || url.origin() == origin);

        let (jwks, max_age): (Jwks, _) = self.get("keys", keys_url.ok_or(DiscoveryError::BadKeyUrl)?).await?;
        let keys =
            jwks.keys.iter().filter_map(|jwk| Some((jwk["kid"].as_str().map(Into::into), (self.read_key)(jwk)?)));
        Ok(KeySet { keys: keys.take(MAX_KEYS).collect(), fetched_at: now, max_age })
    }

    /// The document, and how long it stays fresh.
    async fn get<T: DeserializeOwned>(&self, name: &'static str, url: Url) -> Result<(T, TimeDelta), DiscoveryError> {
        let request = EgressRequest { timeout: TIMEOUT, ..EgressRequest::get(url) };
        let response = self.client.send(request).await.map_err(|error| unavailable(name, error))?;
        if !response.status().is_success() {
            return Err(unavailable(name, format!("the answer was {}", response.status())));
        }
        let max_age = max_age(response.header(CACHE_CONTROL).unwrap_or_default());
        let body = response.read_at_most(MAX_DOCUMENT_BYTES).await.map_err(|error| unavailable(name, error))?;
        let document = serde_json::from_slice(&body).map_err(|_| unavailable(name, "it is not the JSON expected"))?;
        Ok((document, max_age))
    }
}

fn max_age(cache_control: &str) -> TimeDelta {
    let cache_control = cache_control.to_ascii_lowercase();
    let limits = cache_control.split(',').filter_map(|directive| match directive.trim() {
        "no-store" | "no-cache" => Some(0),
        directive => directive.strip_prefix("max-age=")?.parse::<u32>().ok(),
    });
    limits.min().map_or(DEFAULT_MAX_AGE, |seconds| TimeDelta::seconds(seconds.into()).min(LONGEST_USE))
}

fn unavailable(document: &'static str, reason: impl ToString) -> DiscoveryError {
    DiscoveryError::Unavailable { document, reason: reason.to_string() }
}

#[cfg(test)]
mod tests {
    use super::max_age;

    #[test]
    fn cache_headers_are_honoured_up_to_a_day() {
        let cases = [("", 300), ("public, Max-Age=90", 90), ("max-age=90, no-store", 0), ("max-age=999999", 86_400)];
        for (header, seconds) in cases {
            assert_eq!(max_age(header).num_seconds(), seconds, "{header}");
        }
    }
}
