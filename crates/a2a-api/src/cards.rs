//! Each door's card: written from the directory, signed, and served so that it can be cached.

use std::time::SystemTime;

use axum::{
    http::{HeaderMap, StatusCode, header, request::Parts},
    response::{IntoResponse, Response},
};
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use httpdate::HttpDate;
use postern_aauth::{DetachedJws, JWKS_PATH, Keyring};
use postern_directory::complete_profile;
use postern_domain::{self as domain, Profile, Tenant, Timestamp};
use postern_inbound::{Problem, Refusal};
use postern_oauth::{Endpoints, SCOPE};
use postern_protocol::{
    AgentCard, Binding, Capabilities, CardSignature, DEDUP_EXTENSION, Extension, Interface, OAuthServer, Provider,
    Skill, Version, signing_payload_as_served,
};
use postern_tasks::RETRY_WINDOW;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::{
    A2aServices,
    address::{Entrance, GRID_PATH, endpoint_path},
    checks, fusion, grid, grpc,
    headers::OPEN_TO_PAGES,
};

/// In the order of preference. Some clients take the first of a binding, whatever its version.
const INTERFACES: [(Binding, Version); 3] =
    [(Binding::JsonRpc, Version::V1), (Binding::HttpJson, Version::V1), (Binding::JsonRpc, Version::V03)];

/// What a card describes.
struct CardSubject {
    path: String,
    profile: Profile,
    deduplicates: bool,
    updated_at: Timestamp,
}

pub async fn serve(
    services: &A2aServices,
    tenant: &Tenant,
    entrance: &Entrance,
    request: &Parts,
    body: &[u8],
) -> Result<Response, Problem> {
    let is_private = is_private(services, tenant, entrance).await?;
    if is_private {
        checks::enter(&services.gate, entrance, request, body).await?;
    }
    let subject = subject(services, tenant, entrance).await?;
    let modified = subject.updated_at.max(tenant.updated_at);
    let card = card(tenant, entrance, subject);
    let mut served = card.union(&[]);
    if entrance.is_fusion() {
        fusion::complete_card(&mut served);
    }
    if is_from_go(&request.headers)
        && let Value::Object(members) = &mut served
    {
        members.remove("securityRequirements");
    }

    let keys = services.directory.signing_keys(tenant.id).await.map_err(Refusal::from)?;
    let keyring = Keyring::new(&keys, services.clock.now());
    // The official SDKs verify the first, and whoever follows the specification the second.
    served["signatures"] = json!([card.signing_payload(), signing_payload_as_served(&served)].map(|payload| {
        let DetachedJws { protected, signature } = keyring.sign_card(&payload, &tenant.url(JWKS_PATH));
        CardSignature { protected, signature }
    }));

    let cache_control = if is_private { "private, max-age=60" } else { "public, max-age=60" };
    let caching = [(header::CACHE_CONTROL, cache_control), (header::VARY, "user-agent")];
    let served = unless_held(&request.headers, served.to_string(), modified);
    Ok((caching, (!is_private).then_some([OPEN_TO_PAGES]), served).into_response())
}

/// Whether only callers whom the door admits get its card.
async fn is_private(services: &A2aServices, tenant: &Tenant, entrance: &Entrance) -> Result<bool, Refusal> {
    Ok(match entrance {
        // Who an organisation's partners are is not public.
        Entrance::Endpoint(_) => true,
        Entrance::Agent(_, Some(name)) => {
            services.directory.agent(tenant.id, name).await?.is_some_and(|agent| agent.exposed && !agent.public_card)
        }
        Entrance::Agent(_, None) | Entrance::Grid => false,
    })
}

/// The official Go SDK takes a requirement's scopes for a list of strings, and refuses a card that spells them as the
/// specification does. It sends Go's own `User-Agent`.
fn is_from_go(request: &HeaderMap) -> bool {
    request.get(header::USER_AGENT).is_some_and(|client| client.as_bytes().starts_with(b"Go-http-client/"))
}

async fn subject(services: &A2aServices, tenant: &Tenant, entrance: &Entrance) -> Result<CardSubject, Refusal> {
    let directory = &services.directory;
    Ok(match entrance {
        Entrance::Agent(family, name) => {
            let agent = directory.agent(tenant.id, name.as_ref().ok_or(Refusal::AgentNotFound)?).await?;
            let agent = agent.filter(|agent| agent.exposed).ok_or(Refusal::AgentNotFound)?;
            let (path, profile) = (family.agent_path(&agent.name), agent.profile.clone());
            CardSubject { path, profile, deduplicates: agent.deduplicate, updated_at: agent.updated_at }
        }
        Entrance::Endpoint(name) => {
            let endpoint = directory.endpoint(tenant.id, name.as_ref().ok_or(Refusal::EndpointNotFound)?).await?;
            let endpoint = endpoint.ok_or(Refusal::EndpointNotFound)?;
            let (path, profile) = (endpoint_path(&endpoint.name), endpoint.remote.profile.clone().unwrap_or_default());
            CardSubject { path, profile, deduplicates: true, updated_at: endpoint.updated_at }
        }
        // Each agent behind it decides for itself whether to deduplicate, so the grid promises nothing.
        Entrance::Grid => CardSubject {
            path: GRID_PATH.into(),
            profile: grid::profile(tenant),
            deduplicates: false,
            updated_at: tenant.updated_at,
        },
    })
}

fn card(tenant: &Tenant, entrance: &Entrance, subject: CardSubject) -> AgentCard {
    let CardSubject { path, profile, deduplicates, .. } = subject;
    let profile = complete_profile(entrance.name().unwrap_or("grid"), profile);
    let interface =
        |(binding, version)| Interface { url: tenant.url(&path), binding, version: Some(version), tenant: None };
    // The remote's promise to deduplicate is made to us, not to our callers.
    let passed_on = profile.extensions.into_iter().filter(|extension| extension.uri != DEDUP_EXTENSION).map(extension);
    let extensions = passed_on.chain(deduplicates.then(|| Extension::dedup(RETRY_WINDOW))).collect();
    let provider = tenant.settings.provider.clone();
    let Endpoints { authorization: authorization_url, token: token_url, metadata: metadata_url } =
        Endpoints::of(tenant);
    AgentCard {
        name: profile.display_name,
        description: profile.description,
        version: profile.version,
        provider: provider.map(|domain::Provider { organization, url }| Provider { organization, url }),
        icon_url: profile.icon_url,
        documentation_url: profile.documentation_url,
        interfaces: INTERFACES.map(interface).into(),
        capabilities: Capabilities { streaming: true, push_notifications: true, extensions },
        default_input_modes: profile.input_modes,
        default_output_modes: profile.output_modes,
        skills: profile.skills.into_iter().map(skill).collect(),
        oauth: Some(OAuthServer { authorization_url, token_url, metadata_url, scope: SCOPE.into() }),
        grpc: grpc::interface(tenant, entrance).filter(|_| tenant.settings.grpc_enabled),
    }
}

fn extension(extension: domain::Extension) -> Extension {
    let domain::Extension { uri, description, required, params } = extension;
    let params = params.and_then(|params| serde_json::from_str(&params).ok()).unwrap_or_default();
    Extension { uri, description: description.unwrap_or_default(), required, params }
}

pub fn skill(skill: domain::Skill) -> Skill {
    let domain::Skill { id, name, description, tags, examples, input_modes, output_modes } = skill;
    Skill { id, name, description, tags, examples, input_modes, output_modes }
}

/// The card with its validators, or 304 to a client that already holds it.
fn unless_held(request: &HeaderMap, card: String, modified: Timestamp) -> Response {
    let etag = format!("\"{}\"", BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(&card)));
    let modified = HttpDate::from(SystemTime::from(modified));
    let condition = |name| request.get(name).and_then(|value| value.to_str().ok());
    let is_held = match condition(header::IF_NONE_MATCH) {
        Some(tags) => tags == "*" || tags.contains(&etag),
        None => condition(header::IF_MODIFIED_SINCE).and_then(|since| since.parse().ok()) >= Some(modified),
    };
    let validators = [(header::ETAG, etag), (header::LAST_MODIFIED, modified.to_string())];
    if is_held {
        (StatusCode::NOT_MODIFIED, validators).into_response()
    } else {
        (validators, [(header::CONTENT_TYPE, "application/json")], card).into_response()
    }
}
