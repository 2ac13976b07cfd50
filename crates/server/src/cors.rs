//! Which web pages may read what the A2A, MCP and OAuth routes answer. None takes a cookie, so no page gets credentials.

use std::time::Duration;

use axum::http::{
    Method,
    header::{ACCESS_CONTROL_REQUEST_METHOD, ORIGIN},
    request::Parts,
};
use postern_inbound::Gate;
use tower_http::cors::{AllowHeaders, AllowOrigin, Any, CorsLayer};

/// Short, so that browsers soon notice an origin that has been taken off the list.
const PREFLIGHT_LIFETIME: Duration = Duration::from_secs(600);

/// The headers that let the requesting page read the response. None if it is no page's request, or it may not.
pub(crate) async fn grant(gate: &Gate, request: &Parts) -> Option<CorsLayer> {
    let origin = request.headers.get(ORIGIN)?;
    // `*` would not cover `Authorization`.
    let layer = CorsLayer::new().allow_headers(AllowHeaders::mirror_request()).expose_headers(Any);
    let layer = layer.max_age(PREFLIGHT_LIFETIME);
    if postern_oauth::serves(request.uri.path()) {
        return Some(layer.allow_origin(Any).allow_methods([Method::GET, Method::POST]));
    }
    if postern_a2a_api::is_public(&intended_method(request)?, request.uri.path()) {
        return Some(layer.allow_origin(Any).allow_methods([Method::GET, Method::HEAD]));
    }
    gate.tenant(request).await.ok()?.admits_origin(origin.to_str().ok()?).then(|| {
        let methods = [Method::GET, Method::POST, Method::DELETE];
        layer.allow_origin(AllowOrigin::mirror_request()).allow_methods(methods).allow_private_network(true)
    })
}

/// The request's own method or, in a preflight, the one that it asks about.
fn intended_method(request: &Parts) -> Option<Method> {
    if request.method != Method::OPTIONS {
        return Some(request.method.clone());
    }
    Method::from_bytes(request.headers.get(ACCESS_CONTROL_REQUEST_METHOD)?.as_bytes()).ok()
}
