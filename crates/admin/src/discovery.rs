//! Finding a partner's agents. What is found is only a suggestion: nothing is stored until an admin registers it.

use std::{collections::HashSet, panic::resume_unwind, sync::Arc};

use postern_catalog::{Query, rank_texts};
use postern_domain::{AgentName, Endpoint, EndpointName};
use postern_outbound::{Blocked, Offer, Offers};
use postern_protocol::ai_catalog::MAX_ENTRIES;
use serde::{Deserialize, Serialize};
use tokio::task::spawn_blocking;
use url::Url;
use utoipa::ToSchema;

use crate::{Admin, Error, SkillView, TenantAdmin, input::web_url};

/// Leaves room for a number in a name of 63 characters.
const MAX_SUGGESTED_NAME: usize = 56;

#[derive(Debug, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct DiscoveryRequest {
    /// The partner's public URL, or that of its AI Catalog.
    pub url: String,
    /// Also finds what this agent may call there, by a search that is signed as it.
    #[serde(rename = "as")]
    #[schema(value_type = Option<String>)]
    pub caller: Option<AgentName>,
    /// Keeps the agents that match, best first.
    pub query: Option<String>,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Discovery {
    /// The signed search's hits, and then the catalog's other agents.
    pub items: Vec<PartnerAgent>,
    /// What could not be read.
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct PartnerAgent {
    /// This and the next three are the partner's own words, and unchecked.
    pub name: String,
    pub description: String,
    pub skills: Vec<SkillView>,
    pub card_url: Url,
    /// Whether the signed search found it, which means that it admits that agent.
    pub callable: bool,
    /// Whether its card is at another origin than the one that was asked.
    pub elsewhere: bool,
    /// The endpoint that is already registered for it.
    #[schema(value_type = Option<String>)]
    pub endpoint: Option<EndpointName>,
    /// A name for its endpoint that no other has.
    #[schema(value_type = String)]
    pub suggested_name: EndpointName,
}

impl Admin {
    /// Asks a partner which agents it has. Fails only if neither the catalog nor the signed search can be read.
    pub async fn discover(&self, admin: &TenantAdmin, request: DiscoveryRequest) -> Result<Discovery, Error> {
        let (url, caller) = (web_url("url", request.url.trim())?, request.caller.as_ref());
        let query = Query { query: request.query, ..Query::default() };
        query.check().map_err(|cause| Error::invalid("query", cause))?;
        if let Some(caller) = caller
            && self.directory.agent(admin.tenant.id, caller).await?.is_none()
        {
            return Err(Error::invalid("as", format!("there is no agent @{caller} to sign as")));
        }
        self.tests.spend(admin.person.id)?;
        let partner = self.outbound.partner(&admin.tenant, url.clone(), caller).await.map_err(refusal)?;

        let search = async { if caller.is_some() { Some(partner.search(query.text()).await) } else { None } };
        let mut warnings = Vec::new();
        let (listed, callable) = match tokio::join!(partner.listed(), search) {
            (Err(cause), None) => return Err(Error::invalid("url", cause)),
            (Err(cause), Some(Err(other))) => return Err(Error::invalid("url", format!("{cause}; {other}"))),
            (listed, searched) => (
                usable(listed, "the catalog", &mut warnings),
                searched.map(|searched| usable(searched, "the search", &mut warnings)).unwrap_or_default(),
            ),
        };
        let listed = matching(listed, query.text()).await;

        let endpoints = self.directory.endpoints(admin.tenant.id).await?;
        let offers =
            callable.into_iter().map(|offer| (offer, true)).chain(listed.into_iter().map(|offer| (offer, false)));
        let mut seen = HashSet::new();
        let offers = offers.filter(|(offer, _)| seen.insert(offer.card_url.clone()));
        let items = offers.map(|(offer, callable)| PartnerAgent::new(offer, callable, &url, &endpoints)).collect();
        Ok(Discovery { items, warnings })
    }
}

fn refusal(blocked: Blocked) -> Error {
    match blocked {
        Blocked::Store(cause) => cause.into(),
        Blocked::Forbidden(cause) => Error::ForbiddenUrl { field: "url", cause },
        Blocked::Signing(cause) => Error::invalid("as", format!("the search cannot be signed: {cause}")),
        other => Error::invalid("url", format!("it cannot be asked: {other}")),
    }
}

/// The agents that were read from `source`, with a warning for whatever was not.
fn usable(read: Result<Offers, String>, source: &str, warnings: &mut Vec<String>) -> Vec<Offer> {
    let Offers { agents, unusable, has_more } = read.map_err(|cause| warnings.push(cause)).unwrap_or_default();
    if unusable > 0 {
        warnings
            .push(format!("entries of {source} that are malformed or have no card's URL were left out: {unusable}"));
    }
    if has_more {
        warnings.push(format!("{source} has more entries than are read, which is {MAX_ENTRIES} at most"));
    }
    agents
}

async fn matching(offers: Vec<Offer>, query: Option<&str>) -> Vec<Offer> {
    let Some(query) = query.map(String::from) else { return offers };
    let ranked = spawn_blocking(move || {
        let texts = |offer: &Offer| {
            let skills = offer.skills.iter().map(|skill| skill.name.as_str()).chain([offer.keywords.as_str()]);
            [format!("{} {}", offer.id, offer.name), offer.description.clone(), Vec::from_iter(skills).join(" ")]
        };
        let places = rank_texts(&Vec::from_iter(offers.iter().map(texts)), &query);
        places.into_iter().map(|place| offers[place].clone()).collect()
    });
    ranked.await.unwrap_or_else(|error| resume_unwind(error.into_panic()))
}

impl PartnerAgent {
    fn new(offer: Offer, callable: bool, asked: &Url, endpoints: &[Arc<Endpoint>]) -> Self {
        let registered = endpoints.iter().find(|endpoint| {
            let (card, remote) = (offer.card_url.as_str(), &endpoint.remote);
            let below = card.strip_prefix(remote.url.as_str().trim_end_matches('/'));
            below.is_some_and(|path| path.is_empty() || path.starts_with("/.well-known/"))
                || remote.card_url.as_ref() == Some(&offer.card_url)
        });
        Self {
            callable,
            elsewhere: offer.card_url.origin() != asked.origin(),
            endpoint: registered.map(|endpoint| endpoint.name.clone()),
            suggested_name: free_name(&offer, endpoints),
            name: offer.name,
            description: offer.description,
            skills: offer.skills.into_iter().map(SkillView::from).collect(),
            card_url: offer.card_url,
        }
    }
}

/// Made from its id or its name, with a number if that is taken or reserved.
fn free_name(offer: &Offer, endpoints: &[Arc<Endpoint>]) -> EndpointName {
    let slug = |text: &str| {
        let words = text.split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_');
        Vec::from_iter(words.filter(|word| !word.is_empty())).join("-")
    };
    let stem = [&offer.id, &offer.name].into_iter().map(|text| slug(text)).find(|slug| !slug.is_empty());
    let stem = format!("{:.MAX_SUGGESTED_NAME$}", stem.as_deref().unwrap_or("partner"));
    let numbered = (2..).map(|number| format!("{stem}-{number}"));
    let mut names = [stem.clone()].into_iter().chain(numbered).filter_map(|name| name.parse().ok());
    names
        .find(|name| endpoints.iter().all(|endpoint| endpoint.name != *name))
        .expect("there are more numbers than endpoints")
}
