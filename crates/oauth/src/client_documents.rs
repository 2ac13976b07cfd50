//! Client ID metadata documents: a client whose id is a URL describes itself there.

use std::{sync::Arc, time::Duration};

use axum::http::{HeaderValue, StatusCode, header::ACCEPT};
use postern_directory::ClientTerms;
use postern_domain::{Clock, Timestamp};
use postern_egress::{Client, EgressRequest};
use quick_cache::sync::Cache;
use url::Url;

use crate::registration::ClientMetadata;

const MAX_URL_BYTES: usize = 1_000;
const MAX_DOCUMENT_BYTES: usize = 16 * 1024;
const MAX_DOCUMENTS: usize = 1_000;
const TIMEOUT: Duration = Duration::from_secs(5);
/// About as long as a person takes to consent.
const DOCUMENT_LIFE: Duration = Duration::from_secs(300);

/// Fetches and caches clients' metadata documents.
#[derive(Clone)]
pub(crate) struct ClientDocuments {
    http: Client,
    /// With the time until which each holds.
    known: Arc<Cache<Url, (Timestamp, Arc<ClientTerms>)>>,
    clock: Clock,
}

/// The id as a URL, if it is `https`, has a path, and is in the one spelling that parsing leaves.
pub(crate) fn document_url(client_id: &str) -> Option<Url> {
    Url::parse(client_id).ok().filter(|url| {
        (url.scheme(), url.as_str()) == ("https", client_id)
            && client_id.len() <= MAX_URL_BYTES
            && url.path() != "/"
            && (url.username(), url.password(), url.fragment()) == ("", None, None)
    })
}

impl ClientDocuments {
    pub fn new(http: Client, clock: Clock) -> Self {
        Self { http, known: Cache::new(MAX_DOCUMENTS).into(), clock }
    }

    /// The error says what is wrong with the document.
    pub async fn read(&self, url: &Url) -> Result<Arc<ClientTerms>, String> {
        if let Some((_, terms)) = self.known.get(url).filter(|(until, _)| self.clock.now() < *until) {
            return Ok(terms);
        }
        let mut request = EgressRequest { timeout: TIMEOUT, ..EgressRequest::get(url.clone()) };
        request.headers.insert(ACCEPT, HeaderValue::from_static("application/json"));
        let response = self.http.send(request).await.map_err(|cause| cause.to_string())?;
        if response.status() != StatusCode::OK {
            return Err(format!("the answer was {}", response.status()));
        }
        let body = response.read_at_most(MAX_DOCUMENT_BYTES).await.map_err(|cause| cause.to_string())?;
        let client: ClientMetadata = serde_json::from_slice(&body).map_err(|_| "it is not the JSON expected")?;
        if client.client_id.as_deref() != Some(url.as_str()) {
            return Err("its `client_id` is not its own URL".into());
        }
        if client.token_endpoint_auth_method.as_ref().is_some_and(|method| method.starts_with("client_secret")) {
            return Err("it asks for a shared secret, which such a client cannot have".into());
        }
        let terms = Arc::new(ClientTerms { name: client.name(), redirect_uris: client.redirect_uris });
        self.known.insert(url.clone(), (self.clock.now() + DOCUMENT_LIFE, terms.clone()));
        Ok(terms)
    }
}
