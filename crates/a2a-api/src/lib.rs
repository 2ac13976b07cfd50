//! The A2A doors: cards, JSON-RPC, HTTP+JSON, gRPC and search. They translate, and leave the work to the ledger.
//!
//! Every request takes one path: `address` says which door its URL names, `checks` lets it in, `binding` decodes it,
//! and `operations` serves it without knowing the binding.

mod address;
mod binding;
mod cards;
mod checks;
mod failure;
mod fusion;
mod grid;
pub mod grpc;
mod headers;
mod history;
mod keys;
mod operations;
mod public_catalog;
mod search;
mod streams;

use std::sync::Arc;

use axum::{
    Router,
    body::HttpBody,
    extract::{Request, State},
    http::{
        Method, StatusCode,
        header::{AUTHORIZATION, CONTENT_LENGTH, WWW_AUTHENTICATE},
        request::Parts,
    },
    middleware::from_fn_with_state,
    response::{IntoResponse, Response},
    routing::{any, get},
};
use futures_util::future::BoxFuture;
use postern_aauth::{AGENT_METADATA_PATH, JWKS_PATH, RESOURCE_METADATA_PATH};
use postern_catalog::Catalog;
use postern_directory::Directory;
use postern_domain::{Clock, Tenant};
use postern_inbound::{Gate, Problem, resolve_tenant};
use postern_modules::{Modules, require_a2a, require_signed_identity};
use postern_protocol::ai_catalog::AI_CATALOG_PATHS;
use postern_tasks::Ledger;

use crate::address::{Address, Entrance, Family};

/// What the A2A doors work with.
pub struct A2aServices {
    pub gate: Gate,
    pub modules: Modules,
    pub directory: Directory,
    pub ledger: Ledger,
    pub catalog: Catalog,
    pub clock: Clock,
}

/// The former name of [`A2aServices`].
#[deprecated(note = "use `A2aServices`")]
pub type Services = A2aServices;

/// The state that the A2A doors' handlers share.
struct Doors {
    services: A2aServices,
    request_bytes: usize,
    public_catalogs: public_catalog::PublicCatalogCache,
}

/// All of the A2A doors.
#[derive(Clone)]
pub struct A2aDoors(Arc<Doors>);

pub fn router(services: A2aServices, request_bytes: usize) -> Router {
    A2aDoors::new(services, request_bytes).router()
}

impl A2aDoors {
    pub fn new(services: A2aServices, request_bytes: usize) -> Self {
        Self(Arc::new(Doors { services, request_bytes, public_catalogs: Default::default() }))
    }

    pub fn router(&self) -> Router {
        let (gate, modules) = (self.0.services.gate.clone(), self.0.services.modules.clone());
        let door = any(|State(doors): State<Arc<Doors>>, request: Request| Self(doors).serve(request));
        Router::new()
            .route(AGENT_METADATA_PATH, get(keys::agent_metadata))
            .route(RESOURCE_METADATA_PATH, get(keys::resource_metadata))
            .route_layer(from_fn_with_state(modules.clone(), require_signed_identity))
            .route(JWKS_PATH, get(keys::jwks))
            .route(AI_CATALOG_PATHS[0], get(public_catalog::serve))
            .route(AI_CATALOG_PATHS[1], get(public_catalog::serve))
            .route_layer(from_fn_with_state(modules, require_a2a))
            .route_layer(from_fn_with_state(gate, resolve_tenant))
            .route("/.well-known/{*card}", door.clone())
            .route(&format!("{}{{*door}}", Family::Standard.prefix()), door.clone())
            .route(&format!("{}{{*door}}", Family::Fusion.prefix()), door)
            .route(&format!("/{}/{{method}}", grpc::SERVICE), any(grpc::serve))
            .with_state(self.0.clone())
    }

    /// Whether the request is a post to a door. Most are, and [`Self::serve`] needs no router to find their way.
    pub fn is_call(request: &Request) -> bool {
        let is_below = |family: Family| request.uri().path().starts_with(family.prefix());
        request.method() == Method::POST && (is_below(Family::Standard) || is_below(Family::Fusion))
    }

    pub fn serve(self, request: Request) -> BoxFuture<'static, Response> {
        Box::pin(async move {
            let mut response = serve(&self.0, request).await.into_response();
            // Stated here, since a body that is wrapped to count its bytes forgets its length.
            if let Some(length) = response.size_hint().exact().filter(|length| *length > 0) {
                response.headers_mut().insert(CONTENT_LENGTH, length.into());
            }
            response
        })
    }
}

/// Whether the request is for what anyone may read: a public card or catalog, or a document about a tenant's keys.
pub fn is_public(method: &Method, path: &str) -> bool {
    let is_document = match Address::parse(path) {
        Some(Address::Card(entrance) | Address::Root(entrance)) => !matches!(entrance, Entrance::Endpoint(_)),
        _ => {
            [JWKS_PATH, AGENT_METADATA_PATH, RESOURCE_METADATA_PATH].contains(&path) || AI_CATALOG_PATHS.contains(&path)
        }
    };
    is_document && matches!(*method, Method::GET | Method::HEAD)
}

/// Finds the tenant and checks its switch itself, since every task comes this way and layers are not free.
async fn serve(doors: &Doors, request: Request) -> Result<Response, Problem> {
    let (mut request, body) = request.into_parts();
    let tenant = doors.services.gate.tenant(&request).await?;
    request.extensions.insert(tenant.clone());
    if let Err(off) = doors.services.modules.a2a(&tenant) {
        doors.record_refusal(&request, &off.to_string()).await;
        return Ok(StatusCode::NOT_FOUND.into_response());
    }
    let address =
        Address::parse(request.uri.path()).ok_or_else(|| Problem::new(StatusCode::NOT_FOUND, "no such path"))?;
    let body = doors.read_body(&request, body).await?;
    let served = match (address, &request.method) {
        (Address::Search(family), &Method::POST) => {
            Box::pin(search::serve(&doors.services, family, &request, &body)).await
        }
        (Address::Search(_), _) => Err(Problem::method_not_allowed("POST")),
        (Address::Card(entrance) | Address::Root(entrance), &Method::GET | &Method::HEAD) => {
            Box::pin(cards::serve(&doors.services, &tenant, &entrance, &request, &body)).await
        }
        (Address::Card(_), _) => Err(Problem::method_not_allowed("GET, HEAD")),
        (Address::Root(entrance), &Method::POST) => {
            binding::serve(&doors.services, &entrance, None, &request, body).await
        }
        (Address::Root(_), _) => Err(Problem::method_not_allowed("GET, HEAD, POST")),
        (Address::Resource(entrance, path), _) => {
            binding::serve(&doors.services, &entrance, Some(path), &request, body).await
        }
    };
    let mut response = served.into_response();
    if response.status() == StatusCode::UNAUTHORIZED {
        point_to_oauth(&tenant, &request, &mut response);
    }
    Ok(response)
}

/// Has a challenge for a bearer token say where to get one.
fn point_to_oauth(tenant: &Tenant, request: &Parts, response: &mut Response) {
    let door = match Address::parse(request.uri.path()) {
        Some(Address::Card(entrance) | Address::Root(entrance) | Address::Resource(entrance, _)) => entrance.path(),
        _ => None,
    };
    let challenge =
        response.headers_mut().get_mut(WWW_AUTHENTICATE).filter(|value| value.as_bytes().starts_with(b"Bearer"));
    if let Some(challenge) = challenge {
        *challenge = postern_oauth::challenge(
            tenant,
            door.as_deref().unwrap_or("/a2a"),
            request.headers.contains_key(AUTHORIZATION),
        );
    }
}
