//! The web console at `/console`: pages rendered on the server, over the same use cases as the management API.
//!
//! A page's handler takes a [`Visit`](visit::Visit), which only a signed-in person's request becomes. It reads the form,
//! calls a use case, and then redirects, or shows the form again with the fault beside its field. Who may do what is
//! decided by the use cases, never here.

mod assets;
mod chart;
mod cookies;
mod envelope;
mod examples;
mod failure;
mod form;
mod pages;
mod routes;
mod site;
mod visit;
mod words;

use axum::{
    Router,
    extract::DefaultBodyLimit,
    middleware::{from_fn, from_fn_with_state},
};
use postern_admin::Admin;
use postern_domain::Clock;
use postern_inbound::{Gate, resolve_tenant};
use postern_oauth::AuthorizationServer;
use tower_http::csrf::CsrfLayer;

pub use crate::routes::routes;

/// Room for the largest template and allow-list. `limits.request_bytes` may be lower.
const MAX_BODY_BYTES: usize = 1024 * 1024;

/// The state that the console's handlers share.
#[derive(Clone)]
struct Console {
    admin: Admin,
    oauth: AuthorizationServer,
    clock: Clock,
}

pub fn router(admin: Admin, gate: Gate, clock: Clock, request_bytes: usize) -> Router {
    routes::router()
        .route_layer(DefaultBodyLimit::max(request_bytes.min(MAX_BODY_BYTES)))
        .route_layer(CsrfLayer::new())
        .route_layer(from_fn(envelope::seal))
        .route_layer(from_fn_with_state(gate, resolve_tenant))
        .with_state(Console { oauth: admin.authorization_server(), admin, clock })
}
