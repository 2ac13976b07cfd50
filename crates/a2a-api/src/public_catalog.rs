//! The AI Catalog document, in which anyone can read which agents a tenant lists.

use std::{
    collections::HashMap,
    sync::{Arc, Weak},
};

use axum::{
    Extension,
    body::Bytes,
    extract::State,
    http::header::{CACHE_CONTROL, CONTENT_TYPE},
    response::{IntoResponse, Response},
};
use postern_domain::{Agent, Tenant, TenantId, Timestamp};
use postern_inbound::{Problem, Refusal};
use postern_protocol::ai_catalog::{AGENT_CARD_TYPE, MAX_ENTRIES};
use serde_json::{Value, json};
use tokio::sync::Mutex;

use crate::{Doors, address::Family, headers::OPEN_TO_PAGES};

// An entry only sums a card up. These keep a full catalog within what another Postern reads.
const MAX_DESCRIPTION_BYTES: usize = 1_000;
const MAX_LINE_BYTES: usize = 160;
const MAX_CAPABILITIES: usize = 8;
/// The format's own bounds.
const MIN_QUERIES: usize = 2;
const MAX_QUERIES: usize = 5;

/// Each tenant's document as it was last written, so that strangers' requests cost no work and share one copy.
#[derive(Default)]
pub struct PublicCatalogCache(Mutex<HashMap<TenantId, CachedCatalog>>);

struct CachedCatalog {
    /// What it was written from.
    agents: Weak<[Arc<Agent>]>,
    tenant_updated_at: Timestamp,
    json: Bytes,
}

pub async fn serve(
    State(doors): State<Arc<Doors>>,
    Extension(tenant): Extension<Arc<Tenant>>,
) -> Result<Response, Problem> {
    let agents = doors.services.directory.agents(tenant.id).await.map_err(Refusal::from)?;
    let json = doors.public_catalogs.of(&tenant, &agents).await;
    let headers = [(CONTENT_TYPE, "application/json"), (CACHE_CONTROL, "public, max-age=60"), OPEN_TO_PAGES];
    Ok((headers, json).into_response())
}

impl PublicCatalogCache {
    async fn of(&self, tenant: &Tenant, agents: &Arc<[Arc<Agent>]>) -> Bytes {
        let (mut written, source) = (self.0.lock().await, Arc::downgrade(agents));
        match written.get(&tenant.id) {
            Some(last) if last.agents.ptr_eq(&source) && last.tenant_updated_at == tenant.updated_at => {
                last.json.clone()
            }
            _ => {
                let json = Bytes::from(document(tenant, agents).to_string());
                written.retain(|_, document| document.agents.strong_count() > 0);
                written.insert(
                    tenant.id,
                    CachedCatalog { agents: source, tenant_updated_at: tenant.updated_at, json: json.clone() },
                );
                json
            }
        }
    }
}

fn document(tenant: &Tenant, agents: &[Arc<Agent>]) -> Value {
    let listed = agents.iter().filter(|agent| agent.is_in_public_catalog()).take(MAX_ENTRIES);
    let publisher = tenant.settings.provider.as_ref().map_or(tenant.public_url.host(), |it| &it.organization);
    json!({
        "specVersion": "1.0",
        "host": {"displayName": publisher},
        "entries": listed.map(|agent| entry(tenant, agent)).collect::<Vec<_>>(),
    })
}

fn entry(tenant: &Tenant, agent: &Agent) -> Value {
    let (profile, skills) = (&agent.profile, agent.profile.skills.iter());
    // An identifier cannot hold the brackets and colons of an IPv6 address.
    let host = tenant.public_url.host().replace(|letter: char| !letter.is_ascii_alphanumeric() && letter != '.', "-");
    let capabilities = skills.clone().map(|skill| cut(&skill.id, MAX_LINE_BYTES)).take(MAX_CAPABILITIES);
    let mut entry = json!({
        "identifier": format!("urn:air:{host}:agent:{}", agent.name),
        "displayName": cut(&profile.display_name, MAX_LINE_BYTES),
        "type": AGENT_CARD_TYPE,
        "url": tenant.url(&Family::Standard.card_path(&agent.name)),
        "description": cut(&profile.description, MAX_DESCRIPTION_BYTES),
        "capabilities": capabilities.collect::<Vec<_>>(),
    });
    let examples = skills.flat_map(|skill| &skill.examples).map(|example| cut(example, MAX_LINE_BYTES));
    let queries: Vec<_> = examples.take(MAX_QUERIES).collect();
    if queries.len() >= MIN_QUERIES {
        entry["representativeQueries"] = queries.into();
    }
    entry
}

fn cut(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}
