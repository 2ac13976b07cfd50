//! Asks another organisation which agents it has. Nothing that it names is fetched or stored.

mod reading;

use std::sync::Arc;

use http::{HeaderValue, header};
use postern_domain::{AgentName, Remote, RemoteAuth, Tenant};
use postern_egress::{EgressError, EgressRequest, Response};
use postern_protocol::ai_catalog::{AI_CATALOG_PATHS, MAX_ENTRIES};
use serde_json::json;
use url::Url;
use uuid::Uuid;

pub use self::reading::{Offer, Offers};
use crate::{
    Blocked, Outbound,
    fault::{FaultKind, RemoteFault},
    known_remote::KnownRemote,
    link::{Link, Signing},
};

/// Of a catalog, and of a page of search results.
const MAX_DOCUMENT_BYTES: usize = 4 * 1024 * 1024;
const MAX_REDIRECTS: usize = 3;
const SEARCH_PATH: &str = "/a2a/v1/agents/search";
const HITS_PER_PAGE: usize = 200;
const JSON: HeaderValue = HeaderValue::from_static("application/json");

/// Another organisation's host.
pub struct Partner {
    /// To the host's public URL.
    link: Link,
    /// Where its catalog may be, in the order of trying.
    catalogs: Vec<Url>,
}

impl Outbound {
    /// Prepares to ask a partner for its agents. `url` is the partner's public URL, or that of its catalog. Searches
    /// are signed as `agent`.
    pub async fn partner(&self, tenant: &Tenant, url: Url, agent: Option<&AgentName>) -> Result<Partner, Blocked> {
        self.0.modules.a2a(tenant).map_err(Blocked::Off)?;
        let is_catalog = url.path().ends_with(".json");
        let mut base = url.clone();
        base.set_query(None);
        if is_catalog {
            base.set_path(url.path().split_once("/.well-known/").map_or("", |(prefix, _)| prefix));
        }
        let catalogs = if is_catalog { vec![url] } else { AI_CATALOG_PATHS.map(|path| below(&base, path)).into() };

        let (auth, options) = (agent.map_or(RemoteAuth::None, |_| RemoteAuth::Aauth), Default::default());
        let remote = Remote { url: base, card_url: None, auth, options, card: None, profile: None };
        let mut link = Link::new(self, tenant, Arc::new(KnownRemote::new(remote)));
        link.http.check_resolved(&catalogs[0]).await?;
        if let Some(agent) = agent {
            let identity = self.issuer(tenant)?.identity(agent);
            link.signing = Some(Signing { identity, keys: self.0.directory.signing_keys(tenant.id).await? });
        }
        Ok(Partner { link, catalogs })
    }
}

impl Partner {
    /// What it lists for anyone. An error is fit to show.
    pub async fn listed(&self) -> Result<Offers, String> {
        let mut miss = None::<RemoteFault>;
        for url in &self.catalogs {
            match self.catalog_at(url).await {
                Ok(offers) => return Ok(offers),
                // The host is out of reach, whatever the path.
                Err(fault) if fault.status.is_none() && fault.kind != FaultKind::Garbled => {
                    miss.get_or_insert(fault);
                    break;
                }
                // A document that is there, but unusable, says more than one that is missing.
                Err(fault) if miss.as_ref().is_none_or(RemoteFault::is_wrong_path) => miss = Some(fault),
                Err(_) => {}
            }
        }
        let paths = Vec::from_iter(self.catalogs.iter().map(Url::path)).join(" or ");
        Err(format!("no catalog could be read at {paths}: {}", miss.map(|fault| fault.reason).unwrap_or_default()))
    }

    /// What the signing agent may call there, best first, if the partner runs Postern. An error is fit to show.
    pub async fn search(&self, query: Option<&str>) -> Result<Offers, String> {
        let (mut offers, mut page_token) = (Offers::default(), None);
        for _ in 0..MAX_ENTRIES / HITS_PER_PAGE {
            let page = self.add_page(&mut offers, query, page_token).await;
            page_token = page.map_err(|fault| format!("the signed search failed: {fault}"))?;
            if page_token.is_none() {
                break;
            }
        }
        offers.has_more |= page_token.is_some();
        Ok(offers)
    }

    async fn catalog_at(&self, url: &Url) -> Result<Offers, RemoteFault> {
        let (mut url, mut redirects) = (url.clone(), 0);
        loop {
            let mut request = EgressRequest::get(url.clone());
            request
                .headers
                .insert(header::ACCEPT, HeaderValue::from_static("application/ai-catalog+json, application/json"));
            let response = self.link.http.send(request).await?;
            let location = response.header(header::LOCATION).filter(|_| response.status().is_redirection());
            match location.and_then(|location| url.join(location).ok()) {
                Some(next) if redirects < MAX_REDIRECTS => (url, redirects) = (next, redirects + 1),
                Some(_) => return Err(unusable(format!("it redirects more than {MAX_REDIRECTS} times"))),
                None => return reading::catalog(&self.body(response).await?, &url).map_err(unusable),
            }
        }
    }

    /// Returns the next page's token.
    async fn add_page(
        &self,
        offers: &mut Offers,
        query: Option<&str>,
        token: Option<String>,
    ) -> Result<Option<String>, RemoteFault> {
        let url = below(&self.link.known.remote.url, SEARCH_PATH);
        // Without the nonce, the same search within a second would be refused as a replay.
        let body = json!({"query": query, "page_size": HITS_PER_PAGE, "page_token": token, "nonce": Uuid::new_v4()});
        let mut request = EgressRequest::post(url.clone(), body.to_string());
        request.headers.insert(header::CONTENT_TYPE, JSON);
        self.link.authorize(&mut request, None)?;
        let body = self.body(self.link.http.send(request).await?).await?;
        reading::add_search_page(offers, &body, &url).map_err(unusable)
    }

    async fn body(&self, response: Response) -> Result<Vec<u8>, RemoteFault> {
        if !response.status().is_success() {
            return Err(self.link.refusal(&self.link.known.route, response, None).await);
        }
        response.read_at_most(MAX_DOCUMENT_BYTES).await.map_err(|error| match error {
            EgressError::TooLarge(_) => unusable(format!("it is too large: the limit is {MAX_DOCUMENT_BYTES} bytes")),
            other => other.into(),
        })
    }
}

fn unusable(reason: String) -> RemoteFault {
    RemoteFault::new(FaultKind::Garbled, reason)
}

fn below(base: &Url, path: &str) -> Url {
    let mut url = base.clone();
    url.set_path(&format!("{}{path}", base.path().trim_end_matches('/')));
    url
}
