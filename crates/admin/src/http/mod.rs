//! The JSON API at `/api/v1`. A handler only translates; its comment is its entry in the OpenAPI document.

mod agents;
mod apply;
mod checks;
mod endpoints;
mod extract;
mod history;
mod oauth;
mod openapi;
mod people;
mod problem;
mod tenants;
mod usage;

use std::future::ready;

use axum::{
    Json, Router,
    extract::DefaultBodyLimit,
    http::{HeaderValue, StatusCode, header},
    middleware::map_response,
    response::Response,
    routing::get,
};
use postern_inbound::{Gate, Problem};
use utoipa_axum::router::OpenApiRouter;

use crate::Admin;

/// The request header with which the operator picks a tenant to act in.
pub const TENANT_HEADER: &str = "Postern-Tenant";

const PREFIX: &str = "/api/v1";

/// Room for a manifest with a thousand templates. `limits.request_bytes` may be lower.
pub const MAX_BODY_BYTES: usize = 4 * 1024 * 1024;

/// The state that the management API's handlers share.
#[derive(Clone)]
struct ApiState {
    admin: Admin,
    gate: Gate,
    body_limit: usize,
}

/// What a handler returns: a JSON body, or a problem.
type JsonResult<T> = Result<Json<T>, Problem>;
type Created<T> = Result<(StatusCode, Json<T>), Problem>;
type Removed = Result<StatusCode, Problem>;

pub fn router(admin: Admin, gate: Gate, request_bytes: usize) -> Router {
    let routes = OpenApiRouter::new()
        .merge(agents::routes())
        .merge(apply::routes())
        .merge(checks::routes())
        .merge(endpoints::routes())
        .merge(history::routes())
        .merge(oauth::routes())
        .merge(people::routes())
        .merge(tenants::routes())
        .merge(usage::routes())
        .fallback(async || problem::no_route());
    let (router, document) = OpenApiRouter::with_openapi(openapi::start()).nest(PREFIX, routes).split_for_parts();
    let document = Json(openapi::finish(document));
    let body_limit = request_bytes.min(MAX_BODY_BYTES);
    router
        .route(&format!("{PREFIX}/openapi.json"), get(move || ready(document.clone())))
        .method_not_allowed_fallback(async || problem::wrong_method())
        .layer(DefaultBodyLimit::max(body_limit))
        .layer(map_response(keep_out_of_caches))
        .with_state(ApiState { admin, gate, body_limit })
}

async fn keep_out_of_caches(mut response: Response) -> Response {
    response.headers_mut().insert(header::CACHE_CONTROL, HeaderValue::from_static("no-store"));
    response
}

fn created<T>(view: T) -> Created<T> {
    Ok((StatusCode::CREATED, Json(view)))
}
